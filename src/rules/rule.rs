//! One rule, for one provider, type and path.

use std::fmt;
use std::sync::Arc;

use semver::Version;

use super::condition::Condition;
use super::error::{Mistake, Origin, RuleError};
use super::kinds::{Action, ApiReply, Edit, KINDS, RuleKind};
use super::route::{Route, Target};
use super::scope::{Scope, Stage};
use super::versions::{Versions, parse_version};
use crate::crash::short_source;
use crate::protocol::{Schemas, Subject};
use crate::value::Schema;

/// Its text form is its header, such as `drop_empty "spec.rule"`.
#[derive(Clone, Debug)]
pub struct Rule {
    /// `namespace/type` or `host/namespace/type`, in lower case.
    pub provider: String,
    pub versions: Versions,
    pub scope: Scope,
    pub route: Option<Route>,
    pub on: Vec<Stage>,
    pub quiet: bool,
    pub notes: Arc<Notes>,
    pub origin: Origin,
    pub action: Arc<Action>,
    pub(super) kind: &'static RuleKind,
    pub(super) when: Option<Arc<Condition>>,
    /// The kind's own settings, in a form that does not depend on how they were written.
    pub(super) settings: Arc<[u8]>,
    pub(super) scope_origin: Origin,
    pub(super) provider_origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub reason: Option<String>,
    pub upstream: Option<String>,
    pub fixed_in: Option<String>,
}

impl Rule {
    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    /// `source` may also be the provider's type alone, which is all that a raw log tells.
    pub fn is_for(&self, source: &str) -> bool {
        let source = source.to_lowercase();
        short_source(&source) == self.provider
            || source == self.provider
            || self.provider.rsplit('/').next() == Some(&source)
            || source == short_source(&self.provider)
    }

    /// With an unknown version, as of a local build, the user's rules and all advice still apply.
    pub fn covers(&self, version: Option<&Version>) -> bool {
        match version {
            Some(version) => self.versions.contains(version),
            None => !self.origin.is_builtin() || matches!(*self.action, Action::Advice(_)),
        }
    }

    /// Whether the rule itself says that this version no longer has the fault.
    pub fn is_fixed_in(&self, version: Option<&Version>) -> bool {
        let fixed_in = self.notes.fixed_in.as_deref().and_then(parse_version);
        fixed_in.zip(version).is_some_and(|(fix, version)| fix <= *version)
    }

    /// Checks the type, the path and the condition against the provider's schemas.
    pub fn check(&self, schemas: &Schemas) -> Result<(), RuleError> {
        self.check_type(schemas)?;
        self.schema(schemas).map_or(Ok(()), |schema| self.bind(&schema).map(drop))?;
        self.check_operands(schemas)
    }

    /// Checks that the condition uses each value as what it is, and so can hold at all.
    pub fn check_operands(&self, schemas: &Schemas) -> Result<(), RuleError> {
        let mismatch = || {
            let when = self.when.as_ref().filter(|_| self.on != [Stage::Upgrade])?;
            let schema = self.schema(schemas)?;
            when.check(&schema.ty, self.bind(&schema).ok()?.ty).ok()?
        };
        mismatch().map_or(Ok(()), Err)
    }

    pub fn schema(&self, schemas: &Schemas) -> Option<Arc<Schema>> {
        schemas.get(self.scope.subject()?, self.scope.type_name().unwrap_or_default())
    }

    /// Checks that the provider has the type, which takes no schema to be parsed.
    pub fn check_type(&self, schemas: &Schemas) -> Result<(), RuleError> {
        let Some((subject, name)) = self.scope.subject().zip(self.scope.type_name()) else {
            return Ok(());
        };
        let has = |subject| schemas.names(subject).any(|known| known == name);
        if has(subject) {
            return Ok(());
        }
        let (what, other, other_block) = match subject {
            Subject::Resource => ("resource type", Subject::DataSource, "data"),
            _ => ("data source", Subject::Resource, "resource"),
        };
        let mut mistake = Mistake::unknown(what, name, schemas.names(subject));
        if has(other) {
            mistake.hint = format!("did you mean `{other_block} {name:?}`?");
        }
        Err(mistake.at(&self.scope_origin))
    }

    /// What the rule's path leads to, if the rule fits there.
    pub(super) fn bind<'s>(&self, schema: &'s Schema) -> Result<Target<'s>, RuleError> {
        let here = |mistake: Mistake| mistake.at(&self.origin);
        let target = match (&*self.action, &self.route) {
            (Action::ApiReply(api), _) => {
                return api.fit(schema).map(|()| Target::default()).map_err(here);
            }
            // Stored state has an older schema, which the provider does not publish.
            _ if self.on == [Stage::Upgrade] => return Ok(Target::default()),
            (_, Some(route)) => route.resolve(schema).map_err(here)?,
            (_, None) => Target { ty: Some(&schema.ty), ..Target::default() },
        };
        if let Some(edit) = self.edit() {
            edit.fit(target).map_err(here)?;
        }
        if let Some(when) = &self.when {
            when.check(&schema.ty, target.ty)?;
        }
        Ok(target)
    }

    /// Sorts the rules of one type into the order in which they apply.
    pub(super) fn turn(&self) -> (Option<usize>, isize) {
        let depth = self.route.as_ref().map_or(0, |route| route.0.len().cast_signed());
        let rank = KINDS.iter().position(|(kind, _)| kind.name == self.kind.name);
        (rank, if self.kind.is_inside_out { -depth } else { depth })
    }

    pub(super) fn edit(&self) -> Option<&dyn Edit> {
        match &*self.action {
            Action::Edit(editor) => Some(&*editor.0),
            _ => None,
        }
    }

    pub fn api_reply(&self) -> Option<&ApiReply> {
        match &*self.action {
            Action::ApiReply(api) => Some(api),
            _ => None,
        }
    }

    pub(super) fn when_text(&self) -> Option<&str> {
        self.when.as_ref().map(|when| when.text())
    }

    /// What the rule is about, as a message names it.
    pub fn subject(&self) -> &str {
        self.scope.type_name().unwrap_or("the provider's configuration")
    }

    /// The closing lines of a message about this rule.
    pub fn signature(&self) -> String {
        let origin = &self.origin;
        let whence = if origin.is_builtin() {
            "built in (`ignore_builtin` turns it off)".to_owned()
        } else {
            format!("at {origin}")
        };
        format!("{}Rule: {self}, {whence}", self.notes.lines())
    }
}

/// The rules of one type, in the order in which they apply.
pub fn in_order(rules: impl Iterator<Item = Arc<Rule>>) -> Vec<Arc<Rule>> {
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|rule| rule.turn());
    rules
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())?;
        self.route.iter().try_for_each(|route| write!(f, " \"{route}\""))
    }
}

impl Notes {
    /// A labelled line for each note, each ended by a line feed.
    pub fn lines(&self) -> String {
        [("Reason", &self.reason), ("Fixed in", &self.fixed_in), ("Upstream", &self.upstream)]
            .into_iter()
            .filter_map(|(label, text)| Some(format!("{label}: {}\n", text.as_ref()?)))
            .collect()
    }
}
