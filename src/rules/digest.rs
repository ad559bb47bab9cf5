//! Tells whether a rule is the same on two machines, without holding any of its values.

use std::collections::HashMap;
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};

use super::catalog::ProviderRules;
use super::kinds::Action;
use super::rule::Rule;
use super::scope::{Scope, Stage};
use crate::value::Value;

const DIGEST_BYTES: usize = 8;

impl ProviderRules {
    /// The rules that bear on an apply, each with a digest of what it does. Its notes, its layout
    /// and its file do not count.
    pub fn digests(&self) -> Vec<(Arc<Rule>, String)> {
        let mut latest = HashMap::new();
        let digests = self.iter().filter(|rule| rule.bears_on_apply()).map(|rule| {
            // Of two edits of one place, the order can decide the outcome.
            let place = (&rule.scope, rule.kind(), &rule.route);
            let digest = rule.digest(latest.get(&place).map_or("", String::as_str));
            latest.extend(rule.edit().map(|_| (place, digest.clone())));
            (rule.clone(), digest)
        });
        digests.collect()
    }
}

impl Rule {
    fn bears_on_apply(&self) -> bool {
        let is_for_refreshes = matches!(self.scope, Scope::Resource(_)) && self.on == [Stage::Read];
        match *self.action {
            _ if is_for_refreshes => false,
            Action::Edit(_) | Action::ApiReply(_) | Action::Serialize(_) => true,
            Action::Reject(_) => !self.origin.is_builtin(),
            Action::KeepState(_) | Action::IgnoreBuiltin | Action::Advice(_) => false,
        }
    }

    fn digest(&self, earlier: &str) -> String {
        let mut on = Vec::from_iter(self.on.iter().map(|stage| stage.name()));
        on.sort_unstable();
        let when = self.when_text().unwrap_or_default().lines().map(str::trim);
        let texts = [
            self.scope.to_string(),
            self.to_string(),
            on.join(" "),
            Vec::from_iter(when).join("\n"),
        ];
        let mut context = Context::new(&SHA256);
        for part in
            texts.iter().map(String::as_bytes).chain([&self.settings[..], earlier.as_bytes()])
        {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        hex::encode(&context.finish().as_ref()[..DIGEST_BYTES])
    }

    /// Whether its path leads into a part of `value` that is not known yet.
    pub fn meets_unknown(&self, value: &Value) -> bool {
        let first = self.route.as_ref().and_then(|route| value.get(route.names().next()?));
        first.is_some_and(|first| !first.is_wholly_known())
    }

    /// Whether a plan of this configuration cannot tell yet if the apply needs the rule.
    pub fn is_undecided(&self, config: &Value) -> bool {
        self.meets_unknown(config) || (self.when.is_some() && !config.is_wholly_known())
    }
}
