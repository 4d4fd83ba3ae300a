//! Routing rules as callers write and read them, and their checks.

use serde::{Deserialize, Deserializer, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::routing;
use utoipa::ToSchema;

use crate::destination::Destination;
use crate::field::refusal;

const MAX_DESTINATIONS: usize = 50;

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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Share {
    pub url: String,
    pub weight: u32,
}

// Only describes what `one_or_many` reads: an untagged enum's errors would name no cause.
#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only a schema")]
enum OneOrMany<T: ToSchema> {
    One(T),
    Many(Vec<T>),
}

fn one_or_many<'de, D: Deserializer<'de>, T: serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let values = match serde_json::Value::deserialize(deserializer)? {
        // Left empty it would match every visitor, which no one means by it.
        serde_json::Value::Array(none) if none.is_empty() => {
            return Err(serde::de::Error::custom("a condition needs at least one value"));
        }
        serde_json::Value::Array(many) => many,
        one => vec![one],
    };
    values.into_iter().map(|value| T::deserialize(value).map_err(serde::de::Error::custom)).collect()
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

impl From<Rule> for routing::Rule {
    fn from(Rule { device, country, language, url, split }: Rule) -> Self {
        let split = split.into_iter().map(|Share { url, weight }| routing::Share { url, weight }).collect();
        Self { device: device.into_iter().map(Into::into).collect(), country, language, url, split }
    }
}

impl From<routing::Rule> for Rule {
    fn from(routing::Rule { device, country, language, url, split }: routing::Rule) -> Self {
        let split = split.into_iter().map(|routing::Share { url, weight }| Share { url, weight }).collect();
        Self { device: device.into_iter().map(Into::into).collect(), country, language, url, split }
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

pub(super) async fn check(rules: Vec<Rule>) -> Result<Vec<routing::Rule>> {
    if rules.iter().flat_map(Rule::destinations).count() > MAX_DESTINATIONS {
        return Err(refusal("rules", format!("can hold up to {MAX_DESTINATIONS} destinations")));
    }
    let checked = |(number, rule): (usize, Rule)| {
        check_one(rule).map_err(|error| Error {
            detail: format!("Rule {number}: {}", error.detail),
            ..error.in_field("rules")
        })
    };
    (1..).zip(rules).map(checked).collect()
}

fn check_one(mut rule: Rule) -> Result<routing::Rule> {
    let refuse = |detail: String| Err(Error::new(ErrorCode::InvalidRule, detail));
    if rule.url.is_some() != rule.split.is_empty() {
        return refuse("Give either `url` or `split`.".into());
    }
    if rule.url.is_none() && rule.split.iter().all(|share| share.weight == 0) {
        return refuse("A split needs a weight above 0.".into());
    }
    for url in rule.url.iter_mut().chain(rule.split.iter_mut().map(|share| &mut share.url)) {
        *url = Destination::parse(url)?.into();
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
    Ok(rule.into())
}
