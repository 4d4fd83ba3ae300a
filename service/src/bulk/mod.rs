//! Changing many links in one step, and undoing that.

mod change;
mod edit;
mod moves;
mod reading;
mod record;
mod request;
mod running;
mod tags;
mod undo;
mod undo_entry;
mod update;

pub use change::{Adjustments, BulkChange, Replacement};
pub use edit::Difference;
pub(crate) use record::is_bulk_job;
pub use request::{BulkRequest, Example, MAX_BULK_LINKS, Preview};
use shortstop_shared::store::AnyKind;
pub use tags::TagPatch;
pub use update::{UpdateMode, UpdateRow, Updated};

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<record::BulkJob>(),
    AnyKind::of::<record::Failure>(),
    AnyKind::of::<record::KeyPage>(),
    AnyKind::of::<record::Running>(),
    AnyKind::of::<undo_entry::UndoEntry>(),
];
