//! Goes on with sweeps, takedowns, bulk changes and catalogs, once a minute.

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
        let (jobs, catalogs) = tokio::join!(service.run_jobs(deadline), service.update_catalogs(deadline));
        let catalogs = catalogs.inspect_err(shortstop_shared::Error::log);
        Ok::<_, Error>(
            jobs.inspect_err(shortstop_shared::Error::log).and_then(|done| catalogs.map(|_| done))?,
        )
    };
    lambda_runtime::run(service_fn(run)).await
}
