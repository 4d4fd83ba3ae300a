//! Random questions, put to the service and to the plain count.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::ToSpan;
use jiff::fmt::temporal::DateTimeParser;
use rand::RngExt;
use serde_json::{Value, json};
use shortstop_service::clicks::{ClickFormat, ClicksRequest, DIMENSIONS, StatsRequest};
use shortstop_service::links::Search;
use shortstop_service::paging::PageRequest;
use shortstop_shared::Timestamp;

use super::history::History;
use super::pairs;
use super::plain_count::{Calendar, DAY, HOSTS, Link, Tally, Visit, assert_ranked, tally, time};

const ZONES: [&str; 6] = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kathmandu", "-03:30", "+14:00"];

struct Question {
    workspace: usize,
    link: Option<usize>,
    calendar: Calendar,
    from: Option<i64>,
    to: i64,
    /// Those of the filter.
    parameters: Vec<(String, String)>,
    /// What meets the filter, at any time. Oldest first.
    visits: Vec<Visit>,
}

impl Question {
    fn within(&self, range: &Range<i64>) -> Vec<&Visit> {
        self.visits.iter().filter(|visit| range.contains(&visit.second)).collect()
    }
}

fn second(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_second()
}

impl History {
    /// Often that of a visit, or the one after.
    fn some_second(&mut self) -> i64 {
        match self.rng.random_range(0..2 * self.model.visits.len() + 1) {
            at if at < self.model.visits.len() => self.model.visits[at].second + self.pick(&[0, 1]),
            _ => self.now() - self.rng.random_range(0..40 * DAY),
        }
    }

    fn question(&mut self) -> Question {
        let link = self.rng.random_bool(0.3).then(|| self.some_link());
        let workspace = link.map_or(self.pick(&[0, 0, 1, 2]), |link| self.model.links[link].owner);
        let (zone, interval) = (self.pick(&ZONES), self.pick(&["hour", "day", "week", "month"]));
        let calendar = Calendar { zone: DateTimeParser::new().parse_time_zone(zone).unwrap(), interval };
        let mut parameters = vec![("timezone", zone.to_owned())];

        let mut ends = [self.some_second(), self.some_second()];
        ends.sort();
        let [first, last] = ends.map(|end| calendar.zone.to_datetime(time(end)).date());
        let (mut from, mut to) = (Some(ends[0]), (self.now() / 900 + 1) * 900);
        match self.rng.random_range(0..6) {
            0 | 1 => from = None,
            2 => parameters.push(("from", time(ends[0]).to_string())),
            3 => {
                parameters.extend([("from", first.to_string()), ("to", last.to_string())]);
                (from, to) = (Some(calendar.midnight(first)), calendar.midnight(last + 1.day()));
            }
            _ => {
                to = ends[1].max(ends[0] + 1);
                parameters.extend([("from", time(ends[0]).to_string()), ("to", time(to).to_string())]);
            }
        }

        let (mut visits, links) = (self.model.visits.clone(), self.model.links.clone());
        visits.sort_by_key(|visit| visit.second);
        visits.retain(|visit| {
            links[visit.link].owner == workspace && link.is_none_or(|link| link == visit.link)
        });
        let domain = self.rng.random_bool(0.2).then(|| self.pick(&HOSTS));
        if let Some(host) = link.map(|link| links[link].host()).or(domain) {
            parameters.push(("domain", host.into()));
            visits.retain(|visit| links[visit.link].host() == host);
        }
        if let Some(tags) =
            Some(self.some_tags()).filter(|tags| !tags.is_empty() && self.rng.random_bool(0.3))
        {
            let how = self.pick(&["all", "any"]);
            parameters
                .extend(tags.iter().map(|tag| ("tag", (*tag).into())).chain([("tag_match", how.into())]));
            visits.retain(|visit| {
                let had = tags.iter().filter(|tag| links[visit.link].tags.contains(tag)).count();
                had >= if how == "all" { tags.len() } else { 1 }
            });
        }
        for (at, dimension) in DIMENSIONS.iter().enumerate() {
            if !visits.is_empty() && self.rng.random_bool(0.07) {
                let names = Vec::from_iter((0..self.pick(&[1, 2])).map(|_| self.pick(&visits).shown(at)));
                // Case counts from the destination on.
                let typed = |name: &str| if at < 7 { name.to_uppercase() } else { name.to_owned() };
                parameters.extend(names.iter().map(|name| (dimension.name, typed(name))));
                visits.retain(|visit| names.contains(&visit.shown(at)));
            }
        }
        let parameters = parameters.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Question { workspace, link, calendar, from, to, parameters, visits }
    }

