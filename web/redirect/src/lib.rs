//! Shortstop's answers to visitors: redirects and their pages. Both hosts run this unchanged.

mod echo;
mod forwarding;
mod front;
pub mod page;
mod prefetch;
mod response;
mod visit;

use std::sync::Arc;

use bytes::Bytes;
pub use echo::{DOCTOR_HEADER, ECHO_PATH, Echo, VisitEcho};
pub use forwarding::{Forwarding, Sender};
pub use front::{
    FrontProxy, HOST_HEADER, ORIGIN_SECRET_HEADER, PATH_HEADER, QUERY_HEADER, Viewer, header_text,
};
use http::header::{
    ACCEPT_LANGUAGE, ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HOST, LOCATION, USER_AGENT,
};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use page::Page;
pub use prefetch::PURPOSE_DECLINED;
pub use response::Response;
use response::{NO_STORE, NO_STORE_OR_STALE};
use shortstop_shared::Timestamp;
use shortstop_shared::code::{Code, NotACode, TypedPath};
use shortstop_shared::directory::{AppFile, Directory, Domain};
use shortstop_shared::link::{DomainId, Link, LinkKey, WorkspaceId};
use shortstop_shared::routing::{Route, Visitor};
use shortstop_shared::store::StoreError;
use shortstop_shared::visit::{Lifetime, PathRefusal, VisitOutcome, Visits};
pub use visit::{Clicked, Visit};

const ROBOTS: &str = "User-agent: *\nDisallow: /api/\nDisallow: /app/\n";

/// Whether a CDN may keep redirects. A host that counts its own clicks must see every visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedCaching {
    Allowed,
    Forbidden,
}

pub struct Answer {
    pub response: Response,
    pub visit: Option<Visit>,
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        Self { response, visit: None }
    }
}

/// The active link that answers a path, or for a preview one that has an `ended_url`.
pub struct Reached<'a> {
    pub link: Arc<Link>,
    /// The part of the path that it passes on.
    pub rest: &'a str,
    /// The path was `/{code}+`.
    pub is_preview: bool,
    has_ended: bool,
    lifetime: Option<Lifetime>,
    directory: Arc<Directory>,
}

pub struct Redirector {
    visits: Arc<Visits>,
    shared_caching: SharedCaching,
}

impl Redirector {
    pub fn new(visits: Arc<Visits>, shared_caching: SharedCaching) -> Self {
        Self { visits, shared_caching }
    }

    pub async fn answer(&self, request: &Parts, viewer: &Viewer, now: Timestamp) -> Answer {
        let mut answer = self.decide(request, viewer, now).await;
        if request.method != Method::GET {
            answer.visit = None;
        }
        if self.shared_caching == SharedCaching::Allowed
            && let Some(caching) = answer.response.headers_mut().get_mut(CACHE_CONTROL)
            && *caching == NO_STORE
        {
            *caching = NO_STORE_OR_STALE;
        }
        answer
    }

    async fn decide(&self, request: &Parts, viewer: &Viewer, now: Timestamp) -> Answer {
        if request.method != Method::GET && request.method != Method::HEAD {
            let mut response = Page::WrongMethod.response();
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD, POST"));
            return response.into();
        }
        if prefetch::is_prefetch(request) {
            return prefetch::declined().into();
        }
        if let Some(path) = request.uri.path().strip_prefix(ECHO_PATH) {
            // Boxed, so that a redirect's future stays small.
            return Box::pin(self.echo(path, request, viewer, now)).await.into();
        }
        let Reached { link, rest, is_preview, has_ended, lifetime, directory } =
            match self.reach(request, now).await {
                Ok(reached) => reached,
                Err(answer) => return *answer,
            };
        if is_preview {
            let (short_url, query) = (&directory.short_url(&link.key), request.uri.query());
            return Page::Preview { link: &link, short_url, query, has_ended }.response().into();
        } else if link.is_gated() {
            return Page::Gate { link: &link, problem: None }.response().into();
        }
        let onward = match link.is_fixed() {
            true => Ok((redirect(StatusCode::FOUND, &link.url), Clicked::new(link, None, rest))),
            false => Box::pin(self.onward(StatusCode::FOUND, (link, rest), request, viewer, now)).await,
        };
        let (mut response, clicked) = match onward {
            Ok(onward) => onward,
            Err(refusal) => return (*refusal).into(),
        };
        if self.shared_caching == SharedCaching::Allowed {
            tell_the_logs(&mut response, &clicked);
        }
        if let (SharedCaching::Allowed, Some(Lifetime { fresh, stale_if_error })) =
            (self.shared_caching, lifetime)
        {
            let lifetime =
                HeaderValue::try_from(format!("s-maxage={fresh}, stale-if-error={stale_if_error}"));
            response.headers_mut().insert(CACHE_CONTROL, lifetime.unwrap_or(NO_STORE));
        }
        Answer { response, visit: Some(Visit::Click(clicked)) }
    }

