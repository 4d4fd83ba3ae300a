//! Each link's clicks for all time, which outlast the single ones. They are in files sorted by link.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::Included;
use std::sync::Arc;

use compact_str::CompactString;
use shortstop_shared::error::Result;
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::StoreError;

use super::manifest::{Manifest, TotalsFile};
use crate::Service;
use crate::clicks::schema::LINK;
use crate::columns::Field::{self, Label, Number};
use crate::columns::{Caching, FileWriter, Numbers, OpenFile, Table, Texts, Unsaved};

const COUNTED: Field = Number("counted");
const BROUGHT: Field = Number("brought");
const LAST_CLICKED: Field = Number("last_clicked");
const ERASED_AT: Field = Number("erased_at");
const OWNER: Field = Label("owner");
const FIELDS: &[Field] = &[LINK, OWNER, COUNTED, BROUGHT, LAST_CLICKED, ERASED_AT];
/// Row groups are this many times smaller than those of clicks, since one link's total reads a whole one.
const SMALLER_GROUPS: usize = 4;

/// A link's total, or a change to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkTotal {
    /// People's clicks that the log has taken in.
    pub counted: i64,
    /// What an import or format 1 brought. It can be told any number of times.
    pub brought: i64,
    /// The Unix second of a person's last click, or 0.
    pub last_clicked: i64,
    /// In milliseconds, or 0. A change that has a later one begins the total again.
    pub erased_at: i64,
    /// Once the link has been moved.
    pub owner: Option<WorkspaceId>,
}

/// By the links' labels.
pub type Totals = BTreeMap<CompactString, LinkTotal>;

impl LinkTotal {
    pub fn clicks(&self) -> u64 {
        self.counted.saturating_add(self.brought).unsigned_abs()
    }

    /// Changes can be put together in any grouping, as long as they stay in order.
    pub fn apply(&mut self, change: &Self) {
        if change.erased_at > self.erased_at {
            *self = Self { erased_at: change.erased_at, owner: self.owner.take(), ..Self::default() };
        }
        self.counted += change.counted;
        self.brought = self.brought.max(change.brought);
        self.last_clicked = self.last_clicked.max(change.last_clicked);
        self.owner = change.owner.clone().or(self.owner.take());
    }
}

/// A row group of totals.
struct Group<'a> {
    links: &'a Texts,
    owners: &'a Texts,
    numbers: [&'a Numbers; 4],
}

impl<'a> Group<'a> {
    fn of(table: &'a Table) -> Result<Self, StoreError> {
        let column = |field| table.numbers(field);
        let numbers = [column(COUNTED)?, column(BROUGHT)?, column(LAST_CLICKED)?, column(ERASED_AT)?];
        Ok(Self { links: table.texts(LINK)?, owners: table.texts(OWNER)?, numbers })
    }

    fn total(&self, row: u32) -> LinkTotal {
        let [counted, brought, last_clicked, erased_at] = self.numbers.map(|column| column.get(row));
        let owner = Some(self.owners.get(row)).filter(|owner| !owner.is_empty());
        LinkTotal {
            counted,
            brought,
            last_clicked,
            erased_at,
            owner: owner.map(|owner| WorkspaceId(owner.into())),
        }
    }
}

type Row = (CompactString, LinkTotal);

fn table_of(rows: &[Row]) -> Table {
    let mut table = Table::new(rows.len() as u32);
    table.set(LINK, LINK.texts(rows.iter().map(|(link, _)| link.as_str())));
    let owners = rows.iter().map(|(_, total)| total.owner.as_ref().map_or_default(|owner| owner.0.as_str()));
    table.set(OWNER, OWNER.texts(owners));
    let mut numbers = |field, value: fn(&LinkTotal) -> i64| {
        table.set_numbers(field, rows.iter().map(|(_, total)| value(total)).collect());
    };
    numbers(COUNTED, |total| total.counted);
    numbers(BROUGHT, |total| total.brought);
    numbers(LAST_CLICKED, |total| total.last_clicked);
    numbers(ERASED_AT, |total| total.erased_at);
    table
}

/// One of the inputs of a merge, of which only a row group is in memory.
struct Source {
    rows: VecDeque<Row>,
    /// With its next group.
    file: Option<(Arc<OpenFile>, usize)>,
}

