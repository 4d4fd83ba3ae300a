//! Where a link sends one particular visitor.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// What a visitor's request says about them. Anything unknown is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visitor<'a> {
    pub query: &'a str,
    pub user_agent: &'a str,
    pub accept_language: &'a str,
    pub country: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Device {
    Ios,
    Android,
    /// A phone.
    Mobile,
    Tablet,
    Desktop,
}

impl Device {
    /// The form of the device: mobile, tablet or desktop.
    pub fn form(user_agent: &str) -> Self {
        let has = |word| user_agent.contains(word);
        if has("iPad") || has("Tablet") || (has("Android") && !has("Mobi")) {
            Self::Tablet
        } else if has("Mobi") || has("iPhone") || has("iPod") {
            Self::Mobile
        } else {
            Self::Desktop
        }
    }

    fn matches(self, user_agent: &str) -> bool {
        match self {
            Self::Ios => ["iPhone", "iPad", "iPod"].iter().any(|word| user_agent.contains(word)),
            Self::Android => user_agent.contains("Android"),
            form => form == Self::form(user_agent),
        }
    }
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

    fn matches(&self, visitor: &Visitor) -> bool {
        fn meets<T>(values: &[T], test: impl Fn(&T) -> bool) -> bool {
            values.is_empty() || values.iter().any(test)
        }
        meets(&self.device, |device| device.matches(visitor.user_agent))
            && meets(&self.country, |country| country.eq_ignore_ascii_case(visitor.country))
            && meets(&self.language, |range| covers(range, first_language(visitor.accept_language)))
    }

    fn choose(&self, rng: &mut impl rand::Rng) -> Option<&str> {
        let total: u64 = self.split.iter().map(|share| u64::from(share.weight)).sum();
        if total == 0 {
            return self.url.as_deref();
        }
        let mut ticket = rng.random_range(0..total);
        self.split.iter().find_map(|share| match ticket.checked_sub(share.weight.into()) {
            Some(rest) => {
                ticket = rest;
                None
            }
            None => Some(share.url.as_str()),
        })
    }
}

/// The language with the highest quality; the earliest wins a tie.
fn first_language(accept_language: &str) -> &str {
    let mut best = ("", 0.0);
    for entry in accept_language.split(',') {
        let (tag, parameter) = entry.split_once(';').unwrap_or((entry, ""));
        let quality = parameter.trim().strip_prefix("q=").map_or(1.0, |q| q.parse().unwrap_or(0.0));
        if quality > best.1 {
            best = (tag.trim(), quality);
        }
    }
    best.0
}

fn covers(range: &str, tag: &str) -> bool {
    tag.split_at_checked(range.len()).is_some_and(|(head, rest)| {
        head.eq_ignore_ascii_case(range) && (rest.is_empty() || rest.starts_with('-'))
    })
}

/// Where the first rule that matches sends this visitor.
pub(crate) fn by_rules<'a>(
    rules: &'a [Rule],
    visitor: &Visitor,
    rng: &mut impl rand::Rng,
) -> Option<&'a str> {
    rules.iter().find(|rule| rule.matches(visitor))?.choose(rng)
}

/// Every visitor has one of the three forms of device, but a country or a language can be unknown.
pub(crate) fn catch_everyone(rules: &[Rule]) -> bool {
    let catches = |rule: &Rule, form| {
        rule.country.is_empty()
            && rule.language.is_empty()
            && (rule.device.is_empty() || rule.device.contains(form))
    };
    [Device::Mobile, Device::Tablet, Device::Desktop]
        .iter()
        .all(|form| rules.iter().any(|rule| catches(rule, form)))
}

pub(crate) fn with_query(url: &str, query: &str) -> String {
    // Only what cannot stand in a header's URL at all is escaped.
    const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'#');
    let (head, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let joint = match head.split_once('?') {
        None => "?",
        Some((_, own)) if own.is_empty() || own.ends_with('&') => "",
        Some(_) => "&",
    };
    format!("{head}{joint}{}{fragment}", utf8_percent_encode(query, UNSENDABLE))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_query_is_added_byte_for_byte_before_the_fragment() {
        let query = "a=1&a=2&b=%2f+x&flag";
        for (url, expected) in [
            ("https://e.com/", "https://e.com/?Q"),
            ("https://e.com/?a=0#top?x", "https://e.com/?a=0&Q#top?x"),
            ("https://e.com/?#top", "https://e.com/?Q#top"),
            ("https://e.com/#/d?g=1", "https://e.com/?Q#/d?g=1"),
            ("https://e.com/?why?", "https://e.com/?why?&Q"),
        ] {
            assert_eq!(with_query(url, query), expected.replace('Q', query));
        }
    }

    #[test]
    fn only_the_visitors_first_language_counts() {
        assert_eq!(first_language("en;q=0.5, de-CH , fr"), "de-CH");
        assert_eq!(first_language("de;q=0"), "");
        assert!(covers("de", "DE-ch"));
        assert!(!covers("de", "den"));
        assert!(!covers("de-ch", "de"));
    }

    #[test]
    fn a_split_follows_its_weights() {
        let share = |url: &str, weight| Share { url: url.into(), weight };
        let rule = Rule { split: vec![share("a", 3), share("off", 0), share("b", 1)], ..Rule::default() };
        let mut rng = rand::rngs::StdRng::seed_from_u64(1);
        let picks: Vec<_> = (0..4000).map(|_| rule.choose(&mut rng).unwrap()).collect();
        let count = |url| picks.iter().filter(|pick| **pick == url).count();
        assert!((2900..3100).contains(&count("a")));
        assert_eq!(count("a") + count("b"), 4000);
    }
}
