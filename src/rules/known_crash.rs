//! What the `advice` entries say of one crash.

use super::catalog::ProviderRules;
use super::kinds::Action;
use super::rule::{Notes, Rule};
use super::scope::Scope;
use crate::crash::trace::Trace;
use crate::protocol::Operation;

#[derive(Clone, Debug)]
pub struct KnownCrash {
    /// What is wrong, in whole sentences. Advice need not say.
    pub cause: Option<String>,
    /// What to do, in whole sentences.
    pub next: String,
    /// A `provider` block for `.tfbrace.hcl` that gets past the crash, over several lines.
    pub rule: Option<String>,
    /// `rule` is left out because it depends on the provider's version, which is not known.
    pub needs_version: bool,
    /// What the built-in pack does about this crash, with no rule of the user's.
    pub prevention: Option<Prevention>,
    pub notes: Notes,
    /// The text by which the crash's message was known.
    pub panic: Option<String>,
    before_api: Vec<Operation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prevention {
    /// An edit avoids it, so `tfbrace run` alone cures it.
    Cured,
    /// The plan is refused, at least for a create.
    Refused,
}

impl KnownCrash {
    /// Whether, in such a call, the crash comes before the API is asked to change anything.
    pub fn is_before_api(&self, operation: Operation) -> bool {
        self.before_api.contains(&operation)
    }

    /// All but the cause, as paragraphs. The rule is indented, so that the CLI does not wrap it.
    pub fn steps(&self) -> String {
        let rule = self.rule.as_ref().map(|rule| format!("\n  {}\n\n", rule.replace('\n', "\n  ")));
        let text = format!("{}\n{}{}", self.next, rule.unwrap_or_default(), self.notes.lines());
        text.trim_end().to_owned()
    }
}

impl ProviderRules {
    /// The advice for a crash, the user's own first. Without a type name, as in a raw log, that of
    /// every type is tried.
    pub fn known_crashes(&self, type_name: Option<&str>, trace: &Trace) -> Vec<KnownCrash> {
        let is_in_scope = |rule: &Rule| {
            type_name.is_none()
                || rule.scope == Scope::Provider
                || rule.scope.type_name() == type_name
        };
        let mut all = Vec::<KnownCrash>::new();
        for entry in self.iter().filter(|rule| is_in_scope(rule)) {
            let Action::Advice(advice) = &*entry.action else { continue };
            if !advice.matches_crash(trace) {
                continue;
            }
            let is_twin =
                |it: &&mut KnownCrash| it.next == advice.message && it.cause == advice.cause;
            if let Some(twin) = all.iter_mut().find(is_twin) {
                twin.needs_version |= twin.rule != advice.rule;
                twin.rule.take_if(|_| twin.needs_version);
                continue;
            }
            let guards = self.iter().filter(|rule| is_in_scope(rule));
            all.push(KnownCrash {
                cause: advice.cause.clone(),
                next: advice.message.clone(),
                rule: advice.rule.clone(),
                needs_version: false,
                prevention: guards.filter_map(|guard| prevention(guard, &entry.notes)).min(),
                notes: Notes::clone(&entry.notes),
                panic: advice.panic.clone(),
                before_api: advice.before_api.clone(),
            });
        }
        all
    }
}

/// The pack's entries for one crash share their `upstream`.
fn prevention(guard: &Rule, crash: &Notes) -> Option<Prevention> {
    match &*guard.action {
        _ if !guard.origin.is_builtin() || guard.notes.upstream != crash.upstream => None,
        Action::Edit(_) => Some(Prevention::Cured),
        Action::Reject(_) => Some(Prevention::Refused),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crash::trace::Frame;
    use crate::rules::Rules;

    fn known(source: &str, version: Option<&str>, panic: &str, trace: &[&str]) -> Vec<KnownCrash> {
        let frame = |name: &&str| Frame { function: (*name).into(), file: "a.go".into(), line: 1 };
        let trace = Trace { frames: trace.iter().map(frame).collect(), ..Trace::of_message(panic) };
        Rules::builtin().for_provider(source, version).known_crashes(None, &trace)
    }

    #[test]
    fn a_crash_further_on_in_the_same_function_is_not_taken_for_the_known_one() {
        let create = "morpheus.resourceVsphereInstanceCreate";
        let find = |trace| known("gomorpheus/morpheus", None, "nil pointer dereference", trace);
        let (lookup, read) = ([create], ["morpheus.resourceVsphereInstanceRead", create]);
        assert!(find(&lookup)[0].is_before_api(Operation::Create));
        assert!(find(&read).is_empty());
    }

    #[test]
    fn a_rule_that_depends_on_the_version_is_offered_only_for_a_known_one() {
        let find = |version| {
            known("Telmate/proxmox", version, "is string, not float64", &["NewConfigQemuFromApi"])
        };
        let has_proxy =
            |version| find(Some(version))[0].rule.as_ref().unwrap().contains("PM_PROXY");
        assert!(has_proxy("2.9.14") && !has_proxy("2.9.0"));
        assert!(matches!(find(None)[..], [KnownCrash { rule: None, needs_version: true, .. }]));
    }

    #[test]
    fn it_says_what_the_pack_does_by_itself() {
        let prevention = |source, version, panic, function| {
            known(source, Some(version), panic, &[function])[0].prevention
        };
        let (block, text) = ("is nil, not map[string]interface {}", "is nil, not string");
        let vault = |version, panic, at| prevention("hashicorp/vault", version, panic, at);
        assert_eq!(vault("5.9.0", block, "expandAuthMethodTune"), Some(Prevention::Cured));
        assert_eq!(vault("5.9.0", text, "vault.pluginWrite"), Some(Prevention::Refused));
        assert_eq!(vault("3.0.1", "is nil, not []interface {}", "identityGroupPoliciesRead"), None);
    }
}
