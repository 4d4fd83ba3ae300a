//! Accepting connections, and stopping cleanly.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::crowd::{Crowd, OVERLAP};
use super::protocols::{Connection, Responder};

/// Long enough for a batch to finish.
const DRAIN_TIME: Duration = Duration::from_secs(27);
const BACKLOG: u32 = 4_096;
/// For the store, for what the server itself connects to, and for connections on their way out.
const OTHER_FILES: u64 = 192 + OVERLAP as u64;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A connection that sends no complete request for this long is closed.
    pub idle: Duration,
    pub connections: usize,
}

/// On the first of the addresses that will do. A host name can have several.
pub async fn listen(addresses: &[&str]) -> io::Result<TcpListener> {
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        for address in tokio::net::lookup_host(address).await? {
            outcome = outcome.or_else(|_| {
                let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
                socket.set_reuseaddr(cfg!(unix))?;
                socket.bind(address)?;
                socket.listen(BACKLOG)
            });
        }
    }
    outcome
}

/// Raises the limit on open files as far as `wanted` connections need and the system allows. Returns how many fit.
#[cfg(unix)]
fn make_room_for(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let needed = (wanted as u64 + OTHER_FILES).min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| current < needed) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from(files - OTHER_FILES.min(files / 2)).map_or(wanted, |room| room.min(wanted))
}

#[cfg(not(unix))]
fn make_room_for(wanted: usize) -> usize {
    wanted
}

/// All listeners' connections.
pub struct Connections {
    crowd: Crowd,
    idle_limit: Duration,
    stopping: watch::Sender<()>,
}

impl Connections {
    pub fn new(limits: Limits) -> Self {
        let most = make_room_for(limits.connections);
        if most < limits.connections {
            tracing::warn!(connections = most, "the limit on open files allows only this many");
        }
        Self { crowd: Crowd::new(most), idle_limit: limits.idle, stopping: watch::Sender::new(()) }
    }

    pub async fn accept(
        &self,
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        responder: Arc<impl Responder>,
    ) -> ! {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let Some(member) = self.crowd.admit().await else { continue };
                    let connection = Connection {
                        peer: peer.ip(),
                        responder: responder.clone(),
                        member,
                        idle_limit: self.idle_limit,
                        stopping: self.stopping.subscribe(),
                    };
                    match &tls {
                        Some(acceptor) => tokio::spawn(connection.serve_tls(stream, acceptor.clone())),
                        None => tokio::spawn(connection.serve_plain(stream)),
                    };
                }
                Err(error) => {
                    // Most likely out of file descriptors.
                    tracing::warn!(%error, "cannot accept a connection");
                    self.crowd.evict_one();
                    sleep(Duration::from_millis(10)).await;
                }
            }
        }
    }

    /// Lets the requests under way finish.
    pub async fn drain(self) {
        self.stopping.send_replace(());
        if timeout(DRAIN_TIME, self.stopping.closed()).await.is_err() {
            tracing::warn!("stopping with requests still under way");
        }
    }
}
