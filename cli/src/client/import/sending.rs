//! Sending a batch until each of its links has a final answer.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use http::Method;
use serde::Deserialize;
use shortstop_service::links::MAX_BATCH_ROWS;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::Status;

use super::batch::{Batch, Outcome};
use crate::client::api::Api;
use crate::client::exit::Failure;
use crate::client::problem::Problem;
use crate::client::retry::{Backoff, RetryPolicy};

/// The little of an answer that an import needs. The rest is skipped, which is faster.
#[derive(Deserialize)]
struct Answer {
    results: Vec<RowAnswer>,
}

#[derive(Deserialize)]
struct RowAnswer {
    status: u16,
    link: Option<AnsweredLink>,
    error: Option<Problem>,
}

#[derive(Deserialize)]
struct AnsweredLink {
    short_url: String,
    status: Status,
}

fn explain(problem: Problem) -> String {
    match problem.code() {
        Some(ErrorCode::IdempotencyConflict) => {
            "This job imported the row before, with other options or another password. \
            Repeat those, or name another --job to get a new link."
                .into()
        }
        _ => problem.detail,
    }
}

pub async fn send(api: &Api, batch: &mut Batch) -> Result<()> {
    let mut backoff = Backoff::new(RetryPolicy::LONG);
    loop {
        // A row holds its code against later ones until it has an answer, even if it is told to wait.
        let mut codes = HashSet::new();
        let ready = batch.pending().filter(|link| link.code.clone().is_none_or(|code| codes.insert(code)));
        let links: Vec<_> = ready.take(MAX_BATCH_ROWS).collect();
        if links.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = links.iter().map(|link| link.json.as_str()).collect();
        let request =
            api.request(Method::POST, &["import"]).body(format!(r#"{{"links":[{}]}}"#, rows.join(",")));
        let Answer { results } = request.repeatable().json().await?;
        ensure!(
            results.len() == links.len(),
            "the server answered {} of {} rows",
            results.len(),
            links.len()
        );

        let mut transient: Option<Problem> = None;
        for (link, answer) in links.into_iter().zip(results) {
            link.outcome = match (answer.link, answer.error) {
                (Some(made), _) if answer.status == 201 => Outcome::Created(made.short_url, made.status),
                (Some(found), _) => Outcome::Existing(found.short_url),
                (_, Some(problem)) if problem.is_transient() => {
                    transient =
                        transient.into_iter().chain([problem]).max_by_key(|problem| problem.retry_after);
                    continue;
                }
                // Such as a full disk, which every other row would meet too.
                (_, Some(problem)) if problem.status == 503 => return Err(Failure::from(problem).into()),
                (_, Some(problem)) => Outcome::Failed(explain(problem)),
                (None, None) => bail!("the server answered a row with neither a link nor an error"),
            };
            backoff = Backoff::new(RetryPolicy::LONG);
        }
        if let Some(problem) = transient {
            backoff.wait(problem).await.map_err(Failure::from)?;
        }
    }
}
