//! The layer that applies rules, and the guards that need none.

mod echo;
mod edit;
mod imports;
mod keep_state;
mod lapsed;
mod order;
mod plan;
mod queue;
mod relay;
mod saved_plan;
mod shared;
mod terms;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;

use self::edit::CallEditor;
use self::imports::Imports;
pub use self::saved_plan::{PlanMismatch, SavedPlan};
pub use self::shared::SharedRules;
use self::terms::{scope, stage};
use super::{Concern, Next};
use crate::environment::Environment;
use crate::protocol::{Call, Reply};
use crate::rules::Stage;

/// The layer, for one connection.
pub struct ApplyRules {
    shared: Arc<SharedRules>,
    editor: CallEditor,
    imports: Imports,
}

impl ApplyRules {
    /// The environment and the directory are those that the provider runs with.
    pub fn new(shared: Arc<SharedRules>, environment: Environment, directory: PathBuf) -> Self {
        let editor = CallEditor::new(shared.clone(), environment, directory);
        Self { shared, editor, imports: Imports::default() }
    }
}

impl Concern for ApplyRules {
    async fn handle(&self, mut call: Call, next: &Next) -> Reply {
        if let Err(mismatch) = self.shared.saved_plan.receive(&mut call) {
            return Reply::error(call.method, &mismatch.diagnostic());
        }
        call.follows_import = self.imports.is_completed_by(&call);
        self.editor.observe(&call);
        let scope = scope(&call);
        let rules = self.shared.rules.for_scope(&scope);
        let stage = stage(&call);
        let mut reply = match stage {
            None => next.send(call.clone()).await,
            Some(Stage::Upgrade) => self.editor.upgrade(&call, rules, next).await,
            Some(stage) => self.editor.edit(&call, stage, rules, next).await,
        };
        self.imports.note(&reply);
        self.shared.kept.amend(&call, &mut reply, rules);
        if let Some(stage) = stage {
            self.shared.lapsed.warn(&call, &scope, stage, &mut reply);
        }
        if stage == Some(Stage::Plan)
            && let Some(hint) = order::hint(&call, &reply, rules)
        {
            self.shared.warn_once(&mut reply, &hint);
        }
        if stage == Some(Stage::Configure) {
            self.shared.report_mistakes(&call, &mut reply);
        }
        self.shared.saved_plan.amend(&call, &mut reply);
        self.shared.advise(&scope, &mut reply);
        reply
    }
}
