//! A page of links. The catalog says which they are, and the records what they hold.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Fault, Result};
use shortstop_shared::link::{Link, LinkKey, WorkspaceId};
use shortstop_shared::store::Record;

use super::LinkView;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::catalog::{Filter, Hit, Matcher, Order, Ranking, Sort};
use crate::paging::{MAX_PAGE_BYTES, PageRequest, Paged};

/// Before every link.
const START: &str = "~";
/// With the largest links, what is read past the end of a page.
const LINKS_AT_ONCE: usize = 100;
/// A search of all workspaces takes this many together, and then the next.
const WORKSPACES_TOGETHER: usize = 500;
const WORKSPACES_AT_ONCE: usize = 8;

/// How a list is ordered, and how far it reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Arrangement {
    /// `created` if absent. Ties go by code.
    #[param(inline)]
    pub sort: Option<Sort>,
    /// `desc` if absent.
    #[param(inline)]
    pub order: Option<Order>,
    /// For an admin: every workspace's links.
    pub all_workspaces: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub filter: Filter,
    pub arrangement: Arrangement,
}

impl From<Filter> for Search {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

impl Search {
    /// From a query's or a form's parameters.
    pub fn from_pairs<N: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (N, V)>) -> Result<Self> {
        let is_arrangement =
            |(name, _): &(N, V)| ["sort", "order", "all_workspaces"].contains(&name.as_ref());
        let (arrangement, filter): (Vec<_>, Vec<_>) = pairs.into_iter().partition(is_arrangement);
        Ok(Self {
            filter: Filter::from_pairs(filter)?,
            arrangement: crate::query::from_pairs(arrangement, &["all_workspaces"])?,
        })
    }

    /// As a query's parameters.
    pub fn pairs(&self) -> Vec<(String, String)> {
        [self.filter.pairs(), crate::query::pairs(&self.arrangement)].concat()
    }
}

/// The links of a page, before they are read.
struct Found {
    hits: Vec<Hit>,
    total: Option<u64>,
    /// Where to go on from if every hit fits on the page.
    rest: Option<String>,
    /// What comes before a hit's position in a cursor.
    prefix: String,
}

#[derive(Default)]
struct Filling {
    links: Vec<(Link, u64)>,
    damaged: Vec<String>,
    bytes: usize,
}

impl Service {
    pub async fn list_links(
        &self,
        caller: &Caller,
        search: &Search,
        request: &PageRequest,
    ) -> Result<Paged<LinkView>> {
        let Arrangement { sort, order, all_workspaces } = search.arrangement;
        let workspace = (all_workspaces != Some(true)).then_some(&caller.workspace.id);
        caller.require(if workspace.is_some() { Permission::Read } else { Permission::Oversee })?;
        let ordering = (sort.unwrap_or_default(), order.unwrap_or_default());
        let list = match workspace {
            Some(workspace) if ordering == Default::default() => Link::owner_group(workspace),
            _ => format!("links {workspace:?} {ordering:?}"),
        };
        let pager = self.pager(caller, &list, request).await?;
        let mut matcher = self.matcher(caller, &search.filter).await?;
        let named = self.link_named_by(search.filter.q.as_deref().unwrap_or_default()).await?;
        named.iter().for_each(|link| matcher.admit(link));
        let matcher = Arc::new(matcher);
        // A link whose code or short URL was typed is on the first page, however many newer ones match.
        let pinned = named.as_ref().filter(|_| search.arrangement == Arrangement::default());
        let mut page = Filling::default();
        if let Some(key) = pinned.filter(|_| pager.position.is_none()) {
            page.links.extend(self.link_if_matching(caller, key, &matcher).await?);
        }
        let ranking =
            |after: Option<&str>| Ranking::new(ordering, after.and_then(Hit::at), pager.limit + 1, pinned);
        let position = pager.position.as_deref();
        let Found { hits, total, rest, prefix } = match workspace {
            Some(workspace) => self.find_in(workspace, &matcher, position, ranking).await?,
            None => self.find_everywhere(&matcher, position, ranking).await?,
        };
        let used = self.fill(&mut page, &hits, workspace, pager.limit).await?;
        let last = used.checked_sub(1).map_or_else(|| START.to_owned(), |last| hits[last].position());
        let next = if used < hits.len() { Some(prefix + &last) } else { rest };
        if pinned.is_some() {
            page.links.sort_by_key(|(link, _)| std::cmp::Reverse(link.created_at));
        }
        Ok(Paged { total, ..pager.page(self.views(page.links).await?, next, page.damaged) })
    }

