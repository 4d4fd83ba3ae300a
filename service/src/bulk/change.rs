//! What a bulk change does to one link.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::Link;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::destination::{MAX_BYTES, serialise};
use crate::field::{OneOrMany, line, one_or_many, refusal};
use crate::links::{Changes, LinkPatch, check_tags, metadata, rewrite_rules};
use crate::schemas::joined;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    /// How a destination begins, such as `https://old.example/docs`. A host must match whole.
    pub from: String,
    pub to: String,
}

/// What is beyond a `PATCH`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Adjustments {
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub add_tags: Vec<String>,
    /// In any case. They are removed before any is added.
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = OneOrMany<String>, inline)]
    pub remove_tags: Vec<String>,
    /// Sets these keys and keeps the others. `null` removes one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub set_metadata: BTreeMap<String, Option<String>>,
    /// Replaces the beginning of the destination, of the rules' and of `ended_url`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(inline)]
    pub replace_url: Option<Replacement>,
    /// Moves the links to the workspace with this id or name. It goes with no other change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BulkChange {
    #[serde(flatten)]
    pub patch: LinkPatch,
    #[serde(flatten)]
    pub adjustments: Adjustments,
}

impl PartialSchema for BulkChange {
    fn schema() -> RefOr<Schema> {
        joined::<LinkPatch, Adjustments>()
    }
}

impl ToSchema for BulkChange {}

/// A [`BulkChange`] that has been checked. A password is hashed by now, so it can be stored.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CheckedChange {
    pub changes: Changes,
    pub adjustments: Adjustments,
}

impl Replacement {
    fn checked(self) -> Result<Self> {
        let (from, to) =
            (line("replace_url", &self.from, MAX_BYTES)?, line("replace_url", &self.to, MAX_BYTES)?);
        // As destinations are stored, but without the slash that a bare host gains.
        let stored = |typed: &str| {
            let url = serialise(typed, true).map_err(|error| error.in_field("replace_url"))?;
            Ok::<_, Error>(url.strip_suffix('/').filter(|_| !typed.ends_with('/')).unwrap_or(&url).to_owned())
        };
        Ok(Self { from: stored(&from)?, to: stored(&to)? })
    }

    fn apply(&self, url: &str, forward_path: bool) -> Result<String> {
        let Self { from, to } = self;
        let Some(rest) = url.strip_prefix(from) else { return Ok(url.to_owned()) };
        let ends_in_host = |start: &str| start.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
        let is_whole = rest.is_empty() || rest.starts_with(['/', '?', '#']);
        // A slash on one side only must neither double nor vanish.
        let rest = match (from.ends_with('/'), to.ends_with('/')) {
            (true, false) if !is_whole && !to.contains(['?', '#']) => format!("/{rest}"),
            (false, true) if is_whole => rest.trim_prefix('/').to_owned(),
            // Neither `old.example.net` nor `new.examples` may come of it.
            (false, true) => return Ok(url.to_owned()),
            (false, false) if !is_whole && (ends_in_host(from) || ends_in_host(to)) => {
                return Ok(url.to_owned());
            }
            _ => rest.to_owned(),
        };
        serialise(&format!("{to}{rest}"), forward_path)
    }
}

impl CheckedChange {
    pub async fn parse(BulkChange { patch, mut adjustments }: BulkChange) -> Result<Self> {
        let tags = |field, tags: &mut Vec<String>| {
            check_tags(std::mem::take(tags)).map_err(|error| error.in_field(field))
        };
        adjustments.add_tags = tags("add_tags", &mut adjustments.add_tags)?;
        adjustments.remove_tags = tags("remove_tags", &mut adjustments.remove_tags)?;
        adjustments.replace_url = adjustments.replace_url.map(Replacement::checked).transpose()?;
        let given =
            adjustments.set_metadata.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
        metadata::check(given.collect()).map_err(|error| error.in_field("set_metadata"))?;
        if let Some(url) = &patch.url {
            serialise(url, false)?;
        }
        let checked = Self { changes: Changes::parse(patch).await?, adjustments };
        if checked.adjustments.workspace.is_some() && checked.fields().len() > 1 {
            return Err(refusal("workspace", "goes with no other change".into()));
        }
        Ok(checked)
    }

    /// The names of what it changes.
    pub fn fields(&self) -> Vec<String> {
        let adjusted = json!(self.adjustments)
            .as_object()
            .map_or_default(|fields| fields.keys().cloned().collect::<Vec<_>>());
        [self.changes.fields(), adjusted].concat()
    }

    pub fn apply(&self, link: &mut Link, now: Timestamp) -> Result<()> {
        let Adjustments { add_tags, remove_tags, set_metadata, replace_url, workspace: _ } =
            &self.adjustments;
        self.changes.apply(link, now)?;
        let has = |tags: &[String], tag: &String| {
            tags.iter().any(|other| other.to_lowercase() == tag.to_lowercase())
        };
        // One that is added as it is spelt keeps its place.
        link.tags.retain(|tag| add_tags.contains(tag) || !has(remove_tags, tag));
        for tag in add_tags {
            if !has(&link.tags, tag) {
                link.tags.push(tag.clone());
                link.tags = check_tags(std::mem::take(&mut link.tags))?;
            }
        }
        if !set_metadata.is_empty() {
            link.metadata.retain(|key, _| set_metadata.keys().all(|given| given.trim() != key));
            link.metadata
                .extend(set_metadata.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
            link.metadata = metadata::check(std::mem::take(&mut link.metadata))?;
        }
        if let Some(replacement) = replace_url {
            let forwards = link.forward_path;
            link.url = replacement.apply(&link.url, forwards)?;
            link.ended_url = link.ended_url.as_ref().map(|url| replacement.apply(url, false)).transpose()?;
            rewrite_rules(link, |url| replacement.apply(url, forwards))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_keeps_to_whole_hosts_and_single_slashes() {
        for (from, to, url, expected) in [
            (
                "https://a.example/shop",
                "https://b.example/",
                "https://a.example/shop?x",
                "https://b.example/?x",
            ),
            (
                "https://a.example/shop",
                "https://b.example/",
                "https://a.example/shops",
                "https://a.example/shops",
            ),
            ("example.org", "example.net", "https://example.org/a?b#c", "https://example.net/a?b#c"),
            ("https://OLD.example/", "https://new.example", "https://old.example/a", "https://new.example/a"),
            (
                "https://old.example",
                "https://new.example/x/",
                "https://old.example/a",
                "https://new.example/x/a",
            ),
            (
                "https://old.example",
                "https://new.example",
                "https://old.example.net/",
                "https://old.example.net/",
            ),
            (
                "https://old.example",
                "https://new.example",
                "https://old.example:81/",
                "https://old.example:81/",
            ),
            (
                "https://old.example/doc",
                "https://new.example",
                "https://old.example/docs",
                "https://old.example/docs",
            ),
            (
                "https://a.example/v1",
                "https://a.example/v2",
                "https://a.example/v1.pdf",
                "https://a.example/v2.pdf",
            ),
            (
                "https://a.example/café",
                "https://a.example/bar",
                "https://a.example/caf%C3%A9/1",
                "https://a.example/bar/1",
            ),
        ] {
            let replacement = Replacement { from: from.into(), to: to.into() }.checked().unwrap();
            assert_eq!(replacement.apply(url, false).unwrap(), expected, "{from} {to}");
        }
    }
}
