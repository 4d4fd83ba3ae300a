//! The fields that say when a link starts and ends.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use shortstop_service::expiry::Duration;
use shortstop_service::settings::Period;
use shortstop_shared::Result;
use shortstop_shared::error::quoted;

use crate::form::{Form, mistake};
use crate::session::Session;
use crate::wording;

const CHOICES: [(&str, &str); 7] = [
    ("1h", "In 1 hour"),
    ("1d", "In 1 day"),
    ("7d", "In 7 days"),
    ("30d", "In 30 days"),
    ("365d", "In 1 year"),
    ("date", "On a date…"),
    ("never", "Never"),
];

/// The values and labels of the "Expires" menu. Given the deployment's default, it begins with that.
pub fn choices(default: Option<Period>) -> Vec<(&'static str, String)> {
    let label = |Period(length)| {
        length.map_or("Never".into(), |length| {
            format!("In {}, or never for an alias", wording::exact_length(length))
        })
    };
    let others = CHOICES.iter().filter(|(value, _)| *value != "never" || default != Some(Period(None)));
    let others = others.map(|(value, label)| (*value, (*label).to_owned()));
    default.map(|default| ("", label(default))).into_iter().chain(others).collect()
}

/// A time as a `datetime-local` field holds it.
pub fn local(session: &Session, time: Option<Timestamp>) -> Option<String> {
    time.map(|time| session.format(&time, "%Y-%m-%dT%H:%M"))
}

/// Reads a `datetime-local` field in the zone that its page was drawn in, and gives RFC 3339.
pub fn time(form: &Form, name: &'static str) -> Result<Option<String>> {
    form.optional(name).map(|text| in_zone(&text, form.get("zone"), name)).transpose()
}

pub fn in_zone(text: &str, zone: &str, name: &'static str) -> Result<String> {
    let zone = TimeZone::get(zone).map_err(|_| mistake(name, "The time zone is unknown."))?;
    let time = text.parse::<DateTime>().and_then(|time| zone.to_timestamp(time));
    let unreadable =
        |_| mistake(name, format!("{} is not a date and time, such as 2030-01-31 18:00.", quoted(text)));
    Ok(time.map_err(unreadable)?.to_string())
}

/// The menu and its date as one value. The date counts only while the menu asks for it.
pub fn typed(form: &Form) -> String {
    match form.get("expires") {
        "date" => format!("date {}", form.get("expires_at")),
        other => other.to_owned(),
    }
}

/// A request's `expires_at` and `expires_in`.
pub type Stated = (Option<Option<String>>, Option<Option<Duration>>);

pub fn stated(form: &Form) -> Result<Stated> {
    Ok(match form.get("expires") {
        "" => (None, None),
        "never" => (Some(None), None),
        "date" => {
            let missing = || mistake("expires_at", "Choose the date and time when the link ends.");
            (Some(Some(time(form, "expires_at")?.ok_or_else(missing)?)), None)
        }
        length => (None, Some(Some(Duration::Text(length.to_owned())))),
    })
}
