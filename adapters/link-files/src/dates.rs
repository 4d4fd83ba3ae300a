//! Dates as people and other programs spell them.

use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};
use shortstop_service::expiry::{DateMeans, parse_time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateFault {
    NotADate,
    /// The day, month and year could be in more than one order.
    Ambiguous,
    /// The layout is month first and this date is not, so a spreadsheet may have rewritten them all.
    AgainstLayout,
}

#[derive(Clone)]
pub struct Calendar {
    pub zone: TimeZone,
    /// What the user said.
    pub order: Option<DateOrder>,
    /// Whether the layout writes `3/4/2027` for the 4th of March.
    pub slashes_are_month_first: bool,
}

impl Calendar {
    pub fn read(&self, text: &str, date_means: DateMeans) -> Result<Timestamp, DateFault> {
        let standard = match text.parse::<f64>() {
            Ok(number) if text.len() != "20270304".len() || text.contains('.') => self.counted(number),
            _ if text.parse::<Timestamp>().is_ok() => Some(text.to_owned()),
            _ => self.spelled(text)?,
        };
        standard.and_then(|text| parse_time(&text, date_means, &self.zone).ok()).ok_or(DateFault::NotADate)
    }

    /// Unix seconds or milliseconds, or a spreadsheet's count of days. No two overlap from 1982 to 2173.
    fn counted(&self, number: f64) -> Option<String> {
        match number {
            3e4..1e5 => {
                let day = date(1899, 12, 30).checked_add(Span::new().days(number as i64)).ok()?;
                let seconds = Span::new().seconds((number.fract() * 86_400.0).round() as i64);
                match seconds.is_zero() {
                    true => Some(day.to_string()),
                    false => instant(DateTime::from(day).checked_add(seconds).ok()?, &self.zone),
                }
            }
            1e8..1e11 => Some(Timestamp::from_second(number as i64).ok()?.to_string()),
            1e11..1e14 => Some(Timestamp::from_millisecond(number as i64).ok()?.to_string()),
            _ => None,
        }
    }

    fn spelled(&self, text: &str) -> Result<Option<String>, DateFault> {
        let text = text.to_lowercase();
        let Some(colon) = text.find(':') else { return Ok(Some(self.day(&text)?.to_string())) };
        let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
        let (date, clock) = (self.day(day)?, clock(&text[day.len()..]));
        Ok(clock.and_then(|(time, offset)| {
            instant(date.to_datetime(time), &offset.map_or_else(|| self.zone.clone(), TimeZone::fixed))
        }))
    }

    fn day(&self, text: &str) -> Result<Date, DateFault> {
        let (mut numbers, mut month) = (Vec::new(), None);
        for word in text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
            if let Some(named) = self::month(word) {
                month = Some(named);
            } else if !WEEKDAYS.iter().any(|name| is_short_for(word, name))
                && !["t", "at", "of", "st", "nd", "rd", "th"].contains(&word)
            {
                return Err(DateFault::NotADate);
            }
        }
        numbers.extend(text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()));
        let on = |year: &str, month: i16, day: &str| {
            let century = match year.len() {
                2 => 2000,
                4 => 0,
                _ => return None,
            };
            Date::new(century + year.parse::<i16>().ok()?, month.try_into().ok()?, day.parse().ok()?).ok()
        };
        let numbered = |year, month: &str, day| on(year, month.parse().ok()?, day);
        match (month, numbers.as_slice()) {
            (Some(month), [year, day]) if year.len() == 4 => on(year, month, day),
            (Some(month), [day, year]) => on(year, month, day),
            (None, [all]) if all.len() == 8 => numbered(&all[..4], &all[4..6], &all[6..]),
            (None, [year, month, day]) if year.len() == 4 => numbered(year, month, day),
            (None, [first, second, year]) => {
                let (day_first, month_first) = (numbered(year, second, first), numbered(year, first, second));
                let by_layout = self.slashes_are_month_first && text.contains('/');
                // 30/01/31 may as well begin with its year.
                let year_first = numbered(first, second, year).filter(|_| year.len() <= 2);
                match (self.order, day_first, month_first) {
                    (Some(DateOrder::YearFirst), ..) => year_first,
                    (Some(DateOrder::DayFirst), ..) => day_first,
                    (Some(DateOrder::MonthFirst), ..) => month_first,
                    (None, Some(_), None) if by_layout => return Err(DateFault::AgainstLayout),
                    (None, Some(one), Some(other)) if one != other && !by_layout => {
                        return Err(DateFault::Ambiguous);
                    }
                    (None, ..)
                        if !by_layout && year_first.is_some() && year_first != month_first.or(day_first) =>
                    {
                        return Err(DateFault::Ambiguous);
                    }
                    (None, ..) => month_first.or(day_first),
                }
            }
            _ => None,
        }
        .ok_or(DateFault::NotADate)
    }
}

fn is_short_for(word: &str, name: &str) -> bool {
    word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The number of the month that `word` names.
pub fn month(word: &str) -> Option<i16> {
    (1..).zip(MONTHS).find(|(_, name)| is_short_for(word, name)).map(|(number, _)| number)
}

/// An IANA name, or an offset.
pub fn zone(name: &str) -> Option<TimeZone> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).ok()
}

