//! The provider block of a scan, which is written out without the user's secrets.

use super::draft::{self, Route};
use super::hcl;
use super::target::Target;
use crate::protocol::{Call, Rpc, Slot};
use crate::value::{Block, Name, Value};

/// In a module, in the place of a secret that the provider block cannot do without.
const LEFT_OUT: &str = "REPLACE_ME";
const SECRET_WORDS: [&str; 9] =
    ["token", "secret", "password", "key", "credential", "auth", "jwt", "header", "cert"];

pub struct ProviderBlock {
    pub target: Target,
    pub config: Value,
    /// Why the provider could not be configured.
    pub failure: Option<String>,
    /// The user's secrets that are still in `config`.
    pub secrets: Vec<Route>,
}

impl ProviderBlock {
    pub fn configure_call(&self) -> Option<Call> {
        let call = || self.target.call(Rpc::ConfigureProvider, &[(Slot::Config, &self.config)]);
        self.failure.is_none().then(call)
    }

    /// A provider block that holds none of the user's secrets.
    pub fn block(&self, name: &str, config: &Value) -> String {
        let root = self.target.root();
        let is_users = |route: &&Route| {
            draft::get(root, config, route) == draft::get(root, &self.config, route)
        };
        let secrets = Vec::from_iter(self.secrets.iter().filter(is_users).cloned());
        hcl::block(
            &format!("provider {}", hcl::quoted(name)),
            root,
            &replaced(root, config, &secrets, LEFT_OUT),
        )
    }
}

/// The attributes that the user gave, and whose schema, name or value marks them as secret.
pub fn secrets_in(root: &Block, config: &Value, fixed: &[Route]) -> Vec<Route> {
    let is_marked = |route: &[Name]| {
        draft::field_at(root, route).is_some_and(|it| it.sensitive)
            || route.last().is_some_and(|name| SECRET_WORDS.iter().any(|word| name.contains(word)))
    };
    let is_secret = |route: &Route| {
        let has_user = |text: &str| text.contains("://") && text.contains(['@', '?']);
        fixed.iter().any(|it| route.starts_with(it))
            && draft::field_at(root, route).is_some_and(|it| it.nested.is_none())
            && ((1..=route.len()).any(|length| is_marked(&route[..length]))
                || draft::get(root, config, route).and_then(Value::as_str).is_some_and(has_user))
    };
    draft::set_routes(root, config).into_iter().filter(is_secret).collect()
}

/// With this text for each string in those attributes.
pub fn replaced(root: &Block, config: &Value, routes: &[Route], text: &str) -> Value {
    fn each_string(value: &Value, text: &str) -> Value {
        match value {
            Value::String(_) => text.into(),
            Value::Dynamic(ty, inner) => {
                Value::Dynamic(ty.clone(), each_string(inner, text).into())
            }
            _ => value.with_children(value.children().map(|(_, child)| each_string(child, text))),
        }
    }
    routes.iter().fold(config.clone(), |config, route| match draft::get(root, &config, route) {
        Some(value) => draft::with(root, &config, route, &each_string(value, text)),
        None => config,
    })
}
