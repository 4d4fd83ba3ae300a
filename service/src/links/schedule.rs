//! A rule's days and hours, as people write them.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::routing::Schedule;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DASHES: [char; 2] = ['-', '–'];
const MINUTES_A_DAY: u16 = 24 * 60;
const MAX_RANGES: usize = 24;

fn refusal(detail: String) -> Error {
    Error::new(ErrorCode::InvalidRule, detail)
}

pub(super) fn parse_zone(name: &str) -> Result<TimeZone> {
    let zone = TimeZone::get(name.trim()).ok().filter(|zone| zone.iana_name().is_some());
    zone.ok_or_else(|| refusal(format!("{} is not a time zone, such as Europe/Berlin.", quoted(name))))
}

/// None for all day, every day.
pub(super) fn parse(days: &[String], hours: &[String], zone: Option<&TimeZone>) -> Result<Option<Schedule>> {
    if days.is_empty() && hours.is_empty() {
        return Ok(None);
    } else if hours.len() > MAX_RANGES {
        return Err(refusal(format!("`hours` has up to {MAX_RANGES} ranges.")));
    }
    let zone = zone.and_then(TimeZone::iana_name);
    let zone =
        zone.ok_or_else(|| refusal("Days and hours need a `timezone`, such as Europe/Berlin.".into()))?;
    let mut schedule = Schedule { zone: zone.into(), days: Vec::new(), hours: Vec::new() };
    let mut named = BTreeSet::new();
    for text in days {
        let unknown =
            || refusal(format!("{} is not a day or a range of days, such as sat or mon-fri.", quoted(text)));
        named.extend(parse_days(text).ok_or_else(unknown)?);
    }
    schedule.days.extend(named);
    for text in hours {
        let unknown = || refusal(format!("{} is not a range of hours, such as 11:30-14:00.", quoted(text)));
        schedule.hours.push(parse_hours(text).ok_or_else(unknown)?);
    }
    Ok(Some(schedule))
}

fn parse_days(text: &str) -> Option<impl Iterator<Item = u8>> {
    let day = |name: &str| {
        let name = name.trim().to_lowercase();
        (0..).zip(DAYS).find(|(_, day)| name.len() >= 3 && day.starts_with(&name)).map(|(number, _)| number)
    };
    let (first, last) = text.split_once(DASHES).unwrap_or((text, text));
    let (first, last): (u8, u8) = (day(first)?, day(last)?);
    Some((0..=(last + 7 - first) % 7).map(move |later| (first + later) % 7))
}

fn parse_hours(text: &str) -> Option<(u16, u16)> {
    // The minutes are needed, since `9-5` would be taken for twenty hours.
    let minute = |time: &str| {
        let (hour, minute) = time.trim().split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (u16::from(hour.parse::<u8>().ok()?), u16::from(minute.parse::<u8>().ok()?));
        Some(hour * 60 + minute).filter(|total| minute < 60 && *total <= MINUTES_A_DAY)
    };
    let (start, end) = text.split_once(DASHES)?;
    Some((minute(start)?, minute(end)?)).filter(|(start, end)| start != end && *start < MINUTES_A_DAY)
}

pub(super) fn show_days(schedule: &Schedule) -> Vec<String> {
    schedule.days.iter().filter_map(|day| Some(DAYS.get(usize::from(*day))?[..3].to_owned())).collect()
}

pub(super) fn show_hours(schedule: &Schedule) -> Vec<String> {
    let time = |minute: &u16| format!("{:02}:{:02}", minute / 60, minute % 60);
    schedule.hours.iter().map(|(start, end)| format!("{}-{}", time(start), time(end))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_and_hours_are_shown_in_one_spelling() {
        let (days, hours) = (["Sat – Monday".into(), "tues".into(), "sun".into()], ["9:00 - 24:00".into()]);
        let schedule = parse(&days, &hours, Some(&parse_zone("europe/berlin").unwrap())).unwrap().unwrap();
        assert_eq!(show_days(&schedule), ["mon", "tue", "sat", "sun"]);
        assert_eq!((show_hours(&schedule), &*schedule.zone), (vec!["09:00-24:00".into()], "Europe/Berlin"));
    }

    #[test]
    fn what_is_in_doubt_is_refused() {
        for text in [
            "9-5",
            "9:00",
            "9:60-10:00",
            "24:00-1:00",
            "1:00-24:01",
            "9:00-9:00",
            "9:0-10:0",
            "9:00am-5:00pm",
        ] {
            assert_eq!(parse_hours(text), None, "{text}");
        }
        for text in ["", "t", "mon-", "1", "weekdays"] {
            assert!(parse_days(text).is_none(), "{text}");
        }
    }
}
