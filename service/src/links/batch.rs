//! Many creates in one request. Each row stands or falls alone.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use shortstop_shared::code::Code;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::StoreError;
use tokio::time::Instant;

use super::repeats::Idempotency;
use super::{Creation, ImportRow, ImportedState, LinkRequest};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::audit::{Event, Target};
use crate::secret::digest;

pub const MAX_BATCH_ROWS: usize = 1_000;
/// Leaves time to answer within API Gateway's 30 seconds.
pub const BATCH_TIME_LIMIT: Duration = Duration::from_secs(20);
const REPUTATION_CALLS: usize = 32;
const LAST_ROW_LIMIT: Duration = Duration::from_secs(6);
/// With what each result adds, this keeps an answer under 4 MB, even if escaping triples its URLs.
const MAX_ANSWER_BYTES: usize = 2_500_000;

type Row = Result<(LinkRequest, Option<ImportedState>)>;

pub(crate) fn not_attempted() -> Error {
    Error::new(ErrorCode::NotAttempted, "The batch reached its limit before this row. Send it again.")
}

/// No fewer bytes than the row's texts take in an answer, where its addresses are escaped.
fn answer_bytes(request: &LinkRequest) -> usize {
    let destinations = request.rules.iter().flatten().flat_map(|rule| rule.destinations());
    let addresses = destinations.chain([request.url.as_str()]).chain(
        [&request.alias, &request.path_prefix, &request.ended_url].into_iter().flatten().map(String::as_str),
    );
    let may_be_escaped = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"/.-_=&%".contains(byte);
    let escapes = addresses.flat_map(str::bytes).filter(may_be_escaped).count();
    serde_json::to_vec(request).map_or_default(|json| json.len()) + 2 * escapes
}

impl Service {
    /// How many links it pays to screen and write at once.
    pub(crate) fn links_at_once(&self) -> usize {
        self.store.parallelism().min(if self.reputation.is_some() { REPUTATION_CALLS } else { usize::MAX })
    }

    /// A row that could not be read comes as its error, and keeps its place in the results.
    pub async fn create_batch(
        &self,
        caller: &Caller,
        rows: Vec<Result<LinkRequest>>,
        key: Option<&str>,
    ) -> Result<Vec<Result<Creation>>> {
        self.run_batch(caller, rows.into_iter().map(|row| Ok((row?, None))).collect(), key).await
    }

    pub async fn import(
        &self,
        caller: &Caller,
        rows: Vec<Result<ImportRow>>,
        key: Option<&str>,
    ) -> Result<Vec<Result<Creation>>> {
        // A domain may have been added a moment ago, and its links must not land on the default.
        if rows.iter().flatten().any(|row| row.link.domain.is_some()) {
            self.visits.directory.reload(self.now()).await?;
        }
        let rows = rows.into_iter().map(|row| row.map(|row| (row.link, Some(row.imported))));
        let results = self.run_batch(caller, rows.collect(), key).await?;
        if results.iter().flatten().any(|creation| creation.is_new && creation.link.clicks > 0) {
            self.job_added.notify_one();
        }
        // Each link says who made it, but may bring an older date.
        let created = results.iter().flatten().filter(|creation| creation.is_new);
        let codes: Vec<_> = created.map(|creation| creation.link.code.as_str()).collect();
        if !codes.is_empty() {
            let event =
                Event::new("link.imported", caller.into(), Target::Workspace(caller.workspace.id.clone()));
            let entry =
                self.audit(event.stating(&serde_json::json!({ "count": codes.len(), "codes": codes })));
            // The results must reach the caller whatever becomes of this.
            let _ = self.store.commit(vec![entry]).await.map_err(|error| Error::from(error).log());
        }
        Ok(results)
    }

    async fn run_batch(
        &self,
        caller: &Caller,
        rows: Vec<Row>,
        key: Option<&str>,
    ) -> Result<Vec<Result<Creation>>> {
        caller.require(Permission::Create)?;
        if rows.len() > MAX_BATCH_ROWS {
            let detail = format!("A batch takes up to {MAX_BATCH_ROWS} links.");
            return Err(Error::new(ErrorCode::TooLarge, detail));
        }
        if let Some(key) = key {
            let fingerprints: Vec<_> = rows
                .iter()
                .map(|row| {
                    row.as_ref().map_or_else(ToString::to_string, |(link, imported)| {
                        Idempotency::fingerprint(link, imported.as_ref())
                    })
                })
                .collect();
            let whole = digest(&fingerprints.iter().map(String::as_str).collect::<Vec<_>>());
            self.bind_batch(&Idempotency::of(caller, &["link", key], whole)?).await?;
        }

        let (began, answer, rows) = (Instant::now(), &AtomicUsize::new(0), &rows);
        let run = |index: usize| async move {
            let (request, imported) = rows[index].as_ref().map_err(Error::clone)?;
            if began.elapsed() > BATCH_TIME_LIMIT
                || answer.fetch_add(answer_bytes(request), Ordering::Relaxed) > MAX_ANSWER_BYTES
            {
                return Err(not_attempted());
            }
            let position = index.to_string();
            let domain;
            let row_key = match (imported.as_ref().and_then(|state| state.key.as_deref()), key) {
                (Some(own), _) => {
                    // Once a row's host is registered, its code is wanted there, whatever an earlier run made.
                    let host = request.domain.as_deref().filter(|_| request.alias.is_some());
                    domain = self.imported_domain(host).await?.0.to_string();
                    Some(vec!["import", own, &domain])
                }
                (None, key) => key.map(|key| vec!["row", key, &position]),
            };
            let idempotency =
                row_key.map(|key| Idempotency::new(caller, &key, request, imported.as_ref())).transpose()?;
            let creating = self.create_once(caller, request, imported.as_ref(), idempotency.as_ref());
            let late = |_| StoreError::Unavailable("a row outlasted its batch".into());
            tokio::time::timeout_at(began + BATCH_TIME_LIMIT + LAST_ROW_LIMIT, creating)
                .await
                .map_err(late)?
        };

        let traits = rows.iter().map(|row| {
            let request = row.as_ref().ok().map(|(request, _)| request);
            let alias = request.and_then(|request| Code::imported(request.alias.as_deref()?).ok());
            (alias, request.is_some_and(|request| request.password.is_some()))
        });
        Ok(self.run_rows(traits.collect(), run).await)
    }

    /// Gives each row's outcome, in order. A row comes as the link that it names, and whether it has a password.
    pub(crate) async fn run_rows<F: Future>(
        &self,
        rows: Vec<(Option<impl Hash + Eq>, bool)>,
        run: impl Fn(usize) -> F,
    ) -> Vec<F::Output> {
        let (mut seen, [mut quick, mut slow, mut in_turn]) = (HashSet::new(), <[Vec<_>; 3]>::default());
        for (index, (link, has_password)) in rows.into_iter().enumerate() {
            match (link.is_none_or(|link| seen.insert(link)), has_password) {
                (true, false) => quick.push(index),
                // Hashing a thousand passwords at once would make every sign-in wait behind them.
                (true, true) => slow.push(index),
                // Rows for one link go in their order.
                (false, _) => in_turn.push(index),
            }
        }
        let (run, mut results) = (&run, Vec::new());
        for (indices, at_once) in [(quick, self.links_at_once()), (slow, 2), (in_turn, 1)] {
            let outcomes = stream::iter(indices).map(|index| async move { (index, run(index).await) });
            results.extend(outcomes.buffer_unordered(at_once).collect::<Vec<_>>().await);
        }
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
