//! What a link is, how a visit finds it, and the store's traits.
//!
//! Nothing here knows about HTTP, AWS or SQL. This is all that the redirect function needs.

pub mod blocklist;
pub mod clock;
pub mod code;
pub mod digest;
pub mod directory;
pub mod error;
pub mod link;
pub mod recent;
pub mod routing;
pub mod store;
pub mod visit;

pub use error::{Error, Result};
pub use jiff::{SignedDuration, Timestamp};
