//! Which rows of which segments a question is about.

use std::ops::Range;
use std::sync::Arc;

use compact_str::{CompactString, ToCompactString};
use foldhash::HashSet;
use futures_util::stream::{self, BoxStream, StreamExt};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, LinkKey, WorkspaceId};
use shortstop_shared::store::StoreError;

use super::request::{ClickFilter, Links};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::catalog::{Filter, Keys};
use crate::clicks::log::{LinkTotal, MISSES, Manifest, Segment, Share};
use crate::clicks::schema::{Dimension, LINK, TIME};
use crate::clicks::total::Total;
use crate::columns::{Caching, Field, Table, retain};
use crate::links::LinkName;

const GROUPS_AT_ONCE: usize = 3;

/// Some of a log's links, by their labels.
#[derive(Default)]
struct LinkSet {
    only: Option<HashSet<CompactString>>,
    except: HashSet<CompactString>,
    /// That of a domain's labels.
    prefix: String,
    /// The least and the greatest of `only`.
    bounds: Option<(CompactString, CompactString)>,
}

impl LinkSet {
    fn keep_only(&mut self, mut links: HashSet<CompactString>) {
        links.retain(|link| self.has(link));
        self.bounds = Some(links.iter().min().cloned().zip(links.iter().max().cloned()).unwrap_or_default());
        self.only = Some(links);
    }

    fn has(&self, link: &str) -> bool {
        link.starts_with(&self.prefix)
            && self.only.as_ref().is_none_or(|only| only.contains(link))
            && (self.except.is_empty() || !self.except.contains(link))
    }

    fn is_all(&self) -> bool {
        self.only.is_none() && self.except.is_empty() && self.prefix.is_empty()
    }

    fn may_have_between(&self, (first, last): (&str, &str)) -> bool {
        self.bounds
            .as_ref()
            .is_none_or(|(least, greatest)| least.as_str() <= last && first <= greatest.as_str())
    }
}

/// Whose clicks a question is about.
pub(super) enum Subject {
    Workspace(WorkspaceId),
    /// With the link, unless only its code is left.
    Link(LinkKey, Option<Box<Link>>),
    Misses,
}

pub(super) struct Scope {
    pub subject: Subject,
    /// The workspace's clicks for all time, or the link's, whatever the filter.
    pub share: Share,
    /// Whether it is about only some of the subject's clicks.
    pub is_filtered: bool,
    logs: Vec<(Vec<Segment>, LinkSet)>,
    values: Vec<(&'static Dimension, Vec<String>)>,
}

/// One segment's rows that are in a scope and a range of time.
#[derive(Clone)]
pub(super) struct Slice {
    scope: Arc<Scope>,
    /// Of its log, and of it in that.
    place: (usize, usize),
    pub seconds: Range<u32>,
}

impl Scope {
    fn new(subject: Subject, share: Share, filter: &ClickFilter) -> Self {
        let is_filtered = !filter.values.is_empty() || !filter.links.tag.is_empty();
        Self { subject, share, is_filtered, logs: Vec::new(), values: filter.values.clone() }
    }

    pub fn slices(self: &Arc<Self>, seconds: &Range<u32>) -> Vec<Slice> {
        let mut slices = Vec::new();
        for (log, (segments, _)) in self.logs.iter().enumerate() {
            for (at, Segment { times: (first, last), .. }) in segments.iter().enumerate() {
                let seconds = seconds.start.max(*first)..seconds.end.min(last.saturating_add(1));
                slices.extend((!seconds.is_empty()).then(|| Slice {
                    scope: self.clone(),
                    place: (log, at),
                    seconds,
                }));
            }
        }
        slices
    }
}

impl Slice {
    pub fn segment(&self) -> &Segment {
        &self.scope.logs[self.place.0].0[self.place.1]
    }

    fn links(&self) -> &LinkSet {
        &self.scope.logs[self.place.0].1
    }

    fn needs_links(&self) -> bool {
        !self.links().is_all() || !self.segment().erased.is_empty()
    }

    /// The rows of one of its groups that are in it.
    pub fn select(&self, group: &Table) -> Result<Vec<u32>, StoreError> {
        let (mut rows, Segment { times: (first, last), erased, .. }) = (group.all_rows(), self.segment());
        if self.needs_links() {
            group.texts(LINK)?.retain(&mut rows, |link| self.links().has(link) && !erased.contains(link));
        }
        if !self.seconds.contains(first) || !self.seconds.contains(last) {
            let (times, Range { start, end }) = (group.integers(TIME)?, self.seconds.clone());
            retain(&mut rows, |row| times[row as usize].wrapping_sub(start) < end - start);
        }
        for (dimension, asked) in &self.scope.values {
            group.texts(dimension.field)?.retain(&mut rows, |label| {
                let shown = dimension.shown(dimension.part_of(label));
                asked.iter().any(|asked| dimension.is_same(shown, asked))
            });
        }
        Ok(rows)
    }
}

fn tag_filter(links: &Links) -> Option<Filter> {
    let filter = Filter { tag: links.tag.clone(), tag_match: links.tag_match, ..Filter::default() };
    (!links.tag.is_empty()).then_some(filter)
}

impl Service {
    /// The slice's row groups that may hold its links, with `fields` and what [`Slice::select`] needs.
    pub(super) async fn groups_of(
        &self,
        slice: &Slice,
        fields: &[Field],
    ) -> Result<BoxStream<'_, Result<Table, StoreError>>, StoreError> {
        let filtered = slice.scope.values.iter().map(|(dimension, _)| dimension.field);
        let fields: Arc<[_]> = filtered
            .chain([TIME])
            .chain(slice.needs_links().then_some(LINK))
            .chain(fields.iter().copied())
            .collect();
        let open = self.files.open(&slice.segment().file, Caching::Keep).await?;
        let is_in_reach = |group: &usize| {
            open.footer.bounds(*group, LINK).is_none_or(|bounds| slice.links().may_have_between(bounds))
        };
        let groups = Vec::from_iter(open.footer.groups().filter(is_in_reach));
        let read = move |group| {
            let (open, fields) = (open.clone(), fields.clone());
            async move { self.files.read_group(&open, group, &fields, Caching::Keep).await }
        };
        Ok(stream::iter(groups).map(read).buffered(GROUPS_AT_ONCE).boxed())
    }

