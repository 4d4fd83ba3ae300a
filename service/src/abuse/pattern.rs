//! What a blocklist entry covers, and which entries could cover a URL.

use std::fmt;

use percent_encoding::percent_decode_str;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use url::{Host, Position};

use crate::destination::{Destination, parse_host};

/// A prefix ends at one of these, so `/view/abc` does not take an innocent `/view/abcdef` with it.
const BOUNDARIES: [char; 5] = ['/', '?', '&', ';', '#'];
/// A longer prefix than this matches only the whole URL.
const DEEPEST_PREFIX: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// A host and its subdomains.
    Host(String),
    /// On exactly this host, whatever the scheme and port.
    Prefix { host: String, rest: String },
}

impl Pattern {
    /// A URL or `host/path` is a prefix; a bare host, with or without `*.`, is a host.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains('/') {
            let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
            let destination = Destination::parse(&without_credentials(&url))?;
            if destination.host().is_empty() {
                return Err(Error::new(ErrorCode::InvalidHost, format!("{} has no host.", quoted(text))));
            }
            return Ok(Self::Prefix { host: host_of(&destination), rest: rest_of(&destination) });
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
        let (host, rest) = (host_of(destination), rest_of(destination));
        let cuts = rest.match_indices(BOUNDARIES).map(|(at, _)| at).take(DEEPEST_PREFIX);
        cuts.chain([rest.len()])
            .map(|at| Self::Prefix { host: host.clone(), rest: rest[..at].to_owned() })
            .collect()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => formatter.write_str(host),
            Self::Prefix { host, rest } => {
                let path = rest.trim_prefix('/');
                write!(formatter, "{host}/{}", percent_encoding::utf8_percent_encode(path, SHOWN_ESCAPED))
            }
        }
    }
}

/// So that an entry, as it is shown, parses to itself.
const SHOWN_ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b' ').add(b'\\');

/// Phishing feeds are full of `https://bank.example@evil.example/`.
fn without_credentials(text: &str) -> String {
    match url::Url::parse(text) {
        Ok(url) if url.has_host() => format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]),
        _ => text.to_owned(),
    }
}

pub fn host_of(destination: &Destination) -> String {
    match destination.url().host() {
        Some(Host::Ipv6(address)) if let Some(plain) = address.to_ipv4_mapped() => plain.to_string(),
        _ => destination.host().to_owned(),
    }
}

/// All that follows the host, spelt one way: unescaped, in lower case, and without doubled or final separators.
fn rest_of(destination: &Destination) -> String {
    let mut rest = destination.url()[Position::BeforePath..].to_owned();
    for _ in 0..8 {
        let decoded = percent_decode_str(&rest).decode_utf8_lossy();
        if decoded == rest {
            break;
        }
        rest = decoded.into_owned();
    }
    let mut plain = String::with_capacity(rest.len());
    for c in rest.to_lowercase().chars() {
        if BOUNDARIES.contains(&c) && plain.ends_with('/') {
            plain.pop();
        }
        plain.push(c);
    }
    plain.trim_end_matches(BOUNDARIES).to_owned()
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
