//! The rules in force: the user's files, then the built-in pack.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use semver::Version;

use super::error::{RuleError, RuleFile};
use super::files::{find_files, read_text};
use super::kinds::{Action, Advice};
use super::parse::parse;
use super::rule::{Notes, Rule};
use super::scope::{Scope, Stage};
use super::versions::parse_version;
use super::{conflict, near_miss};
use crate::environment::Environment;

/// Each file's stem, which ends in the type of the providers that it covers, and its text.
pub(super) static PACK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/builtin_rules.rs"));

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Those of the nearest file first.
    written: Vec<Arc<Rule>>,
    has_pack: bool,
    only_destroys: bool,
    is_test: bool,
}

/// The rules for one version of one provider.
#[derive(Clone, Debug, Default)]
pub struct ProviderRules {
    all: Vec<Arc<Rule>>,
    by_scope: HashMap<Scope, Vec<Arc<Rule>>>,
    lapsed: Vec<Arc<Rule>>,
    near_misses: Vec<Arc<Rule>>,
    source: String,
    version: Option<Version>,
    only_destroys: bool,
    is_test: bool,
}

impl Rules {
    /// The rules for the root module in `dir`.
    pub fn load(dir: &Path, environment: &Environment) -> Result<Self, RuleError> {
        let mut written = Vec::new();
        for file in find_files(dir) {
            written.extend(Self::parse(&file.display().to_string(), &read_text(&file)?)?.written);
        }
        Ok(Self {
            written,
            has_pack: !environment.is_off("TFBRACE_BUILTIN_RULES"),
            ..Self::default()
        })
    }

    pub fn builtin() -> Self {
        Self { has_pack: true, ..Self::default() }
    }

    /// One file's rules, without the built-in ones.
    pub fn parse(name: &str, text: &str) -> Result<Self, RuleError> {
        let source = RuleFile { name: name.to_owned(), text: text.to_owned(), is_builtin: false };
        Ok(Self { written: parse(source)?, ..Self::default() })
    }

    /// A destroy first plans the configuration, to refresh it. The creates and updates of that
    /// plan are never made, so refusing them would only keep the user from clearing up.
    #[must_use]
    pub fn for_destroy(self) -> Self {
        Self { only_destroys: true, ..self }
    }

    /// A test's teardown plans its creates again, and nothing tells that plan from any other. So
    /// a refusal is only a warning in a plan, and is made when the change would be sent.
    #[must_use]
    pub fn for_test(self) -> Self {
        Self { is_test: true, ..self }
    }

    /// The user's rules, for every provider.
    pub fn written(&self) -> &[Arc<Rule>] {
        &self.written
    }

    /// The rules for any version of a provider. Only its own part of the pack is parsed.
    pub fn about(&self, source: &str) -> Vec<Arc<Rule>> {
        let provider_type = source.rsplit('/').next().unwrap_or(source).to_lowercase();
        let builtin = (PACK.iter())
            .filter(|(stem, _)| self.has_pack && stem.ends_with(&provider_type))
            .flat_map(|(stem, text)| {
                parse_builtin(stem, text).inspect_err(|error| tracing::warn!("{error}"))
            })
            .flatten();
        self.written.iter().cloned().chain(builtin).filter(|rule| rule.is_for(source)).collect()
    }

