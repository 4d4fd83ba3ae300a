//! A link's options, each defined once. The API, the command line, history, import and export follow from this.
//!
//! An option has the name of its field in the stored [`Link`]. It gives:
//!
//! - its [`ValueKind`], a `label` for pages and a `noun` for sentences;
//! - `request`: the type that callers send;
//! - `stored`: the field's type, and the check that makes one. `null` gives the type's default;
//! - `view`: the field that owners see, and how it is made.
//!
//! Keep their order, which stored digests of requests depend on, and add new ones at a group's end.

use std::collections::BTreeMap;
use std::convert::identity;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, PasswordHash};
use shortstop_shared::routing;

use super::metadata::{self, Metadata};
use super::option_types::link_options;
use super::rules::{self, Rule};
use crate::destination::Destination;
use crate::expiry::{DateMeans, parse_time};
use crate::field::{line, prose, refusal};
use crate::secret::Secret;

pub const MAX_TITLE_LENGTH: usize = 1_000;
pub const MAX_TAGS: usize = 32;
pub const MAX_TAG_LENGTH: usize = 64;
/// The largest whole number that JavaScript holds exactly.
pub(super) const MAX_COUNT: u64 = (1 << 53) - 1;

link_options! {
    labels {
        /// Your own name for the link. Visitors do not see it.
        title: Text {
            label: "Title", noun: "title",
            request: String,
            stored: Option<String> = title,
            view title: Option<String> = identity,
        }
        /// Words to find the link by.
        tags: Tags {
            label: "Tags", noun: "tags",
            request: Vec<String>,
            stored: Vec<String> = tags,
            view tags: Vec<String> = identity,
        }
        /// Your own keys and values, such as a customer's id. Visitors do not see them.
        metadata: Map {
            label: "Metadata", noun: "metadata",
            #[schema(value_type = Option<BTreeMap<String, String>>)]
            request: Metadata,
            stored: BTreeMap<String, String> = metadata,
            #[serde(default)]
            view metadata: BTreeMap<String, String> = identity,
        }
    }
    conditions {
        /// What visitors must type.
        password: Password {
            label: "Password", noun: "password",
            #[serde(serialize_with = "crate::secret::refuse_to_serialize")]
            #[schema(value_type = Option<String>, format = Password)]
            request: Secret,
            stored: Option<PasswordHash> = password,
            /// Whether visitors need a password.
            view protected: bool = |hash: Option<_>| hash.is_some(),
        }
        /// Until then the link answers 404.
        starts_at: Time {
            label: "Starts", noun: "start",
            request: String,
            stored: Option<Timestamp> = start,
            #[schema(value_type = Option<String>, format = DateTime)]
            view starts_at: Option<Timestamp> = identity,
        }
        /// Ends the link after this many visits, counting those already made under a limit.
        max_clicks: Count {
            label: "Click limit", noun: "click limit",
            #[schema(minimum = 1)]
            request: u64,
            stored: Option<u64> = click_limit,
            view max_clicks: Option<u64> = identity,
        }
        /// Adds the visitor's query to the destination's.
        forward_query: Flag {
            label: "Query passed on", noun: "query forwarding",
            request: bool,
            stored: bool = unchecked,
            view forward_query: bool = identity,
        }
        /// Destinations by device, country, language, query, time or weight. The first that matches decides; `url` is the fallback.
        rules: List {
            label: "Rules", noun: "rules",
            request: Vec<Rule>,
            stored: Vec<routing::Rule> = rules::check,
            view rules: Vec<Rule> = rules::show,
        }
        /// Adds what follows the code in the visitor's path to the destination's, or puts it in place of `{path}` there.
        forward_path: Flag {
            label: "Path passed on", noun: "path forwarding",
            request: bool,
            stored: bool = unchecked,
            #[serde(default)]
            view forward_path: bool = identity,
        }
        /// Where visitors go once the link has expired or is used up.
        ended_url: Url {
            label: "After the end", noun: "ended URL",
            request: String,
            stored: Option<String> = ended_url,
            view ended_url: Option<String> = identity,
        }
    }
}

async fn unchecked<T>(value: T) -> Result<T> {
    Ok(value)
}

async fn title(text: String) -> Result<Option<String>> {
    prose("title", &text, MAX_TITLE_LENGTH)
}

async fn tags(texts: Vec<String>) -> Result<Vec<String>> {
    check_tags(texts)
}

pub(crate) fn check_tags(texts: Vec<String>) -> Result<Vec<String>> {
    if texts.len() > MAX_TAGS {
        return Err(refusal("tags", format!("can hold up to {MAX_TAGS} tags")));
    }
    let mut tags = Vec::new();
    for text in texts {
        let tag = line("tags", &text, MAX_TAG_LENGTH)?;
        if !tags.contains(&tag) {
            tags.push(tag);
        }
    }
    Ok(tags)
}

async fn metadata(Metadata(map): Metadata) -> Result<BTreeMap<String, String>> {
    metadata::check(map)
}

async fn password(password: Secret) -> Result<Option<PasswordHash>> {
    match password.expose().chars().count() {
        1..=256 => crate::password::hash(&password).await.map(Some),
        _ => Err(refusal("password", "has 1 to 256 characters".into())),
    }
}

async fn start(text: String) -> Result<Option<Timestamp>> {
    parse_time(&text, DateMeans::Start, &TimeZone::UTC).map(Some).map_err(|error| error.in_field("starts_at"))
}

async fn ended_url(text: String) -> Result<Option<String>> {
    Ok(Some(Destination::parse(&text).map_err(|error| error.in_field("ended_url"))?.into()))
}

async fn click_limit(limit: u64) -> Result<Option<u64>> {
    match limit {
        1..=MAX_COUNT => Ok(Some(limit)),
        _ => Err(refusal("max_clicks", format!("is a number from 1 to {MAX_COUNT}"))),
    }
}
