//! Unix sockets.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::net::{UnixListener, UnixStream};

use crate::platform::{Address, Connection};

pub async fn connect(socket: &Path) -> io::Result<Connection> {
    Ok(Box::new(UnixStream::connect(socket).await?))
}

/// A name for a file that still leads to it when it has been deleted, for as long as this value
/// lives. Only Linux has such names. Elsewhere it is the file's own.
pub struct LastingPath {
    pub path: PathBuf,
    _file: Option<OwnedFd>,
}

impl LastingPath {
    #[cfg(target_os = "linux")]
    pub fn to(file: &Path) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{Mode, OFlags};
        let file = rustix::fs::open(file, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        Ok(Self { path: path.into(), _file: Some(file) })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn to(file: &Path) -> io::Result<Self> {
        Ok(Self { path: file.into(), _file: None })
    }
}

pub struct Listener {
    socket: UnixListener,
    address: LastingPath,
}

impl Listener {
    pub async fn bind(path: &Path) -> io::Result<Self> {
        let socket = UnixListener::bind(path)?;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600))?;
        let mut address = LastingPath::to(path)?;
        // Sandboxes that imitate the kernel do not all follow such a name to a socket.
        match UnixStream::connect(&address.path).await {
            Ok(_trial) => drop(socket.accept().await?),
            Err(_) => address = LastingPath { path: path.into(), _file: None },
        }
        Ok(Self { socket, address })
    }

    /// Where to connect. On Linux it outlasts the emptying of the temporary folder.
    pub fn address(&self) -> Address {
        Address::Unix(self.address.path.clone())
    }

    /// No other user can listen at a path in a private folder, so there is nothing to reserve.
    pub fn reserve_for_parent(&self) -> io::Result<()> {
        Ok(())
    }

    /// With the ID of the process that connected, where the system tells.
    pub async fn accept(&self) -> io::Result<(Connection, Option<u32>)> {
        let (stream, _) = loop {
            match self.socket.accept().await {
                // macOS may say so of the CLI's first try, which it closes at once.
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                accepted => break accepted?,
            }
        };
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid()?.try_into().ok());
        Ok((Box::new(stream), pid))
    }
}

/// Makes the command's stdout a socket, and returns its other end.
pub fn connect_to_child(command: &mut Command) -> io::Result<Connection> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    command.stdout(OwnedFd::from(theirs));
    into_connection(ours.into())
}

/// The child's side of [`connect_to_child`].
pub fn connect_to_parent() -> io::Result<Connection> {
    let socket = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    into_connection(socket)
}

fn into_connection(socket: OwnedFd) -> io::Result<Connection> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(Box::new(UnixStream::from_std(socket.into())?))
}
