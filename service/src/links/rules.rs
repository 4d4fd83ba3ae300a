//! Routing rules as callers write and read them, and their checks.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::routing;
use utoipa::ToSchema;

use super::schedule;
use crate::expiry::{DateMeans, parse_time};
use crate::field::{OneOrMany, one_or_many, refusal};

const MAX_DESTINATIONS: usize = 50;
const MAX_PARAMETERS: usize = 10;
const MAX_VALUES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Device {
    Ios,
    Android,
    /// A phone.
    Mobile,
    Tablet,
    Desktop,
}

/// Sends the visitors who meet all its conditions to `url`, or shares them out by `split`.
/// A condition is met by any of its values. Countries are ISO codes, such as `DE`. Languages are
/// matched against the visitor's first choice, and `pt` takes `pt-BR` too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<Device>, inline)]
    pub device: Vec<Device>,
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub country: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub language: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub split: Vec<Share>,
    /// Keeps the split the same for one address and browser.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sticky: bool,
    /// Parameters that the visit's query must have, each with one of its values. `*` is any value.
    #[serde(default, deserialize_with = "parameters", skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, OneOrMany<String>>, inline)]
    pub query: BTreeMap<String, Vec<String>>,
    /// A time with an offset, or the start of a date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// A time with an offset, or the end of a date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// Such as `sat` or `mon-fri`.
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub days: Vec<String>,
    /// Such as `11:30-14:00`. Hours that run past midnight belong to the day on which they begin.
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub hours: Vec<String>,
    /// An IANA name. `days` and `hours` need it, and dates are in UTC without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Share {
    pub url: String,
    pub weight: u32,
}

#[derive(Deserialize)]
struct ParameterValues(#[serde(deserialize_with = "one_or_many")] Vec<String>);

fn parameters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Vec<String>>, D::Error> {
    let given = BTreeMap::<String, ParameterValues>::deserialize(deserializer)?;
    if given.is_empty() {
        return Err(serde::de::Error::custom("a condition needs at least one value"));
    }
    Ok(given.into_iter().map(|(name, values)| (name, values.0)).collect())
}

impl From<Device> for routing::Device {
    fn from(device: Device) -> Self {
        match device {
            Device::Ios => Self::Ios,
            Device::Android => Self::Android,
            Device::Mobile => Self::Mobile,
            Device::Tablet => Self::Tablet,
            Device::Desktop => Self::Desktop,
        }
    }
}

impl From<routing::Device> for Device {
    fn from(device: routing::Device) -> Self {
        match device {
            routing::Device::Ios => Self::Ios,
            routing::Device::Android => Self::Android,
            routing::Device::Mobile => Self::Mobile,
            routing::Device::Tablet => Self::Tablet,
            routing::Device::Desktop => Self::Desktop,
        }
    }
}

impl From<routing::Rule> for Rule {
    fn from(rule: routing::Rule) -> Self {
        let routing::Rule { device, country, language, url, split, sticky, query, from, until, schedule } =
            rule;
        Self {
            device: device.into_iter().map(Into::into).collect(),
            country,
            language,
            url,
            split: split.into_iter().map(|routing::Share { url, weight }| Share { url, weight }).collect(),
            sticky,
            query,
            from: from.map(|time| time.to_string()),
            until: until.map(|time| time.to_string()),
            days: schedule.as_ref().map_or_default(schedule::show_days),
            hours: schedule.as_ref().map_or_default(schedule::show_hours),
            timezone: schedule.map(|schedule| schedule.zone),
        }
    }
}

impl Rule {
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        self.url.as_deref().into_iter().chain(self.split.iter().map(|share| share.url.as_str()))
    }
}

pub(super) fn show(rules: Vec<routing::Rule>) -> Vec<Rule> {
    rules.into_iter().map(Rule::from).collect()
}

/// Leaves the destinations as they were typed.
pub(super) async fn check(rules: Vec<Rule>) -> Result<Vec<routing::Rule>> {
    if rules.iter().flat_map(Rule::destinations).count() > MAX_DESTINATIONS {
        return Err(refusal("rules", format!("can hold up to {MAX_DESTINATIONS} destinations")));
    }
    rules
        .into_iter()
        .enumerate()
        .map(|(place, rule)| check_one(rule).map_err(|error| in_rule(place, error)))
        .collect()
}

pub(super) fn in_rule(place: usize, error: Error) -> Error {
    Error { detail: format!("Rule {}: {}", place + 1, error.detail), ..error.in_field("rules") }
}

fn check_one(mut rule: Rule) -> Result<routing::Rule> {
    let refuse = |detail: String| Err(Error::new(ErrorCode::InvalidRule, detail));
    if rule.url.is_some() != rule.split.is_empty() {
        return refuse("Give either `url` or `split`.".into());
    }
    if rule.url.is_none() && rule.split.iter().all(|share| share.weight == 0) {
        return refuse("A split needs a weight above 0.".into());
    }
    if rule.sticky && rule.split.is_empty() {
        return refuse("`sticky` is for a split.".into());
    }
    if rule.query.len() > MAX_PARAMETERS || rule.query.values().any(|values| values.len() > MAX_VALUES) {
        return refuse(format!(
            "`query` has up to {MAX_PARAMETERS} parameters, each with up to {MAX_VALUES} values."
        ));
    }
    if rule.query.contains_key("") {
        return refuse("A query parameter needs a name.".into());
    }
    for country in &mut rule.country {
        country.make_ascii_uppercase();
        if country.len() != 2 || !country.bytes().all(|byte| byte.is_ascii_uppercase()) || country == "UK" {
            return refuse(format!("{} is not an ISO country code, such as DE or GB.", quoted(country)));
        }
    }
    for language in &rule.language {
        let is_part =
            |part: &str| (1..=8).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphanumeric());
        if !language.split('-').all(is_part)
            || !(2..=3).contains(&language.find('-').unwrap_or(language.len()))
        {
            return refuse(format!("{} is not a language tag, such as de or pt-BR.", quoted(language)));
        }
    }
    let zone = rule.timezone.as_deref().map(schedule::parse_zone).transpose()?;
    let time = |text: &Option<String>, date_means| {
        text.as_deref()
            .map(|text| parse_time(text, date_means, zone.as_ref().unwrap_or(&TimeZone::UTC)))
            .transpose()
    };
    let (from, until) = (time(&rule.from, DateMeans::Start)?, time(&rule.until, DateMeans::End)?);
    if from.zip(until).is_some_and(|(from, until)| from >= until) {
        return refuse("`from` must come before `until`.".into());
    }
    Ok(routing::Rule {
        device: rule.device.into_iter().map(Into::into).collect(),
        country: rule.country,
        language: rule.language,
        url: rule.url,
        split: rule.split.into_iter().map(|Share { url, weight }| routing::Share { url, weight }).collect(),
        sticky: rule.sticky,
        query: rule.query,
        from,
        until,
        schedule: schedule::parse(&rule.days, &rule.hours, zone.as_ref())?,
    })
}
