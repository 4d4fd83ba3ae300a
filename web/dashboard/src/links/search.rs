//! The search that an address holds. The list, its export and its bulk changes all read the same one.

use jiff::civil::Time;
use shortstop_service::catalog::{Order, Sort};
use shortstop_service::links::{Arrangement, Search};
use shortstop_shared::Result;

use crate::answer::address;
use crate::session::Session;

/// The filters that stay out of sight until they are used.
pub const FOLDED: [&str; 13] = [
    "tag",
    "tag_match",
    "untagged",
    "clicked",
    "domain",
    "host",
    "created_by",
    "created_from",
    "created_to",
    "expires_from",
    "expires_to",
    "metadata",
    "all_workspaces",
];
const OTHER_FILTERS: [&str; 4] = ["q", "status", "near", "codes"];
const ORDERING: [&str; 2] = ["sort", "order"];

/// Each with its name in an address, its label, and the order that people expect first.
const SORTS: [(Sort, &str, &str, Order); 5] = [
    (Sort::Created, "", "Created", Order::Desc),
    (Sort::Clicks, "clicks", "Clicks", Order::Desc),
    (Sort::LastClicked, "last_clicked", "Last click", Order::Desc),
    (Sort::Expires, "expires", "Expiry", Order::Asc),
    (Sort::Code, "code", "Code", Order::Asc),
];

fn filters(session: &Session) -> impl Iterator<Item = (&str, &str)> {
    let is_filter = |name| FOLDED.contains(&name) || OTHER_FILTERS.contains(&name);
    session.query.fields().filter(move |(name, value)| is_filter(*name) && !value.trim().is_empty())
}

fn parameters(session: &Session) -> impl Iterator<Item = (&str, &str)> {
    filters(session).chain(ORDERING.map(|name| (name, session.query.get(name))))
}

pub fn is_filtered(session: &Session) -> bool {
    filters(session).next().is_some()
}

/// Dates are in the viewer's zone.
pub fn read(session: &Session) -> Result<Search> {
    Search::from_pairs(parameters(session).map(|(name, value)| match name {
        "created_from" | "expires_from" => (name, session.moment(value, Time::MIN)),
        "created_to" | "expires_to" => (name, session.moment(value, Time::MAX)),
        _ => (name, value.to_owned()),
    }))
}

/// Another page, with the same search.
pub fn carried_to(session: &Session, path: &str) -> String {
    address(path, [("workspace", session.team())].into_iter().chain(parameters(session)))
}

/// The values of a filter that can be repeated, and a blank for one more.
pub fn values_and_blank<'a>(session: &'a Session, name: &str) -> Vec<&'a str> {
    filters(session).filter(|(other, _)| *other == name).map(|(_, value)| value).chain([""]).collect()
}

pub struct SortLink {
    pub label: &'static str,
    pub href: String,
    /// Set for the sort that is in use, whose link turns it round.
    pub order: Option<Order>,
}

pub fn sort_links(session: &Session, present: &Arrangement) -> [SortLink; 5] {
    SORTS.map(|(sort, name, label, first)| {
        let order = (present.sort.unwrap_or_default() == sort).then(|| present.order.unwrap_or_default());
        let ascends = order.map_or(first == Order::Asc, |order| order == Order::Desc);
        let ordering = [("sort", name), ("order", if ascends { "asc" } else { "" })];
        let pairs = [("workspace", session.team())].into_iter().chain(filters(session)).chain(ordering);
        SortLink { label, href: address("/app", pairs), order }
    })
}
