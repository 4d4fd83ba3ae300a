//! The stored counts. Each record is bounded, whatever visitors send.

use std::collections::BTreeMap;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Key, Kind, Range, Upgrade};

/// Every time zone's hours begin on a quarter of an hour.
pub const QUARTER_SECONDS: i64 = 900;
pub const QUARTERS_A_DAY: u32 = 96;
/// Country, city, referrer, device, browser and operating system.
pub const DIMENSIONS: usize = 6;
const MAX_NAMES: usize = 50;
const CLIMBERS: usize = 25;
const MAX_TOP_LINKS: usize = 20;

/// Days since 1970, in UTC.
pub type DayNumber = u32;

pub fn quarter_of(second: i64) -> u32 {
    u32::try_from(second.max(0) / QUARTER_SECONDS).unwrap_or(u32::MAX)
}

pub fn start_of_quarter(quarter: u32) -> Timestamp {
    Timestamp::from_second(i64::from(quarter) * QUARTER_SECONDS).unwrap_or(Timestamp::MAX)
}

/// Whose counts these are.
#[derive(Clone, Copy)]
pub enum StatsScope<'a> {
    Link(&'a LinkKey),
    Workspace(&'a WorkspaceId),
}

impl StatsScope<'_> {
    fn partition(self) -> String {
        match self {
            Self::Link(key) => format!("stats#{key}"),
            Self::Workspace(id) => format!("account-stats#{id}"),
        }
    }

    pub fn total(self) -> Key {
        Key::new(self.partition(), Total::KIND)
    }

    pub fn day(self, day: DayNumber) -> Key {
        Key::new(self.partition(), format!("day#{day:07}"))
    }

    pub fn days(self, first: DayNumber, last: DayNumber) -> Range {
        Range::between(self.partition(), self.day(first).sort, self.day(last).sort)
    }
}

/// For all time. Never removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Total {
    pub clicks: u64,
    pub bots: u64,
    /// For a link: the Unix second of a person's last click. A release that drops this only makes it unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_clicked: Option<i64>,
    /// For a workspace: its most clicked links, each with its own total.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub top: Vec<(LinkKey, u64)>,
    /// For a link. It is here since counting reads this anyway, and so cannot miss a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Moved>,
    /// For a workspace: the clicks that have left with moved links, as in a [`Day`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_out: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moved {
    pub first: WorkspaceId,
    pub now: WorkspaceId,
}

impl Kind for Total {
    const KIND: &'static str = "total";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.moved.is_some() || self.moved_out.is_some() { 2 } else { 1 }
    }
}

impl Total {
    pub fn of_link(key: &LinkKey) -> Key {
        StatsScope::Link(key).total()
    }

    pub(super) fn add(&mut self, day: &Day) {
        self.last_clicked = self.last_clicked.max(day.last_clicked);
        for (clicks, bots) in day.quarters.values() {
            self.clicks += clicks;
            self.bots += bots;
        }
    }

    /// Takes a link's total, not an increase, so the ranking is exact in any order and on any repeat.
    pub(super) fn rank(&mut self, key: &LinkKey, clicks: u64) {
        let is_full = self.top.len() == MAX_TOP_LINKS;
        if clicks == 0 || (is_full && self.top.last().is_some_and(|(_, least)| clicks <= *least)) {
            return;
        }
        match self.top.iter_mut().find(|(ranked, _)| ranked == key) {
            Some((_, known)) => *known = clicks.max(*known),
            None => self.top.push((key.clone(), clicks)),
        }
        self.top.sort_by_key(|(_, clicks)| std::cmp::Reverse(*clicks));
        self.top.truncate(MAX_TOP_LINKS);
    }
}

/// Clicks by name. The empty name is "not known"; what the names do not add up to is "other".
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakdown(foldhash::HashMap<CompactString, u64>);

impl Breakdown {
    pub fn add(&mut self, name: &str, clicks: u64) {
        match self.0.get_mut(name) {
            Some(count) => *count += clicks,
            None => drop(self.0.insert(name.into(), clicks)),
        }
    }

    fn into_ranked(self) -> Vec<(CompactString, u64)> {
        let mut names: Vec<_> = self.0.into_iter().collect();
        names.sort_unstable_by(|(a, a_clicks), (b, b_clicks)| b_clicks.cmp(a_clicks).then(a.cmp(b)));
        names
    }

    /// The most clicked names, most first.
    pub fn into_top(self) -> Vec<(CompactString, u64)> {
        self.into_ranked().into_iter().take(MAX_NAMES).collect()
    }

    /// Keeps the most clicked names, and some of those just `added`, which need time to climb.
    fn bound(&mut self, added: &Self) {
        if self.0.len() > MAX_NAMES + CLIMBERS {
            let mut names = std::mem::take(self).into_ranked();
            names[MAX_NAMES..].sort_by_key(|(name, _)| !added.0.contains_key(name));
            self.0 = names.into_iter().take(MAX_NAMES + CLIMBERS).collect();
        }
    }
}

/// Clicks and bots, by quarter of an hour from midnight.
type Quarters = BTreeMap<u32, (u64, u64)>;

fn add_to(sums: &mut Quarters, added: &Quarters) {
    for (quarter, (clicks, bots)) in added {
        let counts = sums.entry(*quarter).or_default();
        *counts = (counts.0 + clicks, counts.1 + bots);
    }
}

/// One UTC day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Day {
    pub day: DayNumber,
    pub quarters: Quarters,
    /// For a workspace: what has left with moved links. It is kept apart, since it can leave before it is added.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub moved_out: Quarters,
    /// Of people's clicks. A workspace's are empty.
    pub by: [Breakdown; DIMENSIONS],
    /// For a link: the workspace whose sums hold this day's clicks, unless that is the link's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted_for: Option<WorkspaceId>,
    /// On its way to the link's total.
    #[serde(skip)]
    pub last_clicked: Option<i64>,
}

impl Kind for Day {
    const KIND: &'static str = "day";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.counted_for.is_some() || !self.moved_out.is_empty() { 2 } else { 1 }
    }
}

impl Day {
    pub fn new(day: DayNumber) -> Self {
        Self { day, ..Self::default() }
    }

    pub fn add_quarters(&mut self, other: &Self) {
        add_to(&mut self.quarters, &other.quarters);
    }

    pub fn add_moved_out(&mut self, other: &Self) {
        add_to(&mut self.moved_out, &other.quarters);
    }

    #[must_use]
    pub fn without_moved_out(mut self) -> Self {
        for (quarter, (clicks, bots)) in std::mem::take(&mut self.moved_out) {
            let counts = self.quarters.entry(quarter).or_default();
            *counts = (counts.0.saturating_sub(clicks), counts.1.saturating_sub(bots));
        }
        self
    }

    pub fn add_breakdowns(&mut self, other: &Self) {
        for (own, theirs) in self.by.iter_mut().zip(&other.by) {
            theirs.0.iter().for_each(|(name, clicks)| own.add(name, *clicks));
        }
    }

    /// Adds all of `other`, within the bounds.
    pub fn add(&mut self, other: &Self) {
        self.last_clicked = self.last_clicked.max(other.last_clicked);
        self.add_quarters(other);
        self.add_breakdowns(other);
        self.by.iter_mut().zip(&other.by).for_each(|(breakdown, added)| breakdown.bound(added));
    }

    pub fn ends_at(&self) -> Timestamp {
        start_of_quarter((self.day + 1).saturating_mul(QUARTERS_A_DAY))
    }
}
