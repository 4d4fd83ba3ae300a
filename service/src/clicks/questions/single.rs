//! Single clicks, oldest first, a page at a time.

use std::ops::Range;
use std::sync::Arc;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use shortstop_shared::directory::Directory;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::store::StoreError;

use super::request::ClicksRequest;
use super::scope::Scope;
use super::window::{Interval, Window};
use crate::Service;
use crate::accounts::Caller;
use crate::clicks::schema::*;
use crate::columns::{Field, Place, Table, Texts};
use crate::paging::PageRequest;

/// In base64, as a function returns a binary answer, it is still under 6 MB.
const MAX_PAGE_BYTES: usize = 4_000_000;
const LABELS: [Field; 8] = [LINK, OUTCOME, PLACE, AGENT, REFERRER, CAMPAIGN, DESTINATION, PATH];

/// One visit to a link. What is not known is empty.
pub struct SingleClick<'a> {
    pub time: Timestamp,
    pub domain: &'a str,
    pub code: &'a str,
    pub outcome: &'a str,
    /// 0 if there is none.
    pub visitor: u32,
    /// From 1, or 0 if no rule chose the destination.
    pub rule: u32,
    /// In the order of the dimensions.
    pub values: [&'a str; DIMENSIONS.len()],
}

pub struct ClickPage {
    table: Table,
    directory: Arc<Directory>,
    pub is_first: bool,
    pub next_cursor: Option<String>,
}

impl ClickPage {
    pub fn clicks(&self) -> Result<impl Iterator<Item = SingleClick<'_>>> {
        let Columns { times, visitors, labels } = Columns::of(&self.table)?;
        let places = DIMENSIONS
            .each_ref()
            .map(|dimension| LABELS.iter().take_while(|field| **field != dimension.field).count());
        Ok((0..self.table.rows).map(move |row| {
            let labels @ [link, outcome, .., destination, _] = labels.map(|column| column.get(row));
            let (domain, code) = link.split_at(link.find('#').map_or_default(|hash| hash + 1));
            SingleClick {
                time: time_at(times[row as usize]),
                domain: self.directory.host_of(link_key(domain).0),
                code,
                outcome,
                visitor: visitors[row as usize],
                rule: destination_of(destination).1.unwrap_or_default(),
                values: std::array::from_fn(|at| DIMENSIONS[at].part_of(labels[places[at]])),
            }
        }))
    }
}

#[derive(Clone, Copy)]
struct Columns<'a> {
    times: &'a [u32],
    visitors: &'a [u32],
    labels: [&'a Texts; LABELS.len()],
}

impl<'a> Columns<'a> {
    fn of(table: &'a Table) -> Result<Self, StoreError> {
        let mut labels = [table.texts(LINK)?; LABELS.len()];
        for (column, field) in labels.iter_mut().zip(LABELS) {
            *column = table.texts(field)?;
        }
        Ok(Self { times: table.integers(TIME)?, visitors: table.integers(VISITOR)?, labels })
    }

    fn labels_at(self, row: u32) -> impl Iterator<Item = &'a str> {
        self.labels.into_iter().map(move |column| column.get(row))
    }
}

/// The earliest rows seen so far, with all that share a second with the last of those that are needed.
struct Earliest {
    needed: usize,
    /// No row from here on is needed.
    end: u32,
    groups: Vec<Table>,
    rows: Vec<(u32, Place)>,
}

impl Earliest {
    fn add(&mut self, group: Table, rows: Vec<u32>) -> Result<(), StoreError> {
        let (times, source) = (group.integers(TIME)?, self.groups.len() as u32);
        let before = self.rows.len();
        let timed = rows.into_iter().map(|row| (times[row as usize], (source, row)));
        self.rows.extend(timed.filter(|(time, _)| *time < self.end));
        if self.rows.len() > before {
            self.groups.push(group);
        }
        if self.rows.len() > 2 * self.needed {
            self.trim();
        }
        Ok(())
    }

    fn trim(&mut self) {
        if self.rows.len() > self.needed {
            self.end = self.rows.select_nth_unstable(self.needed).1.0.saturating_add(1);
            self.rows.retain(|(time, _)| *time < self.end);
        }
    }

