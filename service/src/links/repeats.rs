//! Recognising a request that was made before: `Idempotency-Key` and `reuse`.
//!
//! Each is a pointer record, written in the link's own transaction, so racing requests agree.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{CodeRecords, GRACE, Link, LinkKey, PasswordHash};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::naming::{CodeStyle, Naming};
use super::{ImportedState, LinkRequest, LinkView};
use crate::accounts::{Caller, Permission};
use crate::expiry::Expiry;
use crate::links::is_set;
use crate::links::options::stored_options;
use crate::secret::digest;
use crate::{Service, password};

const REMEMBERED_DAYS: i64 = 7;
const MAX_KEY_BYTES: usize = 255;
/// These are in every `reuse` digest. Later options count only when set, so stored digests still match.
const FORMAT_1_OPTIONS: [&str; 7] =
    ["title", "tags", "starts_at", "max_clicks", "password", "forward_query", "rules"];

#[derive(Serialize, Deserialize)]
pub(super) struct IdempotencyRecord {
    /// A digest of the request, without its password.
    request: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    password: Option<PasswordHash>,
    /// Absent for a batch, whose rows have records of their own.
    link: Option<LinkKey>,
    /// A key that may not read links cannot replay the request of one that may.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    by_reader: bool,
}

impl Kind for IdempotencyRecord {
    const KIND: &'static str = "idempotency";
}

/// One workspace's key, and the request that it came with.
pub(super) struct Idempotency {
    key: Key,
    request: String,
    by_reader: bool,
}

impl Idempotency {
    pub fn new(
        caller: &Caller,
        key: &[&str],
        request: &LinkRequest,
        imported: Option<&ImportedState>,
    ) -> Result<Self> {
        Self::of(caller, key, Self::fingerprint(request, imported))
    }

    /// It is stored, so a request must always serialise the same. The frozen stores hold it to that.
    pub fn fingerprint(request: &LinkRequest, imported: Option<&ImportedState>) -> String {
        digest(&[&serde_json::to_string(&(request, imported)).unwrap_or_default()])
    }

    pub fn of(caller: &Caller, key: &[&str], request: String) -> Result<Self> {
        if key.iter().any(|part| !(1..=MAX_KEY_BYTES).contains(&part.len())) {
            let detail = format!("An idempotency key has 1 to {MAX_KEY_BYTES} bytes.");
            return Err(Error::new(ErrorCode::InvalidIdempotencyKey, detail));
        }
        let partition = format!("once#{}", digest(&[&[caller.workspace.id.0.as_str()], key].concat()));
        // An import writes one for each row at a random place in the index, so the key is kept short.
        Ok(Self { key: Key::new(partition, "-"), request, by_reader: caller.can(Permission::Read) })
    }

    pub fn conflict() -> Error {
        Error::new(ErrorCode::IdempotencyConflict, "This idempotency key was used with another request.")
    }

    pub fn write(&self, link: &Link, now: Timestamp) -> Write {
        self.remember(link.password.clone(), Some(link.key.clone()), now)
    }

