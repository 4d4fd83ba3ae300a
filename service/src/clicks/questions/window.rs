//! A range of time, cut into the hours, days, weeks or months of a time zone.

use std::ops::{Range, RangeInclusive};

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ToSpan, Unit, ZonedDateTime};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use utoipa::{IntoParams, ToSchema};

use super::days::Counts;
use crate::clicks::schema::{DAY_SECONDS, QUARTER_SECONDS, second_of, time_at};
use crate::expiry::{DateMeans, parse_time};

const MAX_DAYS_BY_HOUR: i64 = 370;
const MAX_DAYS: i64 = 3_700;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Interval {
    Hour,
    #[default]
    Day,
    /// From Monday.
    Week,
    Month,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// A time, or a date in `timezone`. By default the first click, and no later than 30 days (or 2, by hour) before `to`.
    pub from: Option<String>,
    /// A time, or a date in `timezone`, which is included. By default now.
    pub to: Option<String>,
    /// An IANA name such as `Asia/Kolkata`, or an offset such as `+05:30`. By default UTC.
    pub timezone: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    #[schema(value_type = String, format = DateTime)]
    pub start: Timestamp,
    /// The start in the time zone asked for: a date, or a date and time.
    pub local: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HourOfWeek {
    /// 1 is Monday, and 7 Sunday.
    pub weekday: u8,
    pub hour: u8,
    pub clicks: u64,
}

#[derive(Clone)]
pub(super) struct Window {
    pub seconds: Range<u32>,
    /// With no `from`, a start is chosen once the clicks are known, at or before this.
    latest_start: Option<u32>,
    pub interval: Interval,
    zone: TimeZone,
}

fn out_of_range(_: jiff::Error) -> Error {
    Error::new(ErrorCode::InvalidRange, "The range runs off the calendar.")
}

fn parse_zone(name: &str) -> Option<TimeZone> {
    // A `+` that was not escaped in the query arrives as a space.
    let name = name.strip_prefix(' ').map_or_else(|| name.to_owned(), |offset| format!("+{offset}"));
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(&name).ok()?;
    let is_whole = |offset: Offset| offset.seconds().unsigned_abs().is_multiple_of(QUARTER_SECONDS);
    (zone.iana_name().is_some() || zone.to_fixed_offset().is_ok_and(is_whole)).then_some(zone)
}

impl Window {
    pub fn new(request: &Period, interval: Interval, now: Timestamp) -> Result<Self> {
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
        // The end of this quarter of an hour, so that a clock which is a little ahead hides no click.
        let soon = time_at((second_of(now) / QUARTER_SECONDS + 1).saturating_mul(QUARTER_SECONDS));
        let to = time("to", &request.to, DateMeans::End)?.unwrap_or(soon);
        let most_days = match interval {
            Interval::Hour => MAX_DAYS_BY_HOUR,
            _ => MAX_DAYS,
        };
        if from.is_some_and(|from| from >= to || to.duration_since(from) > days(most_days)) {
            let detail = format!("`from` must be before `to`, by up to {most_days} days at this interval.");
            return Err(Error::new(ErrorCode::InvalidRange, detail).in_field("from"));
        }
        let end = second_of(after(to, SignedDuration::from_millis(999)));
        let before_end = |count: i64| end.saturating_sub(count as u32 * DAY_SECONDS);
        let first = from.map_or(before_end(most_days), second_of);
        // The last day is one of the 30.
        let usual_start = match interval {
            Interval::Hour => before_end(2),
            _ => before_end(29).saturating_sub(1),
        };
        Ok(Self { seconds: first..end, latest_start: from.is_none().then_some(usual_start), interval, zone })
    }

    /// As long as from `from` to this one's end, and ending at `from`. Whole months give whole months.
    pub fn previous(&self, from: Timestamp) -> Result<Self> {
        let (start, end) = (self.local(second_of(from)), self.local(self.seconds.end));
        let is_monthly =
            [&start, &end].iter().all(|time| time.day() == 1 && time.time() == jiff::civil::Time::midnight());
        let length = start.until((if is_monthly { Unit::Month } else { Unit::Day }, &end));
        let first = length.and_then(|length| start.checked_sub(length)).map_err(out_of_range)?;
        Ok(Self {
            seconds: second_of(first.timestamp())..second_of(from),
            latest_start: None,
            ..self.clone()
        })
    }

    /// In UTC, since 1970.
    pub fn days(&self) -> RangeInclusive<u32> {
        self.seconds.start / DAY_SECONDS
            ..=self.seconds.end.saturating_sub(1).max(self.seconds.start) / DAY_SECONDS
    }

    /// Whether any of a quarter of an hour since 1970 lies in it.
    pub fn touches(&self, quarter: u32) -> bool {
        (self.seconds.start / QUARTER_SECONDS..self.seconds.end.div_ceil(QUARTER_SECONDS)).contains(&quarter)
    }

    pub fn end(&self) -> Timestamp {
        time_at(self.seconds.end)
    }

    fn local(&self, second: u32) -> ZonedDateTime {
        time_at(second).to_zoned_datetime(self.zone.clone())
    }

    pub fn zone_name(&self) -> String {
        let offset = || self.local(self.seconds.end).strftime("%:z").to_string();
        self.zone.iana_name().map_or_else(offset, str::to_owned)
    }

    /// Where the window begins, and a point for each of its intervals. Takes the first second of each quarter of
    /// an hour that has visits, in order.
    pub fn series(&self, quarters: &[(u32, Counts)]) -> Result<(Timestamp, Vec<Point>)> {
        let first_visit = quarters.first().map_or(u32::MAX, |(second, _)| *second);
        let first = self.latest_start.map_or(self.seconds.start, |latest| latest.min(first_visit));
        let mut start = self.floor(&self.local(first)).map_err(out_of_range)?;
        let from = if self.latest_start.is_some() { start.timestamp() } else { time_at(first) };
        let (mut points, mut quarters) = (Vec::new(), quarters.iter().peekable());
        while start.timestamp() < self.end() {
            let next = self.next(&start).map_err(out_of_range)?;
            let local = match self.interval {
                Interval::Hour => start.strftime("%Y-%m-%dT%H:%M").to_string(),
                _ => start.date().to_string(),
            };
            let (end, mut counts) = (second_of(next.timestamp()), Counts::default());
            while let Some((_, quarter)) = quarters.next_if(|(second, _)| *second < end) {
                counts += *quarter;
            }
            points.push(Point { start: start.timestamp(), local, counts });
            start = next;
        }
        Ok((from, points))
    }

    pub fn hours_of_week(&self, quarters: &[(u32, Counts)]) -> Vec<HourOfWeek> {
        let mut hours = Vec::from_iter((0..7 * 24).map(|at| HourOfWeek {
            weekday: at / 24 + 1,
            hour: at % 24,
            clicks: 0,
        }));
        for (second, counts) in quarters {
            let local = self.zone.to_datetime(time_at(*second));
            hours[local.weekday().to_monday_zero_offset() as usize * 24 + local.hour() as usize].clicks +=
                counts.clicks;
        }
        hours
    }

    fn start_of(&self, date: jiff::civil::Date) -> Result<ZonedDateTime, jiff::Error> {
        date.to_zoned_datetime(self.zone.clone())
    }

    fn floor(&self, time: &ZonedDateTime) -> Result<ZonedDateTime, jiff::Error> {
        match self.interval {
            Interval::Hour => time.checked_sub(SignedDuration::from_secs(
                i64::from(time.minute()) * 60 + i64::from(time.second()),
            )),
            Interval::Day => time.start_of_day(),
            Interval::Week => {
                self.start_of(time.date().checked_sub(time.weekday().to_monday_zero_offset().days())?)
            }
            Interval::Month => self.start_of(time.date().first_of_month()),
        }
    }

    fn next(&self, start: &ZonedDateTime) -> Result<ZonedDateTime, jiff::Error> {
        let later = match self.interval {
            Interval::Hour => start.checked_add(1.hour())?,
            Interval::Day => self.start_of(start.date().tomorrow()?)?,
            Interval::Week => self.start_of(start.date().checked_add(1.week())?)?,
            Interval::Month => self.start_of(start.date().checked_add(1.month())?)?,
        };
        // A change of offset could floor it back to where it was.
        let floored = self.floor(&later)?;
        Ok(if floored > *start { floored } else { later })
    }
}
