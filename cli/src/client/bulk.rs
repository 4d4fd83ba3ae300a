//! `shortstop bulk`: show what would change, ask, and follow the job.

use anyhow::Result;
use indicatif::HumanCount;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shortstop_service::bulk::{Example, Preview};
use shortstop_service::catalog::Filter;
use shortstop_shared::error::quoted;

use super::bodies::EditFlags;
use super::exit::Exit;
use super::filter_flags::FilterFlags;
use super::output::{change_in_words, print};
use super::remarks::{escaped, say};
use super::session::Session;
use super::{input, jobs};

#[derive(clap::Args)]
// Here --tag and --metadata choose links, so those of `edit` go by other names.
#[command(
    mut_arg("tags", |flag| flag.long("replace-tags").help("Put this in place of all tags. Repeat it for several")),
    mut_arg("metadata", |flag| flag.long("replace-metadata").help("Put this in place of all metadata. Repeat it for several")),
)]
pub struct Bulk {
    /// Codes or short URLs, as with --code
    #[arg(value_name = "LINK")]
    links: Vec<String>,
    /// Show the count and examples, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
struct ChangeFlags {
    /// Add this tag, and keep the others. Repeat it for several
    #[arg(long, value_name = "TAG")]
    add_tag: Vec<String>,
    /// Remove this tag. Repeat it for several
    #[arg(long, value_name = "TAG")]
    remove_tag: Vec<String>,
    /// Set this key, and keep the others. Repeat it for several
    #[arg(long, value_name = "KEY=VALUE")]
    set_metadata: Vec<String>,
    /// Remove this key. Repeat it for several
    #[arg(long, value_name = "KEY")]
    remove_metadata: Vec<String>,
    /// Replace the beginning of each destination, in rules too
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"], action = clap::ArgAction::Set)]
    replace_url: Vec<String>,
    /// Move them to the workspace with this id or name. It goes with no other change
    #[arg(long, value_name = "WORKSPACE")]
    move_to: Option<String>,
    /// Make them answer 410
    #[arg(long, conflicts_with = "restore")]
    delete: bool,
    #[command(flatten)]
    edit: EditFlags,
}

impl ChangeFlags {
    fn metadata(&self) -> Result<Map<String, Value>> {
        let mut entries: Map<_, _> =
            self.remove_metadata.iter().map(|key| (key.clone(), Value::Null)).collect();
        for entry in &self.set_metadata {
            let (key, value) = entry
                .split_once('=')
                .ok_or_else(|| Exit::Usage.because("--set-metadata takes KEY=VALUE."))?;
            if entries.insert(key.into(), value.into()).is_some() {
                return Err(Exit::Usage.because(format!("The key {} is given twice.", quoted(key))).into());
            }
        }
        Ok(entries)
    }

    fn body(self) -> Result<Value> {
        let if_any = |tags: &[String]| json!(Some(tags).filter(|tags| !tags.is_empty()));
        let own = json!({
            "add_tags": if_any(&self.add_tag),
            "remove_tags": if_any(&self.remove_tag),
            "set_metadata": Some(self.metadata()?).filter(|entries| !entries.is_empty()),
            "replace_url": self.replace_url.first_chunk().map(|[from, to]| json!({ "from": from, "to": to })),
            "workspace": self.move_to,
            "deleted": self.delete.then_some(true),
        });
        self.edit.body(own)
    }
}

fn require_deliberate(filter: &Filter) -> Result<()> {
    let why = if filter.has_blank() {
        "A filter or a link is blank, so nothing was changed."
    } else if filter.is_empty() {
        "Name some links, or give a filter. For every link, deleted ones too, give --status all."
    } else {
        return Ok(());
    };
    Err(Exit::Usage.because(why).into())
}

fn in_lines(Preview { count, examples }: &Preview) -> Vec<String> {
    let mut lines = vec![format!("Links that match: {}.", HumanCount(*count))];
    for Example { difference, refusal } in examples {
        lines.push(escaped(&difference.short_url));
        lines.extend(refusal.iter().map(|why| format!("  refused: {}", escaped(why))));
        let changes = difference.changes.iter();
        lines.extend(changes.map(|(field, change)| format!("  {}", change_in_words(field, change))));
    }
    if *count > 0 && examples.is_empty() {
        lines.push("Those that were tried need no change.".into());
    }
    lines
}

pub async fn run(bulk: Bulk, session @ Session { api, output }: &Session) -> Result<()> {
    let Bulk { links, dry_run, yes, mut filter, change } = bulk;
    filter.codes.extend(links);
    let filter = filter.filter(api);
    require_deliberate(&filter)?;
    let change = change.body()?;
    let request =
        |dry_run| api.post(&["bulk"], &json!({ "filter": filter, "change": change, "dry_run": dry_run }));

    let answer: Value = request(true).repeatable().json().await?;
    let preview = Preview::deserialize(&answer)?;
    if dry_run {
        return output.show(&answer, || in_lines(&preview).iter().try_for_each(print));
    }
    if preview.count == 0 {
        return Err(Exit::NotFound.because("No link matches, so nothing was changed.").into());
    }
    in_lines(&preview).iter().for_each(say);
    if !yes {
        input::confirm(&format!("Make this change to all {}?", HumanCount(preview.count)))?;
    }
    jobs::see_through(request(false).json().await?, session).await
}
