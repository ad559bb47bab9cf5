//! Starts a provider as the CLI would, and connects to it.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{self, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::contain::{Channel, Containment};
use super::crash::{Crash, CrashKind, LaunchError};
use super::seal::{Seal, Start, Unsealable};
use super::stderr::Stderr;
use crate::environment::Environment;
use crate::platform::{self, Connection, Signal, Tie};
use crate::plugin::{self, Address, Handshake, HandshakeError, Identity, Link, ProviderLog};
use crate::protocol::{Version, frame};

/// As long as the CLI waits.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// As long as the CLI gives a provider to exit.
pub const GRACE: Duration = Duration::from_secs(2);
const MAX_HANDSHAKE: u64 = 64 << 10;
const SOCKET_DIR: &str = "PLUGIN_UNIX_SOCKET_DIR";

/// Everything that a provider inherits from the CLI process that it serves.
#[derive(Clone)]
pub struct Launcher {
    pub executable: PathBuf,
    pub dir: PathBuf,
    pub env: Environment,
    pub log: Arc<ProviderLog>,
}

/// A provider's process, with its stderr being drained.
pub struct Process {
    handle: process::Child,
    pub pid: u32,
    tie: Tie,
    stderr: Stderr,
    draining: JoinHandle<()>,
}

pub struct Started {
    pub process: Process,
    pub link: Link,
    pub version: Version,
    pub containment: Option<Containment>,
    pub seal: Option<Seal>,
}

impl Launcher {
    /// Frames of the child's stdio stream go to `output`, as far as it has room.
    pub(super) async fn start(
        &self,
        output: mpsc::Sender<Bytes>,
        sealing: Option<Start>,
    ) -> Result<Started, Crash> {
        let unstarted = |error| Crash {
            trace: None,
            kind: CrashKind::Exited { status: None, last_words: None, launch: Some(error) },
            calls: Vec::new(),
        };
        let channel = self.channel();
        let wants_tls = self.env.get("TF_DISABLE_PLUGIN_TLS").is_none();
        let identity = wants_tls.then(Identity::generate).transpose();
        let identity = identity.map_err(|error| unstarted(error.into()))?;
        let (process, stdout, seal) =
            self.spawn(identity.as_ref(), channel.as_ref(), sealing).map_err(unstarted)?;

        let mut containment = None;
        let connect = async {
            let handshake = read_handshake(stdout).await?;
            if let (Some(seal), Address::Unix(socket)) = (&seal, &handshake.address) {
                seal.note_link(socket);
            }
            let link;
            (link, containment) = tokio::join!(
                self.connect(&handshake, identity.as_ref()),
                arm(channel, process.pid)
            );
            Ok((link?, handshake.version))
        };
        match timeout(START_TIMEOUT, connect).await.unwrap_or(Err(LaunchError::Timeout)) {
            Ok((link, version)) => {
                tracing::debug!(pid = process.pid, %version, "started {}", self.executable.display());
                if let Ok(stdio) = link.send_empty(plugin::STDIO) {
                    tokio::spawn(drain_stdio(stdio, process.stderr.clone(), output));
                }
                Ok(Started { process, link, version, containment, seal })
            }
            Err(error) => Err(process.post_mortem(containment.as_ref(), Some(error)).await),
        }
    }

    fn channel(&self) -> Option<Channel> {
        if self.env.is_off("TFBRACE_CONTAIN") {
            tracing::info!("panics are not contained: TFBRACE_CONTAIN is off");
            return None;
        }
        Channel::new()
            .inspect_err(|reason| tracing::info!("panics are not contained: {reason}"))
            .ok()
    }

