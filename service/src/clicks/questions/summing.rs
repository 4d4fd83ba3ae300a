//! Adding up the rows of a scope, on every core.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::store::StoreError;
use tokio::task::spawn_blocking;

use super::days::Days;
use super::names::Names;
use super::scope::{Scope, Slice};
use super::window::Window;
use crate::Service;
use crate::clicks::schema::*;
use crate::columns::{Field, Table};

/// Each has sums of its own, and so takes memory.
const MAX_WORKERS: usize = 4;

#[derive(Clone)]
pub(super) struct Sums {
    pub days: Days,
    /// People's clicks. A destination is counted with its rule.
    pub names: Vec<(&'static Dimension, Names)>,
    pub links: Option<Names>,
    /// Some clicks are in a file that is damaged.
    pub is_incomplete: bool,
}

impl Sums {
    pub fn new(window: &Window, names: Vec<(&'static Dimension, Names)>, counts_links: bool) -> Self {
        // A visitor cannot make up a link.
        let links = counts_links.then(|| Names::new(usize::MAX));
        Self { days: Days::new(window.days()), names, links, is_incomplete: false }
    }

    fn named_fields(&self) -> Vec<Field> {
        let named = |field: &Field| self.names.iter().any(|(dimension, _)| dimension.field == *field);
        CLICK_FIELDS.iter().copied().filter(named).collect()
    }

    fn fields(&self) -> Vec<Field> {
        [self.named_fields(), vec![OUTCOME, VISITOR], Vec::from_iter(self.links.as_ref().map(|_| LINK))]
            .concat()
    }

    fn add(&mut self, group: &Table, rows: Vec<u32>) -> Result<(), StoreError> {
        let rows = self.days.add_rows(group, rows)?;
        if let Some(links) = &mut self.links {
            links.add_all(&Vec::from_iter(group.texts(LINK)?.counts(&rows)));
        }
        for field in self.named_fields() {
            // By their places in a label.
            let mut parts: [Vec<_>; DIMENSIONS.len()] = Default::default();
            let counts = group.texts(field)?.counts(&rows).filter(|(label, _)| !label.is_empty());
            match [PLACE, AGENT, CAMPAIGN].contains(&field) {
                false => parts[0].extend(counts),
                true => counts.for_each(|(label, clicks)| {
                    let named = parts.iter_mut().zip(parts_of(label)).filter(|(_, name)| !name.is_empty());
                    named.for_each(|(part, name)| part.push((name, clicks)));
                }),
            }
            for (dimension, names) in self.names.iter_mut().filter(|(dimension, _)| dimension.field == field)
            {
                let named = &parts[dimension.part];
                names.add_all(named);
                names.add(
                    "",
                    rows.len() as u64 - named.iter().map(|(_, clicks)| u64::from(*clicks)).sum::<u64>(),
                );
            }
        }
        Ok(())
    }

    fn absorb(mut self, other: Self) -> Self {
        self.days.absorb(other.days);
        self.names.iter_mut().zip(other.names).for_each(|((_, own), (_, theirs))| own.absorb(&theirs));
        self.links.iter_mut().zip(other.links).for_each(|(own, theirs)| own.absorb(&theirs));
        self.is_incomplete |= other.is_incomplete;
        self
    }
}

impl Service {
    /// `none` says what to count.
    pub(super) async fn sum(&self, scope: &Arc<Scope>, window: &Window, none: Sums) -> Result<Sums> {
        let mut sums = self.sum_once(scope, window, none).await?;
        let again =
            sums.names.iter().filter_map(|(dimension, names)| Some((*dimension, names.second_pass()?)));
        let again: Vec<_> = again.collect();
        if !again.is_empty() {
            let exact = self.sum_once(scope, window, Sums::new(window, again, false)).await?.names;
            sums.names.retain(|(dimension, _)| exact.iter().all(|(counted, _)| counted != dimension));
            sums.names.extend(exact);
        }
        Ok(sums)
    }

    async fn sum_once(&self, scope: &Arc<Scope>, window: &Window, none: Sums) -> Result<Sums> {
        let mut slices = scope.slices(&window.seconds);
        // The largest first, so that the workers end together.
        slices.sort_by_key(|slice| Reverse(slice.segment().rows));
        let days_of = |seconds: &Range<u32>| seconds.start / DAY_SECONDS..seconds.end.div_ceil(DAY_SECONDS);
        let spans: Arc<[_]> = slices.iter().map(|slice| days_of(&slice.seconds)).collect();
        let workers =
            std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS).min(slices.len());
        let (slices, fields, spans) = (&Mutex::new(slices.into_iter()), &none.fields(), &spans);
        let work = |mut sums: Sums| async move {
            while let Some(slice) = { slices.lock().next() } {
                sums = self.sum_slice(sums, slice, fields).await?;
                // A day that no other slice has is whole, and its clicks need be held no longer.
                let spans = spans.clone();
                let count = move || {
                    sums.days
                        .count_clicks(|day| spans.iter().filter(|span| span.contains(&day)).count() == 1);
                    sums
                };
                sums = spawn_blocking(count).await.map_err(Error::internal)?;
            }
            Ok::<_, Error>(sums)
        };
        let parts = try_join_all(vec![none.clone(); workers].into_iter().map(work)).await?;
        let finish = move || {
            let mut sums = parts.into_iter().reduce(Sums::absorb).unwrap_or(none);
            sums.days.count_clicks(|_| true);
            sums
        };
        spawn_blocking(finish).await.map_err(Error::internal)
    }

    async fn sum_slice(&self, mut sums: Sums, slice: Slice, fields: &[Field]) -> Result<Sums> {
        let Some(mut groups) = self.damage.skip_unreadable(self.groups_of(&slice, fields).await)? else {
            return Ok(Sums { is_incomplete: true, ..sums });
        };
        while let Some(group) = groups.next().await {
            let Some(group) = self.damage.skip_unreadable(group)? else {
                sums.is_incomplete = true;
                continue;
            };
            let slice = slice.clone();
            let add = move || sums.add(&group, slice.select(&group)?).map(|()| sums);
            sums = spawn_blocking(add).await.map_err(Error::internal)??;
        }
        Ok(sums)
    }
}
