//! Visits by the quarter of an hour, and telling one day's visitors apart.

use std::ops::{AddAssign, RangeInclusive};

use serde::{Deserialize, Serialize};
use shortstop_shared::store::StoreError;
use utoipa::ToSchema;

use crate::clicks::schema::{DAY_SECONDS, OUTCOME, Outcome, QUARTER_SECONDS, TIME, VISITOR};
use crate::columns::Table;

const QUARTERS: usize = (DAY_SECONDS / QUARTER_SECONDS) as usize;
/// Beside a place for each [`Outcome`].
const VISITORS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    /// People's visits.
    pub clicks: u64,
    /// Crawlers' and previews' visits.
    pub bots: u64,
    /// Distinct people in each UTC day, added up. Each counts at their first click of the day.
    #[serde(default)]
    pub visitors: u64,
    /// People's visits to a link that had ended. They are not clicks.
    #[serde(default)]
    pub ended_visits: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.clicks += other.clicks;
        self.bots += other.bots;
        self.visitors += other.visitors;
        self.ended_visits += other.ended_visits;
    }
}

/// One UTC day.
#[derive(Clone)]
struct Day {
    quarters: [[u64; 4]; QUARTERS],
    /// The clicks whose visitors are still to be counted: a hash, and below it a quarter.
    visits: Vec<u64>,
}

impl Day {
    fn new() -> Box<Self> {
        Box::new(Self { quarters: [[0; 4]; QUARTERS], visits: Vec::new() })
    }

    /// `table` is only scratch.
    fn count_visitors(&mut self, table: &mut Vec<u64>) {
        let visits = std::mem::take(&mut self.visits);
        // The hashes are random already, so they are their own places.
        let mask = (3 * visits.len()).next_power_of_two() - 1;
        table.clear();
        table.resize(mask + 1, u64::MAX);
        for visit in visits {
            let mut place = (visit >> 32) as usize & mask;
            while table[place] != u64::MAX && table[place] >> 32 != visit >> 32 {
                place = (place + 1) & mask;
            }
            let known = table[place];
            if visit < known {
                table[place] = visit;
                self.quarters[visit as u8 as usize][VISITORS] += 1;
                if known != u64::MAX {
                    self.quarters[known as u8 as usize][VISITORS] -= 1;
                }
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Days {
    first: u32,
    days: Vec<Option<Box<Day>>>,
}

impl Days {
    pub fn new(days: RangeInclusive<u32>) -> Self {
        Self { first: *days.start(), days: days.map(|_| None).collect() }
    }

    fn day(&mut self, day: u32) -> &mut Day {
        self.days[(day - self.first) as usize].get_or_insert_with(Day::new)
    }

    pub fn add_rows(&mut self, group: &Table, rows: &[u32]) -> Result<(), StoreError> {
        let (times, visitors, labels) =
            (group.integers(TIME)?, group.integers(VISITOR)?, group.texts(OUTCOME)?);
        let outcomes =
            Vec::from_iter((0..labels.entry_count()).map(|entry| Outcome::named(labels.entry(entry))));
        for &row in rows {
            let (time, visitor) = (times[row as usize], visitors[row as usize]);
            let (day, quarter) = (self.day(time / DAY_SECONDS), time % DAY_SECONDS / QUARTER_SECONDS);
            let outcome = outcomes[labels.entry_of(row) as usize];
            day.quarters[quarter as usize][outcome as usize] += 1;
            if visitor != 0 && outcome == Outcome::Click {
                day.visits.push((u64::from(visitor) << 32) | u64::from(quarter));
            }
        }
        Ok(())
    }

    /// Takes a quarter of an hour from the day's midnight.
    pub fn add_sums(&mut self, day: u32, quarter: u32, (clicks, bots): (u64, u64)) {
        if let Some(sums) = self.day(day).quarters.get_mut(quarter as usize) {
            sums[Outcome::Click as usize] += clicks;
            sums[Outcome::Bot as usize] += bots;
        }
    }

    /// For the days that have had all their rows.
    pub fn count_visitors(&mut self, is_whole: impl Fn(u32) -> bool) {
        let mut table = Vec::new();
        for (number, day) in (self.first..).zip(&mut self.days) {
            if let Some(day) = day.as_mut().filter(|day| !day.visits.is_empty() && is_whole(number)) {
                day.count_visitors(&mut table);
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (own, theirs) in self.days.iter_mut().zip(other.days) {
            match (own, theirs) {
                (Some(own), Some(mut theirs)) => {
                    own.visits.append(&mut theirs.visits);
                    let sums = own.quarters.as_flattened_mut().iter_mut();
                    sums.zip(theirs.quarters.as_flattened()).for_each(|(sum, more)| *sum += more);
                }
                (own @ None, theirs) => *own = theirs,
                (Some(_), None) => {}
            }
        }
    }

    /// The first second of each quarter of an hour that has visits, in order.
    pub fn quarters(&self) -> Vec<(u32, Counts)> {
        let mut quarters = Vec::new();
        for (number, day) in
            (self.first..).zip(&self.days).filter_map(|(number, day)| Some((number, day.as_ref()?)))
        {
            for (quarter, &[clicks, bots, ended_visits, visitors]) in
                (0..).zip(&day.quarters).filter(|(_, sums)| **sums != [0; 4])
            {
                quarters.push((
                    number * DAY_SECONDS + quarter * QUARTER_SECONDS,
                    Counts { clicks, bots, visitors, ended_visits },
                ));
            }
        }
        quarters
    }
}
