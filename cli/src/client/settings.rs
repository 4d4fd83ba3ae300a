//! `shortstop settings`.

use anyhow::Result;
use serde_json::{Value, json};

use super::bodies::changes;
use super::input;
use super::output::print_fields;
use super::session::{Group, Session};

const FIELDS: [&str; 3] = ["passwords", "require_second_factor", "redirect_uri"];
const PROVIDER_FIELDS: [&str; 7] =
    ["label", "issuer", "client_id", "scopes", "allowed_domains", "groups_claim", "groups"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how people may sign in, and the address to register with a provider
    Show,
    /// Turn passwords on or off, or require a second factor with them
    Edit {
        #[arg(long)]
        passwords: Option<bool>,
        #[arg(long)]
        require_second_factor: Option<bool>,
        /// Turn single sign-on off
        #[arg(long, value_name = "OPTION", value_parser = ["single-sign-on"])]
        clear: Vec<String>,
    },
    /// Set up single sign-on by OpenID Connect, or change it
    #[command(alias = "sso")]
    SingleSignOn(Provider),
}

#[derive(clap::Args)]
pub struct Provider {
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// The client's secret is then asked for, or read from standard input
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// On the button: "Sign in with LABEL"
    #[arg(long)]
    label: Option<String>,
    /// Besides openid [default: email,profile]
    #[arg(long, value_delimiter = ',', num_args = 0..)]
    scopes: Option<Vec<String>>,
    /// People of these domains get an account at their first sign-in
    #[arg(long, value_name = "DOMAINS", value_delimiter = ',', num_args = 0..)]
    allowed_domains: Option<Vec<String>>,
    /// [default: groups]
    #[arg(long, value_name = "NAME")]
    groups_claim: Option<String>,
    /// JSON, or a file of it: [{"group": "marketing", "workspace": "Marketing", "role": "editor"}]
    #[arg(long, value_name = "JSON")]
    groups: Option<String>,
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    let request = match group.command {
        Command::Show => api.get(&["settings"]),
        Command::Edit { passwords, require_second_factor, clear } => {
            let fields = json!({ "passwords": passwords, "require_second_factor": require_second_factor });
            api.patch(&["settings"], &changes(fields, &clear)?)
        }
        Command::SingleSignOn(provider) => {
            let fields = json!({
                "client_secret": provider.client_id.as_ref().map(|_| input::secret("Client secret:")).transpose()?,
                "issuer": provider.issuer,
                "client_id": provider.client_id,
                "label": provider.label,
                "scopes": provider.scopes,
                "allowed_domains": provider.allowed_domains,
                "groups_claim": provider.groups_claim,
                "groups": provider.groups.as_deref().map(input::json).transpose()?,
            });
            api.patch(&["settings"], &json!({ "single_sign_on": changes(fields, &[])? }))
        }
    };
    let settings: Value = request.json().await?;
    output.show(&settings, || {
        print_fields(&settings, &FIELDS)?;
        print_fields(&settings["single_sign_on"], &PROVIDER_FIELDS)
    })
}