    async fn domain_prefix(&self, links: &Links) -> Result<String> {
        let Some(host) = &links.domain else { return Ok(String::new()) };
        Ok(format!("{}#", self.domain_id(Some(host)).await?.0))
    }

    pub(super) async fn scope_of_workspace(
        &self,
        caller: &Caller,
        filter: &ClickFilter,
    ) -> Result<Arc<Scope>> {
        caller.require(Permission::Read)?;
        let (workspace, prefix) = (&caller.workspace.id, self.domain_prefix(&filter.links).await?);
        let mut tagged = None;
        if let Some(filter) = tag_filter(&filter.links) {
            let matcher = Arc::new(self.matcher(caller, &filter).await?);
            let found =
                self.search(workspace, &matcher, Keys { keys: Vec::new(), most: usize::MAX - 1 }).await?;
            tagged = Some(HashSet::from_iter(found.keys.iter().map(ToCompactString::to_compact_string)));
        }
        let mut scope = Scope::new(Subject::Workspace(workspace.clone()), Share::default(), filter);
        scope.is_filtered |= !prefix.is_empty();
        let own = self.store.get_record(Manifest::key(workspace)).await?;
        for (home, log) in self.logs_with(workspace, own.as_ref()).await? {
            log.shares.get(workspace).inspect(|share| scope.share.add(share));
            let mut links = LinkSet { prefix: prefix.clone(), ..LinkSet::default() };
            let has_guests = log.shares.keys().any(|owner| *owner != home);
            let moved = if has_guests { self.owners_of_moved(&log).await? } else { Default::default() };
            let moved_where = |is_here| {
                moved
                    .iter()
                    .filter(move |(_, owner)| (**owner == workspace.0) == is_here)
                    .map(|(link, _)| link.clone())
            };
            match home == *workspace {
                true => links.except = moved_where(false).collect(),
                false => links.keep_only(moved_where(true).collect()),
            }
            tagged.clone().into_iter().for_each(|tagged| links.keep_only(tagged));
            scope.logs.push((log.segments, links));
        }
        Ok(scope.into())
    }

    /// Readable for as long as the code is claimed, whatever has become of the link.
    pub(super) async fn scope_of_link(
        &self,
        caller: &Caller,
        code: &str,
        filter: &ClickFilter,
    ) -> Result<Arc<Scope>> {
        let name = LinkName { code, domain: filter.links.domain.as_deref() };
        let (key, claim, records) = self.readable(caller, name).await?;
        let (spent, link) = (records.clicks_spent(), records.link.map(|link| Box::new(link.value)));
        let is_tagged = match (tag_filter(&filter.links), &link) {
            (Some(tags), Some(link)) => {
                self.link_matches(&self.matcher(caller, &tags).await?, link, spent).await?
            }
            (tags, _) => tags.is_none(),
        };
        let mut stored = self.store.get_many(&[Total::of_link(&key), Manifest::key(claim.home())]).await?;
        let log = self.manifest_in(stored.pop().flatten().as_ref());
        let totals = self.totals_in(vec![&log], vec![(&key, stored.pop().flatten())]).await?;
        let share = Share { clicks: totals.iter().map(LinkTotal::clicks).sum(), top: Vec::new() };
        let mut links = LinkSet::default();
        links.keep_only(is_tagged.then(|| key.to_compact_string()).into_iter().collect());
        Ok(Scope { logs: vec![(log.segments, links)], ..Scope::new(Subject::Link(key, link), share, filter) }
            .into())
    }

    pub(super) async fn scope_of_misses(&self, caller: &Caller, filter: &ClickFilter) -> Result<Arc<Scope>> {
        caller.require(Permission::Oversee)?;
        let mut links = LinkSet { prefix: self.domain_prefix(&filter.links).await?, ..LinkSet::default() };
        if !filter.links.tag.is_empty() {
            links.keep_only(HashSet::default());
        }
        let log = self.manifest_in(self.store.get_record(Manifest::key(&MISSES)).await?.as_ref());
        let share = Share {
            clicks: log.segments.iter().map(|segment| u64::from(segment.rows)).sum(),
            top: Vec::new(),
        };
        Ok(Scope { logs: vec![(log.segments, links)], ..Scope::new(Subject::Misses, share, filter) }.into())
    }
}
