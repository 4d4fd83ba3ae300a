//! Counting clicks, and answering questions about them.
//!
//! Both sources fill a [`Batch`]: CloudFront's logs directly, and `serve` through its [`Recorder`]. A batch goes
//! into the journal exactly once, and a fold takes it from there into its workspaces' logs.

mod agent;
mod carry_over;
mod erasing;
mod folding;
mod intake;
mod journal;
mod limits;
mod log;
mod questions;
mod released;
mod schema;
mod settling;
mod total;

pub(crate) use agent::Agent;
pub(crate) use carry_over::with_files_in;
pub use folding::Folded;
pub use intake::{Answered, Batch, BatchBuilder, Click, Flusher, GeoLocator, Recorder, Site};
pub use limits::ClickLimits;
pub(crate) use limits::ClickState;
pub(crate) use log::LinkTotal;
pub use questions::*;
pub use schema::{DIMENSIONS, Dimension};
pub(crate) use settling::{UNSETTLED, Unsettled};
use shortstop_shared::store::AnyKind;
pub(crate) use total::Total;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Total>(),
    AnyKind::of::<Unsettled>(),
    AnyKind::of::<journal::CountedMarker>(),
    AnyKind::of::<journal::Entry>(),
    AnyKind::of::<folding::Fold>(),
    AnyKind::of::<intake::Position>(),
    AnyKind::of::<intake::VisitorKey>(),
    AnyKind::of::<log::Manifest>(),
    AnyKind::of::<log::Upkeep>(),
    AnyKind::of::<released::Day>(),
    AnyKind::of::<released::Tally>(),
    AnyKind::of::<released::Fold>(),
    AnyKind::of::<released::PendingEntry>(),
];
