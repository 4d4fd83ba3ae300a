//! From a visit to a row of the journal.

mod attribution;
mod batch;
mod misses;
mod recorder;
mod rows;
mod visitors;
mod wording;

pub(super) use batch::Description;
pub use batch::{Answered, Batch, BatchBuilder, Click, GeoLocator, Site};
pub(super) use misses::MissAllowance;
pub(super) use recorder::Position;
pub use recorder::{Flusher, Recorder};
pub(super) use visitors::VisitorKey;
