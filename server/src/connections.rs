//! Accepting connections, closing idle ones, and stopping cleanly.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::handler::Handler;

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Long enough for a batch to finish.
const DRAIN_TIME: Duration = Duration::from_secs(27);
const IDLE_CHECKS: u32 = 4;

/// Serves until `stop`, then lets the requests under way finish.
pub async fn serve(
    listener: TcpListener,
    handler: Arc<Handler>,
    idle_limit: Duration,
    stop: impl Future<Output = ()>,
) {
    let (stopping, watcher) = watch::channel(());
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => drop(tokio::spawn(serve_connection(stream, peer.ip(), handler.clone(), idle_limit, watcher.clone()))),
                Err(error) => {
                    // Most likely out of file descriptors, which closing connections will free.
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop((listener, watcher));
    stopping.send_replace(());
    if timeout(DRAIN_TIME, stopping.closed()).await.is_err() {
        tracing::warn!("stopping with requests still under way");
    }
}

async fn serve_connection(
    stream: TcpStream,
    peer: IpAddr,
    handler: Arc<Handler>,
    idle_limit: Duration,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    // Counts the starts and ends of requests, so it is odd during one. Watching it costs less
    // than a timer for each request, and also catches a client that never reads its answer.
    let (steps, handler) = (&AtomicU64::new(0), &*handler);
    let service = service_fn(|request| async move {
        steps.fetch_add(1, Relaxed);
        let response = handler.handle(request, peer).await;
        steps.fetch_add(1, Relaxed);
        Ok::<_, !>(response)
    });
    let mut builder = http1::Builder::new();
    builder.max_header_size(MAX_HEAD_BYTES).writev(false);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let idle_for = |limit: Duration| async move {
        let (mut seen, mut quiet_checks) = (0, 0);
        while quiet_checks < IDLE_CHECKS {
            sleep(limit / IDLE_CHECKS).await;
            let now = steps.load(Relaxed);
            quiet_checks = if now == seen && now % 2 == 0 { quiet_checks + 1 } else { 0 };
            seen = now;
        }
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = idle_for(idle_limit) => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    tokio::select! {
        _ = connection => {}
        () = idle_for(Duration::from_secs(1)) => {}
    }
}