    async fn echo(&self, path: &str, request: &Parts, viewer: &Viewer, now: Timestamp) -> Response {
        let Ok(path) = TypedPath::parse(path) else { return Page::NOT_FOUND.response() };
        match self.visits.find(DomainId::DEFAULT, &path, now, now).await {
            Ok(VisitOutcome::Active { link, .. }) if link.owner == WorkspaceId::DOCTOR => {
                let echo = VisitEcho { url: link.url.clone(), request: Echo::of(request, viewer) };
                file("application/json", serde_json::json!(echo).to_string().into())
            }
            Ok(_) => Page::NOT_FOUND.response(),
            Err(error) => *unavailable(error),
        }
    }

    /// The link that a request names, or else the whole answer.
    pub async fn reach<'a>(&self, request: &'a Parts, now: Timestamp) -> Result<Reached<'a>, Box<Answer>> {
        let unavailable = |error| Box::new(Answer::from(*unavailable(error)));
        let (host, path) = (header_text(request, &HOST), request.uri.path());
        let copy = self.visits.directory.for_host(host, now).await.map_err(unavailable)?;
        let domain = copy.directory.answering(host);
        let typed = match TypedPath::parse(path) {
            Ok(typed) => typed,
            Err(why) => {
                return Err(Box::new(
                    self.not_a_link(path, why, domain).await.unwrap_or_else(|failure| *failure).into(),
                ));
            }
        };
        let is_preview = |link: &Link| typed.has_plus && link.rest_of(&typed).is_empty();
        let outcome = self.visits.find(domain.id, &typed, copy.routed_at(host, now), now).await;
        let (link, lifetime, has_ended) = match outcome.map_err(unavailable)? {
            VisitOutcome::Active { link, lifetime } => (link, lifetime, false),
            VisitOutcome::Ended { link: Some(link), .. } if link.ended_url.is_some() && is_preview(&link) => {
                (link, None, true)
            }
            inactive => {
                let visit = match inactive {
                    VisitOutcome::NeverIssued => {
                        typed.longest().map(|code| Visit::Missing(LinkKey(domain.id, code.clone())))
                    }
                    VisitOutcome::Ended { .. } | VisitOutcome::Gone(_) => Some(Visit::Ended),
                    VisitOutcome::Active { .. } | VisitOutcome::Dormant => None,
                };
                let response = turn_away(&inactive, typed.longest(), domain, &request.method);
                return Err(Box::new(Answer { response, visit }));
            }
        };
        let (rest, is_preview) = (link.rest_of(&typed), is_preview(&link));
        Ok(Reached { link, rest, is_preview, has_ended, lifetime, directory: copy.directory })
    }

    /// Sends this visitor to where the link leads for them, with the `rest` of their path.
    pub async fn onward(
        &self,
        status: StatusCode,
        (link, rest): (Arc<Link>, &str),
        request: &Parts,
        viewer: &Viewer,
        now: Timestamp,
    ) -> Result<(Response, Clicked), Box<Response>> {
        let visitor = Visitor {
            time: now,
            path: rest,
            query: request.uri.query().unwrap_or_default(),
            user_agent: header_text(request, &USER_AGENT),
            accept_language: header_text(request, &ACCEPT_LANGUAGE),
            country: viewer.country(),
            network: &link.rules.iter().find(|rule| rule.sticky).map_or_default(|_| viewer.network()),
        };
        match self.visits.route(&link, &visitor, now).await.map_err(unavailable)? {
            Ok(Route { choice, url }) => {
                let rule = choice.rule.map(|rule| (rule, choice.url.into()));
                Ok((redirect(status, &url), Clicked::new(link.clone(), rule, rest)))
            }
            Err(PathRefusal::Unsafe) => Err(Box::new(Page::BadPath.response())),
            Err(PathRefusal::Blocked) => Err(Box::new(Page::Blocked.response())),
        }
    }

    async fn not_a_link(
        &self,
        path: &str,
        why: NotACode,
        domain: &Domain,
    ) -> Result<Response, Box<Response>> {
        let file = match path {
            "/" => {
                return Ok(redirect(
                    StatusCode::TEMPORARY_REDIRECT,
                    domain.root_redirect.as_deref().unwrap_or("/app"),
                ));
            }
            "/app/" => return Ok(redirect(StatusCode::TEMPORARY_REDIRECT, "/app")),
            "/robots.txt" => return Ok(file("text/plain; charset=utf-8", ROBOTS.into())),
            "/.well-known/apple-app-site-association" | "/apple-app-site-association" => {
                AppFile::AppleAppSiteAssociation
            }
            "/.well-known/assetlinks.json" => AppFile::AssetLinks,
            _ if why == NotACode::Reserved || path.starts_with("/.well-known/") => {
                return Ok(Page::NOT_FOUND.response());
            }
            _ => return Ok(Page::BadPath.response()),
        };
        let content = self.visits.app_file(domain.id, file).await.map_err(unavailable)?;
        Ok(content
            .map_or_else(|| Page::NOT_FOUND.response(), |json| self::file("application/json", json.into())))
    }
}

