//! Whether the work between requests goes on: jobs, and counting.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use shortstop_service::clicks::Summary;
use shortstop_service::deployment::Diagnostics;
use shortstop_service::settings::Hosting;

use super::links::OwnLink;
use super::patient::{Diagnosis, Patient};
use super::report::{Outcome, failed, left_out};
use super::waiting::within;

/// A deployment that was just set up, moved or restored has its first run within a minute.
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
    let has_run = async || {
        let state = patient.diagnostics().json::<Diagnosis>().await?.deployment;
        let ran_at = state.jobs_ran_at.ok_or_else(|| failed("Jobs have never run.", stopped))?;
        let saw = format!("Jobs last ran {} ago", age(&state, ran_at));
        match state.now.duration_since(ran_at) > JOBS_OVERDUE {
            true => Err(failed(saw + ".", stopped)),
            false => Ok((saw, state.jobs_failed)),
        }
    };
    match within(FIRST_RUN, has_run).await?.0 {
        (saw, true) => Err(failed(
            saw + ", and one failed.",
            "The log has the cause. The job goes on once that is gone.",
        )),
        (saw, false) => Ok(saw + "."),
    }
}

pub fn certificates_renew(patient: &Patient, skipped: &[String]) -> Outcome {
    let certificates = &patient.state.certificates;
    let is_skipped = |name: &str| skipped.iter().any(|skipped| skipped.eq_ignore_ascii_case(name));
    let mut failures = certificates.iter().filter(|certificate| !is_skipped(&certificate.name));
    match failures.find_map(|certificate| Some((&certificate.name, certificate.failure.as_ref()?))) {
        Some((name, failure)) => Err(failed(
            format_args!("{name}: {failure}"),
            "Any earlier certificate is served until it ends. By ACME, the authority must reach this name on port \
            80, and a restart tries again soon. Files must be readable, and belong together.",
        )),
        None if certificates.is_empty() => Err(left_out("The server holds no certificate of its own.")),
        None => Ok("No certificate has failed to renew.".into()),
    }
}

fn require_logs(patient: &Patient) -> Outcome<()> {
    match patient.state.hosting {
        Hosting::Serve { .. } => Err(left_out("`serve` counts its own clicks.")),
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
    let list = patient.api.get(&["links"]).query("status", Some("all")).query("q", patient.logged_run());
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
        let Summary { counts, .. } = patient.api.get(&["links", &link.code, "stats"]).json().await?;
        let saw = format_args!("No visit was counted in {} s.", limit.as_secs());
        if counts.clicks + counts.bots > 0 { Ok(()) } else { Err(failed(saw, advice)) }
    };
    let ((), waited) = within(limit, is_counted).await?;
    Ok(format!("A visit was counted after {} s.", waited.as_secs()))
}

/// Once the link's visits have been counted.
pub async fn destination_is_known(patient: &Patient, link: &OwnLink) -> Outcome {
    let page: Value = patient.api.get(&["links", &link.code, "clicks"]).json().await?;
    let mut clicks = page["clicks"].as_array().into_iter().flatten();
    match clicks.any(|click| click["destination"].as_str().is_some_and(|url| !url.is_empty())) {
        true => Ok("A click says which destination it got.".into()),
        false => Err(failed(
            "No click says which destination it got.",
            "Statistics show destinations as unknown, and lack their UTM values. The access logs must have the \
            field sc-content-type, with its parameters as the redirect function sent them. Clicks still count.",
        )),
    }
}
