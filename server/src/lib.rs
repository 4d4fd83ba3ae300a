//! Shortstop on one machine: every handler in one process, and the work between requests.

mod background;
mod connections;
mod handler;
mod metrics;
mod supervisor;

use std::sync::Arc;
use std::time::Duration;

use shortstop_redirect::FrontProxy;
use shortstop_service::Service;
use shortstop_service::clicks::{Flusher, GeoLocator, Recorder};
use shortstop_sqlite::SqliteStore;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use crate::background::Background;
use crate::handler::Handler;

/// Enough to upgrade a small store, which then refuses no alias. A large one is served meanwhile.
const UPGRADE_WAIT: Duration = Duration::from_secs(2);

pub struct Server {
    pub service: Arc<Service>,
    pub front: FrontProxy,
    pub locator: Option<Arc<dyn GeoLocator>>,
    /// Present when the store needs a sweeper.
    pub sqlite: Option<Arc<SqliteStore>>,
    /// A connection that sends no complete request for this long is closed.
    pub idle_limit: Duration,
}

impl Server {
    /// Serves until `stop`, lets the requests under way finish, and writes the last clicks.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { service, front, locator, sqlite, idle_limit } = self;
        let recorder = Arc::new(Recorder::default());
        let flusher = Flusher::new(recorder.clone(), service.clone(), locator.clone());
        let background = Background::start(service.clone(), recorder.clone(), flusher, sqlite);
        let upgraded = async {
            while service.needs_upgrade().await.unwrap_or(false) {
                sleep(UPGRADE_WAIT / 100).await;
            }
        };
        let _ = timeout(UPGRADE_WAIT, upgraded).await;
        let handler = Handler::new(service, front, recorder, locator);
        connections::serve(listener, Arc::new(handler), idle_limit, stop).await;
        background.finish().await
    }
}
