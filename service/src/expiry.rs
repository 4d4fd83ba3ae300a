//! When a link starts and ends, from the ways that people write it.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, whole_milliseconds};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};

const LONGEST_SECONDS: u64 = 1000 * 366 * 86_400;

/// Seconds, or a number with `s`, `m`, `h`, `d` or `w`. It counts from the link's start, if that is still to come.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(untagged, expecting = "a number of seconds, or a text such as \"90m\" or \"7d\"")]
pub enum Duration {
    Seconds(u64),
    Text(String),
}

/// An expiry as it was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expiry {
    Unstated,
    Never,
    At(Timestamp),
    In(SignedDuration),
}

impl Expiry {
    pub fn parse(at: &Option<Option<String>>, within: &Option<Option<Duration>>) -> Result<Self> {
        match (at.as_ref().map(Option::as_ref), within.as_ref().map(Option::as_ref)) {
            (None, None) => Ok(Self::Unstated),
            (Some(None), None | Some(None)) | (None, Some(None)) => Ok(Self::Never),
            (Some(Some(text)), None) => parse_time(text, DateMeans::End, &TimeZone::UTC)
                .map(Self::At)
                .map_err(|error| error.in_field("expires_at")),
            (None, Some(Some(length))) => match length {
                Duration::Seconds(seconds) => parse_duration(&seconds.to_string()),
                Duration::Text(text) => parse_duration(text),
            }
            .map(Self::In)
            .map_err(|error| error.in_field("expires_in")),
            (Some(_), Some(_)) => {
                let detail = "Give `expires_at` or `expires_in`, not both.";
                Err(Error::new(ErrorCode::InvalidDate, detail).in_field("expires_at"))
            }
        }
    }

    pub fn in_future(self, now: Timestamp) -> Result<Self> {
        match self {
            Self::At(end) if end <= now => {
                let detail = format!("The expiry {end} is in the past.");
                Err(Error::new(ErrorCode::InvalidDate, detail).in_field("expires_at"))
            }
            _ => Ok(self),
        }
    }

    pub fn resolve(self, start: Timestamp, unstated: Option<Timestamp>) -> Option<Timestamp> {
        match self {
            Self::Unstated => unstated,
            Self::Never => None,
            Self::At(end) => Some(end),
            Self::In(length) => Some(after(start, length)),
        }
    }
}

/// Which moment of its day a bare date stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DateMeans {
    Start,
    End,
}

/// An RFC 3339 time, or a bare date in `zone`.
pub fn parse_time(text: &str, date_means: DateMeans, zone: &TimeZone) -> Result<Timestamp> {
    let text = text.trim();
    let refuse = |why: &str| Error::new(ErrorCode::InvalidDate, format!("{} {why}.", quoted(text)));
    let time = if let Ok(date) = Date::strptime("%Y-%m-%d", text) {
        let time = if date_means == DateMeans::Start { Time::MIN } else { Time::MAX };
        zone.to_timestamp(date.to_datetime(time)).ok()
    } else if let Ok(time) = text.parse() {
        Some(time)
    } else if Pieces::parse(text)
        .is_ok_and(|pieces| pieces.offset().is_some() && pieces.date().year() == 9999)
    {
        None
    } else if text.parse::<DateTime>().is_ok() {
        return Err(refuse("has no offset from UTC. Add one, such as Z or +02:00"));
    } else {
        return Err(refuse("is not a date. Write 2030-01-31 or 2030-01-31T18:00:00Z"));
    };
    // The calendar ends a day short of 9999-12-31, which people write for "never".
    let time = time.or_else(|| text.starts_with("9999").then_some(Timestamp::MAX));
    let time = time.filter(|time| *time >= Timestamp::UNIX_EPOCH);
    time.map(whole_milliseconds).ok_or_else(|| refuse("is before 1970"))
}

pub fn parse_duration(text: &str) -> Result<SignedDuration> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit_seconds = match unit.trim_start() {
        "" | "s" => Some(1),
        "m" => Some(60),
        "h" => Some(3_600),
        "d" => Some(86_400),
        "w" => Some(604_800),
        _ => None,
    };
    unit_seconds
        .and_then(|unit| number.parse::<u64>().ok()?.checked_mul(unit))
        .filter(|seconds| (1..=LONGEST_SECONDS).contains(seconds))
        .map(|seconds| SignedDuration::from_secs(seconds.cast_signed()))
        .ok_or_else(|| {
            let text = quoted(text);
            let detail =
                format!("{text} is not a duration from 1 second to 1,000 years. Write 90m, 12h, 7d or 2w.");
            Error::new(ErrorCode::InvalidDuration, detail)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end(text: &str) -> Result<String> {
        parse_time(text, DateMeans::End, &TimeZone::UTC).map(|time| time.to_string())
    }

    #[test]
    fn a_bare_date_runs_through_its_day() {
        assert_eq!(end("2099-01-31").unwrap(), "2099-01-31T23:59:59.999Z");
        assert_eq!(end("2099-01-31T10:00:00+05:30").unwrap(), "2099-01-31T04:30:00Z");
        assert!(end("9999-12-31").unwrap().starts_with("9999-12-30"));
        assert!(end("9999-12-31T23:59:59Z").unwrap().starts_with("9999-12-30"));
    }

    #[test]
    fn a_doubtful_time_is_refused_with_the_cause() {
        assert!(end("2099-01-31T10:00:00").unwrap_err().detail.contains("no offset"));
        assert!(end("3/4/2099").unwrap_err().detail.contains("not a date"));
        assert!(end("9999-12-39").unwrap_err().detail.contains("not a date"));
        assert!(end("2099-02-30").unwrap_err().detail.contains("not a date"));
        assert!(end("1969-01-01").unwrap_err().detail.contains("before 1970"));
    }

    #[test]
    fn durations_have_units() {
        for (text, seconds) in [("45", 45), ("90m", 5_400), ("7d", 604_800), ("2 w", 1_209_600)] {
            assert_eq!(parse_duration(text).unwrap().as_secs(), seconds);
        }
        for text in ["0", "-1", "1.5h", "1M", "d", "", "99999999999999999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
