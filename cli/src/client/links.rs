//! The commands for single links.

use anyhow::Result;
use http::Method;
use serde_json::json;
use shortstop_shared::code::Code;
use shortstop_shared::error::quoted;

use super::api::{Api, Request};
use super::bodies::{EditFlags, LinkOptions};
use super::exit::Exit;
use super::link_name::short_url;
use super::session::Session;

fn fields() -> Vec<&'static str> {
    shortstop_link_files::export_columns().chain(["takedown_reason", "created_by_name"]).collect()
}

#[derive(clap::Args)]
pub struct Named {
    /// A code, or a short URL. Begin with a slash for a code that could pass for one, such as /example.org/page
    pub link: String,
    /// The code's domain, if not the default
    #[arg(long, value_name = "HOST")]
    pub domain: Option<String>,
}

impl Named {
    /// A request to the link's route, or to one `below` it.
    pub fn request(&self, api: &Api, method: Method, below: &[&str]) -> Result<Request> {
        let link = self.link.trim();
        let (host, code) = match short_url(link, api) {
            Some(url) => {
                let named = url
                    .ok()
                    .and_then(|url| Some((url.host_str()?.to_owned(), Code::from_path(url.path()).ok()?)));
                let (host, code) = named
                    .ok_or_else(|| Exit::Usage.because(format!("{} is not a short URL.", quoted(link))))?;
                (Some(host), code.to_string())
            }
            None => (None, link.trim_matches('/').to_owned()),
        };
        let request = api.request(method, &[&["links", &code], below].concat());
        Ok(request.query("domain", self.domain.as_ref().or(host.as_ref())))
    }
}

#[derive(clap::Args)]
pub struct Shorten {
    /// The destination
    url: String,
    /// The code [default: a generated one]
    #[arg(long)]
    alias: Option<String>,
    /// Put the generated code below this path, as in sms/Ab3xY9z
    #[arg(long, value_name = "PATH", conflicts_with = "alias")]
    path_prefix: Option<String>,
    /// `print` has one case and no look-alikes, and no default expiry [default: base62]
    #[arg(long, value_name = "STYLE", value_parser = ["base62", "print"], conflicts_with = "alias")]
    code_style: Option<String>,
    /// A registered host [default: the default domain]
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// Give back the link that an earlier --reuse made for this destination and options
    #[arg(long)]
    reuse: bool,
    #[command(flatten)]
    options: LinkOptions,
}

pub async fn shorten(shorten: Shorten, Session { api, output }: &Session) -> Result<()> {
    let Shorten { url, alias, path_prefix, code_style, domain, reuse, options } = shorten;
    let body = options.body(json!({
        "url": url, "alias": alias, "path_prefix": path_prefix, "code_style": code_style, "domain": domain, "reuse": reuse,
    }))?;
    output.only(&api.post(&["links"], &body).with_idempotency_key().json().await?, "short_url")
}

#[derive(clap::Args)]
pub struct Limit {
    /// Show this many
    #[arg(long, short = 'n', value_name = "N", default_value = "50")]
    limit: std::num::NonZeroUsize,
    /// Show every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Limit {
    pub fn count(&self) -> Option<usize> {
        (!self.all).then_some(self.limit.get())
    }
}

pub async fn show(link: Named, Session { api, output }: &Session) -> Result<()> {
    output.item(&link.request(api, Method::GET, &[])?.json().await?, &fields())
}

#[derive(clap::Args)]
pub struct Edit {
    #[command(flatten)]
    link: Named,
    #[command(flatten)]
    flags: EditFlags,
}

pub async fn edit(edit: Edit, Session { api, output }: &Session) -> Result<()> {
    let body = edit.flags.body(json!({}))?;
    output.item(&edit.link.request(api, Method::PATCH, &[])?.body(body.to_string()).json().await?, &fields())
}

pub async fn delete(link: Named, Session { api, output }: &Session) -> Result<()> {
    link.request(api, Method::DELETE, &[])?.bytes().await?;
    output.done(format_args!("Deleted {}. `shortstop edit --restore` brings it back.", link.link))
}

#[derive(clap::Args)]
pub struct Move {
    #[command(flatten)]
    link: Named,
    /// The workspace's id or name
    #[arg(long, value_name = "WORKSPACE")]
    to: String,
}

pub async fn move_to(Move { link, to }: Move, Session { api, output }: &Session) -> Result<()> {
    let request = link.request(api, Method::POST, &["move"])?.body(json!({ "workspace": to }).to_string());
    request.repeatable().bytes().await?;
    output.done(format_args!("Moved {} to {}.", link.link, quoted(&to)))
}

pub async fn history(link: Named, Session { api, output }: &Session) -> Result<()> {
    let pages = link.request(api, Method::GET, &["history"])?.pages(None);
    output.list(pages, &["revision", "at", "action", "by/name", "by/via", "changes"]).await
}
