//! Shortstop's domain: types, rules, use cases and the store traits.
//!
//! Nothing here knows about HTTP, AWS or SQL. Following a link lives in [`visit`];
//! every other use case is a method of `Service`, behind the `service` feature.

pub mod clock;
pub mod code;
pub mod directory;
pub mod error;
pub mod link;
pub mod routing;
pub mod store;
pub mod visit;

#[cfg(feature = "service")]
pub mod abuse;
#[cfg(feature = "service")]
pub mod accounts;
#[cfg(feature = "service")]
pub mod clicks;
#[cfg(feature = "service")]
pub mod deployment;
#[cfg(feature = "service")]
pub mod destination;
#[cfg(feature = "service")]
pub mod domains;
#[cfg(feature = "service")]
pub mod expiry;
#[cfg(feature = "service")]
pub mod generation;
#[cfg(feature = "service")]
pub mod jobs;
#[cfg(feature = "service")]
pub mod links;
#[cfg(feature = "service")]
pub mod migration;
#[cfg(feature = "service")]
pub mod paging;
#[cfg(feature = "service")]
pub mod secret;
#[cfg(feature = "service")]
pub mod settings;

#[cfg(feature = "service")]
mod contention;
#[cfg(feature = "service")]
mod field;
#[cfg(feature = "service")]
mod recent;
#[cfg(feature = "service")]
mod service;

pub use error::{Error, Result};
pub use jiff::Timestamp;
#[cfg(feature = "service")]
pub use service::Service;
