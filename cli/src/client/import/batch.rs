//! A file's rows in batches that the API will take.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;
use shortstop_link_files::Reader;
use shortstop_service::expiry::Expiry;
use shortstop_service::links::{ImportRow, LinkPatch, MAX_BATCH_ROWS};
use shortstop_shared::code::Code;
use shortstop_shared::error::quoted;
use shortstop_shared::link::Status;

use super::hosts::Hosts;
use crate::client::api::MAX_UPLOAD_BYTES;
use crate::client::bodies::expiry;
use crate::client::exit::Exit;

#[derive(clap::Args)]
pub struct Defaults {
    /// For rows with no expiry: a duration, a date, a time or `never` [default: never for a row with a
    /// code, and otherwise the deployment's]
    #[arg(long, value_name = "WHEN", value_parser = parse_expiry)]
    expires: Option<Box<LinkPatch>>,
    /// Add this tag to every link. Repeat it for several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// For rows that name no domain: a registered host
    #[arg(long, value_name = "HOST")]
    pub domain: Option<String>,
}

/// Checked here, since an import would take a past date and make every link expired.
fn parse_expiry(when: &str) -> Result<Box<LinkPatch>> {
    let (field, value) = expiry(when)?;
    let patch: LinkPatch = serde_json::from_value(serde_json::json!({ field: value }))?;
    Expiry::parse(&patch.expires_at, &patch.expires_in)?.in_future(jiff::Timestamp::now())?;
    Ok(patch.into())
}

impl Defaults {
    /// The server would put a mistyped domain's links on the default one.
    pub fn check(&self, hosts: &Hosts) -> Result<()> {
        match self.domain.as_deref().filter(|host| hosts.is_unregistered(host)) {
            Some(host) => {
                let why = format!("{} is not registered. See `shortstop domain list`.", quoted(host));
                Err(Exit::Usage.because(why).into())
            }
            None => Ok(()),
        }
    }

    fn apply(&self, ImportRow { link, .. }: &mut ImportRow) {
        if let (Some(default), None, None) = (&self.expires, &link.expires_at, &link.expires_in) {
            (link.expires_at, link.expires_in) = (default.expires_at.clone(), default.expires_in.clone());
        }
        if !self.tags.is_empty() {
            link.tags.get_or_insert_default().extend_from_slice(&self.tags);
        }
        if link.domain.is_none() {
            link.domain.clone_from(&self.domain);
        }
    }
}

pub enum Outcome {
    Pending,
    /// With the short URL, which a dry run does not know.
    Created(String, Status),
    Existing(String),
    Failed(String),
}

pub struct Link {
    /// Absent if the row could not be read.
    pub row: Option<ImportRow>,
    pub code: Option<Code>,
    /// As it is sent.
    pub json: String,
    pub outcome: Outcome,
}

pub struct Line {
    pub number: u64,
    pub cells: Vec<String>,
    pub notes: Vec<String>,
    pub links: Vec<Link>,
}

/// Without their domains, since several hosts can lead to one.
pub type Codes = HashSet<Code>;

#[derive(Default)]
pub struct Batch {
    pub lines: Vec<Line>,
}

impl Batch {
    pub fn codes(&self) -> Codes {
        self.lines.iter().flat_map(|line| &line.links).filter_map(|link| link.code.clone()).collect()
    }

    pub fn pending(&mut self) -> impl Iterator<Item = &mut Link> {
        let links = self.lines.iter_mut().flat_map(|line| &mut line.links);
        links.filter(|link| matches!(link.outcome, Outcome::Pending))
    }
}

/// A request leaves its password out when serialised, so that it cannot reach a log or a fast hash.
#[derive(Serialize)]
struct WithPassword<'a> {
    #[serde(flatten)]
    row: &'a ImportRow,
    password: &'a str,
}

fn prepare(read: Result<ImportRow, String>, defaults: &Defaults) -> Result<Link> {
    let failed = |why| Link { row: None, code: None, json: String::new(), outcome: Outcome::Failed(why) };
    let mut row = match read {
        Ok(row) => row,
        Err(why) => return Ok(failed(why)),
    };
    defaults.apply(&mut row);
    let json = match &row.link.password {
        Some(password) => serde_json::to_string(&WithPassword { row: &row, password: password.expose() })?,
        None => serde_json::to_string(&row)?,
    };
    if json.len() > MAX_UPLOAD_BYTES {
        return Ok(failed("The row is too long to be a link.".into()));
    }
    let code = row.link.alias.as_deref().and_then(|alias| Code::imported(alias).ok());
    Ok(Link { row: Some(row), code, json, outcome: Outcome::Pending })
}

/// Hands each batch to `take`, until that returns false.
pub fn split(reader: Reader, defaults: &Defaults, mut take: impl FnMut(Batch) -> bool) -> Result<()> {
    let (mut batch, mut count, mut bytes) = (Batch::default(), 0, 0);
    for row in reader {
        let row = row?;
        let links: Vec<_> =
            row.links.into_iter().map(|link| prepare(link, defaults)).collect::<Result<_>>()?;
        let size: usize = links.iter().map(|link| link.json.len() + 1).sum();
        if count + links.len() > MAX_BATCH_ROWS || bytes + size > MAX_UPLOAD_BYTES {
            if !take(std::mem::take(&mut batch)) {
                return Ok(());
            }
            (count, bytes) = (0, 0);
        }
        (count, bytes) = (count + links.len(), bytes + size);
        batch.lines.push(Line { number: row.line, cells: row.cells, notes: row.notes, links });
    }
    take(batch);
    Ok(())
}
