//! The click log's columns. Values that go together share a column, with tabs between them, which takes half
//! the room and time of a column each.

use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey};

use crate::columns::Field::{self, Hash, Integer, Label};

/// As [`LinkKey`] is written.
pub const LINK: Field = Label("link");
/// In Unix seconds.
pub const TIME: Field = Integer("time");
/// An [`Outcome`].
pub const OUTCOME: Field = Label("outcome");
/// 0 where there is none.
pub const VISITOR: Field = Hash("visitor");
/// Country and city.
pub const PLACE: Field = Label("place");
/// Device, browser and operating system.
pub const AGENT: Field = Label("agent");
pub const REFERRER: Field = Label("referrer");
/// Source, and the five UTM values.
pub const CAMPAIGN: Field = Label("campaign");
/// The URL, and the number of the rule that chose it, if one did.
pub const DESTINATION: Field = Label("destination");
pub const PATH: Field = Label("path");

pub const CLICK_FIELDS: &[Field] =
    &[LINK, TIME, OUTCOME, VISITOR, PLACE, AGENT, REFERRER, CAMPAIGN, DESTINATION, PATH];

/// Only in the journal: the workspace in whose log a row belongs.
pub const LOG: Field = Label("log");

pub const SEPARATOR: char = '\t';
pub const DAY_SECONDS: u32 = 86_400;
/// Every time zone's hours begin on a quarter of an hour.
pub const QUARTER_SECONDS: u32 = 900;

pub fn second_of(time: jiff::Timestamp) -> u32 {
    time.as_second().clamp(0, u32::MAX.into()) as u32
}

pub fn time_at(second: u32) -> jiff::Timestamp {
    jiff::Timestamp::from_second(second.into()).unwrap_or_default()
}

pub fn link_key(label: &str) -> LinkKey {
    let (domain, code) = label.split_once('#').unwrap_or_default();
    LinkKey(DomainId(domain.parse().unwrap_or_default()), Code::stored(code))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// A person was sent on.
    Click,
    Bot,
    /// A person came to a link that had ended.
    Ended,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Click => "click",
            Self::Bot => "bot",
            Self::Ended => "ended",
        }
    }

    pub fn named(name: &str) -> Self {
        [Self::Click, Self::Ended].into_iter().find(|outcome| outcome.name() == name).unwrap_or(Self::Bot)
    }
}

/// Something that is known of a click. Each is a filter, a breakdown and a column of an export.
#[derive(Debug, PartialEq, Eq)]
pub struct Dimension {
    /// Of its filter.
    pub name: &'static str,
    /// Of its breakdown.
    pub plural: &'static str,
    pub description: &'static str,
    pub(super) field: Field,
    /// Its place in the field's values.
    pub(super) part: usize,
    /// What an empty value is called.
    pub(super) absent: &'static str,
}

pub(super) const UNKNOWN: &str = "unknown";
/// A referrer that names no host, and what a breakdown has no room for.
pub(super) const OTHER: &str = "other";
const NONE: &str = "(none)";

const fn dimension(
    (name, plural): (&'static str, &'static str),
    (field, part): (Field, usize),
    absent: &'static str,
    description: &'static str,
) -> Dimension {
    Dimension { name, plural, description, field, part, absent }
}

/// Format 1 kept the first six, in this order.
pub const DIMENSIONS: [Dimension; 14] = [
    dimension(("country", "countries"), (PLACE, 0), UNKNOWN, "An ISO code, such as DE"),
    dimension(("city", "cities"), (PLACE, 1), UNKNOWN, "A city's English name"),
    dimension(("referrer", "referrers"), (REFERRER, 0), "direct", "The referring host, without www"),
    dimension(("device", "devices"), (AGENT, 0), UNKNOWN, "mobile, tablet or desktop"),
    dimension(("browser", "browsers"), (AGENT, 1), UNKNOWN, "A browser or an app, such as Safari"),
    dimension(("os", "operating_systems"), (AGENT, 2), UNKNOWN, "An operating system, such as iOS"),
    dimension(("source", "sources"), (CAMPAIGN, 0), UNKNOWN, "qr for a scan, or link"),
    dimension(("destination", "destinations"), (DESTINATION, 0), UNKNOWN, "The URL that the link chose"),
    dimension(("path", "paths"), (PATH, 0), NONE, "What a forwarding link was given"),
    dimension(("utm_source", "utm_sources"), (CAMPAIGN, 1), NONE, "The visit's, or else the destination's"),
    dimension(("utm_medium", "utm_mediums"), (CAMPAIGN, 2), NONE, "As utm_source"),
    dimension(("utm_campaign", "utm_campaigns"), (CAMPAIGN, 3), NONE, "As utm_source"),
    dimension(("utm_term", "utm_terms"), (CAMPAIGN, 4), NONE, "As utm_source"),
    dimension(("utm_content", "utm_contents"), (CAMPAIGN, 5), NONE, "As utm_source"),
];

/// The values in a label. Those at its end that are empty may be left out.
pub fn parts_of(label: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    // Faster than a search by `char`, for such short text.
    label.as_bytes().split(|byte| *byte == SEPARATOR as u8).map(move |part| {
        start += part.len() + 1;
        &label[start - part.len() - 1..start - 1]
    })
}

impl Dimension {
    /// Its value in one of its field's labels.
    pub(super) fn part_of<'a>(&self, label: &'a str) -> &'a str {
        parts_of(label).nth(self.part).unwrap_or_default()
    }

    pub(super) fn shown<'a>(&self, value: &'a str) -> &'a str {
        if value.is_empty() { self.absent } else { value }
    }

    /// Case counts in what people choose, and not in the names that we give.
    pub(super) fn is_same(&self, shown: &str, asked: &str) -> bool {
        let is_chosen = self.absent == NONE || self.field == DESTINATION;
        shown == asked || (!is_chosen && shown.eq_ignore_ascii_case(asked))
    }
}

/// Of a destination's label: its URL, and the number of its rule.
pub fn destination_of(label: &str) -> (&str, Option<u32>) {
    label.split_once(SEPARATOR).map_or((label, None), |(url, rule)| (url, rule.parse().ok()))
}
