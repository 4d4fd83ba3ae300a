//! The limit on open connections. At the limit a newcomer takes the place of the one idle for longest.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::activity::Activity;

/// Newcomers who may be in before those whose places they take are out. Waiting for each in turn is so slow on
/// a busy machine that visitors queue behind them.
pub const OVERLAP: usize = 128;

pub struct Crowd {
    most: usize,
    room: Arc<Semaphore>,
    /// By when each was last known to be in use, and then by its address. Only the first is brought up to date.
    line: Mutex<BTreeMap<(u64, usize), Weak<Activity>>>,
}

/// A connection's place, until it is dropped.
pub struct Member {
    pub activity: Arc<Activity>,
    _place: OwnedSemaphorePermit,
}

impl Crowd {
    pub fn new(most: usize) -> Self {
        Self { most, room: Arc::new(Semaphore::new(most + OVERLAP)), line: Mutex::default() }
    }

    pub async fn admit(&self) -> Option<Member> {
        if self.room.available_permits() <= OVERLAP {
            self.evict_one();
        }
        let place = self.room.clone().acquire_owned().await.ok()?;
        let (activity, mut line) = (Arc::<Activity>::default(), self.line.lock());
        if line.len() > 2 * (self.most + OVERLAP) {
            line.retain(|_, activity| activity.strong_count() > 0);
        }
        line.insert((activity.used_at(), Arc::as_ptr(&activity).addr()), Arc::downgrade(&activity));
        Some(Member { activity, _place: place })
    }

    /// If all are in use, one of them goes.
    pub fn evict_one(&self) {
        let mut line = self.line.lock();
        let mut chances = line.len();
        while let Some(((known, address), weak)) = line.pop_first() {
            let Some(activity) = weak.upgrade() else { continue };
            let used_at = activity.used_at();
            if used_at == known || chances == 0 {
                return activity.evicted.notify_one();
            }
            chances -= 1;
            line.insert((used_at, address), weak);
        }
    }
}
