//! Statistics as callers read them.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{ErrorCode, Result};
use utoipa::ToSchema;

use super::breakdowns::*;
use super::days::Counts;
use super::names::Names;
use super::request::StatsRequest;
use super::scope::{Scope, Subject};
use super::summing::Sums;
use super::window::{HourOfWeek, Interval, Point, Window};
use crate::Service;
use crate::accounts::Caller;
use crate::clicks::released::{self, Day};
use crate::clicks::schema::*;
use crate::field::refusal;

/// With the rest of an answer, it fits what a function can return.
const MAX_NAME_BYTES: usize = 3_000_000;
/// What each name adds to its own length.
const BYTES_OF_A_COUNT: usize = 30;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    #[schema(value_type = String, format = DateTime)]
    pub from: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub to: Timestamp,
    pub interval: Interval,
    pub timezone: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// For all time, with imported clicks, whatever the filters.
    pub total_clicks: u64,
    /// Single clicks are kept from here on, which is `from` if none are missing. Filters, visitors and most
    /// breakdowns know nothing of what came before.
    #[serde(default)]
    #[schema(value_type = String, format = DateTime)]
    pub complete_from: Timestamp,
    /// Some clicks are left out, because a file is damaged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub damaged: bool,
    pub series: Vec<Point>,
}

/// A breakdown has its most clicked names, and then "other". It is there unless others alone were asked for.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = LinkStats)]
pub struct Stats {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(flatten)]
    pub breakdowns: Breakdowns,
    /// The most clicked in the range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<TopLink>>,
    /// All 168, in the time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours_of_week: Option<Vec<HourOfWeek>>,
    /// With `compare=previous`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Summary>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AccountStats {
    #[serde(flatten)]
    pub stats: Stats,
    /// The 20 most clicked, for all time.
    pub top_links: Vec<TopLink>,
}

/// A window's clicks, added up.
struct Answer {
    summary: Summary,
    sums: Sums,
    quarters: Vec<(u32, Counts)>,
    /// Format 1's days that have clicks in it, and how many of those lie in it.
    released: (Vec<Day>, u64),
}

impl Service {
    /// The filter's `domain` is the code's.
    pub async fn link_stats(&self, caller: &Caller, code: &str, request: &StatsRequest) -> Result<Stats> {
        self.stats(caller, &self.scope_of_link(caller, code, &request.filter).await?, request).await
    }

    pub async fn account_stats(&self, caller: &Caller, request: &StatsRequest) -> Result<AccountStats> {
        let scope = self.scope_of_workspace(caller, &request.filter).await?;
        let mut stats = self.stats(caller, &scope, request).await?;
        // Until the upgrade has told the log of every link's total.
        if self.needs_upgrade().await? {
            let released =
                self.store.get_record(released::Sums::Workspace(&caller.workspace.id).total()).await?;
            stats.summary.total_clicks = scope.share.clicks.max(self.total_in(released.as_ref()).clicks);
        }
        let top = &scope.share.top;
        let directory = self.directory_with(top.iter().map(|(link, _)| link_key(link).0).max()).await?;
        let top_links = top.iter().map(|(link, clicks)| TopLink::of(link, *clicks, &directory)).collect();
        Ok(AccountStats { stats, top_links })
    }

    /// People's visits to codes that do not exist, as if they were clicks on links.
    pub async fn not_found_stats(&self, caller: &Caller, request: &StatsRequest) -> Result<Stats> {
        self.stats(caller, &self.scope_of_misses(caller, &request.filter).await?, request).await
    }

    async fn stats(&self, caller: &Caller, scope: &Arc<Scope>, request: &StatsRequest) -> Result<Stats> {
        let window = Window::new(&request.filter.period, request.interval, self.now())?;
        let wanted = DIMENSIONS.iter().filter(|dimension| request.wants(dimension.plural));
        let names = wanted.map(|dimension| (dimension, Names::new(self.clicks.limits.names))).collect();
        let counts_links = ["links", "tags", "domains"].into_iter().any(|name| request.wants(name));
        let Answer { summary, sums, quarters, released } =
            self.answer(scope, &window, Sums::new(&window, names, counts_links)).await?;
        let mut stats = Stats {
            hours_of_week: request.wants("hours_of_week").then(|| window.hours_of_week(&quarters)),
            previous: None,
            breakdowns: Breakdowns::default(),
            links: None,
            summary,
        };
        let (clicks, is_link) = (stats.summary.counts.clicks, matches!(scope.subject, Subject::Link(..)));
        let mut counted = sums.names;
        for (place, dimension) in DIMENSIONS.iter().enumerate() {
            let Some((_, names)) = counted.extract_if(.., |(counted, _)| *counted == dimension).next() else {
                continue;
            };
            let (names, clicks) =
                with_released(names.unbounded(), clicks, &released, is_link.then_some(place));
            stats.breakdowns.0.insert(dimension.plural, breakdown(dimension, &names, request.limit, clicks));
        }
        if let Some(mut links) = sums.links {
            if let Subject::Link(key, _) = &scope.subject {
                links.add(&key.to_string(), released.1);
            }
            self.add_link_breakdowns(&mut stats, (caller, scope, request), links).await?;
        }
        if request.compares {
            let window = window.previous(stats.summary.from)?;
            stats.previous =
                Some(self.answer(scope, &window, Sums::new(&window, Vec::new(), false)).await?.summary);
        }
        let names = stats.breakdowns.0.values().flatten().map(|count| count.name.len());
        let links = stats.links.iter().flatten().map(|link| link.code.len() + link.short_url.len());
        let is_small =
            names.chain(links).map(|bytes| bytes + BYTES_OF_A_COUNT).sum::<usize>() <= MAX_NAME_BYTES;
        is_small.ok_or_else(|| {
            refusal("limit", "gives too large an answer. Lower it, or name fewer breakdowns".into())
        })?;
        Ok(stats)
    }

