//! Tells whether a rule is the same on two machines, without holding any of its values.

use std::collections::HashMap;
use std::sync::Arc;

use ring::digest::{Context, SHA256};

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

#[cfg(test)]
mod tests {
    use crate::rules::Rules;
    use crate::rules::testing::file;

    fn digests(rules: &str) -> Vec<String> {
        let rules = Rules::parse("test.hcl", &file(rules)).unwrap().for_provider("a/b", None);
        rules.digests().into_iter().map(|(_, digest)| digest).collect()
    }

    fn fill(settings: &str) -> String {
        format!("fill \"text\" {{\n{}\n}}\n", settings.replace(';', "\n"))
    }

    /// Otherwise an upgrade of tfbrace would stop the apply of every plan that used a rule.
    #[test]
    fn a_digest_is_the_same_in_every_release() {
        assert_eq!(
            digests(&fill("value = { a = [1, true] }; when = prior.text == null")),
            ["c24c59db0e912484"]
        );
    }

    #[test]
    fn only_what_a_rule_does_counts() {
        let plain = digests(&fill(r#"value = "a"; on = ["create", "update"]"#));
        let reworded = r#"on = ["update", "create"]; quiet = true; versions = "1"; value="a" # b"#;
        assert_eq!(digests(&fill(reworded)), plain);
        for other in [
            r#"value = "b"; on = ["create", "update"]"#,
            r#"value = "a"; on = ["create"]"#,
            r#"value = "a"; on = ["create", "update"]; in = "prior""#,
            r#"value = "a"; on = ["create", "update"]; when = false"#,
        ] {
            assert_ne!(digests(&fill(other)), plain, "{other}");
        }
    }

    #[test]
    fn the_order_of_two_edits_of_one_place_counts() {
        let (one, two) = (fill("value = 1; when = true"), fill("value = 2; when = true"));
        let swapped = digests(&format!("{two}{one}"));
        assert!(digests(&format!("{one}{two}")).iter().all(|digest| !swapped.contains(digest)));
    }
}
