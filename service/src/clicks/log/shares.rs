//! What one workspace owns of a log, for all time.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub const TOP_LINKS: usize = 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Share {
    pub clicks: u64,
    /// The most clicked links' labels, most first.
    pub top: Vec<(CompactString, u64)>,
}

impl Share {
    /// Takes a link's total, which has not fallen.
    pub(super) fn rank(&mut self, link: &str, clicks: u64) {
        let is_ahead = |(other, theirs): &(CompactString, u64)| (*theirs, link) > (clicks, other.as_str());
        if clicks == 0 || self.top.get(TOP_LINKS - 1).is_some_and(is_ahead) {
            return;
        }
        self.top.retain(|(ranked, _)| ranked != link);
        self.top.insert(self.top.partition_point(is_ahead), (link.into(), clicks));
        self.top.truncate(TOP_LINKS);
    }

    pub fn add(&mut self, other: &Self) {
        self.clicks = self.clicks.saturating_add(other.clicks);
        other.top.iter().for_each(|(link, clicks)| self.rank(link, *clicks));
    }
}
