//! `go wiki` in the address bar, and the way from a miss to the form that mends it.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::IntoResponse;
use http::header::{CONTENT_TYPE, HOST};
use http::request::Parts;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use shortstop_redirect::header_text;
use shortstop_service::catalog::Filter;
use shortstop_service::paging::PageRequest;
use shortstop_service::{Service, domains};
use shortstop_shared::code::TypedPath;
use shortstop_shared::directory::host_name;
use shortstop_shared::visit::VisitOutcome;
use shortstop_shared::{Error, Result};

use crate::answer::{Answer, Failure, address, go_to};
use crate::form::Form;
use crate::session::Session;

/// The words are text, so a `%` in them is one too.
const IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?').add(b'\\');
const WORKSPACES_SEARCHED: usize = 5;

#[derive(Template)]
#[template(path = "opensearch.xml", escape = "html")]
struct Description<'a> {
    base_url: &'a str,
}

pub async fn describe(State(service): State<Arc<Service>>) -> Answer {
    let description = Description { base_url: &service.base_url().await? }.to_string();
    Ok(([(CONTENT_TYPE, "application/opensearchdescription+xml")], description).into_response())
}

/// Someone who is not signed in learns only what a visit would tell them.
pub async fn follow(State(service): State<Arc<Service>>, session: Answer<Session>, request: Parts) -> Answer {
    let (query, directory, now) = (Form::of_query(&request), service.directory().await?, service.now());
    let host = query.optional("domain").unwrap_or_else(|| host_name(header_text(&request, &HOST)).to_owned());
    let domain = domains::named(&directory, &host).unwrap_or(&directory.default).id;
    // `find two words` is the code `find` and its path.
    let words = query.get("q").trim_start_matches('/');
    let typed =
        words.split_once(' ').map_or(words.into(), |(code, rest)| format!("{code}/{}", rest.trim_start()));
    let path = format!("/{}", utf8_percent_encode(&typed, IN_PATH));
    if let Ok(parsed) = TypedPath::parse(&path) {
        let outcome = service.visits.find(domain, &parsed, now, now).await.map_err(Error::from)?;
        if !matches!(outcome, VisitOutcome::NeverIssued | VisitOutcome::Dormant) {
            return go_to(&format!("{}{path}", directory.origin(domain)));
        }
    }
    match session {
        Ok(session) => {
            let (workspace, host) =
                (likeliest_workspace(&session, &typed).await?, directory.own_host(domain));
            go_to(&address(
                "/app",
                [("workspace", &*workspace), ("near", &typed), ("domain", host.unwrap_or_default())],
            ))
        }
        // Members sign in at the base URL, and their cookie is not sent to other hosts.
        Err(Failure::SignedOut(_))
            if !query.has("domain")
                && directory.registered(&host).is_some()
                && host != directory.base_host() =>
        {
            go_to(&address(
                &format!("{}/app/go", service.base_url().await?),
                [("q", words), ("domain", &host)],
            ))
        }
        Err(failure) => Err(failure),
    }
}

/// The first that has a code like `typed`, as an address names it.
async fn likeliest_workspace(
    Session { service, caller, workspaces, .. }: &Session,
    typed: &str,
) -> Result<String> {
    let (filter, one) = (
        Filter { near: Some(typed.into()), ..Filter::default() },
        PageRequest { limit: Some(1), cursor: None },
    );
    let open = workspaces.iter().filter(|workspace| workspaces.len() > 1 && !workspace.suspended);
    for workspace in open.take(WORKSPACES_SEARCHED) {
        if !service
            .list_links(&service.enter(caller, &workspace.id).await?, &filter.clone().into(), &one)
            .await?
            .items
            .is_empty()
        {
            return Ok(if workspace.personal { String::new() } else { workspace.id.clone() });
        }
    }
    Ok(String::new())
}