    pub fn for_provider(&self, source: &str, version: Option<&str>) -> ProviderRules {
        let version = version.and_then(parse_version);
        let mut rules = ProviderRules {
            near_misses: self.near_misses(source),
            source: source.into(),
            version: version.clone(),
            only_destroys: self.only_destroys,
            is_test: self.is_test,
            ..Default::default()
        };
        let is_moot = |rule: &Rule| {
            let is_for_changes =
                rule.on.iter().all(|on| matches!(on, Stage::Create | Stage::Update));
            self.only_destroys && is_for_changes && matches!(*rule.action, Action::Reject(_))
        };
        let (in_range, out_of_range): (Vec<_>, Vec<_>) = (self.about(source).into_iter())
            .filter(|rule| !is_moot(rule))
            .map(|rule| if self.is_test { refusing_at_apply(rule) } else { rule })
            .partition(|rule| rule.covers(version.as_ref()));
        for rule in in_range {
            let nearer = rules.by_scope.entry(rule.scope.clone()).or_default();
            if !nearer.iter().any(|nearer| conflict::overrides(nearer, &rule)) {
                nearer.push(rule.clone());
                rules.all.push(rule);
            }
        }
        rules.by_scope.values_mut().for_each(|rules| rules.sort_by_key(|rule| rule.turn()));
        let is_lapsed = |rule: &Arc<Rule>| {
            let is_successor = |other: &Arc<Rule>| conflict::succeeds(other, rule);
            !rule.origin.is_builtin()
                && !rule.is_fixed_in(version.as_ref())
                && !rules.for_scope(&rule.scope).iter().any(is_successor)
        };
        rules.lapsed = out_of_range.into_iter().filter(is_lapsed).collect();
        rules
    }

    /// The user's rules that were probably meant for this provider, but name another.
    pub fn near_misses(&self, source: &str) -> Vec<Arc<Rule>> {
        near_miss::find(&self.written, source)
    }
}

/// Moves a `reject` of plans to the changes that they lead to.
fn refusing_at_apply(mut rule: Arc<Rule>) -> Arc<Rule> {
    if matches!(*rule.action, Action::Reject(_)) && rule.on.contains(&Stage::Plan) {
        let on = &mut Arc::make_mut(&mut rule).on;
        on.retain(|stage| *stage != Stage::Plan);
        on.extend([Stage::Create, Stage::Update]);
    }
    rule
}

pub(super) fn parse_builtin(stem: &str, text: &str) -> Result<Vec<Arc<Rule>>, RuleError> {
    parse(RuleFile { name: format!("builtin/{stem}.hcl"), text: text.to_owned(), is_builtin: true })
}

impl ProviderRules {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// See [`Rules::for_destroy`].
    pub fn only_destroys(&self) -> bool {
        self.only_destroys
    }

    /// Whether a plan fails for a refusal that its apply would meet. See [`Rules::for_test`].
    pub fn refuses_ahead(&self) -> bool {
        !self.is_test
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn version(&self) -> Option<&Version> {
        self.version.as_ref()
    }

    /// The user's rules that `versions` turns off, with no sign that this version can do without.
    pub fn lapsed(&self) -> &[Arc<Rule>] {
        &self.lapsed
    }

    /// See [`Rules::near_misses`].
    pub fn near_misses(&self) -> &[Arc<Rule>] {
        &self.near_misses
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Arc<Rule>) -> bool) {
        self.all.retain(&is_kept);
        self.by_scope.values_mut().for_each(|rules| rules.retain(&is_kept));
    }

    /// In the order in which they were written.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.all.iter()
    }

    /// In the order in which they are applied.
    pub fn for_scope(&self, scope: &Scope) -> &[Arc<Rule>] {
        self.by_scope.get(scope).map_or(&[], Vec::as_slice)
    }

    /// What is known about an ordinary error with this text.
    pub fn advice_for_error(&self, scope: &Scope, text: &str) -> Vec<String> {
        let rules = self.for_scope(scope).iter().chain(self.for_scope(&Scope::Provider));
        paragraphs(advice(rules).filter(|(advice, _)| advice.matches_error(text)))
    }
}

fn advice<'r>(
    rules: impl Iterator<Item = &'r Arc<Rule>>,
) -> impl Iterator<Item = (&'r Advice, &'r Notes)> {
    rules.filter_map(|rule| match &*rule.action {
        Action::Advice(advice) => Some((&**advice, &*rule.notes)),
        _ => None,
    })
}

fn paragraphs<'r>(advice: impl Iterator<Item = (&'r Advice, &'r Notes)>) -> Vec<String> {
    let paragraph =
        |(advice, notes): (&Advice, &Notes)| format!("{}\n{}", advice.message, notes.lines());
    let mut texts: Vec<_> = advice.map(|it| paragraph(it).trim_end().to_owned()).collect();
    texts.dedup();
    texts
}
