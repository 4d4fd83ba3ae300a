//! One line of an access log.

use std::borrow::Cow;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use percent_encoding::percent_decode_str;
use shortstop_service::clicks::{Answered, BatchBuilder, Click, Site};
use shortstop_shared::code::TypedPath;
use shortstop_shared::routing::Choice;

/// The first six must be there.
const FIELDS: [&str; 12] = [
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
    "cs-uri-query",
    "sc-content-type",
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

    /// Adds the line to `builder` if it is a visit to a code, and says whether that was a click.
    pub fn read(&self, line: &str, builder: &mut BatchBuilder) -> Result<bool, &'static str> {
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
        let [
            date,
            time,
            method,
            status,
            path,
            host,
            user_agent,
            referrer,
            address,
            country,
            query,
            content_type,
        ] = fields;
        let answer = match (method, status) {
            ("GET", "302") | ("POST", "303") => Answered::SentOn,
            ("GET", "307") => Answered::Fallback,
            ("GET", "404") => Answered::NotFound,
            ("GET", "410") => Answered::Gone,
            _ => return Ok(false),
        };
        let path = as_sent(path);
        if TypedPath::parse(&path).is_err() {
            return Ok(false);
        }
        let moment = date
            .parse::<Date>()
            .and_then(|date| Offset::UTC.to_timestamp(date.to_datetime(time.parse::<Time>()?)));
        builder.add(Click {
            site: Site::host(host, answer),
            path: &path,
            query: &as_sent(query),
            choice: Choice::from_content_type(&as_sent(content_type), &mut String::new()),
            second: moment.map_err(|_| "its date or time is unreadable")?.as_second(),
            user_agent: &as_sent(user_agent),
            referrer: &as_sent(referrer),
            country,
            address: address.parse().ok(),
            is_locatable: true,
        });
        Ok(answer == Answered::SentOn)
    }
}
