//! The path of one call, from the CLI to the provider and back.

mod check;
mod concern;
mod explain;
mod front;
mod history;
mod revalidation;
pub mod rules;
mod salvage;
mod schema;
mod schema_cache;
mod tuning;

use std::sync::Arc;

use tower::ServiceBuilder;

use self::check::Check;
pub use self::concern::{Concern, ConcernLayer, Next};
use self::explain::Explainer;
pub use self::front::{Ended, serve_refusal};
use self::history::WarnOfKnownShapes;
use self::revalidation::ValidateOnce;
use self::schema::Catalog;
use self::schema_cache::SchemaCache;
use crate::cache::Cache;
use crate::crash::{Folder, Program, Secrets};
use crate::platform::Connection;
use crate::protocol::{Call, Diagnostic, Rpc, Schemas, Version};
use crate::provider::{Instance, Launcher, Pool};
use crate::rules::Rules;

/// A provider, as one CLI process would run it.
pub struct Provider {
    /// Its name is the source address.
    pub program: Program,
    /// Identifies the content of its whole package. Without it, nothing is cached.
    pub digest: Option<String>,
    /// Identifies the files that run, even if they are only a script.
    pub build: String,
    pub launcher: Launcher,
    /// `terraform` or `tofu`.
    pub cli: &'static str,
    pub saved_plan: rules::SavedPlan,
}

/// What all of one CLI process's connections to one provider share.
pub struct Proxy {
    launcher: Launcher,
    catalog: Arc<Catalog>,
    check: Arc<Check>,
    rules: Arc<rules::SharedRules>,
    history: Arc<WarnOfKnownShapes>,
    validations: Arc<ValidateOnce>,
    explainer: Arc<Explainer>,
    pool: Arc<Pool>,
}

impl Proxy {
    /// The stack for one connection. A call goes down this list, and its reply comes back up.
    fn stack(&self) -> Next {
        let Launcher { env, dir, .. } = self.launcher.clone();
        let (instance, explainer) =
            (Arc::new(Instance::new(self.pool.clone())), self.explainer.clone());
        ServiceBuilder::new()
            // First, because every other layer needs the schema.
            .layer(ConcernLayer(self.catalog.clone()))
            // Sees what the CLI sent, and has the last word on what the CLI will store.
            .layer(ConcernLayer(self.check.clone()))
            .layer(ConcernLayer(Arc::new(rules::ApplyRules::new(self.rules.clone(), env, dir))))
            // Below the rules, so that a shape which a rule removes draws no warning.
            .layer(ConcernLayer(self.history.clone()))
            .layer(ConcernLayer(self.validations.clone()))
            // The supervisor sends the call. A crash becomes a reply like any other.
            .service(Next::from_fn(move |call: Call| {
                let (instance, explainer) = (instance.clone(), explainer.clone());
                async move {
                    explainer.observe(&call);
                    match instance.send(&call).await {
                        Ok(reply) => reply,
                        Err(failure) => explainer.answer(call, failure).await,
                    }
                }
            }))
    }

    pub fn new(provider: Provider, rules: &Rules, cache: &Cache) -> Arc<Self> {
        let Provider { program, digest, build, launcher, cli, saved_plan } = provider;
        let rules = rules.for_provider(&program.name, program.version.as_deref());
        let folder = Folder::locate(&launcher.env, &launcher.dir);
        let secrets = Arc::new(Secrets::default());
        secrets.pin_environment(&launcher.env);
        let pool = Pool::new(tuning::tuned(launcher.clone(), &program.name));
        let cache = SchemaCache::new(cache, digest.as_deref(), &launcher.env);
        Arc::new(Self {
            catalog: Arc::new(Catalog::new(cache, pool.clone())),
            check: Arc::new(Check { secrets: secrets.clone() }),
            rules: Arc::new(rules::SharedRules::new(rules.clone(), &saved_plan)),
            history: Arc::new(WarnOfKnownShapes::new(
                folder.clone(),
                program.clone(),
                build.clone(),
                rules.clone(),
            )),
            validations: Arc::default(),
            explainer: Arc::new(Explainer {
                provider: program,
                build,
                cli,
                executable: launcher.executable.clone(),
                dir: launcher.dir.clone(),
                env: launcher.env.clone(),
                folder,
                rules,
                secrets,
                pool: pool.clone(),
                memory: explain::Memory::default(),
            }),
            launcher,
            pool,
        })
    }

    /// `None` if the provider does not start; the first call then gets the reason.
    pub async fn protocol(&self) -> Option<Version> {
        self.catalog.protocol().await
    }

    /// The protocol, with a child getting ready while the CLI loads.
    pub async fn start_early(&self) -> Option<Version> {
        let (version, pool) = (self.protocol().await?, self.pool.clone());
        tokio::spawn(async move { pool.start().await.is_ok() });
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
        front::serve(connection, self.stack(), Some(self.pool.clone())).await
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
        let failure = match self.pool.start().await {
            Ok(started) => return Ok(started),
            Err(failure) => failure,
        };
        let reply = self
            .explainer
            .clone()
            .answer(Call::new(Rpc::GetProviderSchema, Version::V5), failure)
            .await;
        Err(reply
            .errors()
            .into_iter()
            .next()
            .unwrap_or_else(|| Diagnostic::error("It does not start", "")))
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Ends every child. Returns a line for the user about each crash that failed no call.
    pub async fn shut_down(&self) -> Vec<String> {
        self.pool.shut_down().await.iter().map(|incident| self.explainer.notice(incident)).collect()
    }
}
