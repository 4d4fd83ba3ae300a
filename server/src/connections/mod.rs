//! Connections, from their acceptance to their close.

mod accepting;
mod activity;
mod crowd;
mod protocols;

pub use accepting::{Connections, Limits, listen};
pub use protocols::{Answer, Responder};
