//! Pages and their cursors.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Key, Kind, Range, Record};

use crate::Service;
use crate::accounts::Caller;
use crate::field::refusal;
use crate::secret::{keyed_digest, printable, same};

pub const MAX_LIMIT: usize = 1_000;
const DEFAULT_LIMIT: usize = 50;
const CURSOR_FORMAT: &str = "1";
/// Of stored bodies. What a view adds keeps the answer under 4 MB.
pub(crate) const MAX_PAGE_BYTES: usize = 2_000_000;

#[derive(Clone, Debug, Default, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageRequest {
    /// 50 if absent.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The last page's `next_cursor`.
    pub cursor: Option<String>,
}

#[derive(Debug)]
pub struct Paged<T> {
    pub items: Vec<T>,
    /// Present unless this is the last page, however short the page is.
    pub next_cursor: Option<String>,
    /// What was passed over because it cannot be read: a link's code, or another record's key.
    pub damaged: Vec<String>,
    /// The items of every page, for a list that counts them.
    pub total: Option<u64>,
}

impl<T> Paged<T> {
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next_cursor: None, damaged: Vec::new(), total: None }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Paged<U> {
        Paged {
            items: self.items.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
            damaged: self.damaged,
            total: self.total,
        }
    }
}

/// What [`Paged::damaged`] calls a record.
pub(crate) fn name_of(key: &Key) -> String {
    LinkKey::stored_at(key).map_or_else(|| format!("{} {}", key.partition, key.sort), |key| key.1.to_string())
}

/// One caller's walk through one list.
pub(crate) struct Pager<'a> {
    secret: &'a str,
    account: &'a str,
    list: &'a str,
    pub limit: usize,
    /// Where the last page stopped.
    pub position: Option<String>,
}

impl Pager<'_> {
    fn seal(&self, position: &str) -> String {
        printable(&keyed_digest(self.secret, &["cursor", CURSOR_FORMAT, self.account, self.list, position]))
    }

    fn open(&self, cursor: &str) -> Option<String> {
        let (position, seal) = cursor.strip_prefix(CURSOR_FORMAT)?.split_once('.')?;
        let position = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(position).ok()?).ok()?;
        same(seal, &self.seal(&position)).then_some(position)
    }

    pub fn page<T>(&self, items: Vec<T>, next: Option<String>, damaged: Vec<String>) -> Paged<T> {
        let cursor =
            |at: String| format!("{CURSOR_FORMAT}{}.{}", BASE64_URL_SAFE_NO_PAD.encode(&at), self.seal(&at));
        Paged { items, next_cursor: next.map(cursor), damaged, total: None }
    }
}

impl Service {
    pub(crate) async fn pager<'a>(
        &'a self,
        caller: &'a Caller,
        list: &'a str,
        request: &PageRequest,
    ) -> Result<Pager<'a>> {
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(refusal("limit", format!("is a number from 1 to {MAX_LIMIT}")));
        }
        let secret = &self.deployment().await?.secret;
        let mut pager = Pager { secret, account: &caller.account.id.0, list, limit, position: None };
        if let Some(cursor) = request.cursor.as_deref().filter(|cursor| !cursor.is_empty()) {
            let detail = "This cursor was not issued to this account for this list.";
            let position = pager.open(cursor).ok_or_else(|| Error::new(ErrorCode::InvalidCursor, detail))?;
            pager.position = Some(position);
        }
        Ok(pager)
    }

    /// The record's value, or else its name is added to `damaged`.
    fn read_listed<T: Kind>(&self, record: &Record, damaged: &mut Vec<String>) -> Option<T> {
        let value = self.damage.skip(record.read());
        damaged.extend(value.is_none().then(|| name_of(&record.key)));
        value
    }

    /// A page of an index group, highest order first.
    pub(crate) async fn page_of_group<T: Kind>(
        &self,
        caller: &Caller,
        group: &str,
        request: &PageRequest,
    ) -> Result<Paged<T>> {
        let pager = self.pager(caller, group, request).await?;
        let page = self.store.listed(group, pager.position.as_deref(), pager.limit).await?;
        let mut damaged = Vec::new();
        let items = page.records.iter().filter_map(|record| self.read_listed(record, &mut damaged)).collect();
        Ok(pager.page(items, page.next, damaged))
    }

    /// A page of the records in a partition whose sort keys begin with `prefix`, highest first.
    pub(crate) async fn page_of_partition<T: Kind>(
        &self,
        caller: &Caller,
        (partition, prefix): (&str, &str),
        request: &PageRequest,
    ) -> Result<Paged<T>> {
        let pager = self.pager(caller, partition, request).await?;
        // The position is the first sort key not yet given out.
        let highest = pager.position.clone().unwrap_or_else(|| format!("{prefix}~"));
        let records =
            self.store.range(Range::between(partition, prefix, highest).last(pager.limit + 1)).await?;
        let (mut items, mut damaged, mut bytes) = (Vec::new(), Vec::new(), 0);
        for record in records {
            bytes += record.body.len();
            if items.len() + damaged.len() == pager.limit || bytes > MAX_PAGE_BYTES {
                return Ok(pager.page(items, Some(record.key.sort), damaged));
            }
            items.extend(self.read_listed(&record, &mut damaged));
        }
        Ok(pager.page(items, None, damaged))
    }
}
