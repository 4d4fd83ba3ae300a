//! Which server to talk to and with what key: flags, variables, or what `login` saved.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use shortstop_service::destination::is_local;
use shortstop_service::secret::Secret;
use shortstop_shared::error::quoted;
use url::Url;

use super::api::Api;
use super::exit::Exit;
use super::input;
use super::output::text;
use super::remarks::say;

#[derive(clap::Args)]
pub struct Connection {
    /// The deployment's address [default: the one saved by `login`]
    #[arg(long, env = "SHORTSTOP_URL", value_name = "URL", global = true, display_order = 901)]
    server: Option<String>,
    /// An API key. Other users of this machine can see a flag, but not the variable [env: SHORTSTOP_KEY]
    #[arg(long, global = true, display_order = 902)]
    key: Option<String>,
    /// The id or name of the workspace to work in [default: the key's own]
    #[arg(
        long,
        short = 'w',
        env = "SHORTSTOP_WORKSPACE",
        value_name = "WORKSPACE",
        global = true,
        display_order = 903
    )]
    workspace: Option<String>,
}

#[derive(Deserialize)]
struct Saved {
    server: String,
    key: Secret,
}

fn given(value: Option<&String>) -> Option<&str> {
    value.map(|text| text.trim()).filter(|text| !text.is_empty())
}

/// The origin of whatever was pasted, such as the dashboard's address.
fn parse_server(text: &str) -> Result<Url> {
    let url = match text.contains("://") {
        true => Url::parse(text),
        false => Url::parse(&format!("http://{text}"))
            .and_then(|url| if is_local(&url) { Ok(url) } else { Url::parse(&format!("https://{text}")) }),
    };
    let refuse = || Exit::Usage.because(format!("{} is not an http or https address.", quoted(text)));
    let url = url.ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(refuse)?;
    Ok(Url::parse(&url.origin().ascii_serialization())?)
}

fn saved_folder() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("shortstop"))
}

const SAVED_FILE: &str = "login.json";

fn saved() -> Result<Option<Saved>> {
    let Some(path) = saved_folder().map(|folder| folder.join(SAVED_FILE)) else { return Ok(None) };
    match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
            .with_context(|| format!("cannot read {}; run `shortstop login` again", path.display())),
    }
}

impl Connection {
    /// The variable's key belongs to the variable's server, if there is one, and goes to no other.
    fn key_for(&self, server: &Url) -> Option<Secret> {
        let [home, key] = ["SHORTSTOP_URL", "SHORTSTOP_KEY"].map(|name| std::env::var(name).ok());
        let is_home = |home| parse_server(home).is_ok_and(|home| home == *server);
        let key = key.filter(|_| given(home.as_ref()).is_none_or(is_home));
        given(self.key.as_ref()).or(given(key.as_ref())).map(Secret::from)
    }

    pub fn open(&self) -> Result<Api> {
        let unknown =
            "No server is known. Run `shortstop login URL`, or set SHORTSTOP_URL and SHORTSTOP_KEY.";
        Ok(self.open_if_known()?.ok_or_else(|| Exit::NotAllowed.because(unknown))?)
    }

    pub fn open_if_known(&self) -> Result<Option<Api>> {
        let server = given(self.server.as_ref()).map(parse_server).transpose()?;
        let is_settled = server.as_ref().is_some_and(|server| self.key_for(server).is_some());
        let saved = if is_settled { None } else { saved()? };
        let saved = saved.map(|saved| parse_server(&saved.server).map(|url| (url, saved.key))).transpose()?;
        let Some(server) = server.or_else(|| saved.as_ref().map(|(url, _)| url.clone())) else {
            return Ok(None);
        };
        // A saved key goes only to the server that it was saved for.
        let key =
            self.key_for(&server).or_else(|| saved.filter(|(url, _)| *url == server).map(|(_, key)| key));
        let no_key = format!(
            "No key is saved for {server}. Run `shortstop login`, or set both SHORTSTOP_URL and SHORTSTOP_KEY."
        );
        let mut api = Api::new(server, &key.ok_or_else(|| Exit::NotAllowed.because(no_key))?)?;
        api.workspace = given(self.workspace.as_ref()).map(str::to_owned);
        Ok(Some(api))
    }
}

#[derive(clap::Args)]
pub struct Login {
    /// The deployment's address. The key is asked for, or read from standard input
    #[arg(value_name = "URL")]
    address: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Login {
    pub async fn run(self) -> Result<()> {
        if given(self.connection.workspace.as_ref()).is_some() {
            say("A workspace is not saved. Give it with each command, or set SHORTSTOP_WORKSPACE.");
        }
        let server = match given(self.address.as_ref()).or(given(self.connection.server.as_ref())) {
            Some(text) => parse_server(text)?,
            None => parse_server(&input::ask("Server:", "Give the server's address.")?)?,
        };
        if server.scheme() == "http" && !is_local(&server) {
            say(format_args!("warning: {server} is not https, so the key travels unencrypted."));
        }
        let key = match self.connection.key_for(&server) {
            Some(key) => key,
            None => Secret::from(input::secret("API key:")?.trim()),
        };
        let me: Value = Api::new(server.clone(), &key)?.get(&["me"]).json().await?;

        let folder = saved_folder().context("there is no home folder to save the key in")?;
        let save = || {
            std::fs::create_dir_all(&folder)?;
            // Only its owner can read a temporary file, from the moment that it exists.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{}", json!({ "server": server.as_str(), "key": key.expose() }))?;
            anyhow::Ok(file.persist(folder.join(SAVED_FILE))?)
        };
        save().with_context(|| format!("cannot save the key in {}", folder.display()))?;
        say(format_args!("Logged in to {server} as {}.", text(&me["name"])));
        Ok(())
    }
}

pub fn log_out() -> Result<()> {
    match saved_folder().map(|folder| folder.join(SAVED_FILE)).filter(|path| path.exists()) {
        Some(path) => {
            std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            say("The key is forgotten here. It works elsewhere until `shortstop key revoke`.");
        }
        None => say("No key was saved."),
    }
    Ok(())
}
