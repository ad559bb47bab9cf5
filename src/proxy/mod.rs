//! The path of one call, from the CLI to the provider and back.

mod admission;
mod check;
mod concern;
mod connection;
mod description;
mod dispatch;
mod explain;
mod front;
mod history;
mod phases;
mod rehearsal;
mod revalidation;
pub mod rules;
mod salvage;
mod schema;
mod schema_cache;
mod tuning;

use std::sync::Arc;
use std::time::Duration;

use self::check::Check;
use self::concern::Layers;
pub use self::concern::{Concern, Next};
use self::connection::{CliConnection, Processes};
pub use self::description::{Provider, Rehearsing};
use self::dispatch::Dispatcher;
use self::explain::{Explainer, Filing, Unanswered};
pub use self::explain::{Values, report_of};
pub use self::front::{Ended, serve_refusal};
use self::history::WarnOfKnownShapes;
pub use self::rehearsal::Tally;
use self::rehearsal::{Rehearsals, Rehearse};
use self::revalidation::ValidateOnce;
use self::schema::{AttachSchema, Catalog};
use self::schema_cache::SchemaCache;
pub use self::tuning::{tune_cli, tuned, untune_cli};
use crate::cache::Cache;
use crate::crash::{Folder, Secrets};
use crate::platform::Connection;
use crate::protocol::{Call, Diagnostic, Rpc, Schemas, Version};
use crate::provider::{Client, Launcher, Pool};
use crate::rules::Rules;

/// Whether the CLI will ask this proxy for the schema.
#[derive(PartialEq, Eq)]
pub enum SchemaCall {
    /// It has no other way to the provider.
    Certain,
    /// It asks only one of its launches of the provider.
    Possible,
}

/// What all of one CLI process's connections to one provider share.
pub struct Proxy {
    launcher: Launcher,
    catalog: Arc<Catalog>,
    check: Arc<Check>,
    rehearsals: Option<Arc<Rehearsals>>,
    rules: Arc<rules::SharedRules>,
    history: Arc<WarnOfKnownShapes>,
    validations: Arc<ValidateOnce>,
    explainer: Arc<Explainer>,
    processes: Arc<Processes>,
}

impl Proxy {
    /// The stack for one connection. A call goes down this list, and its reply comes back up.
    fn stack(&self) -> Next {
        let Launcher { env, dir, .. } = self.launcher.clone();
        let connection = Arc::new(CliConnection::new(self.processes.clone()));
        let explainer = self.explainer.clone();
        let rehearse = |shared| Arc::new(Rehearse::new(shared, connection.clone()));
        let rehearse = self.rehearsals.clone().map(rehearse);
        Layers::default()
            // At the top, to see which failures the layers below have made good.
            .then(self.explainer.summary.clone())
            // Every other layer needs the schema.
            .then(Arc::new(AttachSchema::new(self.catalog.clone())))
            // Sees what the CLI sent, and has the last word on what the CLI will store.
            .then(self.check.clone())
            // Above the rules, because it also tries a change with more of them, and with fewer.
            .then_if_any(rehearse)
            .then(Arc::new(rules::ApplyRules::new(self.rules.clone(), env, dir)))
            // Below the rules, so that a shape which a rule removes draws no warning.
            .then(self.history.clone())
            .then(self.validations.clone())
            // Admits the call and sends it. A crash becomes a reply like any other.
            .above(Next::from_fn(move |call: Call| {
                let connection = connection.clone();
                explainer.filing.observe(&call);
                async move { connection.send(call).await }
            }))
    }

    pub fn new(provider: Provider, rules: &Rules, cache: &Cache) -> Arc<Self> {
        let Provider { program, digest, build, launcher, announce, saved_plan, rehearsing, .. } =
            provider.clone();
        let workspace = provider.workspace.clone();
        let rules = rules.for_provider(&program.name, program.version.as_deref());
        let folder = Folder::locate(&launcher.env, &launcher.dir);
        let secrets = Arc::new(Secrets::default());
        secrets.pin_environment(&launcher.env);
        let (name, say) = (program.to_string(), announce.clone());
        let stall_notice = move |left: Duration| {
            say(&format!(
                "since {name} panicked, its other calls have made no progress. Unless one does, it \
                 will be ended in {} s",
                left.as_secs_f64().round()
            ));
        };
        let tuned = tuning::tuned(launcher.clone(), &program.name);
        let is_large = tuning::is_large(&launcher.executable);
        let frugal = is_large.then(|| tuning::frugal(tuned.clone()));
        let pool = Pool::new(tuned, Box::new(stall_notice));
        let explainer = Arc::new(Explainer {
            filing: Filing::new(provider, rules.clone(), secrets.clone()),
            summary: Arc::default(),
            pool: pool.clone(),
            announce,
        });
        let unconfigured = Dispatcher::new(Client::new(pool.clone()), explainer.clone());
        let processes =
            Arc::new(Processes { pool, unconfigured, phases: Default::default(), frugal });
        let cache = SchemaCache::new(cache, digest.as_deref(), &launcher.env);
        Arc::new(Self {
            catalog: Arc::new(Catalog::new(cache, processes.clone())),
            check: Arc::new(Check { secrets: secrets.clone() }),
            rehearsals: Rehearsals::new(rehearsing, workspace, rules.clone(), explainer.clone())
                .map(Arc::new),
            rules: Arc::new(rules::SharedRules::new(rules.clone(), &saved_plan)),
            history: Arc::new(WarnOfKnownShapes::new(
                folder.clone(),
                program.clone(),
                build.clone(),
                rules.clone(),
            )),
            validations: Arc::new(ValidateOnce::new(is_large)),
            explainer,
            launcher,
            processes,
        })
    }