    /// Returns how many visits matched.
    pub async fn compare(&mut self, when: &str) -> usize {
        let mut matches = 0;
        for number in 0..3 {
            let question = self.question();
            let link = question.link.map(|link| &self.model.links[link].code);
            let when =
                format!("{when}: {:?} in workspace {}, of {link:?}", question.parameters, question.workspace);
            matches += self.compare_stats(&question, &when).await;
            if number == 0 {
                self.compare_single_clicks(&question, &when).await;
            }
        }
        for workspace in 0..3 {
            self.compare_totals(workspace, &format!("{when}, in workspace {workspace}")).await;
        }
        matches
    }

    fn assert_summary(&self, question: &Question, answer: &Value, range: Range<i64>, when: &str) {
        let mut expected = question.calendar.summary(range.clone(), &question.within(&range));
        let is_asked = |(at, link): &(usize, &Link)| {
            question.link.map_or(link.owner == question.workspace, |asked| asked == *at)
        };
        let total: u64 =
            self.model.links.iter().enumerate().filter(is_asked).map(|(_, link)| link.total).sum();
        expected["total_clicks"] = json!(total);
        expected["complete_from"] = json!(time(range.start.max(self.model.kept_since)));
        expected["damaged"] = Value::Null;
        for (field, expected) in expected.as_object().unwrap() {
            assert_eq!(&answer[field], expected, "{when}: {field}");
        }
    }

    async fn compare_stats(&mut self, question: &Question, when: &str) -> usize {
        let (limit, compares) = (self.pick(&[1, 3, 50]), self.rng.random_bool(0.4));
        let only =
            self.rng.random_bool(0.3).then(|| self.pick(&["links", "tags", "cities", "utm_terms", "none"]));
        let mut query = format!("interval={}&limit={limit}", question.calendar.interval);
        query.extend(only.map(|only| format!("&breakdown={only}")));
        query.extend(compares.then_some("&compare=previous"));
        let when = &format!("{when}, {query}");
        let request =
            StatsRequest::from_pairs([pairs(&query), question.parameters.clone()].concat()).unwrap();
        let (caller, links) = (&self.callers[question.workspace], &self.model.links);
        let answer = match question.link {
            Some(link) => {
                json!(self.service.link_stats(caller, &links[link].code, &request).await.expect(when))
            }
            None => json!(self.service.account_stats(caller, &request).await.expect(when)),
        };

        let range = question.from.unwrap_or_else(|| second(&answer["from"]))..question.to;
        let visits = question.within(&(question.from.unwrap_or(0)..question.to));
        assert_eq!(visits.len(), question.within(&range).len(), "{when}: it begins after the first click");
        self.assert_summary(question, &answer, range.clone(), when);
        assert_eq!(answer.get("previous").is_some(), compares, "{when}");
        if compares {
            let previous = second(&answer["previous"]["from"])..range.start;
            // The clocks may change in either.
            let longer = (previous.end - previous.start) - (range.end - range.start);
            let is_month = question.calendar.zone.to_datetime(time(range.end)).day() == 1;
            assert!([0, 3_600].contains(&longer.abs()) || is_month, "{when}: {longer}");
            self.assert_summary(question, &answer["previous"], previous, &format!("{when}, previous"));
        }

        let clicks = Vec::from_iter(visits.iter().copied().filter(|visit| visit.outcome == "click"));
        let clicked = || clicks.iter().map(|click| &links[click.link]);
        let mut breakdowns = vec![
            ("links", tally(clicked().map(|link| (link.short_url(), 0))), false),
            ("tags", tally(clicked().flat_map(|link| &link.tags).map(|tag| ((*tag).into(), 0))), false),
            ("domains", tally(clicked().map(|link| (link.host().into(), 0))), true),
        ];
        for (at, dimension) in DIMENSIONS.iter().enumerate() {
            let rule = |click: &Visit| if dimension.name == "destination" { click.rule.into() } else { 0 };
            let names = clicks.iter().map(|click| (click.shown(at).into(), rule(click)));
            breakdowns.push((dimension.plural, tally(names), true));
        }
        for (name, expected, has_rest) in breakdowns {
            match only.is_none_or(|only| only == name) {
                true => assert_ranked(&answer[name], expected, (limit, has_rest), &format!("{when}: {name}")),
                false => assert_eq!(answer.get(name), None, "{when}"),
            }
        }
        let hours = only.is_none().then(|| question.calendar.hours_of_week(&clicks));
        assert_eq!(answer.get("hours_of_week"), hours.as_ref(), "{when}");
        visits.len()
    }