    /// Rows of one second go by what they hold, so that their order outlasts a merge.
    fn in_order(&mut self) -> Result<(), StoreError> {
        self.trim();
        let columns = self.groups.iter().map(Columns::of).collect::<Result<Vec<_>, _>>()?;
        self.rows.sort_unstable_by(|(time, (source, row)), (other_time, (other_source, other_row))| {
            time.cmp(other_time).then_with(|| {
                let (one, other) = (columns[*source as usize], columns[*other_source as usize]);
                let visitors = one.visitors[*row as usize].cmp(&other.visitors[*other_row as usize]);
                visitors.then_with(|| one.labels_at(*row).cmp(other.labels_at(*other_row)))
            })
        });
        Ok(())
    }
}

/// A second, and how many of its rows have been given.
fn position_in(text: &str) -> Option<(u32, usize)> {
    let (second, given) = text.split_once('.')?;
    second.parse().ok().zip(given.parse().ok())
}

impl Service {
    /// A workspace's, or with `code` one link's.
    pub async fn single_clicks(
        &self,
        caller: &Caller,
        code: Option<&str>,
        request: &ClicksRequest,
    ) -> Result<ClickPage> {
        let scope = match code {
            Some(code) => self.scope_of_link(caller, code, &request.filter).await?,
            None => self.scope_of_workspace(caller, &request.filter).await?,
        };
        let mut seconds = Window::new(&request.filter.period, Interval::Day, self.now())?.seconds;
        let pager = self
            .pager(caller, "clicks", &PageRequest { limit: None, cursor: request.cursor.clone() })
            .await?;
        let (start, given) = pager.position.as_deref().and_then(position_in).unwrap_or((seconds.start, 0));
        seconds.start = seconds.start.max(start);
        let mut earliest = self.earliest(&scope, seconds, given + request.limit).await?;

        let (limit, format) = (request.limit, request.format);
        let cut = move || {
            earliest.in_order()?;
            let Earliest { groups, rows, .. } = &earliest;
            let (columns, mut bytes) = (groups.iter().map(Columns::of).collect::<Result<Vec<_>, _>>()?, 0);
            let first = rows.iter().take(given).take_while(|(time, _)| *time == start).count();
            let fits = |(_, (source, row)): &&(u32, Place)| {
                bytes += format.bytes_of(columns[*source as usize].labels_at(*row));
                bytes <= MAX_PAGE_BYTES
            };
            let places: Vec<_> =
                rows[first..].iter().take(limit).take_while(fits).map(|(_, place)| *place).collect();
            let end = first + places.len();
            let next = rows
                .get(end)
                .map(|(next, _)| format!("{next}.{}", end - rows.partition_point(|(time, _)| time < next)));
            Ok::<_, StoreError>((Table::gather(groups, &places, CLICK_FIELDS)?, next))
        };
        let (table, next) = tokio::task::spawn_blocking(cut).await.map_err(Error::internal)??;
        let newest_domain =
            table.texts(LINK)?.counts(&table.all_rows()).map(|(link, _)| link_key(link).0).max();
        Ok(ClickPage {
            directory: self.directory_with(newest_domain).await?,
            table,
            is_first: pager.position.is_none(),
            next_cursor: pager.page::<()>(Vec::new(), next, Vec::new()).next_cursor,
        })
    }

    /// An export must not look whole when it is not, so a damaged file is an error.
    async fn earliest(&self, scope: &Arc<Scope>, seconds: Range<u32>, needed: usize) -> Result<Earliest> {
        let mut slices = scope.slices(&seconds);
        slices.sort_by_key(|slice| slice.seconds.start);
        let mut earliest = Earliest { needed, end: seconds.end, groups: Vec::new(), rows: Vec::new() };
        for slice in slices {
            if slice.seconds.start >= earliest.end {
                break;
            }
            let mut groups = self.groups_of(&slice, CLICK_FIELDS).await?;
            while let Some(group) = groups.try_next().await? {
                let rows = slice.select(&group)?;
                earliest.add(group, rows)?;
                tokio::task::yield_now().await;
            }
            earliest.trim();
        }
        Ok(earliest)
    }
}
