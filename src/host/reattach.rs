//! `TF_REATTACH_PROVIDERS`, through which the CLI uses a provider that it did not start.

use serde_json::{Map, Value as Json, json};

use crate::environment::Environment;
use crate::platform::{self, Address, Decoy};
use crate::protocol::Version;
use crate::workspace::{DataView, Flavor, Source};

const VARIABLE: &str = "TF_REATTACH_PROVIDERS";
/// Marks tfbrace's own entries. The CLIs ignore fields that they do not know.
const MARK: &str = "Tfbrace";

pub struct Reattach(Map<String, Json>);

impl Reattach {
    /// The user's own entries. `None` if the variable is not valid, which the CLI will report.
    pub fn of_user(env: &Environment) -> Option<Self> {
        let text = env.get(VARIABLE).map_or(&b"{}"[..], |text| text.as_encoded_bytes());
        let mut entries: Map<String, Json> = serde_json::from_slice(text).ok()?;
        entries.retain(|_, entry| entry.get(MARK).is_none());
        Some(Self(entries))
    }

    pub fn sources(&self, flavor: Flavor) -> Vec<Source> {
        self.0.keys().filter_map(|key| Source::parse(key, flavor).ok()).collect()
    }

    /// With `Test`, the CLI neither shuts the provider down nor kills the process.
    pub fn add(&mut self, source: &Source, version: Version, address: &Address, pid: i64) {
        let (network, address) = address.parts();
        let entry = json!({
            "Protocol": "grpc",
            "ProtocolVersion": version as u8,
            "Pid": pid,
            "Test": true,
            "Addr": { "Network": network, "String": address },
            MARK: true,
        });
        self.0.insert(source.to_string(), entry);
    }

    pub fn write_to(self, env: &mut Environment) {
        if self.0.is_empty() {
            env.remove(VARIABLE);
        } else {
            env.set(VARIABLE, Json::Object(self.0).to_string());
        }
    }
}

/// The process ID for tfbrace's entries. The CLI cancels all calls once it seems to be gone, and
/// before go-plugin 1.6.2 it kills that ID when a connection fails.
pub fn pid(decoy: Option<&Decoy>) -> i64 {
    let Some(decoy) = decoy else { return std::process::id().into() };
    // The CLI checks the ID once a second for each connection. Many versions leak a descriptor
    // each time, for up to two minutes. None can be opened for a group.
    let is_short_of_descriptors = platform::descriptor_limit() < 16_384;
    decoy.group_id().filter(|_| is_short_of_descriptors).unwrap_or(decoy.id())
}

/// Whether a CLI with this environment would connect to the address.
pub fn names(env: &Environment, address: &Address) -> bool {
    let address = Json::from(address.parts().1).to_string();
    env.text(VARIABLE).is_some_and(|text| text.contains(&address))
}

/// Takes out the entries that were made for another CLI process, such as the one whose
/// `local-exec` started this one. Returns whether there were any.
pub fn remove_inherited(env: &mut Environment) -> bool {
    let has_own = env.text(VARIABLE).is_some_and(|text| text.contains(MARK));
    if let Some(entries) = Reattach::of_user(env).filter(|_| has_own) {
        entries.write_to(env);
        DataView::leave(env);
        crate::proxy::untune_cli(env);
    }
    has_own
}
