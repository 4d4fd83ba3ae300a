//! A bounded queue for work that is long or large. What finds it full is refused at once.

use std::sync::Arc;

use shortstop_shared::error::{Error, ErrorCode, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A clone is the same queue.
#[derive(Clone)]
pub struct WorkQueue {
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

/// A place in the queue, until it is dropped.
pub struct Place {
    held: OwnedSemaphorePermit,
    turns: Arc<Semaphore>,
}

/// The right to run, until it is dropped.
pub struct Turn(#[expect(dead_code, reason = "only held")] [OwnedSemaphorePermit; 2]);

pub fn busy() -> Error {
    Error::new(ErrorCode::Busy, "The server is busy, and nothing was done. Try again in a moment.")
}

impl WorkQueue {
    pub fn new(running: usize, waiting: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(running + waiting)), turns: Arc::new(Semaphore::new(running)) }
    }

    pub fn reserve(&self) -> Result<Place> {
        Ok(Place {
            held: self.places.clone().try_acquire_owned().map_err(|_| busy())?,
            turns: self.turns.clone(),
        })
    }
}

impl Place {
    pub async fn turn(self) -> Result<Turn> {
        Ok(Turn([self.turns.acquire_owned().await.map_err(Error::internal)?, self.held]))
    }

    /// Runs `work` in its turn, on a thread that answers no requests.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let turn = self.turn().await?;
        // The turn goes with the work, which outlives a caller who hangs up.
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.map_err(Error::internal)
    }
}
