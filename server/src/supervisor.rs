//! Keeping a background loop going when it fails or panics.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use shortstop_service::Service;
use shortstop_shared::Error;

const PAUSE: Duration = Duration::from_secs(1);

pub fn report<T>(what: &str, outcome: Result<T, Error>) -> Option<T> {
    outcome
        .inspect_err(|error| {
            tracing::error!(cause = error.cause.as_ref().unwrap_or(&error.detail), "cannot {what}")
        })
        .ok()
}

/// Runs what `start` gives until it ends without a panic.
pub async fn supervise<F: Future>(
    service: Arc<Service>,
    name: &'static str,
    start: impl Fn() -> F,
) -> F::Output {
    service.background.started(name);
    loop {
        match AssertUnwindSafe(start()).catch_unwind().await {
            Ok(outcome) => return outcome,
            Err(_) => tracing::error!(name, "a background loop panicked, and is restarted"),
        }
        service.background.panicked(name, service.now());
        tokio::time::sleep(PAUSE).await;
    }
}
