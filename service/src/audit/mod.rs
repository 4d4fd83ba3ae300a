//! Who did what. An entry is written in the transaction of its change, so it cannot be missing.
//!
//! A create writes none: the link itself says who made it, and is read as an entry.

mod change;
mod csv;
mod entry;
mod event;
mod log;
mod merge;

pub use self::csv::AuditCsv;
pub use change::Change;
pub(crate) use change::{ChangeRecord, differences};
pub use entry::AuditEntry;
pub(crate) use event::AuditRecord;
pub(crate) use event::{Event, Target};
pub use log::{AuditFilter, AuditPage};
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<AuditRecord>()];