    /// In a long list, a position begins with the total and a line break.
    async fn find_in(
        &self,
        workspace: &WorkspaceId,
        matcher: &Arc<Matcher>,
        position: Option<&str>,
        ranking: impl Fn(Option<&str>) -> Ranking,
    ) -> Result<Found> {
        let carried = position.and_then(|position| position.split_once('\n'));
        let position = carried.map_or(position, |(_, position)| Some(position));
        let none = ranking(position);
        let few = self.catalog.limits.rows_in_a_window as u64;
        let found = |hits, total: Option<u64>, rest| Found {
            hits,
            total,
            rest,
            prefix: total.filter(|total| *total > few).map_or_default(|total| format!("{total}\n")),
        };
        if !none.is_newest_first() {
            return self
                .search(workspace, matcher, none)
                .await
                .map(|all| found(all.hits, Some(all.total), None));
        }
        // The index is in this order, so it can do without the catalog, a stretch at a time.
        let window = async |rows| {
            self.search_window((workspace, position.map(str::to_owned)), rows, matcher, none.clone()).await
        };
        // An export would otherwise go through the whole catalog for each of its pages.
        if let Some(total) =
            carried.and_then(|(total, _)| total.parse().ok()).filter(|_| matcher.takes_nearly_all())
        {
            let (next, rest) = window(none.most + none.most / 8).await?;
            if next.hits.len() == none.most || rest.is_none() {
                return Ok(found(next.hits, Some(total), None));
            }
        }
        match self.search_now(workspace, matcher, none.clone()).await {
            Err(error) if error.fault == Fault::Unavailable => {
                error.log();
                window(self.catalog.limits.rows_in_a_window)
                    .await
                    .map(|(next, rest)| found(next.hits, None, rest))
            }
            searched => searched.map(|all| found(all.hits, Some(all.total), None)),
        }
    }

    /// A position is that of the workspaces, a line break, and that within their links.
    async fn find_everywhere(
        &self,
        matcher: &Arc<Matcher>,
        position: Option<&str>,
        ranking: impl Fn(Option<&str>) -> Ranking,
    ) -> Result<Found> {
        let (start, after) = position.and_then(|position| position.split_once('\n')).unzip();
        let start = start.filter(|start| !start.is_empty());
        let (workspaces, next) = self.page_of_workspaces(start, WORKSPACES_TOGETHER).await?;
        let searches: Vec<_> =
            workspaces.iter().map(|workspace| self.search(workspace, matcher, ranking(after))).collect();
        let searches = stream::iter(searches).buffer_unordered(WORKSPACES_AT_ONCE);
        let all = searches.try_fold(ranking(after), async |all, one| Ok(all.merged(one))).await?;
        Ok(Found {
            hits: all.hits,
            total: (start.is_none() && next.is_none()).then_some(all.total),
            rest: next.map(|next| format!("{next}\n{START}")),
            prefix: format!("{}\n", start.unwrap_or_default()),
        })
    }

    async fn link_if_matching(
        &self,
        caller: &Caller,
        key: &LinkKey,
        matcher: &Matcher,
    ) -> Result<Option<(Link, u64)>> {
        let state = match self.link_state(key).await {
            Err(error) if error.fault != Fault::Unavailable => return Ok(None),
            read => read?.0,
        };
        let Some(link) = state.link.filter(|link| link.owner == caller.workspace.id) else { return Ok(None) };
        Ok(self.link_matches(matcher, &link, state.spent).await?.then_some((link, state.spent)))
    }

    /// Adds links until the page is full, and returns how many of the hits that used up. One that has gone,
    /// or has left `workspace`, is passed over whatever the catalog says.
    async fn fill(
        &self,
        page: &mut Filling,
        hits: &[Hit],
        workspace: Option<&WorkspaceId>,
        limit: usize,
    ) -> Result<usize> {
        let mut used = 0;
        for some in hits[..hits.len().min(limit - page.links.len())].chunks(LINKS_AT_ONCE) {
            let keys: Vec<_> = some.iter().map(Hit::key).collect();
            let mut records =
                self.store.get_many(&keys.iter().map(LinkKey::of::<Link>).collect::<Vec<_>>()).await?;
            let is_here = |record: &Record| {
                let group = record.listing.as_ref().map(|listing| &listing.group);
                workspace.is_none_or(|workspace| group == Some(&Link::owner_group(workspace)))
            };
            records.iter_mut().for_each(|record| _ = record.take_if(|record| !is_here(record)));
            let links: Vec<_> =
                records.iter().map(|record| self.damage.skip(record.as_ref()?.read::<Link>())).collect();
            let limited = links.iter().flatten().filter(|link| link.max_clicks.is_some());
            let spent = self.clicks_spent(limited.map(|link| &link.key)).await?;
            for ((key, record), link) in keys.iter().zip(&records).zip(links) {
                page.bytes += record.as_ref().map_or_default(|record| record.body.len());
                if page.bytes > MAX_PAGE_BYTES {
                    return Ok(used);
                }
                match link.zip(spent.get(key).copied().unwrap_or(Some(0))) {
                    Some(whole) => page.links.push(whole),
                    None => page.damaged.extend(record.as_ref().map(|_| key.1.to_string())),
                }
                used += 1;
            }
        }
        Ok(used)
    }
}
