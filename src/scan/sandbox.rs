//! Where a scanned provider runs: an empty home, with none of the user's variables.

use std::sync::Arc;

use anyhow::{Context as _, anyhow};

use crate::environment::Environment;
use crate::plugin::ProviderLog;
use crate::provider::{CrashKind, Launcher, Pool, Unready};
use crate::workspace::Resolved;

/// Nothing listens there, so a finding's module reaches nothing either.
pub const NOWHERE: &str = "http://127.0.0.1:1";
/// A script that starts the provider needs the first. The second is tfbrace's own.
const KEPT_VARIABLES: [&str; 2] = ["PATH", "TFBRACE_CONTAIN"];

pub struct Sandbox {
    pub pool: Arc<Pool>,
    _home: crate::platform::PrivateDir,
}

impl Sandbox {
    /// Credentials could end up in a finding, and it would not crash for anyone who lacks them.
    pub fn new(provider: &Resolved, users: &Environment) -> anyhow::Result<Self> {
        let home = crate::platform::private_dir()
            .context("no temporary folder can be made. Check TMPDIR")?;
        let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, users.get(name)?)));
        let own = ["HOME", "TMPDIR"].map(|name| (name, home.path().as_os_str()));
        let mut env = Environment::from_iter(kept.chain(own));
        // With a proxy there is no lookup, whose failure Go calls temporary and providers retry.
        ["HTTP_PROXY", "HTTPS_PROXY"].into_iter().for_each(|name| env.set(name, NOWHERE));
        let (executable, dir) = (provider.executable.clone(), home.path().into());
        let launcher = Launcher { executable, dir, env, log: ProviderLog::off().into() };
        let launcher = crate::proxy::tuned(launcher, &provider.source.type_name);
        Ok(Self { pool: Pool::new(launcher, Box::new(drop)), _home: home })
    }
}

/// For a provider that cannot be scanned at all.
pub fn unready(why: Unready) -> anyhow::Error {
    match why {
        Unready::Unsealable(why) => anyhow!("the provider cannot be sealed, because {why}"),
        Unready::Crashed(crash) => match (&crash.kind, &crash.trace) {
            (_, Some(trace)) => {
                anyhow!("the provider panicked while it started: {}", trace.message)
            }
            (CrashKind::Exited { launch: Some(why), last_words, .. }, _) => anyhow!(
                "the provider did not start: {why}{}. A scan lets it reach nothing, and gives it no \
                 environment variable but PATH",
                last_words.iter().map(|it| format!(" ({it})")).collect::<String>()
            ),
            _ => anyhow!("the provider ended while it was being set up"),
        },
        Unready::Unconfigured(errors) => anyhow!(
            "the provider refused what it took before: {}",
            super::coverage::summary(&errors)
        ),
        Unready::Hung | Unready::TooManyStarts => anyhow!("the provider did not finish starting"),
    }
}
