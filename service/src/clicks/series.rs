//! A range of time, cut into the hours or days of a time zone.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use utoipa::{IntoParams, ToSchema};

use super::counts::{Day, DayNumber, QUARTER_SECONDS, QUARTERS_A_DAY, quarter_of, start_of_quarter};
use crate::expiry::{DateMeans, parse_time};

const MAX_DAYS_BY_HOUR: i64 = 370;
const MAX_DAYS: i64 = 3_700;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Interval {
    Hour,
    #[default]
    Day,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StatsRequest {
    /// A time, or a date in `timezone`. By default the first click, and no later than 30 days (or 2, by hour) before `to`.
    pub from: Option<String>,
    /// A time, or a date in `timezone`, which is included. By default now.
    pub to: Option<String>,
    #[param(inline)]
    pub interval: Option<Interval>,
    /// An IANA name such as `Asia/Kolkata`, or an offset such as `+05:30`. By default UTC.
    pub timezone: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    #[schema(value_type = String, format = DateTime)]
    pub start: Timestamp,
    /// The start in the time zone asked for: a date, or a date and time.
    pub local: String,
    pub clicks: u64,
    pub bots: u64,
}

/// From the start of one quarter of an hour to just before another.
pub(super) struct Window {
    first: u32,
    end: u32,
    /// With no `from`, a start is chosen once the clicks are known, at or before this.
    latest_start: Option<u32>,
    pub interval: Interval,
    zone: TimeZone,
}

fn parse_zone(name: &str) -> Option<TimeZone> {
    // A `+` that was not escaped in the query arrives as a space.
    let name = name.strip_prefix(' ').map_or_else(|| name.to_owned(), |offset| format!("+{offset}"));
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(&name).ok()?;
    let is_whole = |offset: Offset| i64::from(offset.seconds()) % QUARTER_SECONDS == 0;
    (zone.iana_name().is_some() || zone.to_fixed_offset().is_ok_and(is_whole)).then_some(zone)
}

impl Window {
    pub fn new(request: &StatsRequest, now: Timestamp) -> Result<Self> {
        let zone = request.timezone.as_deref().map_or(Ok(TimeZone::UTC), |name| {
            let detail = format!("{} is not a time zone, such as Europe/Berlin or +05:30.", quoted(name));
            parse_zone(name)
                .ok_or_else(|| Error::new(ErrorCode::InvalidTimezone, detail).in_field("timezone"))
        })?;
        let time = |field, text: &Option<String>, means| {
            text.as_deref()
                .map(|text| parse_time(text, means, &zone).map_err(|error| error.in_field(field)))
                .transpose()
        };
        let from = time("from", &request.from, DateMeans::Start)?;
        let to =
            time("to", &request.to, DateMeans::End)?.unwrap_or(after(now, SignedDuration::from_millis(1)));
        let interval = request.interval.unwrap_or_default();
        let most_days = match interval {
            Interval::Hour => MAX_DAYS_BY_HOUR,
            Interval::Day => MAX_DAYS,
        };
        if from.is_some_and(|from| from >= to || to.duration_since(from) > days(most_days)) {
            let detail = format!("`from` must be before `to`, by up to {most_days} days at this interval.");
            return Err(Error::new(ErrorCode::InvalidRange, detail).in_field("from"));
        }
        let end = quarter_of((to.as_millisecond() - 1) / 1000).saturating_add(1);
        let before_end = |count: i64| end.saturating_sub(quarter_of(days(count).as_secs()));
        let first = from.map_or(before_end(most_days), |from| quarter_of(from.as_second()));
        // The last day is one of the 30.
        let usual_start = match interval {
            Interval::Hour => before_end(2),
            Interval::Day => before_end(29).saturating_sub(1),
        };
        let latest_start = from.is_none().then_some(usual_start);
        Ok(Self { first, end, latest_start, interval, zone })
    }

    pub fn days(&self) -> (DayNumber, DayNumber) {
        (self.first / QUARTERS_A_DAY, self.end.saturating_sub(1) / QUARTERS_A_DAY)
    }

    pub fn end(&self) -> Timestamp {
        start_of_quarter(self.end)
    }

    pub fn zone_name(&self) -> String {
        self.zone.iana_name().map_or_else(
            || self.end().to_zoned_datetime(self.zone.clone()).strftime("%:z").to_string(),
            str::to_owned,
        )
    }

    /// The day's clicks and bots that lie in the window, by quarter of an hour since 1970.
    pub fn within<'a>(&'a self, day: &'a Day) -> impl Iterator<Item = (u32, (u64, u64))> {
        let quarters =
            day.quarters.iter().map(|(quarter, counts)| (day.day * QUARTERS_A_DAY + quarter, *counts));
        quarters.filter(|(quarter, _)| (self.first..self.end).contains(quarter))
    }

    /// Where the window begins, and a point for each of its hours or days. `days` are in order.
    pub fn series(&self, days: &[Day]) -> Result<(Timestamp, Vec<Point>)> {
        let mut quarters = days.iter().flat_map(|day| self.within(day)).peekable();
        let first = self
            .latest_start
            .map_or(self.first, |latest| quarters.peek().map_or(latest, |(first, _)| latest.min(*first)));
        let out_of_range = |_| Error::new(ErrorCode::InvalidRange, "The range runs off the calendar.");
        let mut start = self
            .floor(&start_of_quarter(first).to_zoned_datetime(self.zone.clone()))
            .map_err(out_of_range)?;
        let from = if self.latest_start.is_some() { start.timestamp() } else { start_of_quarter(first) };
        let mut points = Vec::new();
        while start.timestamp() < self.end() {
            let next = self.next(&start).map_err(out_of_range)?;
            let local = match self.interval {
                Interval::Hour => start.strftime("%Y-%m-%dT%H:%M").to_string(),
                Interval::Day => start.date().to_string(),
            };
            let mut point = Point { start: start.timestamp(), local, clicks: 0, bots: 0 };
            let end = quarter_of(next.timestamp().as_second());
            while let Some((_, (clicks, bots))) = quarters.next_if(|(quarter, _)| *quarter < end) {
                point.clicks += clicks;
                point.bots += bots;
            }
            points.push(point);
            start = next;
        }
        Ok((from, points))
    }

    fn floor(&self, time: &ZonedDateTime) -> Result<ZonedDateTime, jiff::Error> {
        match self.interval {
            Interval::Hour => time.checked_sub(SignedDuration::from_secs(
                i64::from(time.minute()) * 60 + i64::from(time.second()),
            )),
            Interval::Day => time.start_of_day(),
        }
    }

    fn next(&self, start: &ZonedDateTime) -> Result<ZonedDateTime, jiff::Error> {
        let later = match self.interval {
            Interval::Hour => start.checked_add(1.hour())?,
            Interval::Day => start.date().tomorrow()?.to_zoned_datetime(self.zone.clone())?,
        };
        // A change of offset could floor it back to where it was.
        let floored = self.floor(&later)?;
        Ok(if floored > *start { floored } else { later })
    }
}
