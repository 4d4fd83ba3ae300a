//! What a blocklist entry covers, and which entries could cover a URL.

use std::fmt;

use shortstop_shared::blocklist::Address;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use url::{Host, Position};

use crate::destination::{Destination, parse_host};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// A host and its subdomains.
    Host(String),
    /// On exactly this host, whatever the scheme and port.
    Prefix { host: String, entry: String },
}

impl Pattern {
    /// A URL or `host/path` is a prefix; a bare host, with or without `*.`, is a host.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains('/') {
            let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
            let destination = Destination::parse_web(&without_credentials(&url))?;
            if destination.host().is_empty() {
                return Err(Error::new(ErrorCode::InvalidHost, format!("{} has no host.", quoted(text))));
            }
            let address = Address::of(destination.url().as_str());
            return Ok(Self::Prefix { entry: address.entry(), host: address.host });
        }
        let host = parse_host(shortstop_shared::directory::host_name(
            text.trim_start_matches("*.").trim_start_matches('.'),
        ))?;
        let is_suffix = psl::suffix(host.as_bytes()).is_some_and(|suffix| {
            suffix.as_bytes() == host.as_bytes() && suffix.typ() != Some(psl::Type::Private)
        });
        if is_suffix && !host.starts_with('[') {
            let detail = format!("{} would block a whole top-level domain.", quoted(&host));
            return Err(Error::new(ErrorCode::InvalidHost, detail));
        }
        Ok(Self::Host(host))
    }

    /// The host and each domain above it.
    pub fn hosts_covering(destination: &Destination) -> Vec<Self> {
        let host = host_of(destination);
        let is_name = matches!(destination.url().host(), Some(Host::Domain(_)));
        let parents = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]);
        let parents = parents.filter(|parent| is_name && parent.contains('.') && parent.len() <= 253);
        std::iter::once(host.as_str()).chain(parents).map(|host| Self::Host(host.to_owned())).collect()
    }

    pub fn prefixes_covering(destination: &Destination) -> Vec<Self> {
        let address = Address::of(destination.url().as_str());
        address.prefixes_covering().map(|entry| Self::Prefix { host: address.host.clone(), entry }).collect()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Host(entry) | Self::Prefix { entry, .. }) = self;
        formatter.write_str(entry)
    }
}

/// Phishing feeds are full of `https://bank.example@evil.example/`.
fn without_credentials(text: &str) -> String {
    match url::Url::parse(text) {
        Ok(url) if url.has_host() => format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]),
        _ => text.to_owned(),
    }
}

pub fn host_of(destination: &Destination) -> String {
    Address::of(&destination.url()[..Position::BeforePath]).host
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(entry: &str, url: &str) -> bool {
        let (pattern, destination) = (Pattern::parse(entry).unwrap(), Destination::parse(url).unwrap());
        assert_eq!(Pattern::parse(&pattern.to_string()).unwrap(), pattern);
        Pattern::hosts_covering(&destination).contains(&pattern)
            || Pattern::prefixes_covering(&destination).contains(&pattern)
    }

    #[test]
    fn spelling_makes_no_difference() {
        for (entry, url) in [
            ("Evil.example", "https://a.b.EVIL.example.:8443/x"),
            ("*.bücher.example", "http://xn--bcher-kva.example/"),
            ("192.0.2.1", "http://0xc0.0.2.1/"),
            ("192.0.2.1", "http://[::ffff:192.0.2.1]/"),
            ("https://h.example/bad/", "http://h.example//%2562AD/page?x"),
            ("h.example/a b", "https://h.example/x/../a%20b#top"),
            ("http://bank.example@h.example:81/?id=1", "https://h.example/?id=1&utm=2"),
            ("https://h.example/", "https://h.example/any"),
        ] {
            assert!(covers(entry, url), "{entry} {url}");
        }
    }

    #[test]
    fn neighbours_are_left_alone() {
        for (entry, url) in [
            ("evil.example", "https://notevil.example/"),
            ("evil.example", "https://good.example/evil.example"),
            ("a.h.example", "https://h.example/"),
            ("h.example/view/abc", "https://h.example/view/abcdef"),
            ("https://h.example/#/phish", "https://h.example/"),
            ("https://h.example/", "https://other.h.example/"),
        ] {
            assert!(!covers(entry, url), "{entry} {url}");
        }
    }

    #[test]
    fn a_top_level_domain_is_no_entry() {
        for entry in ["com", "*.co.uk", "two words", ""] {
            assert!(Pattern::parse(entry).is_err(), "{entry}");
        }
    }
}
