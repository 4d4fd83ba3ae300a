//! What a connection is doing, for whoever must decide whether to close it.

use std::mem::DropGuard;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

const IDLE_CHECKS: u32 = 4;

/// Watching two counts costs less than a timer for each request, and also catches a client that never
/// reads its answer.
#[derive(Default)]
pub struct Activity {
    begun: AtomicU64,
    ended: AtomicU64,
    pub evicted: Notify,
}

impl Activity {
    /// A request is under way until this is dropped.
    pub fn request(&self) -> impl Sized {
        self.begun.fetch_add(1, Relaxed);
        DropGuard::new(&self.ended, |ended| _ = ended.fetch_add(1, Relaxed))
    }

    /// Whether no request is under way, and none has ended since `seen` was last brought up to date here.
    pub fn is_idle_since(&self, seen: &mut u64) -> bool {
        let ended = self.ended.load(Relaxed);
        std::mem::replace(seen, ended) == ended && self.begun.load(Relaxed) == ended
    }

    pub async fn idle_for(&self, limit: Duration) {
        let (mut seen, mut quiet_checks) = (0, 0);
        while quiet_checks < IDLE_CHECKS {
            sleep(limit / IDLE_CHECKS).await;
            quiet_checks = if self.is_idle_since(&mut seen) { quiet_checks + 1 } else { 0 };
        }
    }
}
