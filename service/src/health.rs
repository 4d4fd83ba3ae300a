//! What goes wrong in this process without failing a request: damaged records, panics, and renewals.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use shortstop_shared::clock::is_within;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::StoreError;

/// Longer than any loop rests, so one that panics every time is never forgotten.
const PANIC_REMEMBERED: SignedDuration = SignedDuration::from_mins(15);
/// One panic must not make a load balancer take the redirects away.
const PANICS_TO_FAIL: u64 = 3;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct CertificateHealth {
    /// Its host, or its file.
    pub name: String,
    /// Of the one that is being served, if any is.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// Why the last try at a new one failed.
    pub failure: Option<String>,
}

/// Lets work over many records go on past one that cannot be read.
#[derive(Default)]
pub struct Damage(AtomicU64);

impl Damage {
    /// Takes the outcome of reading a record that is already in memory, and reports a failure.
    pub(crate) fn skip<T>(&self, read: Result<T, StoreError>) -> Option<T> {
        let report = |error: &StoreError| {
            self.0.fetch_add(1, Relaxed);
            tracing::error!(%error, "skipped a damaged record");
        };
        read.inspect_err(report).ok()
    }

    /// The same for a read that may also find the store down, which is still an error.
    pub(crate) fn skip_unreadable<T>(&self, read: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        match read {
            damaged @ Err(StoreError::Unreadable(_)) => Ok(self.skip(damaged)),
            read => read.map(Some),
        }
    }

    /// How often one has been skipped.
    pub fn count(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
struct Panics {
    in_all: u64,
    in_a_row: u64,
    last: Option<Timestamp>,
}

impl Panics {
    fn recent(&self, now: Timestamp) -> u64 {
        if self.last.is_some_and(|last| is_within(PANIC_REMEMBERED, last, now)) { self.in_a_row } else { 0 }
    }
}

/// The panics of each background loop, by its name.
#[derive(Default)]
pub struct BackgroundHealth(Mutex<BTreeMap<&'static str, Panics>>);

impl BackgroundHealth {
    pub fn started(&self, name: &'static str) {
        self.0.lock().entry(name).or_default();
    }

    pub fn panicked(&self, name: &'static str, now: Timestamp) {
        let mut loops = self.0.lock();
        let panics = loops.entry(name).or_default();
        *panics = Panics { in_all: panics.in_all + 1, in_a_row: panics.recent(now) + 1, last: Some(now) };
    }

    pub fn panic_counts(&self) -> Vec<(&'static str, u64)> {
        self.0.lock().iter().map(|(name, panics)| (*name, panics.in_all)).collect()
    }

    /// The loops that were restarted lately, or an error if one keeps panicking.
    pub fn check(&self, now: Timestamp) -> Result<Vec<&'static str>> {
        let loops = self.0.lock();
        if let Some((name, _)) = loops.iter().find(|(_, panics)| panics.recent(now) >= PANICS_TO_FAIL) {
            let detail = format!("The background loop `{name}` keeps panicking. The log has the cause.");
            return Err(Error::new(ErrorCode::BackgroundFailing, detail));
        }
        Ok(loops.iter().filter(|(_, panics)| panics.recent(now) > 0).map(|(name, _)| *name).collect())
    }
}