    fn spawn(
        &self,
        identity: Option<&Identity>,
        channel: Option<&Channel>,
        sealing: Option<Start>,
    ) -> Result<(Process, ChildStdout, Option<Seal>), LaunchError> {
        let mut command = std::process::Command::new(&self.executable);
        command.current_dir(&self.dir).env_clear().envs(self.env.iter());
        command.env(plugin::COOKIE_VARIABLE, plugin::COOKIE);
        // These are set already if the CLI launched tfbrace as the provider.
        for (name, value) in [
            (plugin::VERSIONS_VARIABLE, "5,6"),
            ("PLUGIN_MIN_PORT", "10000"),
            ("PLUGIN_MAX_PORT", "25000"),
        ] {
            command.env(name, self.env.text(name).unwrap_or(value));
        }
        match identity {
            Some(identity) => command.env(plugin::CERTIFICATE_VARIABLE, identity.pem()),
            None => command.env_remove(plugin::CERTIFICATE_VARIABLE),
        };
        let temp_dir = self.env.get("TMPDIR").filter(|_| self.env.get(SOCKET_DIR).is_none());
        if let Some(spare) =
            temp_dir.and_then(|dir| platform::spare_socket_dir(&self.dir.join(dir)))
        {
            command.env(SOCKET_DIR, spare);
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::tie_to_this_process(&mut command, Signal::Kill);
        if sealing.is_some() {
            Seal::prepare(&mut command)?;
        }
        if let Some(channel) = channel {
            channel.attach(&mut command);
        }
        platform::with_first_limits(&mut command);
        let runtime = tokio::runtime::Handle::current();
        let spawn = move || {
            let _entered = runtime.enter();
            platform::without_shell_fallback(&mut command)?;
            process::Command::from(command).kill_on_drop(true).spawn()
        };
        let (seal, spawned) =
            match sealing.map(|it| (it == Start::Sealed).then(|| self.dir.clone())) {
                Some(scratch) => Seal::around(spawn, scratch).map(|(seal, it)| (Some(seal), it))?,
                None => (None, spawn()),
            };
        let mut handle = spawned.map_err(|error| match platform::is_foreign_format(&error) {
            true => LaunchError::Foreign,
            // An older kernel asks, but cannot be told to go on.
            false if sealing.is_some() && error.kind() == io::ErrorKind::Unsupported => {
                Unsealable::Filter(error.to_string()).into()
            }
            false => LaunchError::Spawn(error),
        })?;
        let (Some(pid), Some(stdout), Some(pipe)) =
            (handle.id(), handle.stdout.take(), handle.stderr.take())
        else {
            return Err(LaunchError::Spawn(io::ErrorKind::BrokenPipe.into()));
        };
        let tie = Tie::new(pid, Signal::Kill);
        if let Some(seal) = &seal {
            seal.keep_open(&stdout);
            seal.keep_open(&pipe);
            channel.iter().for_each(|channel| seal.keep_open(channel.childs_end()));
        }
        let stderr = Stderr::default();
        let draining = tokio::spawn(stderr.clone().drain(pipe, self.log.clone()));
        Ok((Process { handle, pid, tie, stderr, draining }, stdout, seal))
    }

    async fn connect(
        &self,
        to: &Handshake,
        identity: Option<&Identity>,
    ) -> Result<Link, LaunchError> {
        let mut connection: Connection = match &to.address {
            Address::Unix(socket) => {
                let socket = self.dir.join(socket);
                let connection = platform::connect(&socket).await?;
                // Nobody else needs it, and a crash would leave it behind.
                let _ = std::fs::remove_file(socket);
                connection
            }
            Address::Tcp(address) => {
                let stream = tokio::net::TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
        };
        if let Some(identity) = identity {
            if to.certificate.is_empty() {
                return Err(HandshakeError::Certificate.into());
            }
            connection = identity.connect(connection, &to.certificate).await?;
        }
        Ok(Link::open(connection).await.map_err(io::Error::other)?)
    }
}

async fn read_handshake(stdout: ChildStdout) -> Result<Handshake, LaunchError> {
    let mut stdout = BufReader::new(stdout);
    let mut line = Vec::new();
    if (&mut stdout).take(MAX_HANDSHAKE).read_until(b'\n', &mut line).await? == 0 {
        return Err(LaunchError::NoHandshake);
    }
    tokio::spawn(async move { tokio::io::copy_buf(&mut stdout, &mut tokio::io::sink()).await });
    Ok(Handshake::parse(&String::from_utf8_lossy(&line))?)
}

async fn arm(channel: Option<Channel>, pid: u32) -> Option<Containment> {
    let armed = channel?.arm(pid).await;
    armed.inspect_err(|reason| tracing::info!(pid, "panics are not contained: {reason}")).ok()
}

/// The provider blocks on its next print unless this stream is read.
async fn drain_stdio(mut stdio: plugin::Exchange, stderr: Stderr, output: mpsc::Sender<Bytes>) {
    let (mut writer, reader) = tokio::io::duplex(64 << 10);
    tokio::spawn(stderr.drain_redirected(reader));
    while let Ok(Some(frame)) = stdio.next_frame().await {
        let is_stderr = |data: &crate::protocol::Message| data.varint(1) == 2;
        if let Some(text) =
            frame::sole_message(&frame).filter(is_stderr).and_then(|data| data.get(2))
        {
            let _ = writer.write_all(text.as_ref()).await;
        }
        let _ = output.try_send(frame);
    }
}

impl Process {
    pub async fn exited(&mut self) {
        let _ = self.handle.wait().await;
    }

    pub async fn kill(&mut self) {
        let _ = self.handle.kill().await;
    }

    /// Gives the process a moment to exit, and then ends it. `None` if that was needed.
    pub async fn end(&mut self, grace: Duration) -> Option<std::process::ExitStatus> {
        let status = timeout(grace, self.handle.wait()).await.ok().and_then(Result::ok);
        if status.is_none() {
            // The executable may be a script, with the real provider behind it.
            platform::kill_descendants(&self.tie);
            self.kill().await;
        }
        // A subprocess of the provider's may hold the pipe open for long after.
        if !self.draining.is_finished() {
            let _ = timeout(Duration::from_millis(300), &mut self.draining).await;
        }
        status
    }

    /// What became of a process that has died, or that cannot be talked to.
    pub async fn post_mortem(
        mut self,
        containment: Option<&Containment>,
        launch: Option<LaunchError>,
    ) -> Crash {
        let status = self.end(GRACE).await;
        let status = containment.and_then(Containment::intended_status).or(status);
        let (trace, last_words) = self.stderr.explain(status);
        Crash { trace, kind: CrashKind::Exited { status, last_words, launch }, calls: Vec::new() }
    }
}
