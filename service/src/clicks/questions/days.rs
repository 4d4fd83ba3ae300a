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
}

impl Day {
    fn new() -> Box<Self> {
        Box::new(Self { quarters: [[0; 4]; QUARTERS] })
    }

    /// Takes all of the day's clicks. `table` is only scratch.
    fn count(&mut self, clicks: &[u64], table: &mut Vec<u64>) {
        // The hashes are random already, so they are their own places.
        let mask = (2 * clicks.len()).next_power_of_two() - 1;
        table.clear();
        table.resize(mask + 1, u64::MAX);
        // With room for the quarter of an empty place, so that counting needs no branch.
        let (mut counts, mut firsts) = ([0; 256], [0_i64; 256]);
        for &click in clicks {
            counts[click as u8 as usize] += 1;
            if click >> 32 == 0 {
                continue;
            }
            let mut place = (click >> 32) as usize & mask;
            while (table[place] != u64::MAX) & (table[place] >> 32 != click >> 32) {
                place = (place + 1) & mask;
            }
            let (known, first) = (table[place], table[place].min(click));
            table[place] = first;
            firsts[known as u8 as usize] -= 1;
            firsts[first as u8 as usize] += 1;
        }
        for (sums, (count, first)) in self.quarters.iter_mut().zip(counts.into_iter().zip(firsts)) {
            sums[Outcome::Click as usize] += count;
            sums[VISITORS] += first.unsigned_abs();
        }
    }
}

#[derive(Clone)]
pub(super) struct Days {
    first: u32,
    days: Vec<Option<Box<Day>>>,
    /// Each day's clicks that are still to be counted: a visitor's hash, and below it a quarter.
    clicks: Vec<Vec<u64>>,
}

impl Days {
    pub fn new(days: RangeInclusive<u32>) -> Self {
        Self {
            first: *days.start(),
            clicks: days.clone().map(|_| Vec::new()).collect(),
            days: days.map(|_| None).collect(),
        }
    }

    fn day(&mut self, day: u32) -> &mut Day {
        self.days[(day - self.first) as usize].get_or_insert_with(Day::new)
    }

    /// Returns the rows that are people's clicks.
    pub fn add_rows(&mut self, group: &Table, mut rows: Vec<u32>) -> Result<Vec<u32>, StoreError> {
        let (times, visitors, outcomes) =
            (group.integers(TIME)?, group.integers(VISITOR)?, group.texts(OUTCOME)?);
        let quarter_of = |row: u32| {
            (times[row as usize] / DAY_SECONDS, times[row as usize] % DAY_SECONDS / QUARTER_SECONDS)
        };
        let mut others = rows.clone();
        outcomes.retain(&mut others, |outcome| outcome != Outcome::Click.name());
        let named =
            Vec::from_iter((0..outcomes.entry_count()).map(|entry| Outcome::named(outcomes.entry(entry))));
        for row in others {
            let (day, quarter) = quarter_of(row);
            self.day(day).quarters[quarter as usize][named[outcomes.entry_of(row) as usize] as usize] += 1;
        }
        outcomes.retain(&mut rows, |outcome| outcome == Outcome::Click.name());
        for &row in &rows {
            let (day, quarter) = quarter_of(row);
            self.clicks[(day - self.first) as usize]
                .push((u64::from(visitors[row as usize]) << 32) | u64::from(quarter));
        }
        Ok(rows)
    }

    /// Takes a quarter of an hour from the day's midnight.
    pub fn add_sums(&mut self, day: u32, quarter: u32, (clicks, bots): (u64, u64)) {
        if let Some(sums) = self.day(day).quarters.get_mut(quarter as usize) {
            sums[Outcome::Click as usize] += clicks;
            sums[Outcome::Bot as usize] += bots;
        }
    }

    /// For the days that have had all their rows.
    pub fn count_clicks(&mut self, is_whole: impl Fn(u32) -> bool) {
        let mut table = Vec::new();
        for (number, (day, clicks)) in (self.first..).zip(self.days.iter_mut().zip(&mut self.clicks)) {
            if !clicks.is_empty() && is_whole(number) {
                day.get_or_insert_with(Day::new).count(&std::mem::take(clicks), &mut table);
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.clicks.iter_mut().zip(other.clicks).for_each(|(own, theirs)| own.extend(theirs));
        for (own, theirs) in self.days.iter_mut().zip(other.days) {
            match (own, theirs) {
                (Some(own), Some(theirs)) => {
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
