//! Where a link sends one particular visitor.

mod choice;
mod forwarding;
mod qr_mark;
mod schedule;
mod visitor;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;

pub use choice::Choice;
pub use forwarding::{PLACEHOLDER, UnsafePath, has_placeholder_in_host, with_query};
pub(crate) use forwarding::{with_path, without_placeholder};
use jiff::{SignedDuration, Timestamp};
pub(crate) use qr_mark::without_qr_mark;
pub use qr_mark::{QR_MARK, with_qr_mark};
use rand::RngExt;
pub use schedule::Schedule;
use serde::{Deserialize, Serialize};
pub use visitor::{Device, Visitor};
use visitor::{covers, first_language};

use crate::clock::after;
use crate::digest::raw_digest;
use crate::link::LinkKey;

/// As a parameter's value, it is met by any.
pub const ANY_VALUE: &str = "*";
/// Bounds the work that a visitor can cause.
const PARAMETERS_READ: usize = 100;

type Parameters<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// Where a visitor goes, and why.
pub struct Route<'a> {
    pub choice: Choice<'a>,
    pub url: Cow<'a, str>,
}

/// Sends the visitors who meet all its conditions to `url`, or shares them out by `split`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub device: Vec<Device>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub country: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub language: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub split: Vec<Share>,
    /// The split stays the same for one visitor.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sticky: bool,
    /// Each parameter must have one of its values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub query: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Share {
    pub url: String,
    pub weight: u32,
}

impl Rule {
    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        self.url.as_deref().into_iter().chain(self.split.iter().map(|share| share.url.as_str()))
    }

    pub(crate) fn is_format_1(&self) -> bool {
        !self.sticky && self.query.is_empty() && !self.is_timed()
    }

    fn is_timed(&self) -> bool {
        self.from.is_some() || self.until.is_some() || self.schedule.is_some()
    }

    /// The time is the same for everyone.
    pub(crate) fn depends_on_visitor(&self) -> bool {
        let Self {
            device,
            country,
            language,
            split,
            query,
            url: _,
            sticky: _,
            from: _,
            until: _,
            schedule: _,
        } = self;
        !(device.is_empty()
            && country.is_empty()
            && language.is_empty()
            && split.is_empty()
            && query.is_empty())
    }

    fn matches<'a>(
        &self,
        visitor: &Visitor,
        parameters: &LazyCell<Parameters<'a>, impl FnOnce() -> Parameters<'a>>,
    ) -> bool {
        fn meets<T>(values: &[T], test: impl Fn(&T) -> bool) -> bool {
            values.is_empty() || values.iter().any(test)
        }
        let has_parameter = |(name, values): (&String, &Vec<String>)| {
            let mut given = parameters.iter().filter(|(given, _)| given == name);
            given.any(|(_, given)| meets(values, |value| value == given || value == ANY_VALUE))
        };
        meets(&self.device, |device| device.matches(visitor.user_agent))
            && meets(&self.country, |country| country.eq_ignore_ascii_case(visitor.country))
            && meets(&self.language, |range| covers(range, first_language(visitor.accept_language)))
            && self.query.iter().all(has_parameter)
            && self.from.is_none_or(|from| visitor.time >= from)
            && self.until.is_none_or(|until| visitor.time < until)
            && self.schedule.as_ref().is_none_or(|schedule| schedule.includes(visitor.time))
    }

    pub(crate) fn choose(&self, link: &LinkKey, visitor: &Visitor, rng: &mut impl rand::Rng) -> Option<&str> {
        let total: u64 = self.split.iter().map(|share| u64::from(share.weight)).sum();
        if total == 0 {
            return self.url.as_deref();
        }
        let draw: u64 = match self.sticky {
            true => {
                let digest = raw_digest(&["split", &link.to_string(), visitor.network, visitor.user_agent]);
                digest.first_chunk().map_or_default(|bytes| u64::from_be_bytes(*bytes))
            }
            false => rng.random(),
        };
        // Scaled, so that a small change of the weights moves few visitors.
        let mut ticket = (u128::from(draw) * u128::from(total)) >> 64;
        self.split.iter().find_map(|share| match ticket.checked_sub(share.weight.into()) {
            Some(rest) => {
                ticket = rest;
                None
            }
            None => Some(share.url.as_str()),
        })
    }
}

/// The place of the first rule that matches.
pub(crate) fn deciding_rule(rules: &[Rule], visitor: &Visitor) -> Option<usize> {
    let parameters =
        LazyCell::new(|| form_urlencoded::parse(visitor.query.as_bytes()).take(PARAMETERS_READ).collect());
    rules.iter().position(|rule| rule.matches(visitor, &parameters))
}

/// For rules that depend on the time alone: when another one will decide, if that is within `span`.
pub(crate) fn next_change(rules: &[Rule], now: Timestamp, span: SignedDuration) -> Option<Timestamp> {
    if !rules.iter().any(Rule::is_timed) {
        return None;
    }
    let at = |time| deciding_rule(rules, &Visitor { time, ..Visitor::default() });
    let (present, end) = (at(now), after(now, span));
    let minutes =
        (now.as_second() / 60..=end.as_second() / 60).flat_map(|minute| Timestamp::from_second(minute * 60));
    let moments = rules.iter().flat_map(|rule| [rule.from, rule.until]).flatten().chain(minutes);
    moments.filter(|moment| now < *moment && *moment <= end && at(*moment) != present).min()
}

/// Every visitor has one of the three forms of device, but a country or a language can be unknown.
pub(crate) fn catch_everyone(rules: &[Rule]) -> bool {
    let catches = |rule: &Rule, form| {
        rule.country.is_empty()
            && rule.language.is_empty()
            && rule.query.is_empty()
            && !rule.is_timed()
            && (rule.device.is_empty() || rule.device.contains(form))
    };
    [Device::Mobile, Device::Tablet, Device::Desktop]
        .iter()
        .all(|form| rules.iter().any(|rule| catches(rule, form)))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::code::Code;
    use crate::link::DomainId;

    #[test]
    fn a_split_follows_its_weights() {
        let share = |url: &str, weight| Share { url: url.into(), weight };
        let rule = Rule { split: vec![share("a", 3), share("off", 0), share("b", 1)], ..Rule::default() };
        let mut rng = rand::rngs::StdRng::seed_from_u64(1);
        let link = LinkKey(DomainId::DEFAULT, Code::alias("ab").unwrap());
        for sticky in [false, true] {
            let rule = Rule { sticky, ..rule.clone() };
            let mut pick = |n: u32| {
                let visitor = Visitor { network: &n.to_string(), ..Visitor::default() };
                rule.choose(&link, &visitor, &mut rng).unwrap()
            };
            let picks: Vec<_> = (0..4000).map(&mut pick).collect();
            let count = |url| picks.iter().filter(|pick| **pick == url).count();
            assert!((2900..3100).contains(&count("a")));
            assert_eq!(count("a") + count("b"), 4000);
            assert_eq!((0..4000).map(pick).eq(picks), sticky);
        }
    }
}
