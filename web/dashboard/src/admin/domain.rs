//! One domain: its redirects, its app files, its workspaces and its names.

use askama::Template;
use axum::extract::Path;
use serde_json::Value;
use shortstop_service::accounts::Permission;
use shortstop_service::domains;
use shortstop_service::domains::DomainPatch;
use shortstop_shared::directory::{AppFile, Domain};
use shortstop_shared::error::quoted;
use shortstop_shared::{Error, Result};

use crate::answer::{Answer, go_to, unknown_action};
use crate::form::{Form, mistake, words};
use crate::session::{Posted, Session};

const APPLE: &str = "apple_app_site_association";
const ANDROID: &str = "assetlinks";

#[derive(Template)]
#[template(path = "admin/domain.html")]
struct DomainPage<'a> {
    session: &'a Session,
    form: &'a Form,
    host: &'a str,
    domain: &'a Domain,
    base_host: &'a str,
}

async fn filled(session: &Session, domain: &Domain) -> Result<Form> {
    let mut form = Form::default();
    form.fill("root_redirect", domain.root_redirect.as_ref());
    form.fill("not_found_redirect", domain.not_found_redirect.as_ref());
    form.fill("ended_url", domain.ended_url.as_ref());
    form.fill("schemes", Some(domain.schemes.join(", ")));
    let teams = if domain.workspaces.is_empty() { Vec::new() } else { super::teams(session).await? };
    let kept_for: Vec<_> = domain.workspaces.iter().map(|id| super::named_with_id(&teams, &id.0)).collect();
    form.fill("workspaces", Some(kept_for.join("\n")));
    for (name, file) in [(APPLE, AppFile::AppleAppSiteAssociation), (ANDROID, AppFile::AssetLinks)] {
        let json = session.service.visits.app_file(domain.id, file).await?;
        let json = json.and_then(|json| json.parse::<Value>().ok());
        form.fill(name, json.map(|json| format!("{json:#}")));
    }
    Ok(form)
}

fn patch(form: &Form) -> Result<DomainPatch> {
    let json = |form: &Form, name| {
        let parsed = form.optional(name).map(|text| text.trim_start_matches('\u{feff}').parse::<Value>());
        parsed.transpose().map_err(|error| mistake(name, format!("This is not JSON: {error}.")))
    };
    let lines = |form: &Form, name| {
        Some(form.get(name).lines().map(super::id_or_name).filter(|line| !line.is_empty()).collect())
    };
    Ok(DomainPatch {
        workspaces: form.changed("workspaces", lines),
        root_redirect: form.changed("root_redirect", Form::optional),
        not_found_redirect: form.changed("not_found_redirect", Form::optional),
        ended_url: form.changed("ended_url", Form::optional),
        schemes: form.changed("schemes", |form, name| Some(words(form.get(name)))),
        apple_app_site_association: form.changed(APPLE, json).transpose()?,
        assetlinks: form.changed(ANDROID, json).transpose()?,
    })
}

/// The domain as it is stored now, and the base URL's host.
async fn read(session: &Session, host: &str) -> Result<(Domain, String)> {
    session.caller.require(Permission::Oversee)?;
    // Another instance may have just saved it.
    let directory = session.service.visits.directory.reload(session.service.now()).await?.directory;
    let missing = || Error::not_found(format!("There is no domain {}.", quoted(host)));
    Ok((domains::named(&directory, host).ok_or_else(missing)?.clone(), directory.base_host().to_owned()))
}

async fn render(session: &Session, host: &str, typed: Option<Form>) -> Answer {
    let (domain, base_host) = &read(session, host).await?;
    let form = &match typed {
        Some(form) => form,
        None => filled(session, domain).await?,
    };
    form.on_page(&DomainPage { session, form, host, domain, base_host })
}

pub async fn show(Path(host): Path<String>, session: Session) -> Answer {
    render(&session, &host, None).await
}

pub async fn act(Path(host): Path<String>, Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    if form.get("action") == "save"
        && let Some(fresh) = form.outdated_by(filled(&session, &read(&session, &host).await?.0).await?)
    {
        return render(&session, &host, Some(fresh)).await;
    }
    match form.get("action") {
        "save" => match async { service.edit_domain(caller, &host, &patch(&form)?).await }.await {
            Ok(_) => session.done("saved"),
            Err(error) => render(&session, &host, Some(form.refused(error))).await,
        },
        "remove" => {
            service.remove_host(caller, form.get("host")).await?;
            go_to("/app/domains?done=host-removed")
        }
        _ => Err(unknown_action()),
    }
}
