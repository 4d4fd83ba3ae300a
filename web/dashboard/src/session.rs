//! The signed-in person behind a request, and the forms that they post.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use http::header::HOST;
use http::request::Parts;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use shortstop_redirect::header_text;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::paging::PageRequest;
use shortstop_service::secret::{Secret, keyed_digest, printable, same};
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;

use crate::answer::{Answer, Failure, address, go_to};
use crate::form::Form;
use crate::{cookies, wording};

/// Holds the largest link, or 5,000 lines of a blocklist, even when every byte is escaped.
const MAX_FORM_BYTES: usize = 2 << 20;
/// These say what has just happened, and are not carried on to the next page.
const PASSING: [&str; 2] = ["done", "made"];

pub struct Session {
    pub service: Arc<Service>,
    pub caller: Caller,
    pub token: Secret,
    pub zone: TimeZone,
    pub path: String,
    pub query: Form,
}

impl FromRequestParts<Arc<Service>> for Session {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, service: &Arc<Service>) -> Answer<Self> {
        let token = Secret::from(cookies::read(request, cookies::SESSION));
        let here = request.uri.path_and_query().map_or("/app", |target| target.as_str());
        let caller = service.signed_in(&token).await?.ok_or_else(|| Failure::SignedOut(here.to_owned()))?;
        Ok(Self {
            service: service.clone(),
            caller: caller.reaching(header_text(request, &HOST)),
            token,
            zone: cookies::zone(request),
            path: request.uri.path().to_owned(),
            query: Form::of_query(request),
        })
    }
}

impl Session {
    /// Ties a form to this sign-in, without giving the cookie away.
    pub fn form_token(&self) -> String {
        printable(&keyed_digest(self.token.expose(), &["form"]))
    }

    pub fn check_form_token(&self, given: &str) -> Answer<()> {
        let detail =
            "This form belongs to another sign-in, so nothing was done. Reload its page and try again.";
        let stale = || Error::new(ErrorCode::StaleForm, detail).into();
        same(given, &self.form_token()).then_some(()).ok_or_else(stale)
    }

    pub fn page_of(&self, limit: usize) -> PageRequest {
        PageRequest { limit: Some(limit), cursor: self.query.optional("cursor") }
    }

    /// This page's address with one parameter set, or removed by an empty value.
    pub fn here_with(&self, name: &str, value: &str) -> String {
        let kept = self.query.fields().filter(|(other, _)| *other != name && !PASSING.contains(other));
        address(&self.path, kept.chain([(name, value)]))
    }

    /// Back to this page, with a word on what was done.
    pub fn done(&self, what: &str) -> Answer {
        go_to(&self.here_with("done", what))
    }

    pub fn notice(&self) -> Option<&'static str> {
        wording::notice(self.query.get("done"))
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub fn format(&self, time: &Timestamp, format: &str) -> String {
        time.to_zoned_datetime(self.zone.clone()).strftime(format).to_string()
    }

    pub fn time(&self, time: &Timestamp) -> String {
        self.format(time, "%-d %b %Y, %H:%M")
    }

    /// "in 3 days" or "3 days ago".
    pub fn relative(&self, time: &Timestamp) -> String {
        wording::relative(time.duration_since(self.service.now()))
    }
}

/// A form that one of this sign-in's own pages posted.
pub struct Posted(pub Session, pub Form);

impl FromRequest<Arc<Service>> for Posted {
    type Rejection = Failure;

    async fn from_request(request: Request, service: &Arc<Service>) -> Answer<Self> {
        let (mut request, body) = request.into_parts();
        let session = Session::from_request_parts(&mut request, service).await?;
        let form = Form::of_body(body, MAX_FORM_BYTES).await?;
        session.check_form_token(form.get("form_token"))?;
        Ok(Self(session, form))
    }
}
