//! Whether a cache stands between the API and its callers.

use std::time::Duration;

use http::StatusCode;

use super::patient::{Diagnosis, Patient};
use super::report::{Outcome, failed};

const ADVICE: &str = "A cache keeps the API's answers, and can give one account's to another. Turn caching off \
    for /api/* and /app*.";

pub async fn is_not_cached(patient: &Patient) -> Outcome {
    // Long enough for the server's clock to move.
    tokio::time::sleep(Duration::from_millis(5)).await;
    if patient.diagnostics().json::<Diagnosis>().await?.deployment.now == patient.state.now {
        return Err(failed("A second request got the answer to the first.", ADVICE));
    }
    match patient.server.get("/api/v1/diagnostics").await? {
        reply if reply.status == StatusCode::UNAUTHORIZED => {
            Ok("A second request got a new answer, and one without the key got 401.".into())
        }
        reply => Err(failed(format_args!("Without the key, the same request got {reply}."), ADVICE)),
    }
}
