//! Numbers, times and addresses as people read them.

use jiff::SignedDuration;
use shortstop_shared::directory::host_name;
use shortstop_shared::link::Status;

const DAY: u64 = 86_400;

/// With commas between the thousands.
pub fn number(count: &u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", number(&thousands), count % 1000),
    }
}

pub fn counted(count: &u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if *count == 1 { "" } else { "s" })
}

/// In the largest unit that says it exactly.
pub fn exact_length(length: SignedDuration) -> String {
    let seconds = length.as_secs().unsigned_abs();
    let units = [(365 * DAY, "year"), (DAY, "day"), (3_600, "hour"), (60, "minute")];
    let (unit, noun) =
        units.into_iter().find(|(unit, _)| seconds.is_multiple_of(*unit)).unwrap_or((1, "second"));
    counted(&(seconds / unit), noun)
}

/// Rounded to the largest unit that says it well.
fn length(length: SignedDuration) -> String {
    let seconds = length.as_secs().unsigned_abs();
    let (unit, noun) = match seconds {
        0..60 => (1, "second"),
        60..3_570 => (60, "minute"),
        3_570..84_600 => (3_600, "hour"),
        _ if seconds < 364 * DAY + DAY / 2 => (DAY, "day"),
        _ => (365 * DAY, "year"),
    };
    counted(&((seconds + unit / 2) / unit), noun)
}

pub fn relative(ahead: SignedDuration) -> String {
    match ahead.as_secs() {
        1.. => format!("in {}", length(ahead)),
        -59..=0 => "just now".into(),
        _ => format!("{} ago", length(ahead)),
    }
}

pub fn cut(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A web address without its scheme, and no longer than a line can show.
pub fn brief(url: &str) -> String {
    cut(url.trim_prefix("https://").trim_prefix("http://"), 160)
}

/// One of our own hosts, in its own script. A destination's host stays in punycode, which cannot deceive.
pub fn host(host: &str) -> String {
    let name = host_name(host);
    format!("{}{}", idna::domain_to_unicode(name).0, &host[name.len()..])
}

/// A short URL as it was typed, not as it is escaped.
pub fn short(short_url: &str, code: &str) -> String {
    format!("{}/{code}", host(short_url.split('/').nth(2).unwrap_or_default()))
}

pub fn status(status: &Status) -> &'static str {
    match status {
        Status::Active => "Active",
        Status::Scheduled => "Scheduled",
        Status::Paused => "Paused",
        Status::UsedUp => "Used up",
        Status::Expired => "Expired",
        Status::Deleted => "Deleted",
        Status::TakenDown => "Taken down",
    }
}

/// The address carries only a name, so that nobody can put words of their own on our page.
pub fn notice(done: &str) -> Option<&'static str> {
    Some(match done {
        "saved" => "Changes saved.",
        "pause" => "Link paused.",
        "resume" => "Link resumed.",
        "keep" => "This link now never expires.",
        "delete" => "Link deleted.",
        "restore" => "Link restored.",
        "take-down" => "Link taken down.",
        "lift" => "Takedown lifted.",
        "dismiss" => "Report dismissed.",
        "password" => "Password changed.",
        "revoke" => "Key revoked.",
        "move" => "Link moved.",
        "set-member" => "Membership saved.",
        "remove-member" => "Member removed.",
        "workspace-left" => "You have left the workspace.",
        "workspace-deleted" => "Workspace deleted.",
        "removing" => "Account removed. Its links are being moved.",
        "end" | "end-others" => "Signed out there.",
        "remove-factor" => "Second factor removed.",
        "part-identity" => "Identity removed.",
        "joined" => "You can now use single sign-on.",
        "host-added" => "Host added.",
        "host-removed" => "Host removed.",
        "sweeping" => "The links are being taken down.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped() {
        assert_eq!(
            [0, 999, 1_000, 12_003_040].map(|count| number(&count)),
            ["0", "999", "1,000", "12,003,040"]
        );
    }

    #[test]
    fn an_exact_length_is_not_rounded() {
        let lengths = [36, 30 * 24, 500 * 24].map(|hours| exact_length(SignedDuration::from_hours(hours)));
        assert_eq!(lengths, ["36 hours", "30 days", "500 days"]);
    }

    #[test]
    fn a_length_just_short_of_a_unit_reads_as_that_unit() {
        for (seconds, expected) in [
            (30 * 86_400 - 2, "in 30 days"),
            (3_599, "in 1 hour"),
            (86_399, "in 1 day"),
            (365 * 86_400 - 2, "in 1 year"),
            (-5, "just now"),
            (-7_200, "2 hours ago"),
        ] {
            assert_eq!(relative(SignedDuration::from_secs(seconds)), expected);
        }
    }
}
