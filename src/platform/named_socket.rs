//! A socket that two tfbrace processes of one user find by a name, with no file. Only Linux has them.

use super::connection::Connection;
pub use system::NamedSocket;

pub const HAS_NAMED_SOCKETS: bool = cfg!(target_os = "linux");

/// The process at the other end. It runs this very program, as this user.
pub struct Peer {
    pub connection: Connection,
    pub pid: u32,
}

#[cfg(target_os = "linux")]
mod system {
    use tokio::net::{UnixListener, UnixStream};

    use super::Peer;
    use crate::platform::procfs;

    pub struct NamedSocket(UnixListener);

    impl NamedSocket {
        /// `None` if the name is taken.
        pub fn bind(name: &str) -> Option<Self> {
            UnixListener::bind(format!("\0{name}")).ok().map(Self)
        }

        pub async fn accept(&self) -> Option<Peer> {
            loop {
                if let Some(peer) = checked(self.0.accept().await.ok()?.0) {
                    return Some(peer);
                }
            }
        }

        pub async fn connect(name: &str) -> Option<Peer> {
            checked(UnixStream::connect(format!("\0{name}")).await.ok()?)
        }
    }

    /// Such a name has no permissions, so any user can listen at it or connect to it.
    fn checked(stream: UnixStream) -> Option<Peer> {
        let credentials = stream.peer_cred().ok()?;
        let pid = credentials.pid()?.try_into().ok()?;
        let is_ours = credentials.uid() == rustix::process::geteuid().as_raw()
            && procfs::program(pid).ok()? == std::env::current_exe().ok()?;
        is_ours.then(|| Peer { connection: Box::new(stream), pid })
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Peer;

    pub enum NamedSocket {}

    impl NamedSocket {
        pub fn bind(_name: &str) -> Option<Self> {
            None
        }

        pub async fn accept(&self) -> Option<Peer> {
            match *self {}
        }

        pub async fn connect(_name: &str) -> Option<Peer> {
            None
        }
    }
}
