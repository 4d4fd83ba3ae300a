//! Clicks over time, as bars in the viewer's time zone.

use askama::Template;
use jiff::{SignedDuration, ToSpan};
use shortstop_service::clicks::{Interval, StatsRequest, Summary};
use shortstop_shared::clock::after;

use crate::session::Session;

struct Range {
    name: &'static str,
    label: &'static str,
    bars: i32,
    interval: Interval,
}

const fn by_day(name: &'static str, label: &'static str, bars: i32) -> Range {
    Range { name, label, bars, interval: Interval::Day }
}

const USUAL: usize = 2;
static RANGES: [Range; 5] = [
    Range { name: "24h", label: "24 hours", bars: 24, interval: Interval::Hour },
    by_day("7d", "7 days", 7),
    by_day("30d", "30 days", 30),
    by_day("90d", "90 days", 90),
    by_day("1y", "1 year", 365),
];

fn chosen_range(session: &Session) -> &'static Range {
    RANGES.iter().find(|range| range.name == session.query.get("range")).unwrap_or(&RANGES[USUAL])
}

/// Whole hours or days, up to and including the present one.
pub fn stats_request(session: &Session, breakdowns: &[&'static str]) -> StatsRequest {
    let (range, now) = (chosen_range(session), session.service.now());
    let local = now.to_zoned_datetime(session.zone.clone());
    let from = match range.interval {
        Interval::Hour => {
            let minutes = i64::from(range.bars - 1) * 60 + i64::from(local.minute());
            after(now, -SignedDuration::from_secs(minutes * 60 + i64::from(local.second()))).to_string()
        }
        _ => local.date().saturating_sub((range.bars - 1).days()).to_string(),
    };
    let mut request = StatsRequest {
        interval: range.interval,
        breakdowns: Some(breakdowns.to_vec()),
        ..StatsRequest::default()
    };
    (request.filter.period.from, request.filter.period.timezone) =
        (Some(from), Some(session.zone_name().to_owned()));
    request
}

struct Bar {
    label: String,
    clicks: u64,
    /// Of 100.
    height: u64,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart<'a> {
    session: &'a Session,
    summary: &'a Summary,
    range: &'static Range,
    bars: Vec<Bar>,
    top: u64,
}

impl askama::filters::HtmlSafe for Chart<'_> {}

impl<'a> Chart<'a> {
    pub fn new(session: &'a Session, summary: &'a Summary) -> Self {
        let range = chosen_range(session);
        let top = axis_top(summary.series.iter().map(|point| point.counts.clicks).max().unwrap_or(0));
        let format = match range.interval {
            Interval::Hour => "%a %H:%M",
            _ if range.bars > 90 => "%-d %b %Y",
            _ => "%-d %b",
        };
        let bars = summary.series.iter().map(|point| Bar {
            label: session.format(&point.start, format),
            clicks: point.counts.clicks,
            height: percent(&point.counts.clicks, &top),
        });
        Self { session, summary, range, bars: bars.collect(), top }
    }

    /// The first, middle and last bars' labels.
    fn ticks(&self) -> impl Iterator<Item = &str> {
        let last = self.bars.len().saturating_sub(1);
        [0, last / 2, last].into_iter().filter_map(|index| Some(self.bars.get(index)?.label.as_str()))
    }
}

/// Rounded up, so that a single click is always seen.
pub fn percent(part: &u64, whole: &u64) -> u64 {
    part.saturating_mul(100).div_ceil(*whole.max(&1))
}

/// A round number at or above `most`, whose half is whole.
fn axis_top(most: u64) -> u64 {
    let step = 10_u64.pow((most / 2).max(1).ilog10()).max(2);
    most.max(1).next_multiple_of(step)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_ends_on_a_round_number() {
        assert_eq!([0, 1, 7, 19, 21, 200, 1_234].map(super::axis_top), [2, 2, 8, 20, 30, 200, 1_300]);
    }
}
