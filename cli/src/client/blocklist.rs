//! `shortstop blocklist`. A feed's lines are sent as they are, and the server reads them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_service::abuse::{BlocklistChange, MAX_BLOCKLIST_LINES};

use super::api::{Api, MAX_UPLOAD_BYTES};
use super::exit::Exit;
use super::input;
use super::links::Limit;
use super::output::print;
use super::remarks::say;
use super::session::{Group, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the entries, newest first
    List(Limit),
    /// Block destinations, and take down the links that lead to them
    Add(Entries),
    /// Unblock destinations. Links that were taken down stay down
    Remove(Entries),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Entries {
    /// Hosts, which cover their subdomains, or URL prefixes
    entries: Vec<String>,
    /// A plain list, a hosts file, or an OpenPhish or URLhaus feed. `-` is standard input
    #[arg(long, short)]
    file: Option<PathBuf>,
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    let (given, path, verb): (_, &[&str], _) = match group.command {
        Command::List(limit) => {
            return output.list(api.get(&["blocklist"]).pages(limit.count()), &["added_at", "entry"]).await;
        }
        Command::Add(given) => (given, &["blocklist"], "Blocked"),
        Command::Remove(given) => (given, &["blocklist", "remove"], "Unblocked"),
    };
    let mut upload = Upload::default();
    let api = api.with_long_retries();
    match &given.file {
        Some(file) => {
            // A stray byte in a comment must not stop a feed, and the server refuses one in an entry.
            let lines = BufReader::new(input::open(file)?).split(b'\n');
            upload.send(&api, path, lines.map(|line| Ok(String::from_utf8_lossy_owned(line?)))).await?;
        }
        None => upload.send(&api, path, given.entries.into_iter().map(Ok)).await?,
    }
    let Upload { accepted, rejected, job, .. } = upload;
    output.show(&json!({ "accepted": accepted, "rejected": rejected, "job": job }), || {
        print(format_args!("{verb} {accepted} {}.", if accepted == 1 { "entry" } else { "entries" }))?;
        job["id"].as_str().inspect(|id| say(format_args!("Follow the takedowns with `shortstop job {id}`.")));
        Ok(())
    })?;
    match rejected.len() {
        0 => Ok(()),
        count => Err(Exit::SomeRowsFailed.because(format!("{count} of the lines could not be read.")).into()),
    }
}

#[derive(Default)]
struct Upload {
    lines_sent: usize,
    accepted: usize,
    rejected: Vec<Value>,
    job: Value,
}

impl Upload {
    async fn send(
        &mut self,
        api: &Api,
        path: &[&str],
        lines: impl Iterator<Item = Result<String>>,
    ) -> Result<()> {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        for line in lines {
            let line = Value::from(line?);
            let size = line.to_string().len() + 1;
            if chunk.len() == MAX_BLOCKLIST_LINES || bytes + size > MAX_UPLOAD_BYTES {
                self.send_chunk(api, path, &std::mem::take(&mut chunk)).await?;
                bytes = 0;
            }
            bytes += size;
            chunk.push(line);
        }
        self.send_chunk(api, path, &chunk).await
    }

    async fn send_chunk(&mut self, api: &Api, path: &[&str], lines: &[Value]) -> Result<()> {
        let change: BlocklistChange =
            api.post(path, &json!({ "entries": lines })).repeatable().json().await?;
        for rejected in change.rejected {
            let line = self.lines_sent + rejected.index + 1;
            say(format_args!("line {line}: {}", rejected.detail));
            self.rejected.push(json!({ "line": line, "error": rejected.detail }));
        }
        if let Some(job) = change.job {
            self.job = json!(job);
        }
        self.accepted += change.accepted;
        self.lines_sent += lines.len();
        Ok(())
    }
}
