//! Ports on the loopback interface that only this user's processes get through.
//!
//! Every user of the machine can connect to a port, and the CLI uses no TLS for a provider that it
//! did not start. So each connection is traced to its process before any of it is served. One
//! that cannot be traced is closed.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::windows::io::AsRawSocket;
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;
use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCPROW_OWNER_MODULE, MIB_TCPTABLE_OWNER_MODULE,
    TCP_TABLE_OWNER_MODULE_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{
    AF_INET, SO_EXCLUSIVEADDRUSE, SOL_SOCKET, setsockopt,
};
use windows_sys::Win32::System::Threading::PROCESS_QUERY_LIMITED_INFORMATION;

use super::account::Account;
use super::processes;
use super::win32::buffer;
use crate::platform::{Address, Connection};

const BACKLOG: u32 = 1024;
/// The system's clock moves in steps of 16 ms. This is two of them, in units of 100 ns.
const CLOCK_ERROR: u64 = 320_000;
/// Every client of a plugin or an API speaks first, and at once.
const FIRST_WORD: Duration = Duration::from_secs(30);

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    /// Each on its own, so that a stranger who stays silent holds up nobody.
    being_traced: Mutex<JoinSet<Option<(TcpStream, u32)>>>,
}

impl Listener {
    /// `_socket` is the file that other systems listen on.
    pub async fn bind(_socket: &Path) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        forbid_sharing(&socket)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let (address, being_traced) = (socket.local_addr()?, Mutex::default());
        let listener = Self { socket: socket.listen(BACKLOG)?, address, being_traced };
        listener.check_tracing().await?;
        Ok(listener)
    }

    pub fn address(&self) -> Address {
        Address::Tcp(self.address)
    }

    /// Keeps the port taken until the parent ends, even if this process dies first. A CLI that is
    /// still running would send its credentials to whoever listened there next.
    pub fn reserve_for_parent(&self) -> io::Result<()> {
        processes::share_with_parent(self.socket.as_raw_socket() as _)
    }

    /// With the ID of the process that connected. Cancel-safe.
    pub async fn accept(&self) -> io::Result<(Connection, Option<u32>)> {
        let mut being_traced = self.being_traced.lock().await;
        loop {
            tokio::select! {
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, _)) => drop(being_traced.spawn(admit(stream))),
                    Err(error) if is_peers_doing(&error) => {}
                    Err(error) => return Err(error),
                },
                Some(traced) = being_traced.join_next() => {
                    if let Ok(Some((stream, pid))) = traced {
                        return Ok((Box::new(stream), Some(pid)));
                    }
                }
            }
        }
    }

    /// Where software stands in the middle of every connection, the CLI would be turned away too.
    async fn check_tracing(&self) -> io::Result<()> {
        let mut trial = TcpStream::connect(self.address).await?;
        trial.write_u8(0).await?;
        let (accepted, _) = self.socket.accept().await?;
        match own_process_at(&accepted).await {
            Ok(pid) if pid == std::process::id() => Ok(()),
            _ => Err(io::Error::other(
                "this system does not tell which process connects to a port, so other users \
                 could not be kept out",
            )),
        }
    }
}

/// Also true if there is no telling.
pub async fn is_another_user(accepted: &TcpStream) -> bool {
    own_process_at(accepted).await.is_err()
}

async fn admit(stream: TcpStream) -> Option<(TcpStream, u32)> {
    let traced = own_process_at(&stream).await;
    let pid = traced.inspect_err(|error| tracing::info!("closed a connection: {error}")).ok()?;
    stream.set_nodelay(true).ok().map(|()| (stream, pid))
}

fn is_peers_doing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted)
}

