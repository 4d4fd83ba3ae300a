//! Keeping a catalog's parts few: which ones a new part takes in, and taking them in.

use jiff::Timestamp;
use shortstop_shared::link::GRACE;
use shortstop_shared::store::StoreError;

use super::limits::CatalogLimits;
use super::manifest::Part;
use super::schema::*;
use crate::columns::Table;

/// In memory, so that long destinations make smaller parts.
pub const PART_BYTES: usize = 32 << 20;

/// The places of the parts to merge with `new`. A row is rewritten only as its part doubles or halves.
pub fn parts_to_merge(parts: &[Part], new: &Table, limits: &CatalogLimits) -> Vec<usize> {
    let live = |part: &Part| part.rows - part.superseded;
    let mut places = Vec::from_iter(0..parts.len());
    places.sort_by_key(|place| live(&parts[*place]));
    let (mut rows, mut bytes) = (new.rows, new.bytes());
    places.retain(|place| {
        let part = &parts[*place];
        let live_bytes = part.bytes / part.rows.max(1) as usize * live(part) as usize;
        let is_due =
            (rows > 0 && live(part) <= (2 * rows).max(limits.small_part)) || part.superseded > live(part);
        let fits = live(part) == 0
            || (rows + live(part) <= limits.rows_in_a_part && bytes + live_bytes <= PART_BYTES);
        if is_due && fits {
            (rows, bytes) = (rows + live(part), bytes + live_bytes);
        }
        is_due && fits
    });
    places
}

/// The rows that still count, in order.
pub fn merge(tables: &[Table], now: Timestamp) -> Result<Table, StoreError> {
    // With time to spare, in case the clock is wrong.
    let long_ago = now.as_millisecond() - GRACE.as_millis() as i64;
    let mut rows = Vec::new();
    for (source, table) in (0..).zip(tables) {
        let (names, mut kept) = (Names::of(table)?, table.all_rows());
        table.numbers(SUPERSEDED)?.retain(&mut kept, |superseded| superseded == 0);
        table.numbers(REMOVED_AT)?.retain(&mut kept, |removed_at| removed_at > long_ago);
        rows.extend(kept.into_iter().map(|row| (names.get(row), (source, row))));
    }
    // The stable sort merges runs that are in order already.
    rows.sort_by_key(|(name, _)| *name);
    let rows: Vec<_> = rows.into_iter().map(|(_, place)| place).collect();
    Table::gather(tables, &rows, &[LINK_FIELDS, CHANGING_FIELDS].concat())
}
