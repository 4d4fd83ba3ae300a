//! What the catalog holds of one link.

use std::cmp::Ordering;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::link::{Link, LinkKey, Status};
use shortstop_shared::store::Record;

use super::folding::fold;
use super::schema::*;
use crate::clicks::LinkTotal;
use crate::columns::{Field, Table};

/// The standing of a link that has left the workspace. Any other is a place in [`Status::ALL`].
pub const MOVED_AWAY: i64 = -1;

/// Times are in milliseconds, and lists have an item on each line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub key: LinkKey,
    pub created_at: i64,
    #[serde(flatten)]
    pub version: Version,
    expires_at: i64,
    starts_at: i64,
    created_by: String,
    hosts: String,
    tags: String,
    metadata: String,
    words: String,
}

/// What tells which of two rows of one link is the later.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Version {
    pub revision: i64,
    /// The status, were there no start and no expiry.
    pub standing: i64,
    pub removed_at: i64,
    /// When the row was true. Files do not say.
    pub seen_at: i64,
}

fn standing(status: Status) -> i64 {
    Status::ALL.iter().take_while(|other| **other != status).count() as i64
}

impl Version {
    pub fn supersedes(&self, other: &Self) -> bool {
        // Revisions begin again for a link that is restored after its removal.
        let outlives = |one: &Self, another: &Self| one.seen_at > another.removed_at;
        // The last click, and a longer TTL, come with no new revision.
        let rank = |version: &Self| {
            (version.revision, version.standing == standing(Status::UsedUp), version.removed_at)
        };
        (outlives(self, other), rank(self)) > (outlives(other, self), rank(other))
    }
}

/// Only grows until it is erased, so of two with one erasure the higher is the later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clicks(
    pub i64,
    /// The Unix second of the last, or 0.
    pub i64,
    /// When they were last erased, or 0.
    #[serde(default)]
    pub i64,
);

impl Clicks {
    pub fn of(total: &LinkTotal) -> Self {
        Self(total.clicks().cast_signed(), total.last_clicked, total.erased_at)
    }

    #[must_use]
    pub fn later(self, other: Self) -> Self {
        match self.2.cmp(&other.2) {
            Ordering::Less => other,
            Ordering::Equal => Self(self.0.max(other.0), self.1.max(other.1), self.2),
            Ordering::Greater => self,
        }
    }
}

/// Of a stored destination, which is normalised already.
fn host_of(url: &str) -> Option<&str> {
    let authority = url.split_once(':')?.1.strip_prefix("//")?.split(['/', '?', '#']).next()?;
    let port = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    Some(port.map_or(authority, |(host, _)| host).trim_end_matches('.'))
}

fn words_of(link: &Link) -> String {
    let mut words = [link.key.1.as_str(), &link.url].join("\n");
    let mut add = |text: &str| words.extend(["\n", text]);
    // People search for what they typed, not for its escapes or punycode.
    if link.url.contains('%') {
        add(&percent_decode_str(&link.url).decode_utf8_lossy());
    }
    if let Some(host) = host_of(&link.url).filter(|host| host.contains("xn--")) {
        add(&idna::domain_to_unicode(host).0);
    }
    link.title.iter().chain(&link.tags).chain(link.metadata.values()).for_each(|label| add(label));
    fold(words)
}

impl Row {
    /// `ttl` is its record's.
    pub fn of(link: &Link, spent: u64, ttl: Option<i64>, now: Timestamp) -> Self {
        let mut hosts: Vec<_> =
            link.destinations().chain(link.ended_url.as_deref()).filter_map(host_of).collect();
        hosts.sort_unstable();
        hosts.dedup();
        let metadata: Vec<_> = link.metadata.iter().map(|(key, value)| format!("{key}:{value}")).collect();
        Self {
            key: link.key.clone(),
            created_at: link.created_at.as_millisecond(),
            version: Version {
                revision: link.revision.cast_signed(),
                standing: standing(link.standing(spent)),
                removed_at: ttl.map_or(NEVER, |second| second.saturating_mul(1_000)),
                seen_at: now.as_millisecond(),
            },
            expires_at: link.expires_at.map_or(NEVER, Timestamp::as_millisecond),
            starts_at: link.starts_at.map_or_default(Timestamp::as_millisecond),
            created_by: link.maker().0.into(),
            hosts: hosts.join("\n").to_ascii_lowercase(),
            tags: link.tags.join("\n"),
            metadata: metadata.join("\n"),
            words: words_of(link),
        }
    }

    fn bare(key: LinkKey, created_at: i64, version: Version) -> Self {
        let (words, [created_by, hosts, tags, metadata]) = (fold(key.1.to_string()), Default::default());
        Self {
            key,
            created_at,
            version,
            expires_at: NEVER,
            starts_at: 0,
            created_by,
            hosts,
            tags,
            metadata,
            words,
        }
    }

    /// For the workspace that it has left. It stays for as long as a lagging index could bring the link back.
    pub fn moved_away(link: &Link, now: Timestamp) -> Self {
        let version = Version {
            revision: link.revision.cast_signed(),
            standing: MOVED_AWAY,
            removed_at: after(now, days(1)).as_millisecond(),
            seen_at: now.as_millisecond(),
        };
        Self::bare(link.key.clone(), link.created_at.as_millisecond(), version)
    }

    /// For a listed link that cannot be read, so that a list comes to it and reports it.
    pub fn damaged(record: &Record) -> Option<Self> {
        let created_at = record.listing.as_ref()?.order.split('#').next()?.parse().ok()?;
        let version =
            Version { revision: 0, standing: standing(Status::Active), removed_at: NEVER, seen_at: 0 };
        Some(Self::bare(LinkKey::stored_at(&record.key)?, created_at, version))
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.hosts.len() + self.tags.len() + self.metadata.len() + self.words.len()
    }

    /// With the columns that are wanted. The rows must be in the order of their names.
    pub fn table(rows: &[(&Self, Clicks)], is_wanted: impl Fn(Field) -> bool) -> Table {
        let mut table = Table::new(rows.len() as u32);
        let mut numbers = |field: Field, value: fn(&Self, Clicks) -> i64| {
            if is_wanted(field) {
                table.set_numbers(field, rows.iter().map(|(row, clicks)| value(row, *clicks)).collect());
            }
        };
        numbers(DOMAIN, |row, _| row.key.0.0.into());
        numbers(CREATED_AT, |row, _| row.created_at);
        numbers(STANDING, |row, _| row.version.standing);
        numbers(REMOVED_AT, |row, _| row.version.removed_at);
        numbers(REVISION, |row, _| row.version.revision);
        numbers(EXPIRES_AT, |row, _| row.expires_at);
        numbers(STARTS_AT, |row, _| row.starts_at);
        numbers(CLICKS, |_, clicks| clicks.0);
        numbers(LAST_CLICKED, |_, clicks| clicks.1);
        numbers(ERASED_AT, |_, clicks| clicks.2);
        numbers(SUPERSEDED, |_, _| 0);
        let mut texts = |field: Field, value: fn(&Self) -> &str| {
            if is_wanted(field) {
                table.set(field, field.texts(rows.iter().map(|(row, _)| value(row))));
            }
        };
        texts(CODE, |row| row.key.1.as_str());
        texts(CREATED_BY, |row| &row.created_by);
        texts(HOSTS, |row| &row.hosts);
        texts(TAGS, |row| &row.tags);
        texts(METADATA, |row| &row.metadata);
        texts(WORDS, |row| &row.words);
        table
    }
}
