//! One line of an access log.

use std::borrow::Cow;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use percent_encoding::percent_decode_str;
use shortstop_service::clicks::{Click, ClickSite, TallyBuilder};
use shortstop_shared::code::TypedPath;

/// The first six must be there.
const FIELDS: [&str; 10] = [
    "date",
    "time",
    "cs-method",
    "sc-status",
    "cs-uri-stem",
    "x-host-header",
    "cs(User-Agent)",
    "cs(Referer)",
    "c-ip",
    "c-country",
];
const REQUIRED: usize = 6;

/// For each of the file's columns, its place in [`FIELDS`].
pub struct Columns(Vec<Option<usize>>);

/// The log escapes what was sent once more, and `+` is not a space.
fn as_sent(field: &str) -> Cow<'_, str> {
    percent_decode_str(field).decode_utf8_lossy()
}

impl Columns {
    pub fn new(names: &str) -> Result<Self, String> {
        let place = |name: &str| FIELDS.iter().position(|field| field.eq_ignore_ascii_case(name));
        let places: Vec<_> = names.split_whitespace().map(place).collect();
        match (0..REQUIRED).find(|field| !places.contains(&Some(*field))) {
            Some(missing) => Err(format!("it has no {} column", FIELDS[missing])),
            None => Ok(Self(places)),
        }
    }

    /// Adds the line to `builder` if it is a click, and says whether it was.
    pub fn read(&self, line: &str, builder: &mut TallyBuilder) -> Result<bool, &'static str> {
        let (mut fields, mut start, mut count) = ([""; FIELDS.len()], 0, 0);
        for end in memchr::memchr_iter(b'\t', line.as_bytes()).chain([line.len()]) {
            if let (Some(Some(place)), false) = (self.0.get(count), &line[start..end] == "-") {
                fields[*place] = &line[start..end];
            }
            (start, count) = (end + 1, count + 1);
        }
        if count != self.0.len() {
            return Err("it has the wrong number of columns");
        }
        let [date, time, method, status, path, host, user_agent, referrer, address, country] = fields;
        if !matches!((method, status), ("GET", "302") | ("POST", "303")) {
            return Ok(false);
        }
        let Some(code) = TypedPath::parse(&as_sent(path)).ok().and_then(TypedPath::into_pattern) else {
            return Ok(false);
        };
        let moment = date
            .parse::<Date>()
            .and_then(|date| Offset::UTC.to_timestamp(date.to_datetime(time.parse::<Time>()?)));
        builder.add(Click {
            site: ClickSite::Host(host.into()),
            code,
            second: moment.map_err(|_| "its date or time is unreadable")?.as_second(),
            user_agent: &as_sent(user_agent),
            referrer: &as_sent(referrer),
            country,
            address: address.parse().ok(),
        });
        Ok(true)
    }
}
