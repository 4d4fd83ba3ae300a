//! Where a visitor would go, by the redirect's own code. Nothing is counted or spent.

use jiff::tz::TimeZone;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use shortstop_shared::code::TypedPath;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, Status};
use shortstop_shared::routing::{Choice, Route, Visitor};
use shortstop_shared::visit::{PathRefusal, VisitOutcome};
use utoipa::{IntoParams, ToSchema};

use super::{Device, LinkName, Share};
use crate::Service;
use crate::accounts::Caller;
use crate::expiry::{DateMeans, parse_time};
use crate::field::refusal;

/// What a browser escapes before it sends a path.
const TYPED_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'?');

/// Whatever is absent is unknown, as it can be for a real visitor.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SimulatedVisit {
    /// A registered host. The default domain if absent.
    pub domain: Option<String>,
    /// `ios` and `android` are phones. A desktop if absent.
    #[param(inline)]
    pub device: Option<Device>,
    /// An ISO code, such as `DE`.
    pub country: Option<String>,
    /// A tag such as `pt-BR`, or a whole `Accept-Language`.
    pub language: Option<String>,
    /// A time with an offset, or the start of a date in UTC. Now if absent.
    pub time: Option<String>,
    /// What follows the code and its slash.
    pub path: Option<String>,
    /// What follows the `?`.
    pub query: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Simulation {
    /// The HTTP status. A link with a password or a click limit gives its 303 once the visitor has passed the form.
    pub status: u16,
    /// For a split, one draw.
    pub location: Option<String>,
    /// The rule that decided, from 1.
    pub rule: Option<usize>,
    /// That rule's split.
    pub split: Vec<Share>,
    /// The link that answers, which for a path can be another one.
    pub code: Option<String>,
    /// Why, in a sentence.
    pub reason: String,
}

fn user_agent(device: Option<Device>) -> &'static str {
    match device {
        Some(Device::Ios) => "iPhone",
        Some(Device::Android) => "Android Mobile",
        Some(Device::Mobile) => "Mobile",
        Some(Device::Tablet) => "Tablet",
        Some(Device::Desktop) | None => "",
    }
}

fn answer(status: u16, reason: impl Into<String>) -> Simulation {
    Simulation { status, reason: reason.into(), ..Simulation::default() }
}

fn redirected(
    link: &Link,
    Route { choice: Choice { rule, .. }, url }: Route,
    visitor: &Visitor,
) -> Simulation {
    let split = rule.iter().flat_map(|rule| &link.rules[*rule].split);
    let split = split.filter_map(|share| {
        Some(Share { url: link.forwarded(&share.url, visitor).ok()?.into(), weight: share.weight })
    });
    let reason = match rule {
        Some(rule) => format!("Rule {} is the first that fits.", rule + 1),
        None if link.rules.is_empty() => "The link has no rules.".into(),
        None => "No rule fits, so the link's own destination applies.".into(),
    };
    Simulation {
        location: Some(url.into()),
        rule: rule.map(|rule| rule + 1),
        split: split.collect(),
        ..answer(if link.is_gated() { 303 } else { 302 }, reason)
    }
}

impl Service {
    pub async fn simulate(&self, caller: &Caller, code: &str, visit: &SimulatedVisit) -> Result<Simulation> {
        let given = |text: &Option<String>| text.as_deref().map(str::trim).unwrap_or_default().to_owned();
        let domain = visit.domain.as_deref().filter(|host| !host.is_empty());
        let (key, ..) = self.readable(caller, LinkName { code, domain }).await?;
        let (country, language, query) = (given(&visit.country), given(&visit.language), given(&visit.query));
        if !country.is_empty()
            && (country.len() != 2 || !country.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            return Err(refusal("country", "is an ISO code, such as DE".into()));
        }
        let time = match given(&visit.time).as_str() {
            "" => self.now(),
            text => {
                parse_time(text, DateMeans::Start, &TimeZone::UTC).map_err(|error| error.in_field("time"))?
            }
        };
        let path = format!(
            "/{}/{}",
            key.1.as_path(),
            utf8_percent_encode(given(&visit.path).trim_prefix('/'), TYPED_IN_PATH)
        );
        let Ok(path) = TypedPath::parse(&path) else { return Ok(answer(404, "That path is reserved.")) };

        let directory = self.fresh_directory().await?;
        let found = self.fresh_finder().find(key.0, &path, self.now()).await?;
        let code = found.as_ref().map(|(key, _)| key.1.to_string());
        if let Some(code) = code.as_deref().filter(|code| *code != key.1.as_str()) {
            self.readable(caller, LinkName { code, domain }).await?;
        }
        let outcome =
            found.map_or(VisitOutcome::NeverIssued, |(_, found)| VisitOutcome::of(found.entry, time));
        let visitor = Visitor {
            time,
            query: query.trim_prefix('?'),
            user_agent: user_agent(visit.device),
            accept_language: &language,
            country: &country,
            ..Visitor::default()
        };
        let mut simulation = match &outcome {
            VisitOutcome::Active { link, .. } => {
                self.follow(link, Visitor { path: link.rest_of(&path), ..visitor }).await?
            }
            VisitOutcome::NeverIssued => {
                answer(404, "No code is that path, and none above it forwards paths.")
            }
            VisitOutcome::Dormant => answer(404, "The link is paused, or has not started."),
            VisitOutcome::Ended { status, .. } | VisitOutcome::Gone(status) => answer(410, ended(*status)),
        };
        if let Some(url) = directory.by_id(key.0).and_then(|domain| outcome.fallback(domain)) {
            (simulation.status, simulation.location) = (307, Some(url.to_owned()));
        }
        Ok(Simulation { code, ..simulation })
    }

    async fn follow(&self, link: &Link, visitor: Visitor<'_>) -> Result<Simulation> {
        Ok(match self.visits.route(link, &visitor, self.now()).await? {
            Ok(route) => redirected(link, route, &visitor),
            Err(PathRefusal::Unsafe) => {
                answer(400, "The path is too long, or could climb out of the destination.")
            }
            Err(PathRefusal::Blocked) => answer(403, "The blocklist covers where that path leads."),
        })
    }
}

fn ended(status: Status) -> String {
    format!("The link is {}.", status.as_str().replace('_', " "))
}
