//! Limits on guesses and reports, counted in the store so that every instance agrees.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Key, Kind, Record};

use crate::Service;
use crate::contention::update;
use crate::secret::{keyed_digest, printable};

const WINDOW_SECONDS: i64 = 15 * 60;

#[derive(Serialize, Deserialize)]
pub(super) struct Attempts(u32);

impl Kind for Attempts {
    const KIND: &'static str = "throttle";
}

/// One count, for the current quarter of an hour.
pub(crate) struct Throttle<'a> {
    service: &'a Service,
    key: Key,
    ends: i64,
    limit: u32,
}

impl Throttle<'_> {
    fn refusal(&self) -> Error {
        let retry_after_seconds = (self.ends - self.service.now().as_second()).max(1).unsigned_abs();
        let detail = format!("Too many attempts. Try again in {} min.", retry_after_seconds.div_ceil(60));
        Error::too_many(ErrorCode::TooManyAttempts, retry_after_seconds, detail)
    }

    pub async fn check(&self) -> Result<()> {
        match self.service.store.get::<Attempts>(self.key.clone()).await? {
            Some(attempts) if attempts.value.0 >= self.limit => Err(self.refusal()),
            _ => Ok(()),
        }
    }

    pub async fn charge(&self) -> Result<()> {
        self.change(|count| (count < self.limit).then_some(count + 1)).await
    }

    pub async fn refund(&self) -> Result<()> {
        self.change(|count| Some(count.saturating_sub(1))).await
    }

    async fn change(&self, next: impl Fn(u32) -> Option<u32>) -> Result<()> {
        let count = |attempts: Option<Attempts>| {
            let count = next(attempts.map_or_default(|attempts| attempts.0)).ok_or_else(|| self.refusal())?;
            Ok((Some(Record { ttl: Some(self.ends), ..Record::of(self.key.clone(), &Attempts(count)) }), ()))
        };
        update(&*self.service.store, &self.key, count).await
    }
}

impl Service {
    /// The subject is stored only as a keyed digest, since it may hold a visitor's address.
    pub(crate) async fn throttle(&self, subject: &[&str], limit: u32) -> Result<Throttle<'_>> {
        let window = self.now().as_second() / WINDOW_SECONDS;
        let secret = format!("{} throttle {window}", self.deployment().await?.secret);
        let key =
            Key::new(format!("throttle#{}", printable(&keyed_digest(&secret, subject))), Attempts::KIND);
        Ok(Throttle { service: self, key, ends: (window + 1) * WINDOW_SECONDS, limit })
    }
}
