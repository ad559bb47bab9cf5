//! One scan: a queue of types, which workers with a sealed process each take through their rounds.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use futures_util::future::try_join_all;

use super::baseline::{Baselines, Knowledge};
use super::cli_calls::{Phase, TryOutcome};
use super::coverage::{Coverage, Obstacle, summary};
use super::explorer::{Explorer, ROUNDS};
use super::findings::Findings;
use super::learn::Constants;
use super::prober::{Halt, Prober, Shared};
use super::reproduction::{Writer, block_of};
use super::sandbox::{Sandbox, unready};
use super::settings::Setting;
use super::setup;
use super::shapes::rank;
use super::target::{Target, label};
use crate::crash::Folder;
use crate::environment::Environment;
use crate::protocol::{Call, Rpc, Schemas, Subject, Version};
use crate::provider::{SealedClient, Trial, Unready, Wear};
use crate::similar::nearest;
use crate::value::Block;
use crate::workspace::Resolved;

/// A try takes about as long as its schema has fields. So a round has a budget of fields, which the
/// types share, each within these bounds.
const ROUND_BUDGET: usize = 50_000_000;
const SHARES: (usize, usize) = (250_000, 4_000_000);
const FEWEST_TRIES: usize = 10;
const MOST_TRIES: usize = 2000;
/// After this long a type goes to the back of the queue, and later goes on where it paused. So the
/// few that are slow cannot keep the others from their next round.
const TURN: Duration = Duration::from_secs(3);
/// Calls that were given up leave goroutines behind, so a process is replaced after so many tries.
const TRIES_PER_PROCESS: usize = 4000;

pub struct Options {
    pub provider: Resolved,
    pub settings: Vec<Setting>,
    /// Patterns of the types to scan. With none, all are scanned, and the provider block too.
    pub types: Vec<String>,
    pub seed: u64,
    pub workers: usize,
    pub folder: Folder,
    pub env: Environment,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub rounds_done: usize,
    pub rounds: usize,
    pub findings: usize,
}

pub struct Scanner {
    sandbox: Sandbox,
    schemas: Schemas,
    version: Version,
    constants: Constants,
    findings: Findings,
    clients: Vec<SealedClient>,
    seed: u64,
    share: usize,
    queue: RefCell<VecDeque<Job>>,
    coverage: RefCell<Coverage>,
    progress: RefCell<Progress>,
}

struct Job {
    subject: Subject,
    name: String,
    known: Knowledge,
    rounds_done: usize,
    /// In the round that it has paused in.
    places_done: usize,
    tries: usize,
}

impl Scanner {
    /// Starts the provider, and has it configured if that is possible.
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let Options { provider, settings, types, seed, workers, folder, env } = options;
        let sandbox = Sandbox::new(&provider, &env)?;
        let pool = &sandbox.pool;
        let first = SealedClient::from_start(pool.clone(), Vec::new());
        let version = first.ready().await.map_err(unready)?;
        let schema_call = Call::new(Rpc::GetProviderSchema, version);
        let message =
            match first.try_call(&schema_call, Wear::Refused).await.map_err(unready)?.trial {
                Trial::Answered(reply) if !reply.is_error() => reply.message.unwrap_or_default(),
                Trial::Answered(reply) => {
                    bail!("the provider gives no schema: {}", summary(&reply.errors()))
                }
                Trial::Crashed(crash) => return Err(unready(Unready::Crashed(crash))),
                _ => bail!("the provider gives no schema while it can reach nothing"),
            };
        if !Schemas::schema_call_is_optional(&message) {
            pool.require_schema_call(&schema_call);
        }
        let schemas = Schemas::index(&message, version);
        let queue = jobs(&schemas, &types, seed)?;

        let constants = Constants::of(provider.executable.clone());
        let own = Target::new(&schemas, Subject::Provider, "", version);
        let own = own.unwrap_or_else(|| Target::without_settings(version));
        let (setup, client) = setup::find(pool, first, own, &settings, &constants).await?;
        let until = if setup.failure.is_none() { Phase::Last } else { Phase::Validate };
        let calls = Vec::from_iter(setup.configure_call());
        let another = || SealedClient::from_start(pool.clone(), calls.clone());
        let clients = [client]
            .into_iter()
            .chain(std::iter::repeat_with(another))
            .take(workers.max(1))
            .collect();
        let findings =
            Findings::new(pool.clone(), another(), until, Writer { provider, setup, folder });

