//! Work too long for a request. A job saves its place after each page, so any host can go on with it.

mod account_takedown;
mod blocklist_sweep;
mod format_2;
mod job;
mod pass;
mod recheck;
mod record;
mod requests;
mod runner;
mod takedowns;
mod upgrade;

pub(crate) use account_takedown::AccountTakedown;
pub use account_takedown::takedown_id;
pub use blocklist_sweep::BLOCKLIST_SWEEP_ID;
pub(crate) use blocklist_sweep::BlocklistSweep;
pub(crate) use record::{carry_over, for_another_store};
pub use requests::{JobStatus, JobView};
use shortstop_shared::store::AnyKind;
pub use upgrade::upgrade_page;

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<record::JobRecord>()];
