//! Counting clicks, and reading the counts.
//!
//! Both sources fill a [`Tally`]: CloudFront's logs directly, and `serve` through its [`Recorder`]
//! and the journal. `Service::count` then adds a tally to the stored counts, exactly once.

mod agent;
mod attribution;
mod counting;
mod counts;
mod journal;
mod recorder;
mod report;
mod series;
mod tally;
mod transfer;

pub(crate) use agent::Agent;
pub use counting::Batch;
pub(crate) use counts::Total;
pub use journal::Folded;
pub use recorder::{Flusher, RawClick, Recorder};
pub use report::{AccountStats, Count, LinkStats, Summary, TopLink};
pub use series::{Interval, Point, StatsRequest};
use shortstop_shared::store::AnyKind;
pub use tally::{Click, ClickSite, GeoLocator, Tally, TallyBuilder};
pub(crate) use transfer::TRANSFERS;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Total>(),
    AnyKind::of::<counts::Day>(),
    AnyKind::of::<attribution::PathLinks>(),
    AnyKind::of::<counting::CountedMarker>(),
    AnyKind::of::<Tally>(),
    AnyKind::of::<journal::Fold>(),
    AnyKind::of::<journal::Position>(),
    AnyKind::of::<journal::PendingEntry>(),
    AnyKind::of::<transfer::Transfer>(),
];
