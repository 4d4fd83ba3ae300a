//! The forms that visitors post: a password, the button of a limited link, and a report.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::from_fn;
use axum::response::Response;
use axum::routing::post;
use http::StatusCode;
use shortstop_redirect::page::Page;
use shortstop_redirect::{Redirector, SharedCaching, Viewer, Visit, tell_the_logs, turn_away};
use shortstop_service::Service;
use shortstop_service::abuse::Guesser;
use shortstop_shared::link::Link;
use shortstop_shared::visit::VisitOutcome;
use shortstop_web::{MAX_BODY_BYTES, Problem, log_and_forbid_caching, read_body};

type Html = Box<shortstop_redirect::Response>;

pub fn router(service: Arc<Service>) -> Router {
    Router::new()
        .route("/{*path}", post(submit))
        .route_layer(from_fn(log_and_forbid_caching))
        .with_state(service)
}

async fn submit(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (Ok(response) | Err(response)) = answer(&service, request).await;
    response.map(axum::body::Body::from)
}

async fn answer(service: &Service, request: Request) -> Result<Html, Html> {
    let (request, body) = request.into_parts();
    let viewer = request.extensions.get::<Viewer>().cloned().unwrap_or_default();
    let form =
        read_body(body, MAX_BODY_BYTES).await.map_err(Problem::from).map_err(|problem| problem.page())?;
    let field = |name| form_urlencoded::parse(&form).find(|(key, _)| key == name).unwrap_or_default().1;
    let redirector = Redirector::new(service.visits.clone(), SharedCaching::Forbidden);
    // A 307 would have the browser post the form to another site.
    let reached =
        redirector.reach(&request, service.now()).await.map_err(|answer| match answer.response.status() {
            StatusCode::TEMPORARY_REDIRECT => Box::new(Page::NOT_FOUND.response()),
            _ => Box::new(answer.response),
        })?;
    let (link, rest) = (reached.link, reached.rest);
    let onward = async |link: &Arc<Link>| {
        redirector.onward(StatusCode::SEE_OTHER, (link.clone(), rest), &request, &viewer, service.now()).await
    };

    if reached.is_preview {
        let reported = service.report(&link, &field("note"), &viewer.network()).await;
        reported.map_err(Problem::from).map_err(|problem| problem.page())?;
        return Ok(Box::new(Page::Reported.response()));
    }
    // First, since a path that is refused must spend no click.
    let (planned, revision) = (onward(&link).await?, link.revision);
    // In the form, since CloudFront neither passes nor sets cookies for a visit.
    let guesser = Guesser { network: viewer.network(), browser: field("browser").into() };
    let passage =
        service.pass_gate(link.clone(), &field("password").into(), &guesser).await.map_err(Problem::from);
    let outcome = passage
        .map_err(|problem| problem.on_page(Page::Gate { link: &link, problem: Some(&problem.detail) }))?;
    let VisitOutcome::Active { link, .. } = outcome else {
        let directory = service.directory().await.map_err(Problem::from).map_err(|problem| problem.page())?;
        let domain = directory.by_id(link.key.0).unwrap_or(&directory.default);
        return Err(Box::new(turn_away(&outcome, None, domain, &request.method)));
    };
    let (mut response, clicked) = if link.revision == revision { planned } else { onward(&link).await? };
    tell_the_logs(&mut response, &clicked);
    // For a host that counts its own.
    response.extensions_mut().insert(Visit::Click(clicked));
    Ok(Box::new(response))
}
