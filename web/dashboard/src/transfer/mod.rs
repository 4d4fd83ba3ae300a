//! Import, updates from a sheet, and export.
//!
//! A Lambda function keeps nothing between requests, and has 29 seconds and 6 MB for each. So the browser holds
//! the file, asks for one bounded step at a time, and joins the parts that come back.

pub mod compare;
pub mod export;
pub mod import;
pub mod preview;
pub mod update;
mod upload;

use askama::Template;

use crate::answer::{Answer, page};
use crate::session::Session;

#[derive(Template)]
#[template(path = "transfer/page.html")]
struct TransferPage<'a> {
    session: &'a Session,
}

pub async fn show(session: Session) -> Answer {
    page(&TransferPage { session: &session })
}
