//! The loopback relay of `api_reply` rules, which stands in for the provider's endpoint.

mod forward;
mod upstream;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use self::forward::ApiRelay;
use crate::environment::Environment;
use crate::rules::{CallEdits, Input, Inputs, Rule, RuleRefusal};
use crate::value::{Path, Value};

/// They end with the connection, because a restarted child is configured with the same address.
pub struct ApiRelays {
    environment: Environment,
    directory: PathBuf,
    running: Mutex<JoinSet<()>>,
}

impl ApiRelays {
    pub fn new(environment: Environment, directory: PathBuf) -> Self {
        Self { environment, directory, running: Mutex::default() }
    }

    /// The values to send, with a relay in place of each endpoint that a rule names.
    pub fn redirect(&self, edits: &CallEdits) -> Result<Inputs, RuleRefusal> {
        let mut rules: Vec<_> = edits.relays().iter().copied().cloned().collect();
        if rules.is_empty() {
            return Ok(edits.sent().clone());
        }
        let endpoint =
            |rule: &Rule| rule.api_reply().and_then(|api| api.endpoint.attribute.clone());
        rules.sort_by_key(|rule| endpoint(rule));
        let config = edits.sent().get(Input::Config);
        let mut edited = config.clone();
        for rules in rules.chunk_by(|one, other| endpoint(one) == endpoint(other)) {
            (self.start(rules, config, &mut edited))
                .map_err(|reason| RuleRefusal::new(&rules[0], Path::default(), reason))?;
        }
        Ok(edits.sent().clone().with(Input::Config, edited))
    }

    fn start(&self, rules: &[Arc<Rule>], config: &Value, edited: &mut Value) -> Result<(), String> {
        let all: Vec<_> = rules.iter().filter_map(|rule| rule.api_reply()).collect();
        let (Some(api), Value::Object(edited)) = (all.first(), edited) else { return Ok(()) };
        let edited = Arc::make_mut(edited);
        if all.iter().any(|other| !other.settings().eq(api.settings())) {
            return Err("Rules for one endpoint must agree on how to reach it.".to_owned());
        }
        // The provider is configured again once the values are known.
        if api.settings().any(|setting| setting.is_unknown(config)) {
            return Ok(());
        }
        let upstream = upstream::resolve(api, config, &self.environment, &self.directory)?;
        let (address, serving) = ApiRelay::start(upstream, rules.to_vec()).map_err(|error| {
            format!("The relay cannot listen on the loopback interface: {error}.")
        })?;
        self.running.lock().spawn(serving);

        // The relay goes through the proxy, so the provider must not.
        let proxy = api.proxy.as_ref().filter(|it| it.resolve(config, &self.environment).is_some());
        for (setting, text) in [(Some(&api.endpoint), address), (proxy, String::new())] {
            if let Some(value) = setting.and_then(|it| edited.get_mut(it.attribute.as_deref()?)) {
                *value = Value::String(text);
            }
        }
        Ok(())
    }
}
