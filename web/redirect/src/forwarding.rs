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

impl Forwarding {
    fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().flatten().any(|network| network.contains(&address.to_canonical()))
    }

    pub fn believes(&self, peer: IpAddr) -> bool {
        self.proxies.is_none() || self.is_proxy(peer)
    }

    /// The rightmost entry that is no proxy. Whatever stands to its left is the visitor's own claim,
    /// so an entry that cannot be read ends the search.
    pub fn visitor(&self, headers: &HeaderMap, peer: IpAddr) -> IpAddr {
        let lists = headers.get_all(&self.header).iter();
        let entries = lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b','));
        let mut visitor = peer;
        for address in entries.rev().map_while(parse_entry) {
            visitor = address;
            if !self.is_proxy(address) {
                break;
            }
        }
        visitor
    }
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
        Forwarding { header, proxies }.visitor(&headers, [10, 0, 0, 1].into()).to_string()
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
