//! Immutable Parquet files, for questions over many links. Nothing here knows what a row is.

mod column;
mod disposal;
mod encoding;
mod files;
mod in_store;
mod table;

pub(crate) use column::{Column, Numbers, Texts};
pub use files::{Buckets, FileSettings};
pub(crate) use files::{Caching, ColumnFiles, FileRef, Unsaved};
use shortstop_shared::store::AnyKind;
pub(crate) use table::{Field, Table};

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<disposal::Disposal>(), AnyKind::of::<in_store::Chunk>()];
