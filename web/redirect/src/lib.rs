//! Shortstop's answers to visitors: redirects and their pages. Both hosts run this unchanged.

mod echo;
mod forwarding;
mod front;
pub mod page;
mod response;

use std::sync::Arc;

use bytes::Bytes;
pub use echo::{DOCTOR_HEADER, ECHO_PATH, Echo, VisitEcho};
pub use forwarding::Forwarding;
pub use front::{
    FrontProxy, HOST_HEADER, ORIGIN_SECRET_HEADER, PATH_HEADER, QUERY_HEADER, Viewer, header_text,
};
use http::header::{
    ACCEPT_LANGUAGE, ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HOST, LOCATION, USER_AGENT,
};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use page::Page;
pub use response::Response;
use response::{NO_STORE, NO_STORE_OR_STALE};
use shortstop_shared::Timestamp;
use shortstop_shared::code::{Code, NotACode};
use shortstop_shared::directory::{AppFile, Directory, Domain};
use shortstop_shared::link::{DomainId, Link, LinkKey, WorkspaceId};
use shortstop_shared::routing::Visitor;
use shortstop_shared::store::StoreError;
use shortstop_shared::visit::{Lifetime, VisitOutcome, Visits};

const ROBOTS: &str = "User-agent: *\nDisallow: /api/\nDisallow: /app/\n";

/// Whether a CDN may keep redirects. A host that counts its own clicks must see every visit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedCaching {
    Allowed,
    Forbidden,
}

pub struct Answer {
    pub response: Response,
    /// The link, if this answer is a click on it.
    pub clicked: Option<Arc<Link>>,
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        Self { response, clicked: None }
    }
}

/// An active link that a path names.
pub struct ActiveLink {
    pub link: Arc<Link>,
    /// The path was `/{code}+`.
    pub is_preview: bool,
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
        if let Some(path) = request.uri.path().strip_prefix(ECHO_PATH) {
            // Boxed, so that a redirect's future stays small.
            return Box::pin(self.echo(path, request, viewer, now)).await.into();
        }
        let ActiveLink { link, is_preview, lifetime, directory } = match self.reach(request, now).await {
            Ok(reached) => reached,
            Err(response) => return (*response).into(),
        };
        if is_preview {
            let (short_url, query) = (&directory.short_url(&link.key), request.uri.query());
            return Page::Preview { link: &link, short_url, query }.response().into();
        } else if link.is_gated() {
            return Page::Gate { link: &link, problem: None }.response().into();
        }
        let mut response = onward(StatusCode::FOUND, &link, request, viewer);
        if let (SharedCaching::Allowed, Some(Lifetime { fresh, stale_if_error })) =
            (self.shared_caching, lifetime)
        {
            let lifetime =
                HeaderValue::try_from(format!("s-maxage={fresh}, stale-if-error={stale_if_error}"));
            response.headers_mut().insert(CACHE_CONTROL, lifetime.unwrap_or(NO_STORE));
        }
        Answer { response, clicked: (request.method == Method::GET).then_some(link) }
    }

    async fn echo(&self, path: &str, request: &Parts, viewer: &Viewer, now: Timestamp) -> Response {
        let Ok(code) = Code::from_path(path) else { return Page::NotFound.response() };
        match self.visits.find(&LinkKey(DomainId::DEFAULT, code), now, now).await {
            Ok(VisitOutcome::Active { link, .. }) if link.owner == WorkspaceId::DOCTOR => {
                let echo = VisitEcho { url: link.url.clone(), request: Echo::of(request, viewer) };
                file("application/json", serde_json::json!(echo).to_string().into())
            }
            Ok(_) => Page::NotFound.response(),
            Err(error) => *unavailable(error),
        }
    }

    /// The active link that a request names, or else the whole answer.
    pub async fn reach(&self, request: &Parts, now: Timestamp) -> Result<ActiveLink, Box<Response>> {
        let (host, path) = (header_text(request, &HOST), request.uri.path());
        let copy = self.visits.directory.for_host(host, now).await.map_err(unavailable)?;
        let domain = copy.directory.answering(host);
        let previewed = ["+", "%2B", "%2b"].iter().find_map(|plus| path.strip_suffix(plus));
        // In `/sale&q=c++` the plus belongs to the tail.
        let previewed = previewed.filter(|code| !code.contains('='));
        let code = match Code::from_path(previewed.unwrap_or(path)) {
            Ok(code) => code,
            Err(why) => return Err(Box::new(self.not_a_link(path, why, domain).await?)),
        };
        let key = LinkKey(domain.id, code);
        match self.visits.find(&key, copy.routed_at(host, now), now).await.map_err(unavailable)? {
            VisitOutcome::Active { link, lifetime } => {
                Ok(ActiveLink { link, is_preview: previewed.is_some(), lifetime, directory: copy.directory })
            }
            VisitOutcome::Gone(status) => Err(Box::new(Page::Gone(status).response())),
            VisitOutcome::NeverIssued | VisitOutcome::Dormant => {
                Err(Box::new(match &domain.not_found_redirect {
                    Some(url) => redirect(StatusCode::TEMPORARY_REDIRECT, url),
                    None => Page::NotFound.response(),
                }))
            }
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
                return Ok(Page::NotFound.response());
            }
            _ => return Ok(Page::BadPath.response()),
        };
        let content = self.visits.app_file(domain.id, file).await.map_err(unavailable)?;
        Ok(content
            .map_or_else(|| Page::NotFound.response(), |json| self::file("application/json", json.into())))
    }
}

/// Sends this visitor to where the link leads for them.
pub fn onward(status: StatusCode, link: &Link, request: &Parts, viewer: &Viewer) -> Response {
    if !link.depends_on_visitor() {
        return redirect(status, &link.url);
    }
    let visitor = Visitor {
        query: request.uri.query().unwrap_or_default(),
        user_agent: header_text(request, &USER_AGENT),
        accept_language: header_text(request, &ACCEPT_LANGUAGE),
        country: viewer.country(),
    };
    redirect(status, &link.destination_for(&visitor, &mut rand::rng()))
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
