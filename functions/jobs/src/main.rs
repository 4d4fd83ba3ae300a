//! Goes on with sweeps, takedowns, bulk changes, catalogs and counting, once a minute.

use std::time::Duration;

use lambda_runtime::{LambdaEvent, service_fn};
use serde::de::IgnoredAny;
use shortstop_lambda::{Error, service_with_files};

/// Ends before the next run begins.
const WORKING_TIME: Duration = Duration::from_secs(50);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let service = &service_with_files()?;
    let run = |_: LambdaEvent<IgnoredAny>| async move {
        let deadline = service.now().checked_add(WORKING_TIME)?;
        let (jobs, catalogs, clicks) = tokio::join!(
            service.run_jobs(deadline),
            service.update_catalogs(deadline),
            service.fold_journal_thriftily(deadline)
        );
        let failures = [jobs.as_ref().err(), catalogs.as_ref().err(), clicks.as_ref().err()];
        failures.into_iter().flatten().for_each(shortstop_shared::Error::log);
        Ok::<_, Error>(catalogs.and(clicks).and(jobs)?)
    };
    lambda_runtime::run(service_fn(run)).await
}