/// Otherwise another process could bind the same port, and be sent the credentials.
fn forbid_sharing(socket: &TcpSocket) -> io::Result<()> {
    let (socket, yes) = (socket.as_raw_socket() as _, 1i32.to_ne_bytes());
    // SAFETY: the socket is open, and the value has the stated length.
    match unsafe { setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, yes.as_ptr(), 4) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The process at the other end, if it has all of tfbrace's own rights.
async fn own_process_at(accepted: &TcpStream) -> io::Result<u32> {
    // The CLI first tries a port without a word. Wine knows a socket's owner only once it has sent.
    if timeout(FIRST_WORD, accepted.peek(&mut [0])).await?? == 0 {
        return Err(io::Error::other("it sent nothing"));
    }
    let (peer, listener) = (accepted.peer_addr()?, accepted.local_addr()?);
    let address =
        |ip: u32, port: u32| SocketAddr::from((ip.to_ne_bytes(), u16::from_be(port as _)));
    let row = connections()?.into_iter().find(|row| {
        address(row.dwLocalAddr, row.dwLocalPort) == peer
            && address(row.dwRemoteAddr, row.dwRemotePort) == listener
    });
    let row = row.ok_or_else(|| io::Error::other("the system does not list it"))?;
    check_owner(row.dwOwningPid, row.liCreateTimestamp.cast_unsigned())
}

/// `bound_at` is when the socket got its port, or zero where that is not recorded.
fn check_owner(pid: u32, bound_at: u64) -> io::Result<u32> {
    let process = processes::open(pid, PROCESS_QUERY_LIMITED_INFORMATION)?;
    if !Account::of(&process)?.includes(&Account::own()?) {
        return Err(io::Error::other("it is another user's, or has fewer rights"));
    }
    // A socket can outlive the process that made it, whose ID then goes to another.
    if bound_at != 0 && processes::start_time(&process)? > bound_at.saturating_add(CLOCK_ERROR) {
        return Err(io::Error::other("the process that made it has ended"));
    }
    processes::hold(pid).map(|_| pid)
}

fn connections() -> io::Result<Vec<MIB_TCPROW_OWNER_MODULE>> {
    let (family, class) = (AF_INET.into(), TCP_TABLE_OWNER_MODULE_CONNECTIONS);
    let mut size = 64 << 10;
    loop {
        let mut room = buffer(size);
        let table = room.as_mut_ptr().cast::<MIB_TCPTABLE_OWNER_MODULE>();
        // SAFETY: the buffer has the stated size.
        match unsafe { GetExtendedTcpTable(table.cast(), &mut size, 0, family, class, 0) } {
            // SAFETY: the call has written a count, and then that many rows.
            NO_ERROR => unsafe {
                let (first, count) = (&raw const (*table).table, (*table).dwNumEntries as usize);
                return Ok(std::slice::from_raw_parts(first.cast(), count).to_vec());
            },
            // The table may grow again before the next call.
            ERROR_INSUFFICIENT_BUFFER => size = size.saturating_mul(2),
            code => return Err(io::Error::from_raw_os_error(code.cast_signed())),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_connection_is_traced_to_its_process_and_a_silent_one_holds_up_nobody() {
        let listener = Listener::bind(Path::new("")).await.unwrap();
        let _silent = TcpStream::connect(listener.address).await.unwrap();
        let mut stream = TcpStream::connect(listener.address).await.unwrap();
        stream.write_u8(7).await.unwrap();
        let (mut accepted, pid) = listener.accept().await.unwrap();
        assert_eq!((accepted.read_u8().await.unwrap(), pid), (7, Some(std::process::id())));
    }

    #[test]
    fn a_socket_with_no_owner_or_one_of_the_systems_is_not_let_in() {
        const SYSTEM: u32 = 4;
        assert!(check_owner(0, 0).is_err() && check_owner(SYSTEM, 0).is_err());
    }

    #[test]
    fn a_process_that_is_younger_than_the_socket_did_not_make_it() {
        let pid = std::process::id();
        let started = processes::start_time(&processes::hold(pid).unwrap()).unwrap();
        assert!(check_owner(pid, started).is_ok());
        assert!(check_owner(pid, started - 2 * CLOCK_ERROR).is_err());
    }

    #[tokio::test]
    async fn no_other_socket_can_take_the_port() {
        let listener = Listener::bind(Path::new("")).await.unwrap();
        let other = TcpSocket::new_v4().unwrap();
        other.set_reuseaddr(true).unwrap();
        assert!(other.bind(listener.address).is_err());
    }
}
