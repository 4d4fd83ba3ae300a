//! `shortstop domain`.

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_shared::error::quoted;

use super::api::Api;
use super::bodies::changes;
use super::exit::Exit;
use super::input;
use super::output::{print_table, text};
use super::remarks::say;
use super::session::{Group, Session};

const FIELDS: [&str; 9] = [
    "host",
    "default",
    "aliases",
    "usable",
    "workspaces",
    "root_redirect",
    "not_found_redirect",
    "ended_url",
    "schemes",
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the domains, the default first
    List,
    /// Add a host. Asks whether it is a new domain or an alias, unless a flag says
    Add {
        host: String,
        /// It gets links of its own, and stops answering for the default domain's
        #[arg(long, conflicts_with_all = ["alias", "alias_of"])]
        new: bool,
        /// It is another name for the default domain
        #[arg(long)]
        alias: bool,
        /// It is another name for this domain
        #[arg(long, value_name = "HOST")]
        alias_of: Option<String>,
    },
    /// Set a domain's redirects, app files, schemes and workspaces
    Edit {
        host: String,
        /// Where a visit to the bare domain goes
        #[arg(long, value_name = "URL")]
        root_redirect: Option<String>,
        /// Where a visit to an unknown code goes
        #[arg(long, value_name = "URL")]
        not_found_redirect: Option<String>,
        /// Where its links lead once they have expired or are used up, unless they say
        #[arg(long, value_name = "URL")]
        ended_url: Option<String>,
        /// The apps' schemes that its links may lead to, such as zoommtg,slack
        #[arg(long, value_delimiter = ',')]
        schemes: Option<Vec<String>>,
        /// The file for iOS universal links
        #[arg(long, value_name = "FILE")]
        apple_app_site_association: Option<String>,
        /// The file for Android app links
        #[arg(long, value_name = "FILE")]
        assetlinks: Option<String>,
        /// Let only these workspaces put links on it. May be repeated
        #[arg(long, value_name = "WORKSPACE")]
        keep_for: Option<Vec<String>>,
        /// Remove these settings
        #[arg(long, value_name = "OPTION", value_delimiter = ',',
            value_parser = ["root-redirect", "not-found-redirect", "ended-url", "schemes", "apple-app-site-association", "assetlinks", "workspaces"])]
        clear: Vec<String>,
    },
    /// Remove a host that has never had links of its own
    Remove { host: String },
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        Command::List => {
            let answer: Value = api.get(&["domains"]).json().await?;
            output.show(&answer["domains"], || print_table(&answer["domains"], &FIELDS))
        }
        Command::Add { host, new, alias, alias_of } => {
            let is_new =
                if new || alias || alias_of.is_some() { new } else { ask_if_new(api, &host).await? };
            let body = json!({ "host": host, "kind": if is_new { "new" } else { "alias" }, "of": alias_of });
            output.item(&api.post(&["domains"], &body).json().await?, &FIELDS)
        }
        Command::Edit {
            host,
            root_redirect,
            not_found_redirect,
            ended_url,
            schemes,
            apple_app_site_association,
            assetlinks,
            keep_for,
            clear,
        } => {
            let fields = json!({
                "workspaces": keep_for,
                "root_redirect": root_redirect,
                "not_found_redirect": not_found_redirect,
                "ended_url": ended_url,
                "schemes": schemes,
                "apple_app_site_association": apple_app_site_association.as_deref().map(input::json).transpose()?,
                "assetlinks": assetlinks.as_deref().map(input::json).transpose()?,
            });
            output.item(&api.patch(&["domains", &host], &changes(fields, &clear)?).json().await?, &FIELDS)
        }
        Command::Remove { host } => {
            api.delete(&["domains", &host]).bytes().await?;
            output.done(format_args!("Removed {host}."))
        }
    }
}

/// There is no default answer, since a wrong "new" hides the links that the host already serves.
async fn ask_if_new(api: &Api, host: &str) -> Result<bool> {
    let answer: Value = api.get(&["domains"]).json().await?;
    let (host, default) = (quoted(host), text(&answer["domains"][0]["host"]));
    say(format_args!("As an alias, {host} serves the same links as {default}."));
    say("As a new domain it has links of its own, and any that were shared under this name stop working.");
    let flags = "Say which it is, with --new, --alias or --alias-of HOST.";
    match input::ask("Type `alias` or `new`:", flags)?.to_lowercase().as_str() {
        "new" => Ok(true),
        "alias" => Ok(false),
        _ => Err(Exit::Usage.because(flags).into()),
    }
}
