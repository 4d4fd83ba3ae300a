//! What an import would do, how an update reads its file, or what the file leaves open. Nothing is written.

use std::collections::BTreeSet;

use askama::Template;
use shortstop_link_files::{FileError, FileSummary, Question, Reader, Setting, UpdateReader};
use shortstop_service::domains;
use shortstop_service::expiry::Duration;
use shortstop_service::links::{ImportRow, LinkRequest};
use shortstop_shared::Error;
use shortstop_shared::directory::Directory;
use shortstop_shared::link::Status;

use super::upload::{Upload, lacks_expiry, unreadable};
use crate::answer::{Answer, page};
use crate::form::Form;
use crate::links::expiry;

const SHOWN: usize = 8;

struct FileOverview {
    summary: FileSummary,
    links: u64,
    without_expiry: u64,
    paused: u64,
    /// The first hosts that are not registered here.
    strange_hosts: BTreeSet<String>,
    /// The first links, each with its line.
    sample: Vec<(u64, ImportRow)>,
    faults: u64,
    first_faults: Vec<(u64, String)>,
}

enum Outcome {
    Import(Box<FileOverview>),
    /// The differences follow in steps of their own.
    Update {
        summary: FileSummary,
        can_change_anything: bool,
    },
    Open(Question),
}

#[derive(Template)]
#[template(path = "transfer/preview.html")]
struct Preview<'a> {
    answers: &'a Form,
    ignored: Vec<String>,
    /// The columns that the user keeps as metadata.
    kept: Vec<String>,
    expiries: Vec<(&'static str, String)>,
    outcome: Outcome,
}

impl Preview<'_> {
    /// Whether the preview has a menu for this setting. Earlier answers to the others are carried along hidden.
    fn offers(&self, setting: &Setting) -> bool {
        match &self.outcome {
            Outcome::Open(question) => question.setting == *setting,
            _ => COLUMN_SETTINGS.contains(setting),
        }
    }
}

const COLUMN_SETTINGS: [Setting; 2] = [Setting::UrlColumn, Setting::AliasColumn];

fn expiry_of(link: &LinkRequest) -> String {
    match (&link.expires_at, &link.expires_in) {
        (Some(Some(time)), _) => time.split('T').next().unwrap_or_default().into(),
        (_, Some(Some(Duration::Text(length)))) => format!("In {length}"),
        (_, Some(Some(Duration::Seconds(seconds)))) => format!("In {seconds} s"),
        _ if lacks_expiry(link) => "As chosen below".into(),
        _ => "Never".into(),
    }
}

fn overview(reader: Reader<'_>, directory: &Directory) -> Result<FileOverview, FileError> {
    let summary = reader.summary().clone();
    let mut overview = FileOverview {
        summary,
        links: 0,
        without_expiry: 0,
        paused: 0,
        strange_hosts: BTreeSet::new(),
        sample: Vec::new(),
        faults: 0,
        first_faults: Vec::new(),
    };
    for row in reader {
        let row = row?;
        for link in row.links {
            match link {
                Ok(link) => {
                    overview.links += 1;
                    overview.without_expiry += u64::from(lacks_expiry(&link.link));
                    overview.paused += u64::from(link.imported.status == Some(Status::Paused));
                    if let Some(host) = &link.link.domain
                        && overview.strange_hosts.len() < SHOWN
                        && domains::named(directory, host).is_none()
                    {
                        overview.strange_hosts.insert(host.clone());
                    }
                    overview.sample.extend((overview.sample.len() < SHOWN).then_some((row.line, link)));
                }
                Err(why) => {
                    overview.faults += 1;
                    overview
                        .first_faults
                        .extend((overview.first_faults.len() < SHOWN).then_some((row.line, why)));
                }
            }
        }
    }
    Ok(overview)
}

pub async fn show(upload: Upload) -> Answer {
    let service = &upload.session.service;
    // As the import does, since the user may have just added a host.
    let directory = service.visits.directory.reload(service.now()).await.map_err(Error::from)?.directory;
    let is_update = upload.session.query.get("mode") == "update";
    let reading = upload.read(move |file, options| {
        if !is_update {
            return Ok(Outcome::Import(overview(Reader::open(file, options)?, &directory)?.into()));
        }
        let reader = UpdateReader::open(file, options)?;
        Ok(Outcome::Update {
            summary: reader.summary().clone(),
            can_change_anything: reader.can_change_anything(),
        })
    });
    let outcome = match reading.await? {
        Ok(outcome) => outcome,
        Err(FileError::Ambiguous(question)) => Outcome::Open(question),
        Err(error) => return Err(unreadable(error).into()),
    };
    let mut expiries = expiry::choices(Some(service.settings.default_expiry));
    expiries.retain(|(value, _)| *value != "date");
    let (ignored, kept) = (upload.ticked("ignore"), upload.ticked("metadata"));
    page(&Preview { answers: &upload.session.query, ignored, kept, expiries, outcome })
}
