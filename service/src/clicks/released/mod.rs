//! What format 1 stored of clicks: sums by the day, and a journal of tallies. Nothing new is written in this form.

mod days;
mod journal;
mod transfer;

pub use days::{BREAKDOWNS, Day, Sums};
pub use journal::{Fold, PendingEntry, Tally};
