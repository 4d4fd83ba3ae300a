//! Choosing between two stores' states of one record, after a restore.

use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Kind, Record, Write};

/// Takes the old record if the restored store has none, or one with a lower `measure`.
pub fn the_higher<T: Kind, M: Ord>(
    old: &Record,
    restored: Option<&Record>,
    measure: fn(T) -> M,
) -> Result<Vec<Write>> {
    let is_higher = restored.map(Record::read).transpose()?.map(measure) < Some(measure(old.read()?));
    Ok(is_higher.then(|| Write::Put(old.clone(), Expect::still(restored))).into_iter().collect())
}
