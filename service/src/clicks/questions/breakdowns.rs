//! Clicks by name, as callers read them.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use shortstop_shared::directory::Directory;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, Ref, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::names::Names;
use crate::clicks::schema::{DESTINATION, DIMENSIONS, Dimension, OTHER, destination_of, link_key};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Count {
    pub name: String,
    /// For a destination: the number of the rule that chose it, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<u32>,
    pub clicks: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TopLink {
    pub code: String,
    pub domain: Option<String>,
    pub short_url: String,
    pub clicks: u64,
}

impl TopLink {
    pub(super) fn of(label: &str, clicks: u64, directory: &Directory) -> Self {
        let key = link_key(label);
        let domain = directory.own_host(key.0).map(str::to_owned);
        Self { code: key.1.to_string(), domain, short_url: directory.short_url(&key), clicks }
    }
}

/// By their fields' names.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Breakdowns(pub IndexMap<&'static str, Vec<Count>>);

impl PartialSchema for Breakdowns {
    fn schema() -> RefOr<Schema> {
        let described = DIMENSIONS.iter().map(|dimension| (dimension.plural, dimension.description));
        let others =
            [("tags", "Of the links that have each now"), ("domains", "The hosts of the short links")];
        let add = |object: ObjectBuilder, (name, description)| {
            let counts = ArrayBuilder::new().items(Ref::from_schema_name(Count::name()));
            object.property(name, counts.description(Some(description)))
        };
        described.chain(others).fold(ObjectBuilder::new(), add).into()
    }
}

impl ToSchema for Breakdowns {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((Count::name().into(), Count::schema()));
    }
}

/// The most clicked names, most first.
pub(super) fn top<'a>(counts: impl IntoIterator<Item = (&'a str, u64)>, limit: usize) -> Vec<(&'a str, u64)> {
    let mut ranked: Vec<_> = counts.into_iter().filter(|(_, clicks)| *clicks > 0).collect();
    let rank = |(name, clicks): &(&'a str, u64)| (Reverse(*clicks), *name);
    if ranked.len() > limit {
        ranked.select_nth_unstable_by_key(limit, rank);
        ranked.truncate(limit);
    }
    ranked.sort_unstable_by_key(rank);
    ranked
}

pub(super) fn counts_of(top: Vec<(&str, u64)>) -> Vec<Count> {
    top.into_iter().map(|(name, clicks)| Count { name: name.to_owned(), rule: None, clicks }).collect()
}

/// Ends with "other", for what they lack of `all_clicks`.
pub(super) fn with_rest(mut counts: Vec<Count>, all_clicks: u64) -> Vec<Count> {
    let rest = all_clicks.saturating_sub(counts.iter().map(|count| count.clicks).sum());
    counts.extend((rest > 0).then(|| Count { name: OTHER.into(), rule: None, clicks: rest }));
    counts
}

pub(super) fn breakdown(dimension: &Dimension, names: &Names, limit: usize, all_clicks: u64) -> Vec<Count> {
    // A visitor can send the very name that stands for none.
    let absent = ("", names.get("") + names.get(dimension.absent));
    let named =
        names.iter().filter(|(name, _)| !name.is_empty() && *name != OTHER && *name != dimension.absent);
    let count = |(label, clicks)| {
        let (name, rule) = if dimension.field == DESTINATION { destination_of(label) } else { (label, None) };
        Count { name: dimension.shown(name).to_owned(), rule, clicks }
    };
    with_rest(top(named.chain([absent]), limit).into_iter().map(count).collect(), all_clicks)
}