/// Whether a heading's remark names a zone other than UTC, as `CET`, `GMT+1` and `Asia/Tokyo` do.
pub fn names_a_zone(remark: &str) -> bool {
    let is_initials =
        remark.len() <= 4 && remark.ends_with('T') && remark.bytes().all(|b| b.is_ascii_uppercase());
    match ["UTC", "GMT"].iter().find_map(|name| remark.to_uppercase().strip_prefix(name).map(str::len)) {
        Some(offset_length) => offset_length > 0,
        None => is_initials || zone(remark).is_some(),
    }
}

fn instant(time: DateTime, zone: &TimeZone) -> Option<String> {
    // The last day of the calendar, which people write for "never", is past the last instant.
    let last = (time.year() == 9999).then_some(Timestamp::MAX);
    Some(zone.to_timestamp(time).ok().or(last)?.to_string())
}

/// Such as `6:30 pm`, `18:30:00.5 utc` or `18:30 +0200`.
fn clock(text: &str) -> Option<(Time, Option<Offset>)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.".contains(c)).unwrap_or(text.len()));
    let (hour, minutes) = digits.split_once(':')?;
    let (mut hour, rest): (u8, _) = (hour.parse().ok()?, rest.replace('.', ""));
    let mut rest = rest.trim();
    for (half, start) in [("am", 0), ("pm", 12)] {
        if let Some(after) = rest.strip_prefix(half).filter(|_| (1..=12).contains(&hour)) {
            (hour, rest) = (hour % 12 + start, after.trim());
        }
    }
    let after_name = ["utc", "gmt", "z"].iter().find_map(|name| rest.strip_prefix(name));
    let offset = match (after_name, rest) {
        (None, "") => None,
        (Some(""), _) => Some(Offset::UTC),
        (Some(offset), _) | (None, offset) => jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(offset)
            .ok()?
            .to_fixed_offset()
            .ok()
            .map(Some)?,
    };
    Some((format!("{hour:02}:{minutes}").parse().ok()?, offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calendar(order: Option<DateOrder>, slashes_are_month_first: bool) -> Calendar {
        Calendar { zone: TimeZone::UTC, order, slashes_are_month_first }
    }

    fn start(calendar: &Calendar, text: &str) -> Result<String, DateFault> {
        calendar.read(text, DateMeans::Start).map(|time| time.to_string())
    }

    #[test]
    fn every_spelling_of_a_day_is_that_day() {
        let spellings = "2027-01-31|2027/1/31|20270131|31/1/2027|1/31/27|31.01.2027|31-Jan-27|31 January 2027|\
            Sunday, January 31st, 2027|2027年1月31日|46418|1801353600|1801353600000";
        for text in spellings.split('|') {
            let read = start(&calendar(None, false), text);
            assert_eq!(read.as_deref(), Ok("2027-01-31T00:00:00Z"), "{text}");
        }
    }

    #[test]
    fn every_spelling_of_a_time_is_that_time() {
        let spellings = "2027-01-31T18:00:00|2027-01-31 18:00|1/31/2027 6:00 PM|31.01.2027 18:00:00.000 UTC|\
            2027-01-31 20:00:00 +0200|Sun, 31 Jan 2027 18:00:00 GMT|Jan 31, 2027 at 6:00\u{202f}p.m.|46418.75";
        for text in spellings.split('|') {
            let read = start(&calendar(None, false), text);
            assert_eq!(read.as_deref(), Ok("2027-01-31T18:00:00Z"), "{text}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_never_guessed() {
        assert_eq!(start(&calendar(None, false), "3/4/2027"), Err(DateFault::Ambiguous));
        assert_eq!(start(&calendar(None, true), "3.4.2027"), Err(DateFault::Ambiguous));
        assert_eq!(start(&calendar(None, true), "21/11/2027"), Err(DateFault::AgainstLayout));
        assert_eq!(start(&calendar(None, true), "3/4/2027").unwrap(), "2027-03-04T00:00:00Z");
        for text in ["30/01/31", "30-01-31"] {
            assert_eq!(start(&calendar(None, false), text), Err(DateFault::Ambiguous));
            assert_eq!(
                start(&calendar(Some(DateOrder::YearFirst), false), text).unwrap(),
                "2030-01-31T00:00:00Z"
            );
        }
        let day_first = calendar(Some(DateOrder::DayFirst), true);
        assert_eq!(start(&day_first, "3/4/2027").unwrap(), "2027-04-03T00:00:00Z");
        assert_eq!(start(&day_first, "1/31/2027"), Err(DateFault::NotADate));
    }

    #[test]
    fn other_text_is_not_a_date() {
        for text in ["soon", "2027", "30", "2027-02-30", "Jan 2027", "2027-01-31 18:00 EST", ":"] {
            assert_eq!(start(&calendar(None, false), text), Err(DateFault::NotADate), "{text}");
        }
    }
}
