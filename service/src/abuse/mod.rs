//! Keeping phishing and floods out.

mod allowance;
mod blocklist;
mod feed;
mod lookalike;
mod pattern;
mod reports;
mod screen;
mod throttle;

pub(crate) use allowance::Allowances;
pub use blocklist::{BlocklistChange, BlocklistEntry, BlocklistLines, MAX_BLOCKLIST_LINES, RejectedLine};
pub use reports::Report;
pub use screen::Reputation;
pub(crate) use screen::{RECHECKS, Recheck, Screen, Verdict};
