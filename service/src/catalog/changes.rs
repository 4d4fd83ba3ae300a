//! What is not in a catalog's files yet, and laying it over them. A search and an update do the same.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use shortstop_shared::link::LinkKey;
use shortstop_shared::store::StoreError;

use super::manifest::Part;
use super::row::{Clicks, Row, Version};
use super::schema::*;
use crate::columns::{Field, Table};

#[derive(Default)]
pub struct Changes {
    pub rows: BTreeMap<Name, Row>,
    pub clicks: BTreeMap<Name, Clicks>,
}

impl Changes {
    /// What [`Self::lay_over`] reads of a part.
    pub fn fields(&self) -> &'static [Field] {
        if self.rows.is_empty() { &[CODE, DOMAIN] } else { &[CODE, DOMAIN, STANDING, REMOVED_AT, REVISION] }
    }

    pub fn len(&self) -> usize {
        self.rows.len() + self.clicks.len()
    }

    pub fn add_row(&mut self, row: Row) {
        match self.rows.entry(name_of(&row.key)) {
            Entry::Vacant(place) => _ = place.insert(row),
            Entry::Occupied(mut known) if row.version.supersedes(&known.get().version) => {
                _ = known.insert(row)
            }
            Entry::Occupied(_) => {}
        }
    }

    pub fn add_clicks(&mut self, key: &LinkKey, clicks: Clicks) {
        let known = self.clicks.entry(name_of(key)).or_default();
        *known = known.later(clicks);
    }

    pub fn may_touch(&self, part: &Part) -> bool {
        let (first, last) = part.created;
        self.clicks.keys().any(|name| !self.rows.contains_key(name))
            || self.rows.values().any(|row| (first..=last).contains(&row.created_at))
    }

    /// Supersedes the part's rows that have changed, and raises its clicks. What the part now holds is
    /// taken out of these changes. Returns whether the table changed.
    pub fn lay_over(&mut self, part: &Part, table: &mut Table) -> Result<bool, StoreError> {
        let (names, superseded) = (Names::of(table)?, table.numbers(SUPERSEDED)?);
        let (counts, lasts, erasures) =
            (table.numbers(CLICKS)?, table.numbers(LAST_CLICKED)?, table.numbers(ERASED_AT)?);
        let find = |name: &Name| names.find(name).ok().filter(|at| superseded.get(*at) == 0);
        let clicks_at = |at: u32| Clicks(counts.get(at), lasts.get(at), erasures.get(at));
        let mut outdated = Vec::new();
        if !self.rows.is_empty() {
            let (revisions, standings, removals) =
                (table.numbers(REVISION)?, table.numbers(STANDING)?, table.numbers(REMOVED_AT)?);
            self.rows.retain(|name, row| {
                let is_in_reach = (part.created.0..=part.created.1).contains(&row.created_at);
                let Some(at) = is_in_reach.then(|| find(name)).flatten() else { return true };
                let (revision, standing, removed_at) =
                    (revisions.get(at), standings.get(at), removals.get(at));
                let is_later =
                    row.version.supersedes(&Version { revision, standing, removed_at, seen_at: 0 });
                outdated.extend(is_later.then(|| (at, row.key.clone())));
                is_later
            });
        }
        for (at, key) in outdated.iter().filter(|(at, _)| clicks_at(*at) != Clicks::default()) {
            self.add_clicks(key, clicks_at(*at));
        }
        let mut raised = Vec::new();
        self.clicks.retain(|name, clicks| {
            let Some(at) = (!self.rows.contains_key(name)).then(|| find(name)).flatten() else { return true };
            raised
                .extend(Some((at, clicks.later(clicks_at(at)))).filter(|(_, later)| *later != clicks_at(at)));
            false
        });
        let edits: [(Field, Vec<_>); 4] = [
            (SUPERSEDED, outdated.iter().map(|(at, _)| (*at, 1)).collect()),
            (CLICKS, raised.iter().map(|(at, clicks)| (*at, clicks.0)).collect()),
            (LAST_CLICKED, raised.iter().map(|(at, clicks)| (*at, clicks.1)).collect()),
            (ERASED_AT, raised.iter().map(|(at, clicks)| (*at, clicks.2)).collect()),
        ];
        for (field, edits) in edits.into_iter().filter(|(_, edits)| !edits.is_empty()) {
            let mut values = table.numbers(field)?.to_vec(table.rows);
            edits.into_iter().for_each(|(at, value)| values[at as usize] = value);
            table.set_numbers(field, values);
        }
        Ok(!outdated.is_empty() || !raised.is_empty())
    }

    /// The rows that no part holds, once the changes have been laid over them all.
    pub fn table(&self, is_wanted: impl Fn(Field) -> bool) -> Table {
        let with_clicks = |(name, row)| (row, self.clicks.get(name).copied().unwrap_or_default());
        Row::table(&self.rows.iter().map(with_clicks).collect::<Vec<_>>(), is_wanted)
    }
}
