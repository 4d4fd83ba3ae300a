//! A kind of record, for work over records of every kind.

use super::{Kind, Record, StoreError};

#[derive(Clone, Copy)]
pub struct AnyKind {
    pub name: &'static str,
    /// The record as this release would write it, unless it is of that version already.
    pub upgrade: fn(&Record) -> Result<Option<Record>, StoreError>,
}

impl AnyKind {
    pub const fn of<T: Kind>() -> Self {
        Self { name: T::KIND, upgrade: upgrade::<T> }
    }
}

fn upgrade<T: Kind>(old: &Record) -> Result<Option<Record>, StoreError> {
    let value: T = old.read()?;
    Ok((old.version < value.version()).then(|| old.rewritten(&value)))
}
