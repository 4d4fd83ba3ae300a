//! Statistics as callers read them.

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use utoipa::ToSchema;

use super::counts::{Breakdown, Day, StatsScope, Total};
use super::series::{Interval, Point, StatsRequest, Window};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::links::LinkName;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// The range, widened to whole quarters of an hour.
    #[schema(value_type = String, format = DateTime)]
    pub from: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub to: Timestamp,
    pub interval: Interval,
    pub timezone: String,
    /// People's visits in the range.
    pub clicks: u64,
    /// Crawlers' and previews' visits in the range.
    pub bots: u64,
    /// For all time. A link's includes imported clicks.
    pub total_clicks: u64,
    pub series: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Count {
    pub name: String,
    pub clicks: u64,
}

/// Each breakdown has its 50 most clicked names and then "other". It covers the whole of each
/// UTC day that has clicks in the range.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LinkStats {
    #[serde(flatten)]
    pub summary: Summary,
    pub countries: Vec<Count>,
    pub cities: Vec<Count>,
    pub referrers: Vec<Count>,
    pub devices: Vec<Count>,
    pub browsers: Vec<Count>,
    pub operating_systems: Vec<Count>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TopLink {
    pub code: String,
    pub domain: Option<String>,
    pub short_url: String,
    pub clicks: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountStats {
    #[serde(flatten)]
    pub summary: Summary,
    /// The 20 most clicked, for all time.
    pub top_links: Vec<TopLink>,
}

fn counts(breakdown: Breakdown, all_clicks: u64, unknown: &str) -> Vec<Count> {
    let named = |(name, clicks): (CompactString, u64)| Count {
        name: if name.is_empty() { unknown.to_owned() } else { name.into() },
        clicks,
    };
    let mut counts: Vec<_> = breakdown.into_top().into_iter().map(named).collect();
    let rest = all_clicks.saturating_sub(counts.iter().map(|count| count.clicks).sum());
    counts.extend((rest > 0).then(|| Count { name: "other".into(), clicks: rest }));
    counts
}

impl Service {
    /// Readable for as long as the code is claimed, whatever has become of the link.
    pub async fn link_stats(
        &self,
        caller: &Caller,
        name: LinkName<'_>,
        request: &StatsRequest,
    ) -> Result<LinkStats> {
        let (key, ..) = self.readable(caller, name).await?;
        let window = Window::new(request, self.now())?;
        let (summary, days, _) = self.summarise(StatsScope::Link(&key), &window).await?;
        let (mut all, mut total) = (Day::default(), Total::default());
        for day in days.iter().filter(|day| window.within(day).any(|(_, (clicks, _))| clicks > 0)) {
            all.add_breakdowns(day);
            total.add(day);
        }
        let [countries, cities, referrers, devices, browsers, systems] = all.by;
        let listed = |breakdown| counts(breakdown, total.clicks, "unknown");
        Ok(LinkStats {
            summary,
            countries: listed(countries),
            cities: listed(cities),
            referrers: counts(referrers, total.clicks, "direct"),
            devices: listed(devices),
            browsers: listed(browsers),
            operating_systems: listed(systems),
        })
    }

    pub async fn account_stats(&self, caller: &Caller, request: &StatsRequest) -> Result<AccountStats> {
        caller.require(Permission::Read)?;
        let window = Window::new(request, self.now())?;
        let (summary, _, total) =
            self.summarise(StatsScope::Workspace(&caller.workspace.id), &window).await?;
        let directory = self.directory_with(total.top.iter().map(|(key, _)| key.0).max()).await?;
        let top_links = total.top.iter().map(|(key, clicks)| TopLink {
            code: key.1.to_string(),
            domain: directory.own_host(key.0).map(str::to_owned),
            short_url: directory.short_url(key),
            clicks: *clicks,
        });
        Ok(AccountStats { summary, top_links: top_links.collect() })
    }

    async fn summarise(&self, scope: StatsScope<'_>, window: &Window) -> Result<(Summary, Vec<Day>, Total)> {
        let (first, last) = window.days();
        let days = self.store.range(scope.days(first, last)).await?;
        let days: Vec<Day> =
            days.iter().filter_map(|day| self.damage.skip(day.read())).map(Day::without_moved_out).collect();
        let total = self.store.get_record(scope.total()).await?;
        let total: Total = total.and_then(|total| self.damage.skip(total.read())).unwrap_or_default();
        let (from, series) = window.series(&days)?;
        let summary = Summary {
            from,
            to: window.end(),
            interval: window.interval,
            timezone: window.zone_name(),
            clicks: series.iter().map(|point| point.clicks).sum(),
            bots: series.iter().map(|point| point.bots).sum(),
            total_clicks: total.clicks.saturating_sub(total.moved_out.unwrap_or_default()),
            series,
        };
        Ok((summary, days, total))
    }
}
