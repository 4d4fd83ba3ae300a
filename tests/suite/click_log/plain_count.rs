//! What was sent, and answers made from it in the plainest way.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Range;

use jiff::ToSpan;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use shortstop_service::clicks::DIMENSIONS;
use shortstop_shared::Timestamp;
use shortstop_shared::code::Code;
use shortstop_shared::link::{DomainId, LinkKey, WorkspaceId};

pub const HOSTS: [&str; 2] = ["go.example.org", "b.example"];
pub const DAY: i64 = 86_400;

#[derive(Clone)]
pub struct Link {
    pub code: String,
    /// Its place in [`HOSTS`].
    pub domain: usize,
    pub home: WorkspaceId,
    /// The place of its workspace.
    pub owner: usize,
    pub tags: Vec<&'static str>,
    pub total: u64,
    /// The second in which its clicks were last erased.
    pub erased_at: i64,
}

impl Link {
    pub fn host(&self) -> &'static str {
        HOSTS[self.domain]
    }

    pub fn key(&self) -> LinkKey {
        LinkKey(DomainId(self.domain.try_into().unwrap()), Code::alias(&self.code).unwrap())
    }

    pub fn short_url(&self) -> String {
        format!("https://{}/{}", self.host(), self.code)
    }
}

#[derive(Clone)]
pub struct Visit {
    pub link: usize,
    pub second: i64,
    pub outcome: &'static str,
    pub person: Option<(IpAddr, &'static str)>,
    pub rule: u32,
    /// In the order of the dimensions. What is not known is empty.
    pub values: [&'static str; 14],
}

impl Visit {
    /// As a breakdown names it.
    pub fn shown(&self, dimension: usize) -> &'static str {
        match (self.values[dimension], DIMENSIONS[dimension].name) {
            ("", "referrer") => "direct",
            ("", name) if name == "path" || name.starts_with("utm_") => "(none)",
            ("", _) => "unknown",
            (value, _) => value,
        }
    }
}

#[derive(Default)]
pub struct Model {
    pub links: Vec<Link>,
    /// Without those that have been erased or have expired.
    pub visits: Vec<Visit>,
    pub kept_since: i64,
}

impl Model {
    pub fn add(&mut self, visit: Visit) {
        let link = &mut self.links[visit.link];
        if visit.second > link.erased_at {
            link.total += u64::from(visit.outcome == "click");
            self.visits.push(visit);
        }
    }

    pub fn erase(&mut self, link: usize, second: i64) {
        (self.links[link].total, self.links[link].erased_at) = (0, second);
        self.visits.retain(|visit| visit.link != link);
    }

    pub fn expire(&mut self, since: i64) {
        self.kept_since = since;
        self.visits.retain(|visit| visit.second >= since);
    }

    /// As a row of an export, but for `visitor`.
    pub fn row(&self, visit: &Visit) -> Value {
        let link = &self.links[visit.link];
        let mut row = json!({
            "time": time(visit.second), "domain": link.host(), "code": link.code, "outcome": visit.outcome,
            "rule": visit.rule,
        });
        DIMENSIONS.iter().zip(visit.values).for_each(|(dimension, value)| row[dimension.name] = json!(value));
        row
    }
}

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub struct Calendar {
    pub zone: TimeZone,
    pub interval: &'static str,
}

impl Calendar {
    pub fn midnight(&self, date: jiff::civil::Date) -> i64 {
        self.zone.to_timestamp(date.at(0, 0, 0, 0)).unwrap().as_second()
    }

    /// Where the interval that holds `second` begins.
    fn start_of(&self, second: i64) -> i64 {
        let local = self.zone.to_datetime(time(second));
        self.midnight(match self.interval {
            "hour" => return second - i64::from(local.minute()) * 60 - i64::from(local.second()),
            "day" => local.date(),
            "week" => local.date() - local.weekday().to_monday_zero_offset().days(),
            _ => local.date().first_of_month(),
        })
    }

