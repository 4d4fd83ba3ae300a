//! Random visits: what a host is told of each, and what the log should then say.

use std::net::IpAddr;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use shortstop_service::clicks::{Answered, Click, GeoLocator, Site};
use shortstop_shared::Timestamp;
use shortstop_shared::routing::Choice;
use shortstop_tests::client::BROWSER;

use super::plain_count::{Link, Visit};
use crate::conditions::IPHONE;

const FIREFOX: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0";
const BOT: &str = "facebookexternalhit/1.1";
const AGENTS: [(&str, [&str; 3]); 4] = [
    (BROWSER, ["desktop", "Chrome", "Windows"]),
    (IPHONE, ["mobile", "Safari", "iOS"]),
    (FIREFOX, ["desktop", "Firefox", "Linux"]),
    (BOT, [""; 3]),
];
const REFERRERS: [(&str, &str); 5] = [
    ("", ""),
    ("https://www.News.example/a?b", "news.example"),
    ("https://news.example/", "news.example"),
    ("https://blog.example/", "blog.example"),
    ("nowhere", "other"),
];
const PATHS: [(&str, &str); 5] =
    [("", ""), ("", ""), ("ann", "ann"), ("Ann", "Ann"), ("caf%C3%A9/2", "café/2")];
/// Each with its source and UTM values.
const QUERIES: [(&str, [&str; 6]); 5] = [
    ("", ["link", "", "", "", "", ""]),
    ("_qr", ["qr", "", "", "", "", ""]),
    ("utm_source=mail&utm_campaign=Spring", ["link", "mail", "", "Spring", "", ""]),
    ("_qr&utm_source=poster&utm_term=red+shoes", ["qr", "poster", "", "", "red shoes", ""]),
    ("x=1&utm_content=%C3%A9&utm_campaign=spring", ["link", "", "", "spring", "", "é"]),
];
/// Each with its rule, and its UTM source and medium.
const DESTINATIONS: [(&str, u32, [&str; 2]); 5] = [
    ("", 0, ["", ""]),
    ("https://example.com/a", 0, ["", ""]),
    ("https://example.com/a", 1, ["", ""]),
    ("https://example.com/b?utm_source=own&utm_medium=print", 2, ["own", "print"]),
    ("https://example.com/c", 2, ["", ""]),
];

pub struct Cities;

impl GeoLocator for Cities {
    fn country(&self, _: IpAddr) -> &str {
        ""
    }

    fn city(&self, address: IpAddr) -> &str {
        let IpAddr::V4(address) = address else { return "" };
        ["", "Berlin", "Le Mans"][usize::from(address.octets()[3] % 3)]
    }
}

#[derive(Clone)]
pub struct Request {
    pub expected: Visit,
    link: Link,
    rest: &'static str,
    whole_path: String,
    query: &'static str,
    choice: Choice<'static>,
    user_agent: &'static str,
    referrer: &'static str,
    address: Option<IpAddr>,
}

impl Request {
    pub fn random(rng: &mut StdRng, (place, link): (usize, &Link), second: i64) -> Self {
        let (user_agent, [device, browser, system]) = *AGENTS.choose(rng).unwrap();
        let outcome = match user_agent {
            BOT => "bot",
            _ if rng.random_bool(0.1) => "ended",
            _ => "click",
        };
        let (url, rule, own) =
            if outcome == "ended" { DESTINATIONS[0] } else { *DESTINATIONS.choose(rng).unwrap() };
        let ((referrer, host), (rest, path)) = (*REFERRERS.choose(rng).unwrap(), *PATHS.choose(rng).unwrap());
        let (query, [source, utm_source, _, campaign, term, content]) = *QUERIES.choose(rng).unwrap();
        let utm_source = if utm_source.is_empty() { own[0] } else { utm_source };
        let address = rng.random_bool(0.9).then_some(IpAddr::from([192, 0, 2, rng.random_range(0..4)]));
        let (country, city) =
            (*["DE", "FR", ""].choose(rng).unwrap(), address.map_or("", |address| Cities.city(address)));
        let values = [
            country, city, host, device, browser, system, source, url, path, utm_source, own[1], campaign,
            term, content,
        ];
        let person = address.filter(|_| outcome != "bot").map(|address| (address, user_agent));
        Self {
            expected: Visit { link: place, second, outcome, person, rule, values },
            link: link.clone(),
            rest,
            whole_path: format!("/{}{}{rest}", link.code, if rest.is_empty() { "" } else { "/" }),
            query,
            choice: Choice { rule: (rule as usize).checked_sub(1), url },
            user_agent,
            referrer,
            address,
        }
    }

    /// As `serve` records it.
    pub fn click(&self) -> Click<'_> {
        let (site, path) = match self.expected.outcome {
            "ended" => (Site::host(self.link.host(), Answered::Gone), self.whole_path.as_str()),
            _ => (Site::Link(self.link.key(), self.link.home.clone()), self.rest),
        };
        let Self { query, choice, user_agent, referrer, address, .. } = *self;
        let (second, country) = (self.expected.second, self.expected.values[0]);
        Click {
            site,
            path,
            query,
            choice,
            second,
            user_agent,
            referrer,
            country,
            address,
            is_locatable: true,
        }
    }

    /// As CloudFront logs it.
    pub fn line(&self) -> String {
        let field = |text: &str| match text {
            "" => "-".to_owned(),
            text => utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
        };
        let content_type =
            if self.choice.url.is_empty() { String::new() } else { self.choice.content_type() };
        let fields = [
            Timestamp::from_second(self.expected.second).unwrap().strftime("%F\t%T").to_string(),
            self.address.map_or_else(|| "-".to_owned(), |address| address.to_string()),
            field(self.expected.values[0]),
            "GET".into(),
            self.link.host().into(),
            self.whole_path.replace('%', "%25"),
            if self.expected.outcome == "ended" { "410" } else { "302" }.into(),
            field(self.referrer),
            field(self.user_agent),
            field(self.query),
            field(&content_type),
        ];
        fields.join("\t") + "\n"
    }
}