    async fn compare_single_clicks(&mut self, question: &Question, when: &str) {
        let visits = question.within(&(question.from.unwrap_or(0)..question.to));
        let limit = self.pick(&[1, 2, 7]).max(visits.len() / 12);
        let parameters = [pairs(&format!("limit={limit}")), question.parameters.clone()].concat();
        let (mut request, mut rows) = (ClicksRequest::from_pairs(parameters).unwrap(), Vec::new());
        let code = question.link.map(|link| self.model.links[link].code.as_str());
        loop {
            let page =
                self.service.single_clicks(&self.callers[question.workspace], code, &request).await.unwrap();
            let json: Value = serde_json::from_slice(&page.encode(ClickFormat::Json).unwrap()).unwrap();
            let clicks = json["clicks"].as_array().unwrap();
            rows.extend(clicks.iter().cloned());
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                break;
            }
            assert!(clicks.len() == limit && rows.len() < visits.len(), "{when}");
        }
        assert!(rows.is_sorted_by_key(|row| second(&row["time"])), "{when}");

        let (mut hashes, mut found) = (BTreeSet::new(), BTreeMap::<_, i64>::new());
        for mut row in rows {
            let hash = row.as_object_mut().unwrap().remove("visitor").unwrap();
            hashes.extend((hash != "").then(|| hash.to_string()));
            row.sort_all_objects();
            *found.entry(row.to_string()).or_default() += 1;
        }
        for mut row in visits.iter().map(|visit| self.model.row(visit)) {
            row.sort_all_objects();
            *found.entry(row.to_string()).or_default() -= 1;
        }
        found.retain(|_, surplus| *surplus != 0);
        assert_eq!(found, BTreeMap::new(), "{when}");
        // A person has one hash in a day, and another in the next.
        let people =
            BTreeSet::from_iter(visits.iter().filter_map(|visit| Some((visit.second / DAY, visit.person?))));
        assert_eq!(hashes.len(), people.len(), "{when}");
    }

    async fn compare_totals(&self, workspace: usize, when: &str) {
        let own = self.model.links.iter().filter(|link| link.owner == workspace);
        let totals: Tally = own.map(|link| ((link.short_url(), 0), link.total)).collect();
        let (caller, request) =
            (&self.callers[workspace], StatsRequest::from_pairs(pairs("breakdown=none")).unwrap());
        let stats = json!(self.service.account_stats(caller, &request).await.unwrap());
        assert_eq!(stats["total_clicks"], totals.values().sum::<u64>(), "{when}");
        assert_ranked(&stats["top_links"], totals.clone(), (20, false), &format!("{when}: top_links"));

        let list = async |query| {
            let page = PageRequest { limit: Some(1_000), cursor: None };
            self.service
                .list_links(caller, &Search::from_pairs(pairs(query)).unwrap(), &page)
                .await
                .unwrap()
                .items
        };
        let sorted = json!(list("sort=clicks&clicked=true").await);
        assert_ranked(&sorted, totals.clone(), (1_000, false), &format!("{when}: sort=clicks"));
        let unclicked =
            list("clicked=false").await.into_iter().map(|link| ((link.short_url, 0), link.clicks));
        assert_eq!(
            Tally::from_iter(unclicked),
            totals.into_iter().filter(|(_, clicks)| *clicks == 0).collect(),
            "{when}"
        );
    }
}
