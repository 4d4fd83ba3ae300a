//! Shortstop's use cases: everything but following a link. Each is a method of [`Service`].
//!
//! Nothing here knows about HTTP, AWS or SQL.

pub mod abuse;
pub mod accounts;
pub mod audit;
pub mod bulk;
pub mod catalog;
pub mod certificates;
pub mod clicks;
pub mod columns;
pub mod deployment;
pub mod destination;
pub mod domains;
pub mod expiry;
pub mod formula;
pub mod health;
pub mod jobs;
pub mod kinds;
pub mod links;
pub mod paging;
pub mod queue;
pub mod schemas;
pub mod secret;
pub mod settings;
pub mod sign_in;
pub mod workspaces;

mod contention;
mod field;
mod merging;
mod password;
mod query;
mod service;

pub use service::Service;
