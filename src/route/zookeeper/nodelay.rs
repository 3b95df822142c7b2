//! Turns Nagle's algorithm off on the client library's socket, which the library neither does nor hands out.
//!
//! With it on, the system holds every request of a flight but the first until that one is acknowledged, and so each
//! flight takes two round trips.

use std::net::SocketAddr;

/// Finds the socket among the process's descriptors by its peer. Any other ZooKeeper client with that peer is treated
/// alike, which changes only when its bytes leave. A failure only costs time.
#[cfg(unix)]
pub fn set_for_peer(peer: SocketAddr) {
    use std::mem::ManuallyDrop;
    use std::net::TcpStream;
    use std::os::fd::{FromRawFd, RawFd};

    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for descriptor in entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()) {
        // SAFETY: It is never closed, and asking for a peer fails harmlessly on a descriptor that is no socket or has
        // been closed since. A duplicate would not do: closing one drops the process's locks on that file.
        let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(descriptor) });
        if socket.peer_addr().is_ok_and(|address| address == peer) {
            let _ = socket.set_nodelay(true);
        }
    }
}

/// Windows does not list a process's sockets.
#[cfg(not(unix))]
pub fn set_for_peer(_: SocketAddr) {}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::net::{Ipv4Addr, TcpListener, TcpStream};

    #[test]
    fn only_the_sockets_with_that_peer_are_changed() {
        let listeners = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        let sockets = listeners.each_ref().map(|listener| TcpStream::connect(listener.local_addr().unwrap()).unwrap());
        set_for_peer(listeners[0].local_addr().unwrap());
        assert_eq!(sockets.map(|socket| socket.nodelay().unwrap()), [true, false]);
    }
}
