//! Whether the work between requests goes on: jobs, and counting.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use shortstop_service::clicks::Summary;
use shortstop_service::deployment::Diagnostics;
use shortstop_service::settings::Hosting;

use super::links::{FIRST, OwnLink};
use super::patient::{Diagnosis, Patient};
use super::report::{Outcome, failed, left_out};
use super::waiting::within;

/// A deployment that was just set up has its first run within a minute.
const FIRST_RUN: Duration = Duration::from_secs(70);
const JOBS_OVERDUE: SignedDuration = SignedDuration::from_mins(5);
/// Under load, `serve` counts every 30 seconds.
const SERVE_COUNTS: Duration = Duration::from_secs(40);
/// Twice the usual longest delay.
const LOGS_OVERDUE: SignedDuration = SignedDuration::from_hours(2);
const EARLIER_RUNS: usize = 200;
const NO_LOGS: &str = "CloudFront delivers no logs, or the clicks function fails on them. Look for files in the log \
    bucket, then at the FailedLogsQueue output and the functions' log. Rarely, AWS is up to a day late.";

fn age(state: &Diagnostics, then: Timestamp) -> String {
    format!("{:#}", SignedDuration::from_secs(state.now.duration_since(then).as_secs().max(0)))
}

pub async fn jobs_run(patient: &Patient) -> Outcome {
    let stopped = patient.advice(
        "Takedowns and upgrades stand still. Read the server's log, and restart it.",
        "Takedowns and upgrades stand still. Check that the jobs function's schedule is enabled and that it has \
        concurrency, and read the functions' log.",
    );
    let last_run = async || {
        let state = patient.diagnostics().json::<Diagnosis>().await?.deployment;
        Ok((state.jobs_ran_at.ok_or_else(|| failed("Jobs have never run.", stopped))?, state))
    };
    let ((ran_at, state), _) = within(FIRST_RUN, last_run).await?;
    let saw = format!("Jobs last ran {} ago", age(&state, ran_at));
    if state.now.duration_since(ran_at) > JOBS_OVERDUE {
        Err(failed(saw + ".", stopped))
    } else if state.jobs_failed {
        Err(failed(saw + ", and one failed.", "The log has the cause. The job goes on once that is gone."))
    } else {
        Ok(saw + ".")
    }
}

fn require_logs(patient: &Patient) -> Outcome<()> {
    match patient.state.hosting {
        Hosting::Serve => Err(left_out("`serve` counts its own clicks.")),
        Hosting::Lambda { access_logs: false, .. } => {
            Err(left_out("AccessLogs is disabled, so no click is counted."))
        }
        Hosting::Lambda { .. } => Ok(()),
    }
}

/// An old log may only mean a quiet day, but an earlier run of this command was traffic for certain.
pub async fn logs_arrive(patient: &Patient) -> Outcome {
    #[derive(Deserialize)]
    struct Earlier {
        created_at: Timestamp,
    }

    require_logs(patient)?;
    let state = &patient.state;
    let saw = match state.log_counted_at {
        Some(at) => format!("The newest log was counted {} ago.", age(state, at)),
        None => "No log has been counted yet.".into(),
    };
    let list = patient.api.get(&["links"]).query("status", Some("all")).query("q", Some(format!("-{FIRST}")));
    let runs = list.pages(Some(EARLIER_RUNS)).next::<Earlier>().await?.unwrap_or_default();
    let due = runs.iter().map(|run| run.created_at).find(|at| state.now.duration_since(*at) > LOGS_OVERDUE);
    match (due, state.log_counted_at) {
        (Some(run), counted) if counted < due => {
            Err(failed(format_args!("{saw} This command sent traffic {} ago.", age(state, run)), NO_LOGS))
        }
        (_, None) => Err(left_out(saw)),
        (_, Some(_)) => Ok(saw),
    }
}

pub async fn click_is_counted(patient: &Patient, link: &OwnLink, wait: Option<Duration>) -> Outcome {
    let limit = match patient.is_on_aws() {
        false => SERVE_COUNTS,
        true => {
            require_logs(patient)?;
            wait.ok_or_else(|| left_out("An access log takes up to an hour. Add --wait."))?
        }
    };
    let advice = patient
        .advice("The server cannot write or count clicks. Read its log, and look for a full disk.", NO_LOGS);
    let is_counted = async || {
        let counts: Summary = patient.api.get(&["links", &link.code, "stats"]).json().await?;
        let saw = format_args!("No visit was counted in {} s.", limit.as_secs());
        if counts.clicks + counts.bots > 0 { Ok(()) } else { Err(failed(saw, advice)) }
    };
    let ((), waited) = within(limit, is_counted).await?;
    Ok(format!("A visit was counted after {} s.", waited.as_secs()))
}