impl Service {
    /// Applies what the log's files say of each link in `totals`. A damaged file says nothing.
    pub(in crate::clicks) async fn look_up_totals(&self, log: &Manifest, totals: &mut Totals) -> Result<()> {
        for TotalsFile { file, .. } in &log.totals {
            let look_up = async {
                let open = self.files.open(file, Caching::Keep).await?;
                for group in open.footer.groups() {
                    let (first, last) = open.footer.bounds(group, LINK).unwrap_or_default();
                    let bounds = (Included(first), Included(last.max(first)));
                    if totals.range::<str, _>(bounds).next().is_none() {
                        continue;
                    }
                    let table = self.files.read_group(&open, group, FIELDS, Caching::Keep).await?;
                    let group = Group::of(&table)?;
                    for (link, total) in totals.range_mut::<str, _>(bounds) {
                        group.links.find(table.rows, link).inspect(|row| total.apply(&group.total(*row)));
                    }
                }
                Ok(())
            };
            self.damage.skip_unreadable(look_up.await)?;
        }
        Ok(())
    }

    /// The owner of each of the log's links that has ever been moved.
    pub(in crate::clicks) async fn owners_of_moved(
        &self,
        log: &Manifest,
    ) -> Result<foldhash::HashMap<CompactString, CompactString>> {
        let mut moved = foldhash::HashMap::default();
        for TotalsFile { file, .. } in &log.totals {
            let open = self.files.open(file, Caching::Keep).await?;
            let has_owners = |group: &usize| open.footer.bounds(*group, OWNER) != Some(("", ""));
            for group in Vec::from_iter(open.footer.groups().filter(has_owners)) {
                let table = self.files.read_group(&open, group, &[LINK, OWNER], Caching::Keep).await?;
                let (links, owners, mut rows) = (table.texts(LINK)?, table.texts(OWNER)?, table.all_rows());
                owners.retain(&mut rows, |owner| !owner.is_empty());
                moved.extend(rows.into_iter().map(|row| (links.get(row).into(), owners.get(row).into())));
            }
        }
        Ok(moved)
    }

    /// One file of `files` and then `changes`, and how many rows it has. `each` sees them all.
    pub(super) async fn merge_totals(
        &self,
        folder: &str,
        (files, changes): (&[TotalsFile], &Totals),
        mut each: impl FnMut(&str, &LinkTotal),
    ) -> Result<(Unsaved, u32), StoreError> {
        let mut sources = Vec::new();
        for TotalsFile { file, .. } in files {
            let open = self.files.open(file, Caching::Discard).await?;
            sources.push(Source { rows: VecDeque::new(), file: Some((open, 0)) });
        }
        sources.push(Source { rows: changes.clone().into_iter().collect(), file: None });
        let unwritable = |error: parquet::errors::ParquetError| StoreError::Unavailable(error.to_string());
        let mut writer = FileWriter::new(Vec::new(), FIELDS).map_err(unwritable)?;
        let rows_in_a_group = self.clicks.limits.rows_in_a_group.div_ceil(SMALLER_GROUPS);
        let (mut merged, mut count) = (Vec::new(), 0);
        loop {
            for source in sources.iter_mut().filter(|source| source.rows.is_empty()) {
                self.refill(source).await?;
            }
            let Some(link) = sources.iter().filter_map(|source| Some(&source.rows.front()?.0)).min().cloned()
            else {
                break;
            };
            let mut total = LinkTotal::default();
            for source in &mut sources {
                source
                    .rows
                    .pop_front_if(|(next, _)| *next == link)
                    .inspect(|(_, change)| total.apply(change));
            }
            each(&link, &total);
            merged.push((link, total));
            count += 1;
            if merged.len() == rows_in_a_group {
                writer.add(&table_of(&std::mem::take(&mut merged))).map_err(unwritable)?;
            }
        }
        writer.add(&table_of(&merged)).map_err(unwritable)?;
        Ok((self.files.name(folder, writer.finish().map_err(unwritable)?), count))
    }

    async fn refill(&self, source: &mut Source) -> Result<(), StoreError> {
        if let Some((open, next)) =
            source.file.take().filter(|(open, next)| open.footer.groups().contains(next))
        {
            let table = self.files.read_group(&open, next, FIELDS, Caching::Discard).await?;
            let group = Group::of(&table)?;
            source.rows.extend((0..table.rows).map(|row| (group.links.get(row).into(), group.total(row))));
            source.file = Some((open, next + 1));
        }
        Ok(())
    }
}
