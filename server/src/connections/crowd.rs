//! The limit on open connections. At the limit a newcomer takes the place of one that is idle.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::activity::Activity;

pub struct Crowd {
    most: usize,
    room: Arc<Semaphore>,
    /// Each with what was seen of it when it last came to the front.
    line: Mutex<VecDeque<(Weak<Activity>, u64)>>,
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
            line.retain(|(activity, _)| activity.strong_count() > 0);
        }
        line.push_back((Arc::downgrade(&activity), 0));
        Some(Member { activity, _place: place })
    }

    /// One that has been active goes to the back of the line. If all have, twice over, the first goes anyway.
    pub fn evict_one(&self) {
        let mut line = self.line.lock();
        let mut chances = 2 * line.len();
        while let Some((weak, mut seen)) = line.pop_front() {
            let Some(activity) = weak.upgrade() else { continue };
            if chances == 0 || activity.is_idle_since(&mut seen) {
                return activity.evicted.notify_one();
            }
            chances -= 1;
            line.push_back((weak, seen));
        }
    }
}
