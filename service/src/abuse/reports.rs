//! Visitors' reports of harmful links.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::link::Link;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use crate::Service;
use crate::accounts::{Caller, Permission, is_id};
use crate::audit::{Event, Target};
use crate::field::prose;
use crate::paging::{PageRequest, Paged};
use crate::secret::dated_id;

const PARTITION: &str = "reports";
const SORT_PREFIX: &str = "report#";
const BY_ONE_VISITOR: u32 = 5;
const OF_ONE_LINK: u32 = 20;

/// The link is described as it was when it was reported.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Report {
    pub id: String,
    pub code: String,
    /// Absent for the default domain.
    pub domain: Option<String>,
    pub short_url: String,
    pub url: String,
    pub owner: String,
    /// The visitor's own words.
    pub note: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReportRecord {
    id: String,
    code: String,
    domain: Option<String>,
    short_url: String,
    url: String,
    owner: String,
    note: Option<String>,
    created_at: Timestamp,
}

impl From<ReportRecord> for Report {
    fn from(
        ReportRecord { id, code, domain, short_url, url, owner, note, created_at }: ReportRecord,
    ) -> Self {
        Self { id, code, domain, short_url, url, owner, note, created_at }
    }
}

impl Kind for ReportRecord {
    const KIND: &'static str = "report";
}

fn key(id: &str) -> Key {
    Key::new(PARTITION, format!("{SORT_PREFIX}{id}"))
}

impl Service {
    pub async fn report(&self, link: &Link, note: &str, visitor: &str) -> Result<()> {
        let note = prose("note", note, 2_000)?;
        self.throttle(&["report by", visitor], BY_ONE_VISITOR).await?.charge().await?;
        self.throttle(&["report of", &link.key.to_string()], OF_ONE_LINK).await?.charge().await?;
        let (now, directory) = (self.now(), self.directory().await?);
        let report = ReportRecord {
            id: dated_id(now),
            code: link.key.1.to_string(),
            domain: directory.own_host(link.key.0).map(str::to_owned),
            short_url: directory.short_url(&link.key),
            url: link.url.clone(),
            owner: link.owner.to_string(),
            note,
            created_at: now,
        };
        let record = Record::of(key(&report.id), &report).kept_until(after(now, days(365)));
        Ok(self.store.overwrite(vec![record]).await?)
    }

    /// Newest first.
    pub async fn list_reports(&self, caller: &Caller, page: &PageRequest) -> Result<Paged<Report>> {
        caller.require(Permission::Oversee)?;
        Ok(self
            .page_of_partition::<ReportRecord>(caller, (PARTITION, SORT_PREFIX), page)
            .await?
            .map(Into::into))
    }

    pub async fn dismiss_report(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require(Permission::Administer)?;
        if !is_id(id) || self.store.get::<ReportRecord>(key(id)).await?.is_none() {
            return Err(Error::not_found(format!("There is no report {}.", quoted(id))));
        }
        let entry = self.audit(Event::new("report.dismissed", caller.into(), Target::Named(id.into())));
        self.store.try_commit(vec![Write::Delete(key(id), Expect::Anything), entry]).await?;
        Ok(())
    }
}
