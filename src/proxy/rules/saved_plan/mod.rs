//! Ties a saved plan to its rules, so that it is applied with the edits that it announced, or not
//! at all.
//!
//! The plan holds a record: a digest of each rule that was in force, and whether the plan used it.
//! Under `run`, that is added to the file once the CLI has written it. Under `install`, no tfbrace
//! process outlives the CLI's providers, so each change carries its part in its private data.

mod applying;
mod private;
mod record;
mod saving;

use std::path::Path;
use std::sync::Arc;

pub use self::applying::PlanMismatch;
use self::applying::{AppliedPlan, Applying};
use self::saving::{NewPlan, Saving};
use crate::protocol::{Call, Diagnostic, Reply, Schemas};
use crate::rules::{CallEdits, ProviderRules, Rule, RuleEffect};

/// The plan file that a CLI process writes or applies, if there is one. Cheap to clone.
#[derive(Clone, Default)]
pub struct SavedPlan(Option<PlanUse>);

#[derive(Clone)]
enum PlanUse {
    Write(Arc<NewPlan>),
    Apply(Arc<AppliedPlan>),
}

/// One provider's part in a [`SavedPlan`].
pub enum ProviderPlan {
    None,
    Saving(Saving),
    Applying(Applying),
}

impl SavedPlan {
    /// For `plan -out=PATH`. If `is_sealed`, the caller will call [`Self::seal`].
    pub fn to_write(path: &Path, is_sealed: bool) -> Self {
        Self(Some(PlanUse::Write(NewPlan::new(path, is_sealed).into())))
    }

    /// For `apply PATH`.
    pub fn to_apply(path: &Path) -> Result<Self, PlanMismatch> {
        Ok(Self(AppliedPlan::open(path)?.map(|plan| PlanUse::Apply(plan.into()))))
    }

    /// `sealed` itself if both write the same file, and otherwise this one.
    #[must_use]
    pub fn unless_same_as(self, sealed: &Self) -> Self {
        match (&self.0, &sealed.0) {
            (Some(PlanUse::Write(ours)), Some(PlanUse::Write(theirs)))
                if ours.path == theirs.path =>
            {
                sealed.clone()
            }
            _ => self,
        }
    }

    /// Adds the record to the file, which the CLI must have written.
    pub fn seal(&self) -> anyhow::Result<()> {
        match &self.0 {
            Some(PlanUse::Write(plan)) => plan.seal(),
            _ => Ok(()),
        }
    }

    /// Fails if the plan used rules for a provider that is not among these source addresses.
    pub fn check_guarded(&self, guarded: &[String]) -> Result<(), PlanMismatch> {
        match &self.0 {
            Some(PlanUse::Apply(plan)) => plan.check_guarded(guarded),
            _ => Ok(()),
        }
    }

    /// At an apply, this takes the edits that the plan does not know of out of `rules`.
    pub fn for_provider(&self, rules: &mut ProviderRules) -> ProviderPlan {
        match &self.0 {
            None => ProviderPlan::None,
            Some(PlanUse::Write(plan)) => ProviderPlan::Saving(Saving::new(plan.clone(), rules)),
            Some(PlanUse::Apply(plan)) => {
                ProviderPlan::Applying(Applying::new(plan.clone(), rules))
            }
        }
    }
}

impl ProviderPlan {
    /// Whether the apply may begin. `schemas` is awaited only if a rule has been added.
    pub async fn check(
        &self,
        schemas: impl Future<Output = Result<Arc<Schemas>, Diagnostic>>,
    ) -> Result<(), PlanMismatch> {
        match self {
            Self::Applying(applying) => applying.check(schemas).await,
            _ => Ok(()),
        }
    }

    /// Gives the call the provider's own private data back. The error is for a call that must not
    /// be sent.
    pub(super) fn receive(&self, call: &mut Call) -> Result<(), PlanMismatch> {
        let entries = private::take_from(call);
        match self {
            Self::Applying(applying) => applying.require(&entries),
            _ => Ok(()),
        }
    }

    pub(super) fn note_effects(&self, effects: &[RuleEffect]) {
        if let Self::Saving(saving) = self {
            saving.note_used(effects.iter().map(|effect| &effect.rule));
        }
    }

    pub(super) fn note_undecided(&self, edits: &CallEdits, rules: &[Arc<Rule>]) {
        if let Self::Saving(saving) = self {
            saving.note_undecided(edits, rules);
        }
    }

    pub(super) fn amend(&self, call: &Call, reply: &mut Reply) {
        match self {
            Self::None => {}
            Self::Saving(saving) => saving.mark(call, reply),
            Self::Applying(applying) => applying.warn_if_unchecked(call, reply),
        }
    }
}
