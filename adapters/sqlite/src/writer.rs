//! The one thread that writes. Commits that arrive during a sync share the next one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use shortstop_shared::store::{Commit, Expect, StoreError, Write};
use tokio::sync::oneshot;

use crate::database::{WriteMode, failure};
use crate::rows::Changes;

const LARGEST_GROUP: usize = 4_000;
/// A group with this many writes sets the bulk mode, until there has been none for a while.
const BULK_WRITES: usize = 1_500;
const BULK_LINGERS: Duration = Duration::from_secs(2);

struct Request {
    writes: Vec<Write>,
    /// The writes go back with it, so that the one writer spends no time on freeing them.
    answer: oneshot::Sender<(Result<Commit, StoreError>, Vec<Write>)>,
}

pub struct Writer(Option<(mpsc::Sender<Request>, JoinHandle<()>)>);

impl Writer {
    pub fn start(connection: Connection) -> std::io::Result<Self> {
        let (sender, requests) = mpsc::channel::<Request>();
        let thread = std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || work(connection, &requests))?;
        Ok(Self(Some((sender, thread))))
    }

    /// Returns once the writes are on disk.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        let (answer, outcome) = oneshot::channel();
        let (sender, _) = self.0.as_ref().ok_or_else(stopped)?;
        sender.send(Request { writes, answer }).map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?.0
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn stopped() -> StoreError {
    StoreError::Unavailable("the writer has stopped".into())
}

fn work(mut connection: Connection, requests: &mpsc::Receiver<Request>) {
    let (mut mode, mut last_bulk) = (WriteMode::Steady, None);
    loop {
        match requests.recv_timeout(BULK_LINGERS) {
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Ok(first) => {
                let mut group = vec![first];
                // A panic rolls the group back, and must not end the only writer.
                let write =
                    AssertUnwindSafe(|| write_group(&mut connection, &mut group, requests).map_err(failure));
                let outcomes = catch_unwind(write)
                    .unwrap_or_else(|_| Err(StoreError::Unavailable("the writer panicked".into())));
                if group.iter().map(|request| request.writes.len()).sum::<usize>() >= BULK_WRITES {
                    last_bulk = Some(Instant::now());
                }
                answer(group, outcomes);
            }
        }
        let wanted = if last_bulk.is_some_and(|then| then.elapsed() < BULK_LINGERS) {
            WriteMode::Bulk
        } else {
            WriteMode::Steady
        };
        if wanted != mode && wanted.apply(&connection).is_ok() {
            mode = wanted;
        }
    }
}

/// A caller that has gone gets no answer.
fn answer(group: Vec<Request>, outcomes: Result<Vec<Commit>, StoreError>) {
    let send = |(request, outcome): (Request, _)| drop(request.answer.send((outcome, request.writes)));
    match outcomes {
        Ok(outcomes) => group.into_iter().zip(outcomes.into_iter().map(Ok)).for_each(send),
        Err(error) => group.into_iter().for_each(|request| send((request, Err(error.clone())))),
    }
}

/// Takes in waiting requests until there are none, then syncs once.
fn write_group(
    connection: &mut Connection,
    group: &mut Vec<Request>,
    waiting: &mpsc::Receiver<Request>,
) -> rusqlite::Result<Vec<Commit>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut changes = Changes::prepare(&transaction)?;
    let mut outcomes = Vec::new();
    while let Some(request) = group.get(outcomes.len()) {
        outcomes.push(apply(&mut changes, &request.writes)?);
        if group.len() < LARGEST_GROUP {
            group.extend(waiting.try_recv());
        }
    }
    drop(changes);
    transaction.commit()?;
    Ok(outcomes)
}

/// Checks every condition before it writes, so a refusal has nothing to undo.
fn apply(changes: &mut Changes, writes: &[Write]) -> rusqlite::Result<Commit> {
    let mut failed = Vec::new();
    for (position, write) in writes.iter().enumerate() {
        let holds = match write.expectation() {
            Expect::Anything => true,
            Expect::Absent => changes.stamp(write.key())?.is_none(),
            Expect::Unchanged(stamp) => changes.stamp(write.key())? == Some(stamp),
        };
        if !holds {
            failed.push(position);
        }
    }
    if !failed.is_empty() {
        return Ok(Commit::Refused(failed));
    }
    for write in writes {
        match write {
            Write::Put(record, expect) => changes.put(record, matches!(expect, Expect::Unchanged(_)))?,
            Write::Delete(key, _) => changes.delete(key)?,
            Write::Check(..) => {}
        }
    }
    Ok(Commit::Done)
}
