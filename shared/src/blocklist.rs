//! Finding blocklist entries by key. A visit needs this where the visitor chooses part of the destination.

use std::collections::HashSet;
use std::net::Ipv6Addr;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::digest::digest;
use crate::directory::host_name;
use crate::recent::RecentCache;
use crate::store::{Key, Partitions, StoreError};

/// A prefix ends at one of these, so `/view/abc` does not take an innocent `/view/abcdef` with it.
const BOUNDARIES: [char; 5] = ['/', '?', '&', ';', '#'];
/// A longer prefix than this matches only the whole URL.
const DEEPEST_PREFIX: usize = 24;
/// So that an entry, as it is shown, parses to itself.
const SHOWN_ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'\\');

/// Names a record whose presence is the whole answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Probe(String);

impl Probe {
    /// An entry, as it is shown.
    pub fn entry(entry: &str) -> Self {
        Self(format!("block#{}", digest(&["entry", entry])))
    }

    /// Whether any prefix on `host` is blocked.
    pub fn prefixes(host: &str) -> Self {
        Self(format!("block#{}", digest(&["prefixes", host])))
    }

    pub fn any_entry() -> Self {
        Self("block#any".into())
    }

    pub fn key(&self) -> Key {
        Key::new(&self.0, "block")
    }
}

/// A URL as the blocklist compares it, whatever its scheme, port and spelling.
pub struct Address {
    /// Empty if it has none.
    pub host: String,
    /// All that follows the host: unescaped, in lower case, and without doubled or final separators.
    rest: String,
}

impl Address {
    /// Takes a serialised URL.
    pub fn of(url: &str) -> Self {
        let address = url.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//")).unwrap_or_default();
        let (authority, rest) = address.split_at(address.find(['/', '?', '#']).unwrap_or(address.len()));
        let host = host_name(authority);
        let mapped =
            host.strip_circumfix('[', ']').and_then(|v6| v6.parse::<Ipv6Addr>().ok()?.to_ipv4_mapped());
        let host = mapped.map_or_else(|| host.to_ascii_lowercase(), |v4| v4.to_string());
        let mut plain = String::with_capacity(rest.len());
        for c in fully_decoded(rest).to_lowercase().chars() {
            if BOUNDARIES.contains(&c) && plain.ends_with('/') {
                plain.pop();
            }
            plain.push(c);
        }
        Self { host, rest: plain.trim_end_matches(BOUNDARIES).to_owned() }
    }

    /// As a server reads it that takes a backslash for a slash, and drops what follows a `;` in a segment.
    fn read_loosely(&self) -> Self {
        let (path, tail) = self.rest.split_at(self.rest.find(['?', '#']).unwrap_or(self.rest.len()));
        let names = path.split(['/', '\\']).filter_map(|segment| segment.split(';').next());
        let segments = names.filter(|name| !name.is_empty()).flat_map(|name| ["/", name]);
        Self { host: self.host.clone(), rest: segments.chain([tail]).collect() }
    }

    fn prefix(&self, length: usize) -> String {
        format!("{}/{}", self.host, utf8_percent_encode(self.rest[..length].trim_prefix('/'), SHOWN_ESCAPED))
    }

    /// The entry that blocks this address and what lies beneath it.
    pub fn entry(&self) -> String {
        self.prefix(self.rest.len())
    }

    pub fn prefixes_covering(&self) -> impl Iterator<Item = String> {
        let cuts = self.rest.match_indices(BOUNDARIES).map(|(at, _)| at).take(DEEPEST_PREFIX);
        cuts.chain([self.rest.len()]).map(|at| self.prefix(at))
    }
}

/// As a chain of servers might read it, each decoding once more.
pub(crate) fn fully_decoded(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..8 {
        let decoded = percent_decode_str(&text).decode_utf8_lossy();
        if decoded == text {
            break;
        }
        text = decoded.into_owned();
    }
    text
}

/// What probes have found lately.
pub struct BlocklistCache(RecentCache<Probe, bool>);

impl Default for BlocklistCache {
    fn default() -> Self {
        Self(RecentCache::new(20_000))
    }
}

impl BlocklistCache {
    pub fn clear(&self) {
        self.0.clear();
    }

    /// Those of `probes` that exist, asking the store only about the ones not seen lately.
    pub async fn present(
        &self,
        store: &dyn Partitions,
        probes: HashSet<Probe>,
        now: Timestamp,
    ) -> Result<HashSet<Probe>, StoreError> {
        let (read_start, mut present, mut unknown) = (self.0.begin(now), HashSet::new(), Vec::new());
        for probe in probes {
            match self.0.get(&probe, read_start) {
                Some(exists) => present.extend(exists.then_some(probe)),
                None => unknown.push(probe),
            }
        }
        if !unknown.is_empty() {
            let found = store.get_many(&unknown.iter().map(Probe::key).collect::<Vec<_>>()).await?;
            for (probe, record) in unknown.into_iter().zip(found) {
                self.0.put(probe.clone(), record.is_some(), read_start);
                present.extend(record.map(|_| probe));
            }
        }
        Ok(present)
    }

    /// Whether a blocked prefix covers `url`. One read at most, and none for a host known to have no such entry.
    pub async fn covers(
        &self,
        store: &dyn Partitions,
        url: &str,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let address = Address::of(url);
        let hint = Probe::prefixes(&address.host);
        if self.0.get(&hint, self.0.begin(now)) == Some(false) {
            return Ok(false);
        }
        let loose = address.read_loosely();
        let entries =
            address.prefixes_covering().chain(loose.prefixes_covering()).map(|entry| Probe::entry(&entry));
        match self.present(store, entries.chain([hint.clone()]).collect(), now).await {
            Ok(present) => Ok(present.iter().any(|probe| *probe != hint)),
            // A cached link goes on redirecting in an outage.
            Err(_) if self.0.last_known(&hint) == Some(false) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
