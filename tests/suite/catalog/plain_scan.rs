//! What a search should give, worked out from every record in the plainest way.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use shortstop_shared::Timestamp;
use shortstop_shared::link::{Link, LinkKey, WorkspaceId};
use shortstop_shared::store::Record;

pub struct Scanned {
    pub link: Link,
    status: &'static str,
    clicks: i64,
    last_clicked: i64,
}

/// The seconds of the clicks that each link was sent.
pub type Sent = BTreeMap<LinkKey, Vec<i64>>;

pub fn scan(
    (records, sent): (&[Record], &Sent),
    workspace: Option<&WorkspaceId>,
    now: Timestamp,
) -> Vec<Scanned> {
    let number = |partition: String, kind: &str, field: &str| {
        let record =
            records.iter().find(|record| record.key.partition == partition && record.kind == kind)?;
        serde_json::from_str::<Value>(&record.body).unwrap()[field].as_i64()
    };
    let is_kept = |record: &&Record| record.ttl.is_none_or(|ttl| now.as_millisecond() <= ttl * 1_000);
    let links = records
        .iter()
        .filter(|record| record.is::<Link>())
        .filter(is_kept)
        .map(|record| record.read::<Link>().unwrap());
    let scanned = |link: Link| Scanned {
        status: link
            .status(number(format!("link#{}", link.key), "spent", "clicks").unwrap_or(0) as u64, now)
            .as_str(),
        clicks: number(format!("stats#{}", link.key), "total", "clicks").unwrap_or(0)
            + sent.get(&link.key).map_or(0, Vec::len) as i64,
        last_clicked: sent.get(&link.key).into_iter().flatten().copied().max().unwrap_or(0),
        link,
    };
    links.filter(|link| workspace.is_none_or(|workspace| link.owner == *workspace)).map(scanned).collect()
}

fn has_tag(link: &Link, tag: &str) -> bool {
    link.tags.iter().any(|own| own.to_lowercase() == tag.to_lowercase())
}

fn meets(Scanned { link, status, clicks, .. }: &Scanned, name: &str, value: &str) -> bool {
    let time = || value.parse::<Timestamp>().unwrap();
    let mut hosts =
        link.destinations().chain(link.ended_url.as_deref()).map(|url| url.split('/').nth(2).unwrap());
    match name {
        "q" => {
            let decoded = link.url.replace("%C3%A9", "é");
            let labels =
                link.title.iter().chain(&link.tags).chain(link.metadata.values()).map(String::as_str);
            let texts: Vec<_> =
                labels.chain([link.key.1.as_str(), &link.url, &decoded]).map(str::to_lowercase).collect();
            value.to_lowercase().split(' ').all(|word| texts.iter().any(|text| text.contains(word)))
        }
        "status" => value == "all" || value == *status,
        "untagged" => link.tags.is_empty().to_string() == value,
        "clicked" => (*clicks > 0).to_string() == value,
        "domain" => (link.key.0.0 == 1) == (value == "b.example"),
        "host" => hosts.any(|host| {
            host == value.trim_start_matches("*.") || host.ends_with(value.strip_prefix('*').unwrap_or("\0"))
        }),
        "created_by" => link.maker().0 == value,
        "created_from" => link.created_at >= time(),
        "created_to" => link.created_at <= time(),
        "expires_from" => link.expires_at.is_some_and(|end| end >= time()),
        "expires_to" => link.expires_at.is_some_and(|end| end <= time()),
        "metadata" => link.metadata.iter().any(|(key, own)| key == value || format!("{key}:{own}") == value),
        "tag" | "tag_match" | "sort" | "order" | "all_workspaces" => true,
        other => panic!("{other}"),
    }
}

/// Each match's domain and code, in order.
pub fn search(mut links: Vec<Scanned>, pairs: &[(&str, String)]) -> Vec<String> {
    let all = |wanted: &'static str| {
        pairs.iter().filter(move |(name, _)| *name == wanted).map(|(_, value)| value.as_str())
    };
    links.retain(|scanned| {
        let tags = match all("tag_match").next() {
            Some("any") => all("tag").any(|tag| has_tag(&scanned.link, tag)),
            _ => all("tag").all(|tag| has_tag(&scanned.link, tag)),
        };
        let is_shown = all("status").next().is_some() || scanned.status != "deleted";
        tags && is_shown && pairs.iter().all(|(name, value)| meets(scanned, name, value))
    });
    links.sort_by_key(|Scanned { link, clicks, last_clicked, .. }| {
        let value = match all("sort").next() {
            Some("clicks") => *clicks,
            Some("last_clicked") => *last_clicked,
            Some("expires") => link.expires_at.map_or(i64::MAX, Timestamp::as_millisecond),
            Some("code") => 0,
            _ => link.created_at.as_millisecond(),
        };
        (value, link.key.1.to_string(), link.key.0)
    });
    if all("order").next() != Some("asc") {
        links.reverse();
    }
    links.iter().map(|scanned| scanned.link.key.to_string()).collect()
}

/// By each tag's lower case: its links and their clicks.
pub fn tags(links: &[Scanned]) -> Vec<(String, (u64, u64))> {
    let mut tags = BTreeMap::<_, (u64, u64)>::new();
    for scanned in links.iter().filter(|scanned| scanned.status != "deleted") {
        for tag in scanned.link.tags.iter().map(|tag| tag.to_lowercase()).collect::<BTreeSet<_>>() {
            let sum = tags.entry(tag).or_default();
            *sum = (sum.0 + 1, sum.1 + scanned.clicks as u64);
        }
    }
    tags.into_iter().collect()
}
