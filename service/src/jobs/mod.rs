//! Work too long for a request. A job saves its place after each page, so any host can go on with it.

mod account_removal;
mod blocklist_sweep;
mod bulk_changes;
mod bulk_takedown;
mod clicks;
mod format_2;
mod job;
mod pass;
mod path_move;
mod recheck;
mod record;
mod requests;
mod runner;
mod takedowns;
mod upgrade;
mod view;
mod workspace_deletion;

pub(crate) use account_removal::AccountRemoval;
pub use blocklist_sweep::BLOCKLIST_SWEEP_ID;
pub(crate) use blocklist_sweep::BlocklistSweep;
pub(crate) use bulk_takedown::BulkTakedown;
pub use bulk_takedown::takedown_id;
pub(crate) use record::{carry_over, for_another_store};
use shortstop_shared::store::AnyKind;
pub use upgrade::upgrade_page;
pub use view::{JobFailure, JobStatus, JobView};
pub(crate) use workspace_deletion::WorkspaceDeletions;

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<record::JobRecord>()];
