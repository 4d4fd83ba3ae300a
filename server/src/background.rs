//! What `serve` does between requests: clicks, jobs, catalogs, the TTL sweep and certificates.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use shortstop_service::Service;
use shortstop_service::catalog::Progress;
use shortstop_service::clicks::{Flusher, Folded, Recorder};
use shortstop_shared::{Error, Timestamp};
use shortstop_sqlite::SqliteStore;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use crate::supervisor::{report, supervise};
use crate::tls::Keeper;

const FLUSH_EVERY: Duration = Duration::from_millis(750);
/// With no more clicks than this in a flush, there is time to fold them at once.
const LIGHT_FLUSH: u64 = 500;
/// Under load this gives large files, which need little merging.
const FOLD_EVERY: Duration = Duration::from_secs(30);
const LONGEST_FOLD_REST: Duration = Duration::from_secs(2);
const LOOK_FOR_JOBS_EVERY: Duration = Duration::from_secs(15);
/// Each update reads the last moments again, so under load they must not follow each other closely.
/// A large catalog rests for longer.
const BUSY_CATALOG_RESTS: Duration = Duration::from_secs(4);
const SWEEP_EVERY: Duration = Duration::from_secs(600);
/// A flush that panics every time would otherwise never end.
const LAST_FLUSH_LIMIT: Duration = Duration::from_secs(60);
const LAST_FOLD_LIMIT: Duration = Duration::from_secs(5);

pub struct Background {
    service: Arc<Service>,
    loops: JoinSet<!>,
    stop_flushing: watch::Sender<()>,
    flushing: JoinHandle<Result<bool, Error>>,
}

impl Background {
    pub fn start(
        service: Arc<Service>,
        recorder: Arc<Recorder>,
        flusher: Flusher,
        sqlite: Option<Arc<SqliteStore>>,
        certificates: Option<Arc<Keeper>>,
        workers: &Handle,
    ) -> Self {
        let (flusher, lull) = (Arc::new(flusher), Arc::new(Notify::new()));
        let mut loops = JoinSet::new();
        if sqlite.is_some() {
            service.distrust_clock();
        }
        // This and the flush must keep pace with the visits, so they run beside them.
        let gathering = flusher.clone();
        loops.spawn(supervise(service.clone(), "gather", move || gathering.clone().keep_gathering()));
        let (folding, on_lull) = (service.clone(), lull.clone());
        loops.spawn_on(
            supervise(service.clone(), "fold", move || fold(folding.clone(), on_lull.clone())),
            workers,
        );
        let working = service.clone();
        loops.spawn_on(supervise(service.clone(), "jobs", move || run_jobs(working.clone())), workers);
        let cataloguing = service.clone();
        loops.spawn_on(
            supervise(service.clone(), "catalogs", move || update_catalogs(cataloguing.clone())),
            workers,
        );
        if let Some(sqlite) = sqlite {
            let sweeping = service.clone();
            let sweeps = move || sweep(sweeping.clone(), sqlite.clone());
            loops.spawn_on(supervise(service.clone(), "sweep", sweeps), workers);
        }
        if let Some(keeper) = certificates {
            loops.spawn_on(supervise(service.clone(), "certificates", move || keeper.clone().run()), workers);
        }
        let (stop_flushing, stop) = watch::channel(());
        let flushing = move || flush(flusher.clone(), recorder.clone(), lull.clone(), stop.clone());
        let flushing = tokio::spawn(supervise(service.clone(), "flush", flushing));
        Self { service, loops, stop_flushing, flushing }
    }

    /// Writes the last clicks. Whatever is left in the journal is folded after the next start.
    pub async fn finish(mut self) -> anyhow::Result<()> {
        drop(self.stop_flushing);
        let flushed = timeout(LAST_FLUSH_LIMIT, self.flushing).await;
        flushed
            .context("the last clicks were not written in time")??
            .context("the last clicks could not be written")?;
        self.loops.shutdown().await;
        report("give up an order", self.service.abandon_order().await);
        let fold = async || report("count clicks", self.service.fold_journal().await);
        let fold_all = async { while fold().await.is_some_and(|folded| folded != Folded::Nothing) {} };
        let _ = timeout(LAST_FOLD_LIMIT, fold_all).await;
        Ok(())
    }
}

/// Never cancelled, since an entry that was written but not ticked off could be written again.
async fn flush(
    flusher: Arc<Flusher>,
    recorder: Arc<Recorder>,
    lull: Arc<Notify>,
    mut stop: watch::Receiver<()>,
) -> Result<bool, Error> {
    let mut has_unfolded = false;
    while timeout(FLUSH_EVERY, stop.changed()).await.is_err() {
        let before = recorder.written();
        has_unfolded |= report("write clicks", flusher.flush().await) == Some(true);
        if recorder.written() - before <= LIGHT_FLUSH && std::mem::take(&mut has_unfolded) {
            lull.notify_one();
        }
    }
    flusher.flush().await
}

async fn fold(service: Arc<Service>, lull: Arc<Notify>) -> ! {
    loop {
        let began = Instant::now();
        // With a backlog, resting would only let it grow.
        if report("count clicks", service.fold_journal().await) != Some(Folded::Backlog) {
            // A few clicks in each of many workspaces must not keep a core busy.
            sleep((3 * began.elapsed()).min(LONGEST_FOLD_REST)).await;
            let _ = timeout(FOLD_EVERY, lull.notified()).await;
        }
    }
}

async fn run_jobs(service: Arc<Service>) -> ! {
    loop {
        report("run jobs", service.run_jobs(Timestamp::MAX).await);
        let _ = timeout(LOOK_FOR_JOBS_EVERY, service.job_added.notified()).await;
    }
}

async fn update_catalogs(service: Arc<Service>) -> ! {
    loop {
        let began = Instant::now();
        // With a deadline, so that a long build holds up no busy workspace.
        let deadline = service.now().checked_add(BUSY_CATALOG_RESTS).unwrap_or(Timestamp::MAX);
        match report("update catalogs", service.update_catalogs(deadline).await) {
            Some(Progress::Behind) => {}
            Some(Progress::UpToDate) => {
                _ = timeout(LOOK_FOR_JOBS_EVERY, service.catalog_update_requested()).await
            }
            Some(Progress::Busy) | None => {
                sleep((5 * began.elapsed()).clamp(BUSY_CATALOG_RESTS, LOOK_FOR_JOBS_EVERY)).await
            }
        }
    }
}

async fn sweep(service: Arc<Service>, sqlite: Arc<SqliteStore>) -> ! {
    let mut waited = Duration::ZERO;
    loop {
        if let Some(Some(time)) = report("sweep", service.sweep_time(waited).await)
            && let Some(removed @ 1..) = report("sweep", sqlite.sweep(time).await.map_err(Error::from))
        {
            tracing::info!(removed, "removed records whose TTL had passed");
        }
        sleep(SWEEP_EVERY).await;
        waited = SWEEP_EVERY;
    }
}
