//! `shortstop clicks`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use bytes::Bytes;
use http::Method;
use indicatif::{HumanBytes, ProgressBar};
use shortstop_service::clicks::ParquetExport;

use super::api::Request;
use super::click_flags::ClickFlags;
use super::input::confirm;
use super::links::Named;
use super::output_file::{OutputFile, has_extension, until_interrupted};
use super::remarks::PROGRESS;
use super::session::Session;

#[derive(clap::Args)]
pub struct Clicks {
    /// Write here; `-` is standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// [default: by the file's name, or csv]
    #[arg(long, value_parser = ["csv", "jsonl", "parquet"])]
    format: Option<String>,
    #[command(flatten)]
    clicks: ClickFlags,
}

pub async fn run(clicks: Clicks, Session { api, output }: &Session) -> Result<()> {
    let format = match clicks.format.as_deref() {
        Some(format) => format,
        None if has_extension(&clicks.output, &["parquet"]) => "parquet",
        None if output.json || has_extension(&clicks.output, &["jsonl", "ndjson", "json"]) => "jsonl",
        None => "csv",
    };
    let request = clicks.clicks.request(&api.with_long_retries(), &["clicks"])?.query("format", Some(format));
    let mut file = OutputFile::create(&clicks.output)?;
    until_interrupted(async {
        if format == "parquet" {
            let mut export = ParquetExport::new(file)?;
            each_page(request, |page| export.add_page(page)).await?;
            return export.finish()?.keep();
        }
        each_page(request, |page| file.write_all(page)).await?;
        file.keep()
    })
    .await
}

async fn each_page(request: Request, mut write: impl FnMut(&Bytes) -> std::io::Result<()>) -> Result<()> {
    let fetch = |cursor: Option<String>| {
        let request = request.clone().query("cursor", cursor);
        tokio::spawn(async move { request.page_of_bytes().await })
    };
    let (progress, mut written, mut next) = (PROGRESS.add(ProgressBar::new_spinner()), 0, Some(fetch(None)));
    while let Some(fetching) = next {
        let (page, cursor) = fetching.await??;
        next = cursor.map(|cursor| fetch(Some(cursor)));
        progress.suspend(|| write(&page))?;
        written += page.len() as u64;
        progress.set_message(HumanBytes(written).to_string());
    }
    progress.finish_and_clear();
    Ok(())
}

#[derive(clap::Args)]
pub struct Erase {
    #[command(flatten)]
    link: Named,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn erase(Erase { link, yes }: Erase, Session { api, output }: &Session) -> Result<()> {
    let request = link.request(api, Method::DELETE, &["clicks"])?;
    if !yes {
        confirm("Erase all of this link's clicks? That cannot be undone.")?;
    }
    request.bytes().await?;
    output.done("Its clicks are erased.")
}