    fn remember(&self, password: Option<PasswordHash>, link: Option<LinkKey>, now: Timestamp) -> Write {
        let record =
            IdempotencyRecord { request: self.request.clone(), password, link, by_reader: self.by_reader };
        Write::insert(Record::of(self.key.clone(), &record).kept_until(after(now, days(REMEMBERED_DAYS))))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReusePointer(LinkKey);

impl Kind for ReusePointer {
    const KIND: &'static str = "reuse";
}

/// The place of the pointer for one workspace's destination and options.
pub(super) struct Reuse {
    key: Key,
    as_read: Expect,
}

impl Reuse {
    pub fn new(caller: &Caller, link: &Link, naming: &Naming, expiry: Expiry) -> Self {
        let expiry = match expiry {
            Expiry::Unstated => json!("default"),
            Expiry::Never => json!("never"),
            Expiry::At(end) => json!(end),
            Expiry::In(length) => json!(length.as_secs()),
        };
        let mut link = link.clone();
        link.tags.sort();
        let mut stored: BTreeMap<_, _> =
            stored_options(&link, None).map(|(option, value)| (option.name, value)).collect();
        let mut options = vec![
            json!(link.owner),
            json!(link.key.0),
            match naming {
                Naming::Alias(alias) => json!(alias),
                Naming::Generated { prefix: None, style: CodeStyle::Base62 } => json!(null),
                Naming::Generated { prefix, style } => json!([prefix, style]),
            },
            json!(link.url),
            expiry,
        ];
        options.extend(FORMAT_1_OPTIONS.iter().filter_map(|name| stored.remove(name)));
        let later = stored.into_iter().filter(|(_, value)| is_set(&value.to_string()));
        options.extend(later.map(|named| json!(named)));
        // Or such a key could ask whether the workspace has a link to any given URL.
        options.extend((!caller.can(Permission::Read)).then(|| json!("create-only")));
        let key = Key::new(format!("reuse#{}", digest(&[&json!(options).to_string()])), ReusePointer::KIND);
        Self { key, as_read: Expect::Absent }
    }

    pub fn write(&self, link: &Link, now: Timestamp) -> Write {
        let record = Record::of(self.key.clone(), &ReusePointer(link.key.clone()))
            .kept_until(link.removable_at(now, Some(GRACE)));
        Write::Put(record, self.as_read)
    }
}

pub(super) async fn has_same_password(hash: Option<&PasswordHash>, request: &LinkRequest) -> Result<bool> {
    match (hash, &request.password) {
        (Some(hash), Some(password)) => password::Check::against(Some(hash))?.passes(password).await,
        (hash, password) => Ok(hash.is_none() && password.is_none()),
    }
}

impl Service {
    /// Reads a link that another record says exists. A DynamoDB read can see part of a transaction
    /// that is being committed, so a link that seems missing gets a moment to appear.
    pub(super) async fn read_just_written(&self, key: &LinkKey) -> Result<CodeRecords> {
        let mut records = CodeRecords::read(&*self.store, key).await?;
        for wait_ms in [20, 80, 400] {
            if records.link.is_none() {
                tokio::time::sleep(Duration::from_millis(wait_ms)).await;
                records = CodeRecords::read(&*self.store, key).await?;
            }
        }
        Ok(records)
    }

    /// The link that this key made, as it is now.
    pub(super) async fn replay(
        &self,
        caller: &Caller,
        idempotency: &Idempotency,
        request: &LinkRequest,
    ) -> Result<Option<LinkView>> {
        let Some(record) = self.store.get::<IdempotencyRecord>(idempotency.key.clone()).await? else {
            return Ok(None);
        };
        let IdempotencyRecord { request: first, password, link, by_reader } = record.value;
        match link {
            Some(key)
                if first == idempotency.request
                    && (idempotency.by_reader || !by_reader)
                    && has_same_password(password.as_ref(), request).await? =>
            {
                let records = self.read_just_written(&key).await?;
                // It has been moved, or a restored store has issued the code again.
                if records.claim.as_ref().is_some_and(|claim| claim.value.owner != caller.workspace.id) {
                    let detail = "The link that this idempotency key made is no longer in this workspace.";
                    return Err(Error::new(ErrorCode::IdempotencyConflict, detail));
                }
                self.view_of(records).await.map(Some)
            }
            _ => Err(Idempotency::conflict()),
        }
    }

    /// Ties a key to a whole batch, or refuses a batch that differs from the key's first.
    pub(super) async fn bind_batch(&self, idempotency: &Idempotency) -> Result<()> {
        if self.store.try_commit(vec![idempotency.remember(None, None, self.now())]).await? {
            return Ok(());
        }
        let first = self.store.get::<IdempotencyRecord>(idempotency.key.clone()).await?;
        first
            .filter(|first| first.value.request == idempotency.request)
            .map(drop)
            .ok_or_else(Idempotency::conflict)
    }

    pub(super) async fn reusable(
        &self,
        caller: &Caller,
        reuse: &mut Reuse,
        request: &LinkRequest,
    ) -> Result<Option<CodeRecords>> {
        let pointer = self.store.get::<ReusePointer>(reuse.key.clone()).await?;
        reuse.as_read = Expect::as_read(&pointer);
        let Some(pointer) = pointer else { return Ok(None) };
        let records = self.read_just_written(&pointer.value.0).await?;
        let Some(link) = records.link.as_ref().map(|link| &link.value) else { return Ok(None) };
        let fits = link.revision == 1
            && link.owner == caller.workspace.id
            && link.status(records.clicks_spent(), self.now()).is_live()
            && has_same_password(link.password.as_ref(), request).await?;
        Ok(fits.then_some(records))
    }
}
