//! Shortstop on one machine: every handler in one process, and the work between requests.

mod admission;
mod background;
mod connections;
mod handler;
mod metrics;
mod supervisor;
mod tls;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use shortstop_redirect::FrontProxy;
use shortstop_service::Service;
use shortstop_service::clicks::{Flusher, GeoLocator, Recorder};
use shortstop_sqlite::SqliteStore;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::background::Background;
use crate::connections::Connections;
pub use crate::connections::{Limits, listen};
use crate::handler::Handler;
pub use crate::tls::{CertificateFiles, Certificates, Tls};
use crate::tls::{Keeper, PlainHttp};
use crate::workers::Workers;

/// Enough to upgrade a small store, which then refuses no alias. A large one is served meanwhile.
const UPGRADE_WAIT: Duration = Duration::from_secs(2);

pub struct Server {
    pub service: Arc<Service>,
    pub front: FrontProxy,
    pub locator: Option<Arc<dyn GeoLocator>>,
    /// Present when the store needs a sweeper.
    pub sqlite: Option<Arc<SqliteStore>>,
    pub limits: Limits,
    pub tls: Option<Tls>,
}

impl Server {
    /// Serves until `stop`, lets the requests under way finish, and writes the last clicks.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { service, front, locator, sqlite, limits, tls } = self;
        let (certificates, plain_listener) = tls.map(|tls| (tls.certificates, tls.plain_listener)).unzip();
        let (keeper, acceptor) = match certificates {
            Some(certificates) => Some(Keeper::start(service.clone(), certificates).await?).unzip(),
            None => (None, None),
        };
        let (workers, recorder) = (Workers::start()?, Arc::new(Recorder::default()));
        let flusher = Flusher::new(recorder.clone(), service.clone(), locator.clone());
        let background =
            Background::start(service.clone(), recorder.clone(), flusher, sqlite, keeper, &workers.handle);
        let upgraded = async {
            while service.needs_upgrade().await.unwrap_or(false) {
                sleep(UPGRADE_WAIT / 100).await;
            }
        };
        let _ = timeout(UPGRADE_WAIT, upgraded).await;

        let handler = Handler::new(service.clone(), front, recorder, locator, workers.handle.clone());
        let connections = Connections::new(limits);
        let plain_http =
            async { connections.accept(plain_listener.flatten()?, None, Arc::new(PlainHttp(service))).await };
        tokio::select! {
            never = connections.accept(listener, acceptor, Arc::new(handler)) => never,
            Some::<!>(never) = plain_http => never,
            () = stop => connections.drain().await,
        }
        background.finish().await
    }
}
