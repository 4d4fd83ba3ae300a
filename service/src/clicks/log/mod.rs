//! A workspace's click log: its single clicks in segments, and each link's total.
//!
//! A link's clicks stay for good in the log of its *home*, the workspace in which it was made. A move only
//! changes the owner beside its total, so it rewrites no click, and cannot race with counting.

mod accounting;
mod adding;
mod draft;
mod manifest;
mod segments;
mod shares;
mod totals;
mod upkeep;

pub(super) use draft::Draft;
pub(super) use manifest::{MISSES, Manifest, Segment};
pub(super) use shares::Share;
pub(crate) use totals::LinkTotal;
pub(super) use totals::Totals;
pub(super) use upkeep::Upkeep;
