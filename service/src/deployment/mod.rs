//! A deployment as a whole: setting it up, and moving it to another store.

mod migration;
mod records;
mod set_up;

pub use migration::migrate;
pub(crate) use records::Deployment;
pub use set_up::{AdminAccess, parse_base_url};
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Deployment>(),
    AnyKind::of::<records::OperatorKey>(),
    AnyKind::of::<migration::Progress>(),
];
