//! The days and hours at which a rule applies.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// An IANA name.
    pub zone: String,
    /// From 0 for Monday. Every day if empty.
    pub days: Vec<u8>,
    /// Each from one minute of the day up to another, which is of the next day if it is not later. All day if empty.
    pub hours: Vec<(u16, u16)>,
}

impl Schedule {
    /// Hours that run past midnight belong to the day on which they begin.
    pub(super) fn includes(&self, time: Timestamp) -> bool {
        // The zones are built in, and never lose a name.
        let local = TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC).to_datetime(time);
        let minute = u16::from(local.hour().unsigned_abs()) * 60 + u16::from(local.minute().unsigned_abs());
        let [today, yesterday] = [local.weekday(), local.weekday().previous()].map(|day| {
            self.days.is_empty() || self.days.contains(&day.to_monday_zero_offset().unsigned_abs())
        });
        let is_within = |&(start, end): &(u16, u16)| match start < end {
            true => today && (start..end).contains(&minute),
            false => (today && minute >= start) || (yesterday && minute < end),
        };
        if self.hours.is_empty() { today } else { self.hours.iter().any(is_within) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_friday_night_runs_into_saturday_in_summer_and_in_winter() {
        let night = Schedule { zone: "Europe/Berlin".into(), days: vec![4], hours: vec![(22 * 60, 2 * 60)] };
        for (time, expected) in [
            ("2030-01-04T20:59:59Z", false),
            ("2030-01-04T21:00:00Z", true),
            ("2030-01-05T00:59:59Z", true),
            ("2030-01-05T01:00:00Z", false),
            ("2030-01-04T00:30:00Z", false),
            ("2030-01-05T21:30:00Z", false),
            ("2030-07-05T20:00:00Z", true),
            ("2030-07-06T00:00:00Z", false),
        ] {
            assert_eq!(night.includes(time.parse().unwrap()), expected, "{time}");
        }
    }
}
