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
        if has("Android") {
            let is_phone = (has("Mobi") || has("Opera Mini")) && !has("Tablet");
            if is_phone { Self::Mobile } else { Self::Tablet }
        } else if has_word(user_agent, "iPad") || (has("Tablet") && !has("Tablet PC")) {
            // Internet Explorer said "Tablet PC" wherever Windows could take a pen.
            Self::Tablet
        } else if has("Mobi") || has("iPhone") || has("iPod") {
            Self::Mobile
        } else {
            Self::Desktop
        }
    }

    /// iOS or Android, if it runs either.
    pub fn system(user_agent: &str) -> Option<Self> {
        if user_agent.contains("Windows Phone") {
            // It claims to be both.
            None
        } else if user_agent.contains("Android") {
            // Before Apple's names, which turn up in Android's models.
            Some(Self::Android)
        } else {
            ["iPhone", "iPad", "iPod"].iter().any(|name| has_word(user_agent, name)).then_some(Self::Ios)
        }
    }

    pub(super) fn matches(self, user_agent: &str) -> bool {
        match self {
            Self::Ios | Self::Android => Some(self) == Self::system(user_agent),
            form => form == Self::form(user_agent),
        }
    }
}

/// At the start of a word, so that a HiPad is no iPad.
fn has_word(text: &str, word: &str) -> bool {
    // `contains` is the faster search, and most texts end there.
    text.contains(word)
        && text.match_indices(word).any(|(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphabetic()))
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
    fn a_models_name_does_not_make_an_apple_device() {
        for (agent, system, form) in [
            ("(Linux; Android 13; HiPad 2) Safari", Some(Device::Android), Device::Tablet),
            ("(Linux; Android 9; iPad mini) Mobile Safari", Some(Device::Android), Device::Mobile),
            ("(iPad; CPU OS 18_2 like Mac OS X) Mobile/15E148", Some(Device::Ios), Device::Tablet),
            ("(Mobile; Windows Phone 8.1; Android 4.0) like iPhone OS", None, Device::Mobile),
            ("(compatible; MSIE 8.0; Windows NT 6.1; Tablet PC 2.0)", None, Device::Desktop),
        ] {
            assert_eq!((Device::system(agent), Device::form(agent)), (system, form), "{agent}");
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
}
