//! The limit on open connections. At the limit a newcomer takes the place of the one idle for longest.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::activity::Activity;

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
        Self { most, room: Arc::new(Semaphore::new(most)), line: Mutex::default() }
    }

    pub async fn admit(&self) -> Option<Member> {
        let place = match self.room.clone().try_acquire_owned() {
            Ok(place) => place,
            Err(_) => {
                self.evict_one();
                self.room.clone().acquire_owned().await.ok()?
            }
        };
        let (activity, mut line) = (Arc::<Activity>::default(), self.line.lock());
        if line.len() > 2 * self.most {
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
