//! Keeping phishing and floods out.

mod allowance;
mod blocklist;
mod feed;
mod guesses;
mod lookalike;
mod pattern;
mod reports;
mod reputation;
mod screen;
mod throttle;

pub(crate) use allowance::Allowances;
pub use blocklist::{BlocklistChange, BlocklistEntry, BlocklistLines, MAX_BLOCKLIST_LINES, RejectedLine};
pub use feed::patterns as read_feed_line;
pub use guesses::Guesser;
pub use pattern::Pattern;
pub use reports::Report;
pub use reputation::Reputation;
pub(crate) use reputation::{ReputationCache, Verdict};
pub use screen::DOCTORS_DESTINATION;
pub(crate) use screen::{RECHECKS, Recheck};
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<allowance::LeasedCount>(),
    AnyKind::of::<blocklist::BlockRecord>(),
    AnyKind::of::<blocklist::BlockHint>(),
    AnyKind::of::<guesses::KnownBrowser>(),
    AnyKind::of::<reports::ReportRecord>(),
    AnyKind::of::<Recheck>(),
    AnyKind::of::<throttle::Attempts>(),
];
