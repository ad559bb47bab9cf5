//! Where `init` recorded that the state is kept.

use serde_json::Value;

use super::directory::Workspace;
use super::small_file;
use super::source::Source;

/// A provider that keeps the state, through a `state_store` block.
///
/// `init` records its version and whether it was installed, overridden or reattached. If a later
/// command finds it in another way, the CLI stops and asks for the state to be migrated.
pub struct StateStore {
    pub provider: Source,
    /// Whether `init` ran with a `dev_overrides` entry for it.
    pub was_overridden: bool,
}

impl Workspace {
    /// `"cloud"` or `"remote"`, if `init` set up a backend that can run plans elsewhere. Whether
    /// it does is a setting on the server, so a provider may still be configured here.
    pub fn remote_backend(&self) -> Option<&'static str> {
        if self.env.get("TF_FORCE_LOCAL_BACKEND").is_some() {
            return None;
        }
        let record = self.backend_record();
        ["cloud", "remote"].into_iter().find(|&name| record["backend"]["type"] == name)
    }

    pub fn state_store(&self) -> Option<StateStore> {
        let store = &self.backend_record()["state_store"];
        Some(StateStore {
            provider: Source::parse(store["provider"]["source"].as_str()?, self.flavor).ok()?,
            was_overridden: store["provider_supply_mode"] == "dev_override",
        })
    }

    fn backend_record(&self) -> Value {
        let text = small_file::text(&self.data_dir().join("terraform.tfstate"));
        serde_json::from_str(&text).unwrap_or_default()
    }
}