        let share = (ROUND_BUDGET / queue.len().max(1)).clamp(SHARES.0, SHARES.1);
        let mut coverage = Coverage::default();
        for job in queue.iter().filter(|job| job.subject != Subject::Provider) {
            coverage.note_obstacle(label(job.subject, &job.name), Obstacle::NotTried);
        }
        let progress =
            Progress { rounds: queue.len() * ROUNDS.len(), ..Progress::default() }.into();
        let (queue, coverage) = (queue.into(), coverage.into());
        Ok(Self {
            sandbox,
            schemas,
            version,
            constants,
            findings,
            clients,
            seed,
            share,
            queue,
            coverage,
            progress,
        })
    }

    /// Why the provider could not be configured. Only validation is then scanned.
    pub fn configure_failure(&self) -> Option<&str> {
        self.findings.writer.setup.failure.as_deref()
    }

    /// It may be dropped at any point, and what was found until then is kept.
    pub async fn run(&self) -> anyhow::Result<()> {
        try_join_all(self.clients.iter().map(|client| self.work(client))).await.map(drop)
    }

    pub fn progress(&self) -> Progress {
        Progress { findings: self.findings.count.get(), ..*self.progress.borrow() }
    }

    /// Ends every process. Returns the reports.
    pub async fn finish(self) -> (Vec<PathBuf>, Coverage) {
        self.sandbox.pool.shut_down().await;
        (self.findings.into_reports().await, self.coverage.take())
    }

    async fn work(&self, client: &SealedClient) -> anyhow::Result<()> {
        let mut tries = 0;
        loop {
            let Some(mut job) = self.queue.borrow_mut().pop_front() else { return Ok(()) };
            let before = job.rounds_done;
            tries += self.take_turn(&mut job, client).await.map_err(unready)?;
            self.findings.failure.take().map_or(Ok(()), Err)?;
            self.progress.borrow_mut().rounds_done += job.rounds_done - before;
            if job.rounds_done < ROUNDS.len() {
                self.queue.borrow_mut().push_back(job);
            }
            if tries >= TRIES_PER_PROCESS {
                tries = 0;
                client.retire();
            }
        }
    }

    /// Returns how many tries it took.
    async fn take_turn(&self, job: &mut Job, client: &SealedClient) -> Result<usize, Unready> {
        let (label, round) = (label(job.subject, &job.name), ROUNDS[job.rounds_done]);
        let Some(target) = Target::new(&self.schemas, job.subject, &job.name, self.version) else {
            job.rounds_done = ROUNDS.len();
            if job.subject != Subject::Provider {
                self.coverage.borrow_mut().note_obstacle(label, Obstacle::Unreadable);
            }
            return Ok(0);
        };
        let mut shared = Shared {
            constants: &self.constants,
            findings: Some(&self.findings),
            until: self.findings.until,
        };
        let unconfigured = SealedClient::from_start(self.sandbox.pool.clone(), Vec::new());
        let (client, start) = match job.subject {
            Subject::Provider => {
                shared.until = Phase::Last;
                (&unconfigured, Some(&self.findings.writer.setup.config))
            }
            _ => (client, None),
        };
        let budget = (self.share / (1 + size(target.root())))
            .clamp(FEWEST_TRIES, MOST_TRIES)
            .saturating_sub(job.tries);
        let (mut prober, started) = (Prober::new(client, &target, shared, budget), Instant::now());
        prober.are_creates_refused =
            matches!(job.known.base, Some(TryOutcome::Refused(Phase::Last, _)));
        let mut explorer =
            Explorer { valid: Baselines { prober, known: &mut job.known }, start, seed: self.seed };
        let (paused, halt) = match explorer.explore(round, job.places_done, started + TURN).await {
            Ok(paused) => (paused, None),
            Err(halt) => (None, Some(halt)),
        };
        let tries = budget - explorer.valid.prober.tries_left;
        tracing::debug!(
            label,
            round = job.rounds_done,
            tries,
            took = started.elapsed().as_millis(),
            "ended a round"
        );

        if job.rounds_done == 0 && job.subject != Subject::Provider {
            self.note_base(&target, &job.known, matches!(halt, Some(Halt::OutOfTries)));
        }
        (job.places_done, job.tries) = paused.map_or((0, 0), |done| (done, job.tries + tries));
        job.rounds_done = match halt {
            Some(Halt::Unready(why)) => return Err(why),
            Some(Halt::TooManyHangs) => ROUNDS.len(),
            _ if job.known.example().is_none() => ROUNDS.len(),
            _ => job.rounds_done + usize::from(paused.is_none()),
        };
        let mut coverage = self.coverage.borrow_mut();
        coverage.tries += tries;
        coverage.cut_short.extend(halt.map(|_| label));
        Ok(tries)
    }

    fn note_base(&self, target: &Target, known: &Knowledge, is_out_of_tries: bool) {
        let unfinished = if is_out_of_tries { TryOutcome::Void } else { TryOutcome::Undecided };
        let outcome = known.base.as_ref().unwrap_or(&unfinished);
        self.coverage.borrow_mut().note(label(target.subject, &target.name), outcome);
        if let Some(config) =
            known.example().filter(|_| !matches!(outcome, TryOutcome::Crashed(..)))
        {
            self.findings.example.borrow_mut().get_or_insert_with(|| block_of(target, config));
        }
    }
}

/// The provider block comes last, because the module of its crash needs a valid resource.
fn jobs(schemas: &Schemas, patterns: &[String], seed: u64) -> anyhow::Result<VecDeque<Job>> {
    let of = |subject| schemas.names(subject).map(move |name| (subject, name));
    let mut types = Vec::from_iter(of(Subject::Resource).chain(of(Subject::DataSource)));
    types.sort_by_cached_key(|it| (rank(seed, it), label(it.0, it.1)));
    let fits = |pattern: &str, (subject, name): &(Subject, &str)| {
        [*name, &label(*subject, name)]
            .iter()
            .any(|name| wildmatch::WildMatch::new(pattern).matches(name))
    };
    if let Some(idle) = patterns.iter().find(|pattern| !types.iter().any(|it| fits(pattern, it))) {
        let closest = nearest(idle, types.iter().map(|it| it.1));
        let hint = closest.map(|name| format!(". The closest is `{name}`"));
        return Err(anyhow!(
            "no resource type or data source matches `{idle}`{}",
            hint.unwrap_or_default()
        ));
    }
    types.retain(|it| patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, it)));
    types.extend(patterns.is_empty().then_some((Subject::Provider, "")));
    let job = |(subject, name): (_, &str)| Job {
        subject,
        name: name.into(),
        known: Knowledge::default(),
        rounds_done: 0,
        places_done: 0,
        tries: 0,
    };
    Ok(types.into_iter().map(job).collect())
}

fn size(block: &Block) -> usize {
    block
        .fields
        .values()
        .map(|field| 1 + field.nested.as_ref().map_or(0, |it| size(&it.block)))
        .sum()
}
