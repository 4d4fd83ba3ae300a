//! How long a shared cache may keep a redirect.

use jiff::{SignedDuration, Timestamp};

use crate::link::Link;
use crate::routing::next_change;

/// An edit is live everywhere within this many seconds.
const PROPAGATION: i64 = 60;
const IN_OUTAGE: i64 = 5;
const MOST_IN_ALL: i64 = 300;
/// Caches count in whole seconds from when the answer reaches them, so they can run this much late.
const CACHE_ROUNDING: i64 = 1;

/// In seconds. Together they end before the link does, and before its rules send visitors elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub fresh: i64,
    pub stale_if_error: i64,
}

impl Lifetime {
    /// None where the answer must not be kept at all.
    pub fn of(link: &Link, read_at: Timestamp, in_outage: bool, now: Timestamp) -> Option<Self> {
        if link.depends_on_visitor() {
            return None;
        }
        let change = next_change(&link.rules, now, SignedDuration::from_secs(MOST_IN_ALL + CACHE_ROUNDING));
        let end = link.expires_at.into_iter().chain(change).min();
        let left = end.map_or(i64::MAX, |end| now.duration_until(end).as_secs() - CACHE_ROUNDING);
        let total = left.min(MOST_IN_ALL);
        let age = now.duration_since(read_at).as_secs().max(0);
        let fresh = if in_outage { IN_OUTAGE } else { PROPAGATION - age }.min(total);
        (fresh > 0).then_some(Self { fresh, stale_if_error: total - fresh })
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::code::Code;
    use crate::link::{DomainId, LinkKey, WorkspaceId};

    fn lifetime(left_ms: Option<i64>, age: i64, in_outage: bool) -> Option<(i64, i64)> {
        let now = Timestamp::constant(1_800_000_000, 0);
        let key = LinkKey(DomainId::DEFAULT, Code::alias("a").unwrap());
        let mut link = Link::plain(key, WorkspaceId("o".into()), "https://example.com/".into(), now);
        link.expires_at = left_ms.map(|left| now + SignedDuration::from_millis(left));
        Lifetime::of(&link, now - SignedDuration::from_secs(age), in_outage, now)
            .map(|lifetime| (lifetime.fresh, lifetime.stale_if_error))
    }

    #[test]
    fn the_age_of_our_own_copy_comes_off_the_minute() {
        assert_eq!(lifetime(None, 0, false), Some((60, 240)));
        assert_eq!(lifetime(None, 25, false), Some((35, 265)));
        assert_eq!(lifetime(None, 900, true), Some((5, 295)));
    }

    #[test]
    fn no_cache_outlives_the_link() {
        assert_eq!(lifetime(Some(100_900), 0, false), Some((60, 39)));
        assert_eq!(lifetime(Some(10_000), 0, false), Some((9, 0)));
        assert_eq!(lifetime(Some(3_000), 900, true), Some((2, 0)));
        assert_eq!(lifetime(Some(1_999), 0, false), None);
    }
}
