//! A request as it reached the handlers, for `shortstop doctor` to compare with what it sent.

use std::net::IpAddr;

use http::header::{HOST, HeaderName};
use http::request::Parts;
use serde::{Deserialize, Serialize};

use crate::front::{Viewer, header_text};

/// Followed by the code of one of the doctor's live links, which stands in for a key: a registered host
/// may no longer be ours, and must not be sent one.
pub const ECHO_PATH: &str = "/.well-known/shortstop-doctor";

/// Makes an admin's request about links the doctor's own.
pub const DOCTOR_HEADER: HeaderName = HeaderName::from_static("x-shortstop-doctor");

/// What proxies commonly put a visitor's address in.
const ADDRESS_HEADERS: [&str; 4] = ["x-forwarded-for", "x-real-ip", "cf-connecting-ip", "forwarded"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Echo {
    pub host: String,
    pub path: String,
    pub query: String,
    pub address: Option<IpAddr>,
    /// The header that the server takes the address from.
    pub believed_header: Option<String>,
    /// Those that this request had, of that one and the usual others.
    pub address_headers: Vec<String>,
    /// Empty if unknown, and None if the server has no source of countries.
    pub country: Option<String>,
}

impl Echo {
    pub fn of(request: &Parts, viewer: &Viewer) -> Self {
        let believed = viewer.address_header.as_ref().map(|name| name.as_str());
        let present =
            believed.into_iter().chain(ADDRESS_HEADERS).filter(|name| request.headers.contains_key(*name));
        Self {
            host: header_text(request, &HOST).to_owned(),
            path: request.uri.path().to_owned(),
            query: request.uri.query().unwrap_or_default().to_owned(),
            address: viewer.address.map(|address| address.to_canonical()),
            believed_header: believed.map(str::to_owned),
            address_headers: present.map(str::to_owned).collect(),
            country: viewer.has_country_source.then(|| viewer.country().to_owned()),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct VisitEcho {
    /// The link's destination, which only the deployment that holds the link can know.
    pub url: String,
    pub request: Echo,
}