/// The answer where no link is active.
pub fn turn_away(outcome: &VisitOutcome, typed: Option<&Code>, domain: &Domain, method: &Method) -> Response {
    let (is_post, url) = (method == Method::POST, outcome.fallback(domain));
    match (outcome, url) {
        (_, Some(url)) if !is_post => redirect(StatusCode::TEMPORARY_REDIRECT, url),
        // After a form, a 307 would post it to the other site, and a 303 is a click.
        (VisitOutcome::Ended { .. }, Some(url)) => redirect(StatusCode::FOUND, url),
        (VisitOutcome::Ended { status, .. } | VisitOutcome::Gone(status), _) => {
            Page::Gone(*status).response()
        }
        _ => Page::NotFound { code: typed }.response(),
    }
}

/// Has a CDN's access logs say which destination was chosen.
pub fn tell_the_logs(response: &mut Response, clicked: &Clicked) {
    let content_type = HeaderValue::try_from(clicked.choice().content_type());
    response.headers_mut().extend(content_type.map(|value| (CONTENT_TYPE, value)));
}

fn redirect(status: StatusCode, url: &str) -> Response {
    let Ok(location) = HeaderValue::from_str(url) else {
        return *unavailable(StoreError::Unreadable("a destination is not fit for a header".into()));
    };
    let mut response = Response::default();
    *response.status_mut() = status;
    response.headers_mut().insert(LOCATION, location);
    // So that HEAD answers exactly as GET does.
    response.headers_mut().insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
    response.headers_mut().insert(CACHE_CONTROL, NO_STORE);
    response
}

fn file(content_type: &'static str, body: Bytes) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(CACHE_CONTROL, NO_STORE);
    response
}

fn unavailable(error: StoreError) -> Box<Response> {
    // An outage is logged where it is noticed, not once for each visitor.
    if let StoreError::Unreadable(cause) = error {
        tracing::error!(cause, "a link cannot be served");
    }
    Box::new(Page::Unavailable.response())
}
