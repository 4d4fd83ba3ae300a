//! A batch as the journal keeps it: with links in place of sites, and visitors keyed for their day.

use std::fmt::Write;

use shortstop_shared::error::Result;

use super::attribution::Attributed;
use super::batch::{Batch, Row};
use crate::Service;
use crate::clicks::log::MISSES;
use crate::clicks::schema::*;
use crate::columns::{Column, Labels, Table};

impl Service {
    /// Without the rows that count for nothing.
    pub(in crate::clicks) async fn journal_rows(&self, batch: &Batch) -> Result<Table> {
        let sites = self.attribute(&batch.sites).await?;
        let mut kept = Vec::with_capacity(batch.rows.len());
        let (now, mut days) = (self.now(), Vec::new());
        for (at, row) in (0..).zip(&batch.rows) {
            let Some(site) = &sites[row.site as usize] else { continue };
            if site.log != MISSES || self.clicks.misses.lock().admit(row.visitor, now) {
                kept.push((0, at));
                let day = row.second / DAY_SECONDS;
                days.extend((row.visitor != 0 && !days.contains(&day)).then_some(day));
            }
        }
        let keys = self.visitor_keys(days).await?;
        let rows = || kept.iter().map(|(_, at)| batch.rows[*at as usize]);
        let visitor = |row: Row| match row.visitor {
            0 => 0,
            visitor => keys[&(row.second / DAY_SECONDS)].short_hash(visitor),
        };
        let mut table = match kept.len() == batch.rows.len() {
            true => batch.table.clone(),
            false => Table::gather(std::slice::from_ref(&batch.table), &kept, &batch.table.fields())?,
        };
        table.set(TIME, Column::Integers(rows().map(|row| row.second).collect()));
        table.set(VISITOR, Column::Integers(rows().map(visitor).collect()));
        for (field, labels) in [LOG, LINK, PATH, OUTCOME].into_iter().zip(site_columns(&sites, rows())) {
            table.set(field, Column::Texts(labels.finish()));
        }
        Ok(table)
    }
}

/// The log, link, path and outcome of rows that each have a site.
fn site_columns(sites: &[Option<Attributed>], rows: impl Iterator<Item = Row>) -> [Labels; 4] {
    let mut columns: [Labels; 4] = Default::default();
    let (mut known, mut link) = (vec![None; sites.len()], String::new());
    for Row { site: place, is_bot, .. } in rows {
        let Some(site) = &sites[place as usize] else { continue };
        let [logs, links, paths, outcomes] = &mut columns;
        let [log, link, path, outcome] = *known[place as usize].get_or_insert_with(|| {
            link.clear();
            _ = write!(link, "{}", site.link);
            let outcome = if site.has_ended { Outcome::Ended } else { Outcome::Click };
            [
                logs.entry(&site.log.0),
                links.entry(&link),
                paths.entry(&site.path),
                outcomes.entry(outcome.name()),
            ]
        });
        let outcome = if is_bot { outcomes.entry(Outcome::Bot.name()) } else { outcome };
        columns
            .iter_mut()
            .zip([log, link, path, outcome])
            .for_each(|(column, entry)| column.push_entry(entry));
    }
    columns
}
