//! Waiting for something to become true.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::report::Outcome;

/// Tries until `attempt` passes or one that began after `limit` has failed. Returns how long that took, too.
pub async fn within<T>(limit: Duration, attempt: impl AsyncFn() -> Outcome<T>) -> Outcome<(T, Duration)> {
    let began = Instant::now();
    loop {
        let waited = began.elapsed();
        match attempt().await {
            Err(_) if waited < limit => {}
            outcome => return outcome.map(|seen| (seen, waited)),
        }
        sleep((waited / 30).clamp(Duration::from_millis(200), Duration::from_secs(15))).await;
    }
}
