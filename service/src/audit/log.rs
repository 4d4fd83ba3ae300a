//! Reading the audit log: its own records and the links, merged by time.

use jiff::tz::TimeZone;
use serde::Deserialize;
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Link, WorkspaceId};
use shortstop_shared::store::{Record, StoreError};

use super::entry::AuditEntry;
use super::event::{AuditRecord, CREATED, Event, partition};
use super::merge::{Merge, Source, order};
use crate::Service;
use crate::accounts::{Caller, Permission, is_id, parse_email};
use crate::expiry::{DateMeans, parse_time};
use crate::paging::{MAX_PAGE_BYTES, PageRequest, Paged, name_of};
use crate::workspaces::Workspace;

/// What one page reads before it gives up and returns a cursor.
const MAX_EXAMINED: usize = 8_000;
/// Each workspace's links are a list of their own, so the log of everything can merge only so many.
const MAX_MERGED_WORKSPACES: usize = 100;

#[derive(Clone, Debug, Default, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// An id or a name. If absent, everything for an admin, and the caller's own for anyone else.
    pub workspace: Option<String>,
    /// The id of the account or service key that acted, or its e-mail address.
    pub actor: Option<String>,
    /// An action such as `link.edited`, or all of a kind: `link`.
    pub action: Option<String>,
    /// A code, a host or an id.
    pub target: Option<String>,
    /// A time with an offset, or a date in UTC.
    pub from: Option<String>,
    /// Likewise, and included.
    pub to: Option<String>,
}

pub struct AuditPage {
    pub entries: Paged<AuditEntry>,
    /// False where there are too many workspaces to merge their new links. Each one's own log has them.
    pub has_creations: bool,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn bound(field: &'static str, text: &Option<String>, means: DateMeans) -> Result<Option<i64>> {
    let time = given(text).map(|text| parse_time(text, means, &TimeZone::UTC)).transpose();
    Ok(time.map_err(|error| error.in_field(field))?.map(|time| time.as_millisecond()))
}

fn read(record: &Record) -> Result<AuditRecord, StoreError> {
    if !record.is::<Link>() {
        return record.read();
    }
    let link: Link = record.read()?;
    Ok(AuditRecord::of_creation(&link))
}

struct Matcher<'a> {
    actor: Option<AccountId>,
    action: Option<&'a str>,
    target: Option<&'a str>,
}

impl Matcher<'_> {
    fn takes_action(&self, action: &str) -> bool {
        self.action.is_none_or(|wanted| wanted == action || action.split('.').next() == Some(wanted))
    }

    fn takes(&self, event: &Event) -> bool {
        self.takes_action(&event.action)
            && (self.actor.is_none() || self.actor == event.by.account)
            && self.target.is_none_or(|wanted| wanted == event.target.id())
    }
}

impl Service {
    /// Newest first.
    pub async fn list_audit(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        request: &PageRequest,
    ) -> Result<AuditPage> {
        let workspace = self.audited_workspace(caller, given(&filter.workspace)).await?;
        let actor = self.actor_called(given(&filter.actor)).await?;
        let matcher = Matcher { actor, action: given(&filter.action), target: given(&filter.target) };
        let earliest = format!("{:015}", bound("from", &filter.from, DateMeans::Start)?.unwrap_or_default());
        let latest =
            bound("to", &filter.to, DateMeans::End)?.map_or("~".into(), |to| format!("{:015}", to + 1));

        let makers = match &workspace {
            _ if !matcher.takes_action(CREATED) => Some(Vec::new()),
            Some(id) => Some(vec![id.clone()]),
            None => self.every_workspace_if_few().await?,
        };
        let has_creations = makers.is_some();
        let log = workspace.clone().map_or(Source::EveryLog, Source::OneLog);
        let sources = makers.into_iter().flatten().map(Source::Links).chain([log]);

        let list = partition(workspace.as_ref());
        let pager = self.pager(caller, &list, request).await?;
        let mut position = pager.position.clone().unwrap_or(latest);
        let mut merge = Merge::new(&*self.store, sources, &position);
        let (mut found, mut damaged, mut bytes) = (Vec::new(), Vec::new(), 0);
        let next = loop {
            let newest = merge.next(pager.limit + 1 - found.len()).await?;
            let Some(record) = newest.filter(|record| order(record) >= earliest.as_str()) else { break None };
            if found.len() == pager.limit || bytes > MAX_PAGE_BYTES || merge.examined > MAX_EXAMINED {
                break Some(position);
            }
            match self.damage.skip(read(&record)) {
                Some(entry) if matcher.takes(&entry.event) => {
                    bytes += if record.is::<Link>() { 0 } else { record.body.len() };
                    found.push(entry);
                }
                Some(_) => {}
                None => damaged.push(name_of(&record.key)),
            }
            position = order(&record).to_owned();
        };
        Ok(AuditPage { entries: pager.page(self.audit_entries(found).await?, next, damaged), has_creations })
    }

    /// None for all.
    async fn audited_workspace(&self, caller: &Caller, named: Option<&str>) -> Result<Option<WorkspaceId>> {
        match (caller.can(Permission::Oversee), named) {
            (true, None) => Ok((!caller.workspace.is_personal()).then(|| caller.workspace.id.clone())),
            (true, Some(named)) => {
                // The log of a deleted workspace or a removed account can still be read.
                let id = WorkspaceId(named.into());
                let is_known = is_id(named) && self.store.get_record(Workspace::key(&id)).await?.is_some();
                Ok(Some(if is_known { id } else { self.any_workspace(caller, named).await?.id }))
            }
            (false, named) => {
                let caller = self.enter(caller, named.unwrap_or_default()).await?;
                caller.require(Permission::Audit).map(|()| Some(caller.workspace.id.clone()))
            }
        }
    }

    /// An address that is no one's stays as it is, and so matches nothing.
    pub(crate) async fn actor_called(&self, text: Option<&str>) -> Result<Option<AccountId>> {
        let known = match text.filter(|text| text.contains('@')) {
            Some(email) => self.account_with_email(&parse_email(email)?).await?.map(|account| account.id),
            None => None,
        };
        Ok(known.or(text.map(|id| AccountId(id.into()))))
    }

    async fn every_workspace_if_few(&self) -> Result<Option<Vec<WorkspaceId>>> {
        let (ids, next) = self.page_of_workspaces(None, MAX_MERGED_WORKSPACES + 1).await?;
        Ok((next.is_none() && ids.len() <= MAX_MERGED_WORKSPACES).then_some(ids))
    }
}
