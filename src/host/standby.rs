//! Under `install`, lets one server take several of a CLI's launches of a provider.
//!
//! The CLI launches a provider for its schema, again to validate, and again to plan. A server whose
//! provider has not been configured stands by for the next launch, which then starts no provider.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use tokio::time::timeout;

use super::arguments::{Invocation, Need};
use super::control::Control;
use crate::environment::Environment;
use crate::platform::{self, NamedSocket, Peer, Process};
use crate::plugin::{self, ProviderLog};

/// The CLI may have no further use for the provider, whose memory it would have freed.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const CLI_POLL: Duration = Duration::from_millis(10);

pub struct Standby {
    socket: NamedSocket,
    cli: u32,
}

impl Standby {
    /// A provider's log goes to the CLI through one launch's stderr, so it could not be shared.
    pub fn is_possible(invocation: &Invocation, env: &Environment) -> bool {
        platform::HAS_NAMED_SOCKETS
            && invocation.need == Need::Providers
            && !ProviderLog::through_cli(env).is_on()
    }

    /// `None` if another server is standing by already.
    pub fn begin(started_as: &Path, cli: u32) -> Option<Self> {
        Some(Self { socket: NamedSocket::bind(&name(started_as, cli))?, cli })
    }

    /// With that launch's environment, which holds the CLI's new certificate.
    pub async fn next_launch(self, own: &Environment) -> Option<(Control, Environment)> {
        let Peer { connection, pid } = tokio::select! {
            peer = timeout(LONGEST_WAIT, self.socket.accept()) => peer.ok()??,
            () = platform::until_exit(self.cli, CLI_POLL) => return None,
        };
        let (dir, launch) = (std::env::current_dir().ok()?, Process::inspect(pid)?);
        let is_alike = dir == launch.dir && lasting(own) == lasting(&launch.env);
        is_alike.then(|| (Control::new(connection), launch.env))
    }
}

/// The server that is standing by for this launch, and its process ID.
pub async fn find(started_as: &Path, cli: u32) -> Option<(Control, u32)> {
    let Peer { connection, pid } = NamedSocket::connect(&name(started_as, cli)).await?;
    Some((Control::new(connection), pid))
}

fn name(started_as: &Path, cli: u32) -> String {
    let mut hasher = DefaultHasher::new();
    started_as.hash(&mut hasher);
    format!("tfbrace/{cli}/{:x}", hasher.finish())
}

fn lasting(env: &Environment) -> Environment {
    let is_made_up = |name| plugin::VARIABLES_OF_ONE_LAUNCH.iter().any(|it| name == *it);
    env.iter().filter(|(name, _)| !is_made_up(*name)).collect()
}