    async fn answer(&self, scope: &Arc<Scope>, window: &Window, none: Sums) -> Result<Answer> {
        let mut sums = self.sum(scope, window, none).await?;
        let mut days = match &scope.subject {
            Subject::Link(key, _) => self.released_days(released::Sums::Link(key), window.days()).await?,
            Subject::Workspace(id) => {
                self.released_days(released::Sums::Workspace(id), window.days()).await?
            }
            Subject::Misses => Vec::new(),
        };
        let (mut complete_from, mut released_clicks) =
            (self.clicks_kept_since(matches!(scope.subject, Subject::Misses)), 0);
        days.retain(|day| {
            let (first, before) = (day.day * (DAY_SECONDS / QUARTER_SECONDS), released_clicks);
            for (quarter, counts) in
                day.quarters.iter().filter(|(quarter, _)| window.touches(first + **quarter))
            {
                complete_from = complete_from.max((first + quarter + 1) * QUARTER_SECONDS);
                if !scope.is_filtered {
                    sums.days.add_sums(day.day, *quarter, *counts);
                    released_clicks += counts.0;
                }
            }
            released_clicks > before
        });
        let quarters = sums.days.quarters();
        let (from, series) = window.series(&quarters)?;
        let mut counts = Counts::default();
        series.iter().for_each(|point| counts += point.counts);
        let summary = Summary {
            from,
            to: window.end(),
            interval: window.interval,
            timezone: window.zone_name(),
            counts,
            total_clicks: scope.share.clicks,
            complete_from: from.max(time_at(complete_from)),
            damaged: sums.is_incomplete,
            series,
        };
        Ok(Answer { summary, sums, quarters, released: (days, released_clicks) })
    }

    async fn add_link_breakdowns(
        &self,
        stats: &mut Stats,
        (caller, scope, request): (&Caller, &Scope, &StatsRequest),
        links: Names,
    ) -> Result<()> {
        let mut by_domain = Names::new(usize::MAX);
        for (link, clicks) in links.iter() {
            by_domain.add(link.split_inclusive('#').next().unwrap_or_default(), clicks);
        }
        let directory =
            self.directory_with(by_domain.iter().map(|(domain, _)| link_key(domain).0).max()).await?;
        let (clicks, limit) = (stats.summary.counts.clicks, request.limit);
        if request.wants("links") {
            let link = |(link, clicks)| TopLink::of(link, clicks, &directory);
            stats.links = Some(top(links.iter(), limit).into_iter().map(link).collect());
        }
        if request.wants("domains") {
            let hosts =
                by_domain.iter().map(|(domain, clicks)| (directory.host_of(link_key(domain).0), clicks));
            stats.breakdowns.0.insert("domains", with_rest(counts_of(top(hosts, limit)), clicks));
        }
        if request.wants("tags") {
            let tags = match &scope.subject {
                Subject::Link(_, Some(link)) => {
                    Ok(link.tags.iter().map(|tag| (tag.clone(), clicks)).collect())
                }
                // Unless they were named, they are not worth a wait for the catalog.
                Subject::Workspace(_) if clicks > 0 => {
                    self.clicks_by_tag(
                        caller,
                        Arc::new(move |link| links.get(link)),
                        request.breakdowns.is_some(),
                    )
                    .await
                }
                _ => Ok(Vec::new()),
            };
            match tags {
                Err(error) if error.code == ErrorCode::Indexing && request.breakdowns.is_none() => {}
                tags => {
                    _ = stats.breakdowns.0.insert(
                        "tags",
                        counts_of(top(tags?.iter().map(|(tag, clicks)| (tag.as_str(), *clicks)), limit)),
                    )
                }
            }
        }
        Ok(())
    }
}

/// Adds what format 1 counted, and returns what the names are then out of. Its links have the breakdown at
/// `place`, if that is one of the first, for the whole of each day.
fn with_released(
    mut names: Names,
    clicks: u64,
    (days, within): &(Vec<Day>, u64),
    place: Option<usize>,
) -> (Names, u64) {
    let Some(place) = place.filter(|place| *place < released::BREAKDOWNS) else {
        names.add(UNKNOWN, *within);
        return (names, clicks);
    };
    for (name, clicks) in days.iter().flat_map(|day| &day.by[place]) {
        names.add(name, *clicks);
    }
    (names, clicks - within + days.iter().map(Day::clicks).sum::<u64>())
}
