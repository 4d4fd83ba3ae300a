//! Writing segments: from new rows, from other segments, or from both.

use std::ops::Range;

use shortstop_shared::error::{Error, Result};

use super::draft::Draft;
use super::manifest::{MISSES, Segment, newest_to_merge};
use crate::Service;
use crate::clicks::schema::{CLICK_FIELDS, LINK, TIME};
use crate::columns::{FileWriter, Place, Table, retain};

/// In memory, so that long paths and destinations make smaller segments.
const SEGMENT_BYTES: usize = 96 << 20;

/// Some of the rows of some tables.
#[derive(Default)]
pub struct Selection {
    tables: Vec<Table>,
    places: Vec<Place>,
}

impl Selection {
    pub fn add(&mut self, table: Table, rows: Vec<u32>) {
        let source = self.tables.len() as u32;
        self.places.extend(rows.into_iter().map(|row| (source, row)));
        self.tables.push(table);
    }

    /// In the order of their links, and then of time. Also the first time and the last.
    fn sort(&mut self) -> Result<(u32, u32)> {
        let keys = Table::gather(&self.tables, &self.places, &[LINK, TIME])?;
        let (links, times) = (keys.texts(LINK)?, keys.integers(TIME)?);
        let mut in_order = Vec::from_iter(0..links.entry_count());
        in_order.sort_by_key(|entry| links.entry(*entry));
        // Counting gives each link its stretch, in which the times are then nearly in order.
        let mut next = vec![0; in_order.len()];
        (0..keys.rows).for_each(|row| next[links.entry_of(row) as usize] += 1);
        let mut end = 0;
        for entry in &in_order {
            end += std::mem::replace(&mut next[*entry as usize], end);
        }
        let mut sorted = vec![(0, (0, 0)); self.places.len()];
        for (row, (time, place)) in (0..).zip(times.iter().zip(&self.places)) {
            let next = &mut next[links.entry_of(row) as usize];
            sorted[*next] = (*time, *place);
            *next += 1;
        }
        let mut start = 0;
        for end in in_order.iter().map(|entry| next[*entry as usize]) {
            sorted[std::mem::replace(&mut start, end)..end].sort_by_key(|(time, _)| *time);
        }
        self.places.iter_mut().zip(sorted).for_each(|(place, (_, sorted))| *place = sorted);
        Ok(times.iter().fold((u32::MAX, 0), |(first, last), time| (first.min(*time), last.max(*time))))
    }

    /// With the bytes that it takes in memory.
    fn encode(&self, rows_in_a_group: usize) -> Result<(Vec<u8>, usize)> {
        let (mut writer, mut bytes) =
            (FileWriter::new(Vec::new(), CLICK_FIELDS).map_err(Error::internal)?, 0);
        for places in self.places.chunks(rows_in_a_group) {
            let group = Table::gather(&self.tables, places, CLICK_FIELDS)?;
            bytes += group.bytes();
            writer.add(&group).map_err(Error::internal)?;
        }
        Ok((writer.finish().map_err(Error::internal)?, bytes))
    }
}

impl Service {
    /// Adds `rows` of `table` to the log, with the newest segments if they are no larger.
    pub(super) async fn add_segment(&self, draft: &mut Draft, table: Table, rows: Vec<u32>) -> Result<()> {
        let (limits, segments) = (&self.clicks.limits, &draft.manifest.segments);
        let due = newest_to_merge(
            segments.iter().map(|segment| segment.rows),
            rows.len() as u32,
            limits.small_file,
        );
        let (mut count, mut bytes) = (rows.len() as u32, table.bytes());
        let kept_days = self.days_to_keep(draft.name == MISSES);
        let fits = |segment: &&Segment| {
            (count, bytes) = (count + segment.rows, bytes + segment.bytes);
            count <= limits.rows_in_a_segment && bytes <= SEGMENT_BYTES && segment.kept_days == kept_days
        };
        let merged =
            segments.len() - segments.iter().rev().take(due).take_while(fits).count()..segments.len();
        self.rewrite_segments(draft, merged, (0, kept_days), Some((table, rows))).await
    }

    /// Makes one segment of these and `new`, without erased links and clicks before `since`.
    /// One that is damaged stays as it is.
    pub(super) async fn rewrite_segments(
        &self,
        draft: &mut Draft,
        places: Range<usize>,
        (since, kept_days): (u32, Option<u32>),
        new: Option<(Table, Vec<u32>)>,
    ) -> Result<()> {
        let (mut selection, mut outcome) = (Selection::default(), Vec::new());
        for segment in &draft.manifest.segments[places.clone()] {
            let groups =
                self.damage.skip_unreadable(self.files.read_all(&segment.file, CLICK_FIELDS).await)?;
            outcome.extend(groups.is_none().then(|| segment.clone()));
            for table in groups.into_iter().flatten() {
                let (mut rows, times) = (table.all_rows(), table.integers(TIME)?);
                table.texts(LINK)?.retain(&mut rows, |link| !segment.erased.contains(link));
                retain(&mut rows, |row| times[row as usize] >= since);
                selection.add(table, rows);
            }
        }
        new.into_iter().for_each(|(table, rows)| selection.add(table, rows));
        let (rows, rows_in_a_group) = (selection.places.len() as u32, self.clicks.limits.rows_in_a_group);
        if rows > 0 {
            let write = move || Ok::<_, Error>((selection.sort()?, selection.encode(rows_in_a_group)?));
            let (times, (encoded, bytes)) =
                tokio::task::spawn_blocking(write).await.map_err(Error::internal)??;
            let new = self.files.name(&draft.folder(), encoded);
            outcome.push(Segment {
                file: new.file.clone(),
                rows,
                bytes,
                times,
                kept_days,
                erased: Default::default(),
            });
            draft.new_files.push(new);
        }
        draft.manifest.segments.splice(places, outcome);
        Ok(())
    }
}
