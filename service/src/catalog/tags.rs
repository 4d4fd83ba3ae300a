//! A workspace's tags, each with its links and their clicks.

use std::fmt::Write;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::store::StoreError;

use super::filter::Filter;
use super::schema::{CLICKS, CODE, DOMAIN, Names, TAGS};
use super::search::Gatherer;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::columns::{Field, Table};
use crate::paging::{PageRequest, Paged};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = Tag)]
pub struct TagView {
    /// Tags that differ only in case are one. This is the spelling that sorts first.
    pub name: String,
    /// Without deleted ones.
    pub links: u64,
    /// Of the links that have it now.
    pub clicks: u64,
}

/// The first tags in the order of their lower case, which is each one's key.
#[derive(Clone)]
struct TagCounts {
    after: Option<String>,
    most: usize,
    /// Once more than `most` are known: the key from which the rest cannot be among them.
    too_late: Option<CompactString>,
    tags: foldhash::HashMap<CompactString, TagView>,
    /// To count in place of the links' totals.
    clicks: Option<ClicksOfLink>,
}

/// Takes a link's key, as that is written.
type ClicksOfLink = Arc<dyn Fn(&str) -> u64 + Send + Sync>;

/// Bounds the memory of a breakdown.
const MAX_TAGS: usize = 1_000_000;

impl TagCounts {
    fn new(after: Option<String>, most: usize, clicks: Option<ClicksOfLink>) -> Self {
        Self { after, most, too_late: None, tags: Default::default(), clicks }
    }

    fn count(&mut self, tag: &str, key: CompactString, (links, clicks): (u64, u64)) {
        if self.after.as_ref().is_some_and(|after| key.as_str() <= after.as_str())
            || self.too_late.as_ref().is_some_and(|late| key >= *late)
        {
            return;
        }
        let view =
            self.tags.entry(key).or_insert_with(|| TagView { name: tag.to_owned(), links: 0, clicks: 0 });
        (view.links, view.clicks) = (view.links + links, view.clicks.saturating_add(clicks));
        if tag < view.name.as_str() {
            tag.clone_into(&mut view.name);
        }
        if self.tags.len() > 2 * self.most {
            let late = self.tags.keys().collect::<Vec<_>>().select_nth_unstable(self.most).1.clone();
            self.tags.retain(|key, _| *key < late);
            self.too_late = Some(late);
        }
    }
}

impl Gatherer for TagCounts {
    fn fields(&self) -> Vec<Field> {
        if self.clicks.is_some() { vec![TAGS, CODE, DOMAIN] } else { vec![TAGS, CLICKS] }
    }

    fn add(&mut self, table: &Table, mut rows: Vec<u32>) -> Result<(), StoreError> {
        let (lists, totals) = (table.texts(TAGS)?, table.numbers(CLICKS).ok());
        let given = self
            .clicks
            .as_deref()
            .map(|clicks| Ok::<_, StoreError>((clicks, Names::of(table)?)))
            .transpose()?;
        let (mut sums, mut link) = (vec![(0, 0_u64); lists.entry_count() as usize], String::new());
        lists.retain(&mut rows, |list| !list.is_empty());
        for row in rows {
            let clicks = given.as_ref().map_or_else(
                || totals.map_or_default(|totals| totals.get(row).unsigned_abs()),
                |(clicks, names)| {
                    let (code, domain) = names.get(row);
                    link.clear();
                    _ = write!(link, "{}#{code}", domain.0);
                    clicks(&link)
                },
            );
            let sum = &mut sums[lists.entry_of(row) as usize];
            *sum = (sum.0 + 1, sum.1.saturating_add(clicks));
        }
        let mut seen = Vec::new();
        for (entry, sum) in (0..).zip(sums).filter(|(_, (links, _))| *links > 0) {
            seen.clear();
            for tag in lists.entry(entry).lines() {
                // A link can have one tag in two spellings.
                let key = CompactString::from_str_to_lowercase(tag);
                self.count(tag, key.clone(), if seen.contains(&key) { (0, 0) } else { sum });
                seen.push(key);
            }
        }
        Ok(())
    }
}

impl Service {
    pub(crate) async fn clicks_by_tag(
        &self,
        caller: &Caller,
        clicks: ClicksOfLink,
        may_wait: bool,
    ) -> Result<Vec<(String, u64)>> {
        let matcher = Arc::new(self.matcher(caller, &Filter::default()).await?);
        let (workspace, none) = (&caller.workspace.id, TagCounts::new(None, MAX_TAGS, Some(clicks)));
        let counted = match may_wait {
            true => self.search(workspace, &matcher, none).await?,
            false => self.search_now(workspace, &matcher, none).await?,
        };
        Ok(counted.tags.into_values().map(|tag| (tag.name, tag.clicks)).collect())
    }

    /// In alphabetical order.
    pub async fn list_tags(&self, caller: &Caller, request: &PageRequest) -> Result<Paged<TagView>> {
        caller.require(Permission::Read)?;
        let list = format!("tags#{}", caller.workspace.id);
        let pager = self.pager(caller, &list, request).await?;
        let matcher = Arc::new(self.matcher(caller, &Filter::default()).await?);
        let none = TagCounts::new(pager.position.clone(), pager.limit + 1, None);
        let mut tags = Vec::from_iter(self.search(&caller.workspace.id, &matcher, none).await?.tags);
        tags.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let next = (tags.len() > pager.limit).then(|| tags[pager.limit - 1].0.to_string());
        Ok(pager.page(tags.into_iter().take(pager.limit).map(|(_, tag)| tag).collect(), next, Vec::new()))
    }
}
