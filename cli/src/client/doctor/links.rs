//! The doctor's own links, and whether a visit's code and query arrive as they were sent.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use shortstop_redirect::{ECHO_PATH, Echo, VisitEcho};
use shortstop_service::abuse::DOCTORS_DESTINATION;
use shortstop_service::secret::random_text;

use super::patient::{Diagnosis, Patient};
use super::report::{Outcome, failed};
use super::site::Reply;
use super::waiting::within;

/// So that an interrupted run leaves nothing that redirects.
const LIFETIME: &str = "10m";
const INDEX_LAG: Duration = Duration::from_secs(10);
/// What browsers leave unescaped, and what a parser would reorder, merge or decode.
const AWKWARD_QUERY: &str = "z=a|b&j={x}&l[]=^`&z=%2f%2F%25+%E9&flag&&e==;,";
const AWKWARD_PATH: &str = "a%2Fb/C++_(x)&y=1;z.";
const LONG_QUERY_BYTES: usize = 7_000;

pub struct OwnLink {
    pub code: String,
    /// Of its short URL.
    pub path: String,
    pub url: String,
}

impl OwnLink {
    pub fn echo_path(&self) -> String {
        format!("{ECHO_PATH}{}", self.path)
    }

    /// None unless the deployment that holds this link gave the reply.
    pub fn echo_in(&self, reply: &Reply) -> Option<Echo> {
        reply.json::<VisitEcho>().filter(|echo| echo.url == self.url).map(|echo| echo.request)
    }
}

/// All are on the default domain, since a first link would make another domain permanent.
pub struct OwnLinks<'a> {
    pub patient: &'a Patient,
    codes: Mutex<Vec<String>>,
}

pub fn new_destination() -> String {
    format!("https://{DOCTORS_DESTINATION}/{}", random_text(16))
}

impl<'a> OwnLinks<'a> {
    pub fn new(patient: &'a Patient) -> Self {
        Self { patient, codes: Mutex::default() }
    }

    /// `options` are laid over a plain link's.
    pub async fn make(&self, purpose: &str, mut options: Value) -> Outcome<OwnLink> {
        let (code, url) = (format!("doctor-{}-{purpose}", random_text(16).to_lowercase()), new_destination());
        (options["alias"], options["url"]) = (json!(code), json!(url));
        if options["expires_in"].is_null() {
            options["expires_in"] = json!(LIFETIME);
        }
        let made: Value = self.patient.api.post(&["links"], &options).with_idempotency_key().json().await?;
        self.codes.lock().push(code.clone());
        let path = made["short_url"].as_str().and_then(|url| url.splitn(4, '/').nth(3)).unwrap_or_default();
        Ok(OwnLink { code, path: format!("/{path}"), url })
    }

    /// The `link` check, which on AWS takes the create and list functions and the index.
    pub async fn first(&self) -> Outcome<(String, OwnLink)> {
        let link = self.make("plain", json!({ "title": self.patient.logged_run() })).await?;
        let is_listed = async || {
            let page: Value = self.patient.api.get(&["links"]).json().await?;
            let mut listed = page["links"].as_array().into_iter().flatten();
            let advice =
                "The table's by-owner index is missing or far behind, or a cache keeps the API's answers.";
            listed
                .any(|listed| listed["code"] == link.code)
                .then_some(())
                .ok_or_else(|| failed("A new link is not in its account's list.", advice))
        };
        within(INDEX_LAG, is_listed).await?;
        Ok((format!("Made and listed {}{}.", self.patient.base, link.path), link))
    }

    pub async fn remove_all(&self) -> Outcome {
        let codes = std::mem::take(&mut *self.codes.lock());
        for code in &codes {
            self.patient.api.delete(&["links", code]).bytes().await?;
        }
        Ok(format!("Links deleted: {}.", codes.len()))
    }
}

pub async fn code_arrives(links: &OwnLinks<'_>) -> Outcome {
    let (patient, link) =
        (links.patient, links.make("Größe.한글👩‍👧/x", json!({ "forward_path": true })).await?);
    let advice = patient.advice(
        "A proxy decodes or rewrites the path. Pass it on as it came: in nginx, put no path in `proxy_pass`.",
        "The viewer-request function's x-shortstop-path header does not arrive. Deploy the template again.",
    );
    let reply = patient.base.get(&link.path).await?;
    if !reply.leads_to(&link.url) {
        return Err(failed(format_args!("{} answered {reply}.", link.path), advice));
    }
    let reply = patient.base.get(&format!("{}/{AWKWARD_PATH}", link.path)).await?;
    if !reply.leads_to(&format!("{}/{AWKWARD_PATH}", link.url)) {
        return Err(failed(format_args!("{}/{AWKWARD_PATH} answered {reply}.", link.path), advice));
    }
    // This names the link only if it is decoded twice.
    let escaped_twice = link.path.replacen("/d", "/%2564", 1);
    let reply = patient.base.get(&escaped_twice).await?;
    if reply.leads_to(&link.url) {
        return Err(failed(format_args!("{escaped_twice} was decoded twice, and answered {reply}."), advice));
    }
    Ok("A code with capitals, Hangul, emoji and a slash reached its link, decoded once, and a path below it arrived byte for byte.".into())
}

pub async fn query_arrives(links: &OwnLinks<'_>, plain: &OwnLink) -> Outcome {
    let (patient, link) = (links.patient, links.make("query", json!({ "forward_query": true })).await?);
    let advice = patient.advice(
        "A proxy drops, rewrites or refuses the query. Pass it on as it came, up to 8,192 bytes.",
        "The viewer-request function's x-shortstop-query header does not arrive, or a web ACL refuses the \
        query. Deploy the template again, or change that rule.",
    );
    let reply = patient.base.get(&format!("{}?{AWKWARD_QUERY}", link.path)).await?;
    if !reply.leads_to(&format!("{}?{AWKWARD_QUERY}", link.url)) {
        return Err(failed(format_args!("A visit with ?{AWKWARD_QUERY} got {reply}."), advice));
    }
    let long = format!("long={}", "a".repeat(LONG_QUERY_BYTES));
    let reply = patient.base.get(&format!("{}?{long}", plain.echo_path())).await?;
    let has_echo = plain.echo_in(&patient.base.get(&plain.echo_path()).await?).is_some();
    if has_echo && plain.echo_in(&reply).is_none_or(|echo| echo.query != long) {
        return Err(failed(
            format_args!("A query of {LONG_QUERY_BYTES} bytes did not arrive whole: {reply}."),
            advice,
        ));
    }
    let asked = patient.diagnostics().raw_query(AWKWARD_QUERY).json::<Diagnosis>().await;
    match asked.map_err(|error| failed(format_args!("{error:#}"), advice))?.request.query {
        query if query == AWKWARD_QUERY => Ok(format!(
            "An awkward query arrived byte for byte{}.",
            if has_echo { ", and so did a long one" } else { "" }
        )),
        query => Err(failed(format_args!("The API was sent ?{AWKWARD_QUERY}, and got ?{query}."), advice)),
    }
}
