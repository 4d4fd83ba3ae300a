//! Reading the audit log: its own records and the links, merged by time.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::tz::TimeZone;
use serde::Deserialize;
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Link, WorkspaceId};
use shortstop_shared::store::{Page, Range, Record, StoreError};

use super::entry::AuditEntry;
use super::event::{ALL_ENTRIES, AuditRecord, Event, Target, partition};
use crate::Service;
use crate::accounts::{ALL_ACCOUNTS, ActorRecord, Caller, Permission, parse_email};
use crate::expiry::{DateMeans, parse_time};
use crate::paging::{MAX_PAGE_BYTES, PageRequest, Paged, name_of};
use crate::workspaces::ALL_TEAMS;

const CREATED: &str = "link.created";
/// What one page reads before it gives up and returns a cursor.
const MAX_EXAMINED: usize = 8_000;
/// Each workspace's links are a list of their own, so the log of everything can merge only so many.
const MAX_MERGED_WORKSPACES: usize = 100;
const READS_AT_ONCE: usize = 16;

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

enum Source {
    OneLog(WorkspaceId),
    EveryLog,
    Links(WorkspaceId),
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Begins with the time in milliseconds, whatever the source.
fn order(record: &Record) -> &str {
    record.listing.as_ref().map_or(&record.key.sort, |listing| &listing.order)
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
    let by = ActorRecord { account: Some(link.maker()), name: String::new(), via: None };
    Ok(AuditRecord {
        at: link.created_at,
        event: Event::new(CREATED, by, Target::Link(link.key)).within(&link.owner),
    })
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
        let mut sources: Vec<_> = makers.into_iter().flatten().map(Source::Links).collect();
        sources.push(workspace.clone().map_or(Source::EveryLog, Source::OneLog));

        let list = partition(workspace.as_ref());
        let pager = self.pager(caller, &list, request).await?;
        let mut next = Some(pager.position.clone().unwrap_or(latest));
        let (mut found, mut damaged, mut examined, mut bytes) = (Vec::new(), Vec::new(), 0, 0);
        'page: while let Some(before) =
            next.clone().filter(|_| examined < MAX_EXAMINED && found.len() < pager.limit)
        {
            let wanted = (pager.limit - found.len()).max(examined).min(MAX_EXAMINED / 2 / sources.len());
            examined += wanted * sources.len();
            let page = self.merged(&mut sources, &before, wanted).await?;
            for record in page.records.iter().take_while(|record| order(record) >= earliest.as_str()) {
                match self.damage.skip(read(record)) {
                    Some(entry) if matcher.takes(&entry.event) => {
                        bytes += if record.is::<Link>() { 0 } else { record.body.len() };
                        if found.len() == pager.limit || bytes > MAX_PAGE_BYTES {
                            break 'page;
                        }
                        found.push(entry);
                    }
                    Some(_) => {}
                    None => damaged.push(name_of(&record.key)),
                }
                next = Some(order(record).to_owned());
            }
            next = page.next.filter(|next| *next >= earliest);
        }
        Ok(AuditPage { entries: pager.page(self.audit_entries(found).await?, next, damaged), has_creations })
    }

    /// None for all.
    async fn audited_workspace(&self, caller: &Caller, named: Option<&str>) -> Result<Option<WorkspaceId>> {
        match (caller.can(Permission::Oversee), named) {
            (true, None) => Ok(Some(caller.workspace.id.clone()).filter(|_| !caller.workspace.is_personal())),
            // A deleted workspace's log can still be read.
            (true, Some(named)) => match self.workspace(&WorkspaceId(named.into())).await? {
                Some(workspace) => Ok(Some(workspace.id)),
                None => Ok(Some(self.any_workspace(caller, named).await?.id)),
            },
            (false, named) => {
                let caller = self.enter(caller, named.unwrap_or_default()).await?;
                caller.require(Permission::Audit).map(|()| Some(caller.workspace.id.clone()))
            }
        }
    }

    /// An address that is no one's stays as it is, and so matches nothing.
    async fn actor_called(&self, text: Option<&str>) -> Result<Option<AccountId>> {
        let known = match text.filter(|text| text.contains('@')) {
            Some(email) => self.account_with_email(&parse_email(email)?).await?.map(|account| account.id),
            None => None,
        };
        Ok(known.or(text.map(|id| AccountId(id.into()))))
    }

    async fn every_workspace_if_few(&self) -> Result<Option<Vec<WorkspaceId>>> {
        let mut ids = Vec::new();
        for group in [ALL_ACCOUNTS, ALL_TEAMS] {
            let mut position = None;
            loop {
                let page = self.store.listed(group, position.as_deref(), MAX_MERGED_WORKSPACES + 1).await?;
                let listed = page.records.iter().filter_map(|record| record.key.partition.split_once('#'));
                ids.extend(listed.map(|(_, id)| WorkspaceId(id.into())));
                position = page.next;
                if ids.len() > MAX_MERGED_WORKSPACES {
                    return Ok(None);
                } else if position.is_none() {
                    break;
                }
            }
        }
        Ok(Some(ids))
    }

    /// The records below `before`, as far down as every source has been read. Drops the sources that are used up.
    async fn merged(&self, sources: &mut Vec<Source>, before: &str, from_each: usize) -> Result<Page> {
        let reads: Vec<_> =
            sources.iter().map(|source| self.read_source(source, before, from_each)).collect();
        let pages: Vec<Page> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        let horizon = pages.iter().filter_map(|page| page.next.clone()).max();
        let is_reached = |record: &Record| horizon.as_deref().is_none_or(|horizon| order(record) >= horizon);
        let mut has_more =
            pages.iter().map(|page| page.next.is_some() || !page.records.iter().all(is_reached));
        sources.retain(|_| has_more.next().unwrap_or_default());
        let mut records: Vec<_> =
            pages.into_iter().flat_map(|page| page.records).filter(is_reached).collect();
        records.sort_unstable_by(|a, b| order(b).cmp(order(a)));
        Ok(Page { records, next: horizon })
    }

    async fn read_source(&self, source: &Source, before: &str, limit: usize) -> Result<Page, StoreError> {
        match source {
            Source::EveryLog => self.store.listed(ALL_ENTRIES, Some(before), limit).await,
            Source::Links(workspace) => {
                self.store.listed(&Link::owner_group(workspace), Some(before), limit).await
            }
            Source::OneLog(workspace) => {
                // A range includes its ends.
                let range = Range::between(partition(Some(workspace)), "0", before).last(limit + 1);
                let mut records = self.store.range(range).await?;
                let next = records.get(limit).map(|last| last.key.sort.clone());
                records.retain(|record| record.key.sort != before);
                Ok(Page { records, next })
            }
        }
    }
}
