//! A deployment as a whole: setting it up, checking it, moving it to another store, and mending it after a restore.

mod carry_over;
mod diagnostics;
mod format;
mod heartbeat;
mod migration;
mod records;
mod set_up;
mod sweep;

pub use carry_over::CarriedOver;
pub use diagnostics::Diagnostics;
pub use migration::migrate;
pub use records::Activity;
pub(crate) use records::{Deployment, LastHeartbeats};
pub use set_up::{AdminAccess, parse_base_url};
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Deployment>(),
    AnyKind::of::<records::OperatorKey>(),
    AnyKind::of::<migration::Progress>(),
    AnyKind::of::<records::Format>(),
    AnyKind::of::<records::Heartbeat>(),
    AnyKind::of::<sweep::SweepHorizon>(),
];
