//! The search that an address holds. The list, its export and its bulk changes all read the same one.

use jiff::civil::Time;
use shortstop_service::catalog::{Order, Sort};
use shortstop_service::links::{Arrangement, Search};
use shortstop_shared::Result;

use crate::answer::address;
use crate::session::Session;

/// The filters that are folded away, each with the words that go before its value when it is in use.
const FOLDED: [(&str, &str); 14] = [
    ("tag", "Tag:"),
    ("tag_match", "Of those tags:"),
    ("untagged", "Untagged:"),
    ("clicked", "Clicked:"),
    ("domain", "On"),
    ("host", "Leads to"),
    ("created_by", "Created by"),
    ("created_from", "Created from"),
    ("created_to", "Created to"),
    ("expires_from", "Expires from"),
    ("expires_to", "Expires to"),
    ("metadata", "Metadata:"),
    ("codes", "Code:"),
    ("all_workspaces", "Every workspace:"),
];
const OTHER_FILTERS: [&str; 3] = ["q", "status", "near"];
const MOST_APPLIED_SHOWN: usize = 30;
const ORDERING: [&str; 2] = ["sort", "order"];

/// Each with its name in an address, its label, and the order that people expect first.
const SORTS: [(Sort, &str, &str, Order); 5] = [
    (Sort::Created, "", "Created", Order::Desc),
    (Sort::Clicks, "clicks", "Clicks", Order::Desc),
    (Sort::LastClicked, "last_clicked", "Last click", Order::Desc),
    (Sort::Expires, "expires", "Expiry", Order::Asc),
    (Sort::Code, "code", "Code", Order::Asc),
];

fn label_of(name: &str) -> Option<&'static str> {
    FOLDED.iter().find(|(folded, _)| *folded == name).map(|(_, label)| *label)
}

fn within<'a>(session: &'a Session, path: &str, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    address(path, [("workspace", session.team())].into_iter().chain(pairs))
}

fn filters(session: &Session) -> impl Iterator<Item = (&str, &str)> {
    let is_filter = |name| label_of(name).is_some() || OTHER_FILTERS.contains(&name);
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
    within(session, path, parameters(session))
}

/// The values of a filter that can be repeated, and a blank for one more.
pub fn values_and_blank<'a>(session: &'a Session, name: &str) -> Vec<&'a str> {
    filters(session).filter(|(other, _)| *other == name).map(|(_, value)| value).chain([""]).collect()
}

/// Each folded filter that is in use, in words, and the list's address without it.
pub fn applied(session: &Session) -> Vec<(String, String)> {
    let worded = filters(session).filter_map(|filter @ (name, value)| {
        let value = match (name, value) {
            ("untagged" | "clicked" | "all_workspaces", "true") => "yes",
            ("untagged" | "clicked" | "all_workspaces", "false") => "no",
            _ => value,
        };
        let others = parameters(session).filter(|other| *other != filter);
        Some((format!("{} {value}", label_of(name)?), within(session, "/app", others)))
    });
    // Each address repeats all the others, so a page must not hold very many.
    worded.take(MOST_APPLIED_SHOWN).collect()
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
        SortLink { label, href: within(session, "/app", filters(session).chain(ordering)), order }
    })
}
