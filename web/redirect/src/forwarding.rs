//! The visitor's address, as proxies pass it on.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, HeaderName};
use ipnet::IpNet;

#[derive(Clone)]
pub struct Forwarding {
    pub header: HeaderName,
    /// The proxies. With None, whatever connects is one, and nothing before it is.
    pub proxies: Option<Vec<IpNet>>,
}

/// The farthest sender of a request that is known for sure.
pub struct Sender {
    pub address: IpAddr,
    /// It passed the request on for someone else.
    pub is_proxy: bool,
}

impl Forwarding {
    fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().flatten().any(|network| network.contains(&address.to_canonical()))
    }

    pub fn believes(&self, peer: IpAddr) -> bool {
        self.proxies.is_none() || self.is_proxy(peer)
    }

    /// The rightmost entry that is no proxy. Whatever stands to its left is the visitor's own claim,
    /// so an entry that cannot be read ends the search.
    pub fn sender(&self, headers: &HeaderMap, peer: IpAddr) -> Sender {
        let lists = headers.get_all(&self.header).iter();
        let entries = lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b','));
        let (mut entries, mut last_proxy) = (entries.rev().map(parse_entry), peer);
        while let Some(Some(address)) = entries.next() {
            if !self.is_proxy(address) {
                // One that names someone else is a proxy too, such as a CDN in front of the one that we know.
                let by_cdn = headers.iter().filter(|(name, _)| holds_a_cdns_visitor(name));
                let mut named = entries.take(1).chain(by_cdn.map(|(_, value)| parse_entry(value.as_bytes())));
                let is_proxy = named
                    .any(|named| named.map(|named| named.to_canonical()) != Some(address.to_canonical()));
                return Sender { address, is_proxy };
            }
            last_proxy = address;
        }
        Sender { address: last_proxy, is_proxy: true }
    }
}

fn holds_a_cdns_visitor(name: &HeaderName) -> bool {
    matches!(name.as_str(), "cf-connecting-ip" | "true-client-ip" | "fastly-client-ip" | "x-azure-clientip")
}

/// Whether this is a header that proxies add, and browsers never send.
pub(crate) fn is_set_by_proxies(name: &HeaderName) -> bool {
    holds_a_cdns_visitor(name)
        || name.as_str().starts_with("x-forwarded-")
        || matches!(
            name.as_str(),
            "forwarded"
                | "via"
                | "cdn-loop"
                | "x-real-ip"
                | "x-client-ip"
                | "fly-client-ip"
                | "x-envoy-external-address"
                | "cloudfront-viewer-address"
        )
}

/// An address, which may have brackets or a port.
fn parse_entry(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry.trim_ascii()).ok()?;
    let with_port = || entry.parse().ok().map(|socket: SocketAddr| socket.ip());
    entry.strip_circumfix('[', ']').unwrap_or(entry).parse().ok().or_else(with_port)
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    fn visitor(proxies: Option<&[&str]>, lines: &[&[u8]]) -> String {
        let header = HeaderName::from_static("x-forwarded-for");
        let headers =
            lines.iter().map(|line| (header.clone(), HeaderValue::from_bytes(line).unwrap())).collect();
        let proxies = proxies.map(|proxies| proxies.iter().map(|network| network.parse().unwrap()).collect());
        Forwarding { header, proxies }.sender(&headers, [10, 0, 0, 1].into()).address.to_string()
    }

    #[test]
    fn the_visitor_is_the_rightmost_entry_that_is_no_proxy() {
        let proxies = Some(&["10.0.0.0/8"][..]);
        for (lines, expected) in [
            (&[&b"192.0.2.66, 198.51.100.3 ,10.0.0.2"[..]][..], "198.51.100.3"),
            (&[b"192.0.2.66", b"198.51.100.3", b"::ffff:10.0.0.2"], "198.51.100.3"),
            (&[b"\xff\xfe, 198.51.100.3"], "198.51.100.3"),
            (&[b"10.0.0.3, 10.0.0.2"], "10.0.0.3"),
            (&[b"192.0.2.66, unknown, 10.0.0.2"], "10.0.0.2"),
            (&[b""], "10.0.0.1"),
            (&[], "10.0.0.1"),
        ] {
            assert_eq!(visitor(proxies, lines), expected, "{lines:?}");
        }
        assert_eq!(visitor(None, &[b"192.0.2.66, 10.0.0.2"]), "10.0.0.2");
    }

    #[test]
    fn ports_and_brackets_are_read() {
        for (entry, expected) in [
            ("198.51.100.3:4001", "198.51.100.3"),
            ("[2001:db8::1]:4001", "2001:db8::1"),
            ("[2001:db8::1]", "2001:db8::1"),
            ("2001:db8::1:4001", "2001:db8::1:4001"),
        ] {
            assert_eq!(visitor(None, &[entry.as_bytes()]), expected);
        }
    }
}
