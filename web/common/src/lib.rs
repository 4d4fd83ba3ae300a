//! What the API, the dashboard and the visitors' forms share.

mod bearer;
mod body;
mod middleware;
mod problem;
pub mod qr;

pub use bearer::Authenticated;
pub use body::{MAX_BODY_BYTES, MAX_UPLOAD_BYTES, read_body};
pub use middleware::log_and_forbid_caching;
pub use problem::{PROBLEM_MEDIA_TYPE, Problem};
