//! What a connection is doing, for whoever must decide whether to close it.

use std::mem::DropGuard;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::sleep;

/// In microseconds.
fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as u64
}

/// Noting the time costs less than a timer for each request, and also catches a client that never reads its answer.
pub struct Activity {
    under_way: AtomicU64,
    last_ended: AtomicU64,
    /// A large answer holds a clone until its last piece has gone.
    pub sending: Arc<()>,
    pub evicted: Notify,
}

impl Default for Activity {
    fn default() -> Self {
        Self {
            under_way: 0.into(),
            last_ended: now().into(),
            sending: Arc::default(),
            evicted: Notify::new(),
        }
    }
}

impl Activity {
    /// A request is under way until this is dropped.
    pub fn request(&self) -> impl Sized {
        self.under_way.fetch_add(1, Relaxed);
        DropGuard::new(self, |activity| {
            activity.last_ended.store(now(), Relaxed);
            activity.under_way.fetch_sub(1, Relaxed);
        })
    }

    /// When it was last in use, which is now during a request.
    pub fn used_at(&self) -> u64 {
        if self.under_way.load(Relaxed) > 0 { now() } else { self.last_ended.load(Relaxed) }
    }

    pub async fn idle_for(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(Duration::from_micros(now().saturating_sub(self.used_at())))
        {
            sleep(left).await;
        }
    }

    /// Until nothing has been asked or sent for a second or so.
    pub async fn finished(&self) {
        loop {
            let was_sending = Arc::strong_count(&self.sending) > 1;
            tokio::join!(sleep(Duration::from_secs(1)), self.idle_for(Duration::from_secs(1)));
            if !was_sending && Arc::strong_count(&self.sending) == 1 {
                return;
            }
        }
    }
}