    /// `None` if the provider does not start; the first call then gets the reason.
    pub async fn protocol(&self) -> Option<Version> {
        self.catalog.protocol().await
    }

    /// The protocol, with a child getting ready while the CLI loads.
    pub async fn start_early(&self, schema_call: SchemaCall) -> Option<Version> {
        let (version, catalog) = (self.protocol().await?, self.catalog.clone());
        let (processes, is_large) =
            (self.processes.clone(), tuning::is_large(&self.launcher.executable));
        tokio::spawn(async move {
            if processes.unconfigured.client.start().await.is_err() {
                return;
            }
            if is_large && catalog.is_new() {
                catalog.ask_ahead_and_replace_process(version).await;
            } else if schema_call == SchemaCall::Certain || (is_large && !catalog.can_answer()) {
                catalog.ask_ahead(version).await;
            }
        });
        tokio::task::yield_now().await;
        Some(version)
    }

    /// Whether the schema call will need no child.
    pub fn has_cached_schema(&self) -> bool {
        self.catalog.can_answer()
    }

    /// Whether the plan of `apply FILE` was made under this provider's rules.
    pub async fn check_saved_plan(&self) -> Result<(), rules::PlanMismatch> {
        self.rules.saved_plan.check(self.schemas()).await
    }

    /// Serves one connection from the CLI.
    pub async fn serve(&self, connection: Connection) -> Ended {
        if let Err(mismatch) = self.check_saved_plan().await {
            return serve_refusal(connection, mismatch.diagnostic()).await;
        }
        front::serve(connection, self.stack(), Some(self.processes.pool.clone())).await
    }

    /// The provider's schemas, for a command of tfbrace's own.
    pub async fn schemas(&self) -> Result<Arc<Schemas>, Diagnostic> {
        let version = self.protocol().await.unwrap_or(Version::V5);
        let reply = self.stack().send(Call::new(Rpc::GetProviderSchema, version)).await;
        match reply.errors().into_iter().next() {
            Some(error) => Err(error),
            None => Ok(Arc::new(Schemas::index(&reply.message.unwrap_or_default(), version))),
        }
    }

    /// Starts a child. Returns its protocol, and whether its panics are contained.
    pub async fn try_launch(&self) -> Result<(Version, bool), Diagnostic> {
        let failure = match self.processes.unconfigured.client.start().await {
            Ok(started) => return Ok(started),
            Err(failure) => Unanswered::Failed(failure),
        };
        let call = Call::new(Rpc::GetProviderSchema, Version::V5);
        let (reply, _) = self.explainer.clone().answer(call, failure, false).await;
        let error = reply.errors().into_iter().next();
        Err(error.unwrap_or_else(|| Diagnostic::error("It does not start", "")))
    }

    /// For a command that configures each alias once.
    pub fn expect_one_phase(&self) {
        self.processes.phases.expect_only_one();
    }

    /// For a proxy that is not shown the provider's other aliases.
    pub fn expect_aliases(&self, count: impl FnOnce() -> usize) {
        self.processes.save_memory(count);
    }

    pub fn was_configured(&self) -> bool {
        self.processes.phases.was_configured()
    }

    /// What has been rehearsed since this was last asked. `None` if rehearsal is off.
    pub fn take_tally(&self) -> Option<Tally> {
        Some(std::mem::take(&mut self.rehearsals.as_ref()?.tally.lock()))
    }

    /// Ends every process. Returns what is left to tell the user about crashes.
    pub async fn shut_down(&self) -> Vec<String> {
        self.rules.kept.take_unshown().iter().for_each(|line| (self.explainer.announce)(line));
        self.explainer.last_words(&self.processes.pool.shut_down().await)
    }
}
