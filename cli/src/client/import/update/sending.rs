//! Sending changes until each has a final answer.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use shortstop_link_files::Update;
use shortstop_service::bulk::Difference;
use shortstop_service::links::MAX_BATCH_ROWS;

use crate::client::api::{Api, MAX_UPLOAD_BYTES};
use crate::client::exit::Failure;
use crate::client::problem::Problem;
use crate::client::retry::{Backoff, RetryPolicy};

#[derive(Deserialize)]
struct Answer {
    job: Option<String>,
    results: Vec<RowAnswer>,
}

#[derive(Deserialize)]
struct RowAnswer {
    #[serde(flatten)]
    difference: Option<Difference>,
    error: Option<Problem>,
}

pub struct Sender<'a> {
    api: &'a Api,
    is_dry_run: bool,
    /// Every request after the first joins it, so that one undo puts everything back.
    pub job: Option<String>,
}

impl<'a> Sender<'a> {
    pub fn dry(api: &'a Api) -> Self {
        Self { api, is_dry_run: true, job: None }
    }

    pub fn real(api: &'a Api) -> Self {
        Self { api, is_dry_run: false, job: None }
    }

    /// Begins the job before anything is changed, so that a lost answer cannot leave changes in another.
    pub async fn begin(&mut self) -> Result<()> {
        self.request(Vec::new()).await.map(drop)
    }

    /// Each update's difference, or why it was refused.
    pub async fn send(&mut self, updates: &[Update]) -> Result<Vec<Result<Difference, String>>> {
        let mut waiting: VecDeque<_> = updates.iter().enumerate().collect();
        let (mut answered, mut backoff) = (Vec::new(), Backoff::new(RetryPolicy::LONG));
        while !waiting.is_empty() {
            let sent: Vec<_> = waiting.drain(..fitting(waiting.iter().map(|(_, update)| *update))).collect();
            let answers = self.request(sent.iter().map(|(_, update)| *update).collect()).await?;
            let mut transient: Option<Problem> = None;
            for ((place, update), answer) in sent.into_iter().zip(answers) {
                let result = match (answer.error, answer.difference) {
                    (Some(problem), _) if problem.is_transient() => {
                        transient =
                            transient.into_iter().chain([problem]).max_by_key(|problem| problem.retry_after);
                        waiting.push_back((place, update));
                        continue;
                    }
                    // Such as a full disk, which every other row would meet too.
                    (Some(problem), _) if problem.status == 503 => return Err(Failure::from(problem).into()),
                    (Some(problem), _) => Err(problem.detail),
                    (None, Some(difference)) => Ok(difference),
                    (None, None) => bail!("the server answered a row with neither changes nor an error"),
                };
                answered.push((place, result));
                backoff = Backoff::new(RetryPolicy::LONG);
            }
            if let Some(problem) = transient {
                backoff.wait(problem).await.map_err(Failure::from)?;
            }
        }
        answered.sort_unstable_by_key(|(place, _)| *place);
        Ok(answered.into_iter().map(|(_, result)| result).collect())
    }

    async fn request(&mut self, updates: Vec<&Update>) -> Result<Vec<RowAnswer>> {
        let mut body = json!({ "links": updates, "dry_run": self.is_dry_run });
        if let Some(job) = &self.job {
            body["job"] = json!(job);
        }
        let Answer { job, results } = self.api.post(&["import", "update"], &body).repeatable().json().await?;
        self.job = job.or(self.job.take());
        ensure!(
            results.len() == updates.len(),
            "the server answered {} of {} rows",
            results.len(),
            updates.len()
        );
        Ok(results)
    }
}

/// How many of the first updates one request takes.
fn fitting<'a>(updates: impl Iterator<Item = &'a Update>) -> usize {
    let mut bytes = 0;
    let fits = |update: &&Update| {
        bytes += update.bytes();
        bytes <= MAX_UPLOAD_BYTES
    };
    updates.take(MAX_BATCH_ROWS).take_while(fits).count().max(1)
}
