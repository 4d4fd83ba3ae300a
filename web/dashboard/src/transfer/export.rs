//! One step of an export, which takes the list's filters.

use std::io;

use axum::Json;
use serde::Serialize;
use shortstop_link_files::{Export, ExportFormat};
use shortstop_service::links::LinkView;
use shortstop_service::paging::MAX_LIMIT;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;

use crate::answer::Answer;
use crate::links::search;
use crate::session::Session;
use crate::wording::number;

/// The browser holds the whole file until it is saved.
pub const MAX_LINKS: u64 = 200_000;

#[derive(Serialize)]
pub struct Step {
    /// How many links this step and those before it held.
    done: u64,
    cursor: Option<String>,
    /// The codes of the links that this step left out.
    damaged: Vec<String>,
    /// This step's part of the file.
    text: String,
}

fn part(links: &[LinkView], format: ExportFormat, is_first: bool) -> io::Result<String> {
    let mut export = Export::new(Vec::new(), format)?;
    if !is_first {
        export.output().clear();
    }
    export.write(links)?;
    String::from_utf8(export.finish()?).map_err(io::Error::other)
}

pub async fn step(session: Session) -> Answer<Json<Step>> {
    let Session { service, caller, query, .. } = &session;
    let format = if query.get("format") == "jsonl" { ExportFormat::JsonLines } else { ExportFormat::Csv };
    let mut search = search::read(&session)?;
    // An export has deleted links too. The list, which leaves them out, says so.
    if query.all("status").next().is_none() {
        search.filter.status = Some("all".into());
    }
    let links = service.list_links(caller, &search, &session.page_of(MAX_LIMIT)).await?;
    let done = query.number::<u64>("from")?.unwrap_or(0).saturating_add(links.items.len() as u64);
    if done > MAX_LINKS {
        let instead = "Use the command line, which has no limit: shortstop export";
        let detail = format!("The dashboard exports up to {} links. {instead}", number(&MAX_LINKS));
        return Err(Error::new(ErrorCode::TooLarge, detail).into());
    }
    let text = part(&links.items, format, !query.has("cursor")).map_err(Error::internal)?;
    Ok(Json(Step { done, cursor: links.next_cursor, damaged: links.damaged, text }))
}