    /// The four counts, and `series`. Takes the visits of `range`, oldest first.
    pub fn summary(&self, range: Range<i64>, visits: &[&Visit]) -> Value {
        let samples = range.clone().step_by(3_600).chain([range.end - 1]);
        let mut points: BTreeMap<_, _> = samples.map(|second| (self.start_of(second), [0; 4])).collect();
        let (mut seen, mut all) = (BTreeSet::new(), [0; 4]);
        for visit in visits {
            let is_new = visit.outcome == "click"
                && visit.person.is_some_and(|person| seen.insert((visit.second / DAY, person)));
            let counts = [visit.outcome == "click", visit.outcome == "bot", visit.outcome == "ended", is_new];
            for sums in [&mut all, points.entry(self.start_of(visit.second)).or_default()] {
                sums.iter_mut().zip(counts).for_each(|(sum, counts)| *sum += u64::from(counts));
            }
        }
        let named = |[clicks, bots, ended, visitors]: [u64; 4]| json!({ "clicks": clicks, "bots": bots, "ended_visits": ended, "visitors": visitors });
        let point = |(start, counts)| {
            let (mut point, local) = (named(counts), self.zone.to_datetime(time(start)));
            let layout = if self.interval == "hour" { "%FT%H:%M" } else { "%F" };
            (point["start"], point["local"]) =
                (json!(time(start)), json!(local.strftime(layout).to_string()));
            point
        };
        let mut summary = named(all);
        summary["series"] = points.into_iter().map(point).collect();
        (summary["from"], summary["to"]) = (json!(time(range.start)), json!(time(range.end)));
        summary
    }

    pub fn hours_of_week(&self, clicks: &[&Visit]) -> Value {
        let mut counts = BTreeMap::<_, u64>::new();
        for local in clicks.iter().map(|click| self.zone.to_datetime(time(click.second))) {
            *counts.entry((local.weekday().to_monday_one_offset(), local.hour())).or_default() += 1;
        }
        let hours = (1..=7).flat_map(|weekday| (0..24).map(move |hour| (weekday, hour)));
        hours
            .map(|at| json!({ "weekday": at.0, "hour": at.1, "clicks": counts.get(&at).unwrap_or(&0) }))
            .collect()
    }
}

/// Clicks by name and rule.
pub type Tally = BTreeMap<(String, u64), u64>;

pub fn tally(names: impl IntoIterator<Item = (String, u64)>) -> Tally {
    let mut tally = Tally::new();
    names.into_iter().for_each(|name| *tally.entry(name).or_default() += 1);
    tally
}

/// `rows` are the `limit` most clicked of `expected`, in any order where they tie, and then the rest if `has_rest`.
#[track_caller]
pub fn assert_ranked(rows: &Value, mut expected: Tally, (limit, has_rest): (usize, bool), when: &str) {
    let read = |row: &Value| {
        let name = row.get("short_url").unwrap_or(&row["name"]).as_str().unwrap().to_owned();
        ((name, row["rule"].as_u64().unwrap_or(0)), row["clicks"].as_u64().unwrap())
    };
    let rows = Vec::from_iter(rows.as_array().unwrap_or_else(|| panic!("{when}: absent")).iter().map(read));
    let (other, all) = (("other".to_owned(), 0), expected.values().sum::<u64>());
    expected.retain(|name, clicks| *clicks > 0 && *name != other);
    let mut counts = Vec::from_iter(expected.values().copied());
    counts.sort_by(|a, b| b.cmp(a));
    counts.truncate(limit);
    let rest = all - counts.iter().sum::<u64>();
    if has_rest && rest > 0 {
        counts.push(rest);
        expected.insert(other.clone(), rest);
        assert_eq!(rows.last(), Some(&(other, rest)), "{when}: {rows:?}");
    }
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.1)), counts, "{when}: {rows:?}, of {expected:?}");
    for (name, clicks) in &rows {
        assert_eq!(expected.remove(name), Some(*clicks), "{when}: {name:?} in {rows:?}");
    }
}
