//! `shortstop job`, and following the job that another command began.

use std::time::Duration;

use anyhow::Result;
use indicatif::HumanCount;
use serde::Deserialize;
use serde_json::{Value, json};
use shortstop_service::jobs::{JobStatus, JobView};

use super::api::Api;
use super::exit::Exit;
use super::links::Limit;
use super::output::{print, print_fields, print_table};
use super::remarks::{progress_bar, say};
use super::session::Session;

/// Of a sweep, a takedown or an account's removal.
pub const JOB_FIELDS: [&str; 6] = ["id", "status", "requested_at", "examined", "taken_down", "moved"];
const BULK_FIELDS: [&str; 12] = [
    "id",
    "description",
    "status",
    "stopped_because",
    "requested_at",
    "total",
    "examined",
    "changed",
    "skipped",
    "failed",
    "undoable",
    "undone_by",
];
const LISTED_FIELDS: [&str; 7] =
    ["id", "status", "requested_at", "total", "changed", "failed", "description"];
const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true)]
#[command(override_usage = "shortstop job [OPTIONS] <ID>\n       shortstop job [OPTIONS] <COMMAND>")]
pub struct Job {
    #[command(subcommand)]
    command: Option<Command>,
    /// The job to show, as with `job show`
    #[arg(required = true)]
    id: Option<String>,
    /// Return only when it has ended
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the workspace's bulk changes, newest first
    List(Limit),
    /// Show how far a job has got, and what it could not change
    Show {
        id: String,
        /// Return only when it has ended
        #[arg(long)]
        wait: bool,
    },
    /// Stop a bulk change and put back what it changed, except what has been changed since
    Undo { id: String },
}

pub async fn run(Job { command, id, wait }: Job, session @ Session { api, output }: &Session) -> Result<()> {
    match command.unwrap_or_else(|| Command::Show { id: id.unwrap_or_default(), wait }) {
        Command::List(limit) => output.list(api.get(&["jobs"]).pages(limit.count()), &LISTED_FIELDS).await,
        Command::Show { id, wait } => show(&id, wait, session).await,
        Command::Undo { id } => {
            let job = api.post(&["jobs", &id, "undo"], &json!({})).repeatable().json().await?;
            see_through(job, session).await
        }
    }
}

async fn show(id: &str, wait: bool, Session { api, output }: &Session) -> Result<()> {
    let mut job = api.get(&["jobs", id]).json().await?;
    if wait {
        job = ended(job, api).await?;
    }
    let view = JobView::deserialize(&job)?;
    add_all_failures(&mut job, &view, api).await?;
    output.show(&job, || {
        print_fields(&job, if view.description.is_some() { &BULK_FIELDS } else { &JOB_FIELDS })?;
        if view.failed > 0 {
            print("")?;
        }
        print_failures(&job)
    })?;
    if wait { require_success(&view) } else { Ok(()) }
}

/// Waits for a bulk change, and tells what it did, what it could not do, and how to undo it.
pub async fn see_through(job: Value, Session { api, output }: &Session) -> Result<()> {
    if let JobView { status: JobStatus::Running, id, .. } = JobView::deserialize(&job)? {
        say(format_args!("This goes on if you leave. To follow it again: shortstop job {id} --wait"));
    }
    let mut job = ended(job, api).await?;
    let view = JobView::deserialize(&job)?;
    let [changed, skipped, failed] = [view.changed, view.skipped, view.failed].map(HumanCount);
    say(format_args!("Changed {changed}; {skipped} needed no change; {failed} failed."));
    if view.undoable && view.changed > 0 {
        say(format_args!("To put the changes back: shortstop job undo {}", view.id));
    }
    add_all_failures(&mut job, &view, api).await?;
    output.show(&job, || print_failures(&job))?;
    require_success(&view)
}

async fn ended(mut job: Value, api: &Api) -> Result<Value> {
    let mut view = JobView::deserialize(&job)?;
    let (request, progress) =
        (api.with_long_retries().get(&["jobs", &view.id]), progress_bar(view.total, "links")?);
    while view.status == JobStatus::Running {
        progress.set_position(view.examined);
        tokio::time::sleep(POLL).await;
        job = request.json().await?;
        view = JobView::deserialize(&job)?;
    }
    Ok(job)
}

/// A job comes with only its first failures.
async fn add_all_failures(job: &mut Value, view: &JobView, api: &Api) -> Result<()> {
    if view.failed > view.failures.len() as u64 {
        let (mut pages, mut failures) = (api.get(&["jobs", &view.id, "failures"]).pages(None), Vec::new());
        while let Some(page) = pages.next::<Value>().await? {
            failures.extend(page);
        }
        job["failures"] = failures.into();
    }
    Ok(())
}

fn print_failures(job: &Value) -> Result<()> {
    print_table(&job["failures"], &["short_url", "error", "detail"])
}

fn require_success(job: &JobView) -> Result<()> {
    match &job.stopped_because {
        Some(why) => Err(Exit::Failed.because(format!("The job stopped early. {why}")).into()),
        None if job.failed > 0 => {
            Err(Exit::SomeRowsFailed.because("Some links could not be changed.").into())
        }
        None => Ok(()),
    }
}
