//! Immutable Parquet files, for questions over many links or clicks. Nothing here knows what a row is.

mod column;
mod dictionary;
mod disposal;
mod entries;
mod files;
mod in_store;
mod labels;
mod reading;
mod table;
mod writing;

pub(crate) use column::{Column, Numbers, Texts};
pub(crate) use disposal::Contents;
pub(crate) use entries::retain;
pub use files::{Buckets, FileSettings};
pub(crate) use files::{Caching, ColumnFiles, FileRef, OpenFile, Unsaved, copy_into};
pub(crate) use labels::Labels;
use shortstop_shared::store::AnyKind;
pub(crate) use table::{Field, Place, Table};
pub(crate) use writing::FileWriter;

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<disposal::Disposal>(), AnyKind::of::<in_store::Chunk>()];
