//! `shortstop import`: one thread reads batches, a few are in flight, and results come out in file order.

mod batch;
mod dry_run;
mod earlier;
mod hosts;
mod report;
mod sending;
mod update;

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use shortstop_link_files::{FileError, Options, Reader, Setting, UpdateReader};
use shortstop_shared::error::quoted;
use tokio::task::JoinHandle;

use self::batch::{Batch, Codes, Defaults};
use self::dry_run::DryRun;
use self::hosts::Hosts;
use self::report::Report;
use self::update::Consent;
use super::api::Api;
use super::exit::Exit;
use super::input;
use super::login::Connection;
use super::output_file::{OutputFile, until_interrupted};
use super::remarks::say;

/// Enough to keep a server busy while answers travel.
const BATCHES_IN_FLIGHT: usize = 4;

#[derive(clap::Args)]
pub struct Import {
    /// CSV, TSV, xlsx, JSON, JSON Lines, or a URL a line. `-` is standard input
    file: PathBuf,
    /// Write your rows here as CSV, with `short_url` and `error` added. `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// A row that this job imported in the last 7 days is not made again [default: the file's name]
    #[arg(long, value_name = "NAME")]
    job: Option<String>,
    /// Change the links that the rows name, and make none. It shows the differences, and asks first
    #[arg(long, conflicts_with_all = ["output", "job", "expires", "tags"])]
    update: bool,
    /// With --update: do not ask
    #[arg(long, short, requires = "update")]
    yes: bool,
    #[command(flatten)]
    defaults: Defaults,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
struct ReadOptions {
    /// The column with the destinations, by name or number
    #[arg(long, value_name = "COLUMN")]
    url_column: Option<String>,
    /// The column with the codes or short links, by name or number, or `none`
    #[arg(long, value_name = "COLUMN")]
    alias_column: Option<String>,
    /// A column that is not about the link, such as a customer's Title. Repeat it for several
    #[arg(long, value_name = "COLUMN")]
    ignore_column: Vec<String>,
    /// Keep this column as metadata, with its heading as the key. Repeat it for several
    #[arg(long, value_name = "COLUMN")]
    metadata_column: Vec<String>,
    /// How to read 03/04/27: day-first, month-first or year-first
    #[arg(long, value_name = "ORDER")]
    date_order: Option<String>,
    /// For dates and times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// Such as windows-1252 or shift_jis [default: UTF-8, or what a byte-order mark says]
    #[arg(long)]
    encoding: Option<String>,
    /// comma, semicolon, tab, pipe or none [default: the header's]
    #[arg(long)]
    separator: Option<String>,
    /// The workbook's sheet [default: the one with links]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl ReadOptions {
    fn options(self, job: String) -> Result<Options, FileError> {
        let mut options = Options::for_job(job);
        options.ignored_columns = self.ignore_column;
        options.metadata_columns = self.metadata_column;
        for (setting, answer) in [
            (Setting::UrlColumn, self.url_column),
            (Setting::AliasColumn, self.alias_column),
            (Setting::DateOrder, self.date_order),
            (Setting::Timezone, self.timezone),
            (Setting::Encoding, self.encoding),
            (Setting::Separator, self.separator),
            (Setting::Sheet, self.sheet),
        ] {
            options.set(setting, &answer.unwrap_or_default())?;
        }
        Ok(options)
    }
}

/// Names the flag that settles a question.
fn explained(error: FileError) -> anyhow::Error {
    let question = match error {
        FileError::Ambiguous(question) => question,
        FileError::WrongOption(why) => return Exit::Usage.because(why).into(),
        error => return error.into(),
    };
    let choices: Vec<_> = question.choices.iter().map(|choice| quoted(choice)).collect();
    let (flag, choices) = (question.setting.name(), choices.join(", "));
    Exit::Usage.because(format!("{question} Settle it with --{flag} and one of {choices}.")).into()
}

/// The file is read twice, so a pipe is copied first.
fn open(path: &Path) -> Result<File> {
    if path != "-" && path.is_file() {
        return File::open(path).with_context(|| format!("cannot open {}", path.display()));
    }
    let mut copy = tempfile::tempfile()?;
    std::io::copy(&mut input::open(path)?, &mut copy)
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(copy)
}

pub async fn run(import: Import, connection: &Connection, json: bool) -> Result<()> {
    let Import { file, output, dry_run, job, update, yes, defaults, reading } = import;
    if update {
        let api = connection.open()?.with_long_retries();
        let mut options = reading.options(String::new()).map_err(explained)?;
        options.domain = defaults.domain;
        let reader = UpdateReader::open(open(&file)?, &options).map_err(explained);
        return update::run(reader.context("nothing was changed")?, &api, Consent::of(dry_run, yes), json)
            .await;
    }
    if let Some(output) = &output {
        if output.canonicalize().is_ok_and(|output| file.canonicalize().is_ok_and(|file| file == output)) {
            return Err(Exit::Usage.because("--output would replace the file itself. Name another.").into());
        }
        if json && output == "-" {
            return Err(Exit::Usage.because("--json and --output cannot both use standard output.").into());
        }
    }
    let api = if dry_run { connection.open_if_known()? } else { Some(connection.open()?) };
    let hosts = match &api {
        Some(api) => Hosts::of(api).await?,
        None => {
            say("No server is known, so only the file is checked.");
            Hosts::default()
        }
    };
    defaults.check(&hosts)?;
    let job = job.unwrap_or_else(|| file.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let mut options = reading.options(job).map_err(explained)?;
    options.app_schemes.clone_from(&hosts.app_schemes);
    let reader = Reader::open(open(&file)?, &options).map_err(explained).context("nothing was imported")?;

    let hosts = Arc::new(hosts);
    let output = if dry_run { output.and_then(earlier::spare_from_dry_run) } else { output };
    let results = output.as_deref().map(OutputFile::create).transpose()?;
    let mut report = Report::new(reader.summary(), results, Arc::clone(&hosts), dry_run, json)?;
    let api = api.as_ref().map(Api::with_long_retries);
    let sink = match api {
        Some(api) if !dry_run => Sink::Server(api),
        api => Sink::DryRun(Arc::new(DryRun::new(api, hosts).await?)),
    };
    until_interrupted(pump(reader, defaults, &sink, &mut report))
        .await
        .context("the import stopped; run it again to go on, and no link will be made twice")?;
    report.finish()
}

#[derive(Clone)]
enum Sink {
    Server(Api),
    DryRun(Arc<DryRun>),
}

impl Sink {
    async fn take(self, mut batch: Batch) -> Result<Batch> {
        match self {
            Self::Server(api) => sending::send(&api, &mut batch).await?,
            Self::DryRun(dry_run) => dry_run.run(&mut batch).await?,
        }
        Ok(batch)
    }
}

async fn pump(reader: Reader<'static>, defaults: Defaults, sink: &Sink, report: &mut Report) -> Result<()> {
    let (sender, mut batches) = tokio::sync::mpsc::channel(1);
    let reading = tokio::task::spawn_blocking(move || {
        batch::split(reader, &defaults, |batch| sender.blocking_send(batch).is_ok())
    });
    let mut in_flight = VecDeque::<(Codes, JoinHandle<Result<Batch>>)>::new();
    while let Some(batch) = batches.recv().await {
        let codes = batch.codes();
        // Where two rows want one code the earlier must get it, so the later batch waits.
        while in_flight.len() == BATCHES_IN_FLIGHT
            || in_flight.iter().any(|(taken, _)| !taken.is_disjoint(&codes))
        {
            if let Some((_, sending)) = in_flight.pop_front() {
                report.add(&sending.await??)?;
            }
        }
        in_flight.push_back((codes, tokio::spawn(sink.clone().take(batch))));
    }
    for (_, sending) in in_flight {
        report.add(&sending.await??)?;
    }
    reading.await?
}
