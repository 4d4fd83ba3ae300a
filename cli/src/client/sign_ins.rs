//! `shortstop sign-in` and `second-factor`.

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_service::sign_in::Enrolment;

use super::input;
use super::output::{print, print_table, text};
use super::remarks::say;
use super::session::{Group, Session};

#[derive(clap::Subcommand)]
pub enum SignIns {
    /// List the browsers in which you are signed in
    List,
    /// Sign one out, or all
    End {
        #[arg(required_unless_present = "all", allow_hyphen_values = true)]
        id: Option<String>,
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

pub async fn sign_ins(group: Group<SignIns>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        SignIns::List => {
            let list = &api.get(&["sign-ins"]).json::<Value>().await?["sign_ins"];
            output.show(list, || {
                print_table(list, &["id", "browser", "address", "method", "began_at", "ends_at"])
            })
        }
        SignIns::End { id, .. } => {
            api.delete(&["sign-ins"].into_iter().chain(id.as_deref()).collect::<Vec<_>>()).bytes().await?;
            output.done("Signed out.")
        }
    }
}

/// Passwords and codes are asked for, or read from standard input, a line each.
#[derive(clap::Subcommand)]
pub enum SecondFactor {
    /// Show a secret for your authenticator, take your password and a code, and print recovery codes
    Add,
    /// Take a code or a recovery code, and remove the second factor
    Remove,
}

pub async fn second_factor(group: Group<SecondFactor>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        SecondFactor::Add => {
            let Enrolment { secret, uri } =
                api.post(&["second-factor", "secret"], &json!({})).repeatable().json().await?;
            say(format_args!("Give your authenticator the secret {secret}, or the address {uri}"));
            let body = json!({ "secret": secret, "password": input::secret("Password:")?, "code": input::secret("Code:")? });
            let answer: Value = api.post(&["second-factor"], &body).json().await?;
            say("Keep these recovery codes. Each works once, and they are not shown again.");
            let codes = answer["recovery_codes"].as_array().into_iter().flatten();
            output.show(&answer, || codes.map(text).try_for_each(print))
        }
        SecondFactor::Remove => {
            api.post(&["second-factor", "remove"], &json!({ "code": input::secret("Code:")? }))
                .bytes()
                .await?;
            output.done("Removed.")
        }
    }
}
