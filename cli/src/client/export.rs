//! `shortstop export`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use shortstop_link_files::ExportFormat;
use shortstop_service::links::LinkView;

use super::api::Pages;
use super::filter_flags::SearchFlags;
use super::output_file::{OutputFile, has_extension, until_interrupted};
use super::remarks::{PROGRESS, say};
use super::session::Session;

#[derive(clap::Args)]
pub struct Export {
    /// Write here; `-` is standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// [default: by the file's name, or csv]
    #[arg(long, value_parser = ["csv", "jsonl"])]
    format: Option<String>,
    #[command(flatten)]
    search: SearchFlags,
}

pub async fn run(mut export: Export, Session { api, output }: &Session) -> Result<()> {
    let is_named_json = output.json || has_extension(&export.output, &["jsonl", "ndjson", "json"]);
    let format = match export.format.map_or(is_named_json, |format| format == "jsonl") {
        true => ExportFormat::JsonLines,
        false => ExportFormat::Csv,
    };
    export.search.filter.status.get_or_insert_with(|| "all".into());
    let request = export.search.request(&api.with_long_retries());
    until_interrupted(write(request.pages(None), OutputFile::create(&export.output)?, format)).await
}

async fn write(pages: Pages, file: OutputFile, format: ExportFormat) -> Result<()> {
    let fetch =
        |mut pages: Pages| tokio::spawn(async { pages.next::<LinkView>().await.map(|page| (page, pages)) });
    let progress = match file {
        OutputFile::Staged { .. } => PROGRESS.add(ProgressBar::new_spinner()),
        OutputFile::Stream(_) => ProgressBar::hidden(),
    };
    // Nothing is written, not even a header, until the server has accepted the key.
    let mut fetched = fetch(pages).await??;
    let mut export = shortstop_link_files::Export::new(file, format)?;
    let (mut written, mut protected) = (0, 0);
    while let (Some(links), pages) = fetched {
        let next = fetch(pages);
        export.write(&links)?;
        written += links.len() as u64;
        protected += links.iter().filter(|link| link.protected).count();
        progress.set_message(format!("{} links", HumanCount(written)));
        fetched = next.await??;
    }
    export.finish()?.keep()?;
    progress.finish_and_clear();
    say(format_args!("Links exported: {}.", HumanCount(written)));
    if protected > 0 {
        say(format_args!("Passwords are not exported, so {protected} of them will be paused on import."));
    }
    fetched.1.require_whole()
}
