//! What the user is told: that a rule has acted, or why a call is not sent.

use std::sync::Arc;

use crate::protocol::Diagnostic;
use crate::rules::error::RuleError;
use crate::rules::files::FILE_NAME;
use crate::rules::route::WHOLE_VALUE;
use crate::rules::rule::Rule;
use crate::value::Path;

/// A rule has changed something.
#[derive(Clone, Debug)]
pub struct RuleEffect {
    pub rule: Arc<Rule>,
    /// The first place.
    pub path: Path,
}

/// Why a call is not sent.
#[derive(Clone, Debug)]
pub struct RuleRefusal {
    pub rule: Arc<Rule>,
    pub path: Path,
    reason: String,
}

impl RuleEffect {
    pub fn announcement(&self) -> Diagnostic {
        let Self { rule, path } = self;
        let route = rule.route.as_ref().unwrap_or(&WHOLE_VALUE);
        let deed = match rule.edit() {
            Some(edit) => format!(
                "Between the CLI and the provider, tfbrace {} {route}. The configuration and the \
                state stay as they are written.",
                edit.deed()
            ),
            None if rule.route.is_some() => format!(
                "The provider reaches its API through tfbrace, which converts {route} in replies."
            ),
            None => "tfbrace sends the provider these calls one at a time.".to_owned(),
        };
        let summary = format!("tfbrace applies {rule} to {}", rule.subject());
        Diagnostic::warning(summary, format!("{deed}\n\n{}", rule.signature())).at(path)
    }
}

impl RuleRefusal {
    pub fn new(rule: &Arc<Rule>, path: Path, reason: impl Into<String>) -> Self {
        Self { rule: rule.clone(), path, reason: reason.into() }
    }

    pub(super) fn of_mistake(rule: &Arc<Rule>, error: &RuleError) -> Self {
        Self::new(rule, Path::default(), error.indented())
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let Self { rule, path, reason } = self;
        let summary = format!("tfbrace refused {}: {rule}", rule.subject());
        let way_out = if rule.origin.is_builtin() { way_out(rule) } else { String::new() };
        Diagnostic::error(summary, format!("{reason}\n\n{}{way_out}", rule.signature())).at(path)
    }
}

/// The block is indented, so that the CLI does not wrap it.
fn way_out(rule: &Rule) -> String {
    let Rule { provider, scope, .. } = rule;
    let label = rule.route.as_ref().map(|route| format!("\"{route}\" ")).unwrap_or_default();
    format!(
        "\n\nIf it is wrong here, or a rule of your own cures the crash, add this to {FILE_NAME}:\n\n  \
        provider {provider:?} {{\n    {scope} {{\n      ignore_builtin {label}{{}}\n    }}\n  }}"
    )
}

impl std::fmt::Display for RuleRefusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.diagnostic().fmt(f)
    }
}
