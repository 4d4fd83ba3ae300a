//! What rules can know of a visitor.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a visitor's request says about them. Anything unknown is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visitor<'a> {
    pub time: Timestamp,
    /// What follows the code and its slash, as it was sent.
    pub path: &'a str,
    pub query: &'a str,
    pub user_agent: &'a str,
    pub accept_language: &'a str,
    pub country: &'a str,
    /// Their address, or for IPv6 its network.
    pub network: &'a str,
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

    pub(super) fn matches(self, user_agent: &str) -> bool {
        match self {
            Self::Ios => ["iPhone", "iPad", "iPod"].iter().any(|word| user_agent.contains(word)),
            Self::Android => user_agent.contains("Android"),
            form => form == Self::form(user_agent),
        }
    }
}

/// The language with the highest quality; the earliest wins a tie.
pub(super) fn first_language(accept_language: &str) -> &str {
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

pub(super) fn covers(range: &str, tag: &str) -> bool {
    tag.split_at_checked(range.len()).is_some_and(|(head, rest)| {
        head.eq_ignore_ascii_case(range) && (rest.is_empty() || rest.starts_with('-'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_visitors_first_language_counts() {
        assert_eq!(first_language("en;q=0.5, de-CH , fr"), "de-CH");
        assert_eq!(first_language("de;q=0"), "");
        assert!(covers("de", "DE-ch"));
        assert!(!covers("de", "den"));
        assert!(!covers("de-ch", "de"));
    }
}
