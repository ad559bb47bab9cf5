//! Who is at the other end of a loopback connection. Unlike a socket file, a port has no owner.

#[cfg(target_os = "linux")]
use std::net::SocketAddr;

use tokio::net::TcpStream;

/// Only Linux tells.
#[cfg(not(target_os = "linux"))]
pub async fn is_another_user(_accepted: &TcpStream) -> bool {
    false
}

#[cfg(target_os = "linux")]
pub async fn is_another_user(accepted: &TcpStream) -> bool {
    let (Ok(peer), Ok(listener)) = (accepted.peer_addr(), accepted.local_addr()) else {
        return true;
    };
    let ours = rustix::process::geteuid().as_raw();
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(std::fs::read_to_string);
    tables.filter_map(|table| owner(&table, peer, listener)).next().is_some_and(|user| user != ours)
}

/// The user of the open connection from `peer` to `listener`, in one of the kernel's tables.
#[cfg(target_os = "linux")]
fn owner(table: &str, peer: SocketAddr, listener: SocketAddr) -> Option<u32> {
    const TIME_WAIT: &str = "06";
    // An IPv4 address is also the end of its IPv6 form.
    let spell = |address: SocketAddr| match address {
        SocketAddr::V4(it) => {
            Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()))
        }
        SocketAddr::V6(_) => None,
    };
    let (from, to) = (spell(peer)?, spell(listener)?);
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, state, _, _, _, user, ..]
            if local.ends_with(&from) && remote.ends_with(&to) && state != TIME_WAIT =>
        {
            user.parse().ok()
        }
        _ => None,
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn the_kernel_names_the_user_of_a_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let stream = TcpStream::connect(address).await.unwrap();
        let peer = stream.local_addr().unwrap();
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        assert_eq!(owner(&table, peer, address), Some(rustix::process::geteuid().as_raw()));
        assert!(!is_another_user(&listener.accept().await.unwrap().0).await);
    }
}
