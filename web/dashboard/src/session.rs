//! The signed-in person behind a request, and the forms that they post.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use http::header::HOST;
use http::request::Parts;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use shortstop_redirect::header_text;
use shortstop_service::Service;
use shortstop_service::accounts::{Caller, Permission};
use shortstop_service::links::LinkName;
use shortstop_service::paging::PageRequest;
use shortstop_service::secret::{Secret, keyed_digest, printable, same};
use shortstop_service::workspaces::{Role, WorkspaceView};
use shortstop_shared::Error;
use shortstop_shared::error::{ErrorCode, Fault};

use crate::answer::{Answer, Failure, address, go_to};
use crate::form::Form;
use crate::{cookies, wording};

/// Holds the largest link, or 5,000 lines of a blocklist, even when every byte is escaped.
const MAX_FORM_BYTES: usize = 2 << 20;
/// These say what has just happened, and are not carried on to the next page.
const PASSING: [&str; 3] = ["done", "made", "made_on"];

pub struct Session {
    pub service: Arc<Service>,
    /// In the workspace that the address names, so that two tabs can be in two.
    pub caller: Caller,
    pub workspaces: Vec<WorkspaceView>,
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
        let query = Form::of_query(request);
        Ok(Self {
            service: service.clone(),
            workspaces: service.list_workspaces(&caller).await?,
            caller: service
                .enter(&caller.reaching(header_text(request, &HOST)), query.get("workspace"))
                .await?,
            token,
            zone: cookies::zone(request),
            path: request.uri.path().to_owned(),
            query,
        })
    }
}

impl Session {
    /// A link's pages are in its own workspace, wherever one came from. An admin can look without being in it.
    pub async fn following(mut self, link: LinkName<'_>) -> Answer<Self> {
        if self.workspaces.len() > 1 {
            match self.service.enter_workspace_of(&self.caller, link).await {
                Ok(caller) => self.caller = caller,
                Err(error) if error.fault == Fault::Forbidden && self.is_admin() => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(self)
    }

    pub fn is_admin(&self) -> bool {
        self.caller.can(Permission::Administer)
    }

    pub fn can_edit(&self) -> bool {
        self.caller.role >= Role::Editor
    }

    pub fn is_owner(&self) -> bool {
        self.caller.role == Role::Owner
    }

    /// Where a link of this workspace could be moved to.
    pub fn other_workspaces(&self) -> Vec<&WorkspaceView> {
        let is_open = |other: &&WorkspaceView| other.role >= Some(Role::Editor) && !other.suspended;
        self.workspaces
            .iter()
            .filter(is_open)
            .filter(|other| other.id != self.caller.workspace.id.0)
            .collect()
    }

    /// As an address names it. Empty for the personal one.
    pub fn team(&self) -> &str {
        if self.caller.workspace.is_personal() { "" } else { &self.caller.workspace.id.0 }
    }

    /// A page in the same workspace.
    pub fn href(&self, path: &str) -> String {
        self.href_with(path, "", "")
    }

    pub fn href_with(&self, path: &str, name: &str, value: &str) -> String {
        address(path, [("workspace", self.team()), (name, value)])
    }

    /// The same kind of page in another workspace.
    pub fn href_in(&self, workspace: &WorkspaceView) -> String {
        let is_everywhere = ["/app/overview", "/app/tags", "/app/jobs", "/app/transfer", "/app/keys"]
            .contains(&self.path.as_str());
        let team = if workspace.personal { "" } else { &workspace.id };
        // A code that was missed can be made in any of them.
        let missed = ["near", "domain"]
            .map(|name| (name, if self.query.has("near") { self.query.get(name) } else { "" }));
        address(
            if is_everywhere { &self.path } else { "/app" },
            [("workspace", team)].into_iter().chain(missed),
        )
    }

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

    /// A date as that time of its day in the viewer's zone. Any other text is left for the service to judge.
    pub fn moment(&self, typed: &str, time: Time) -> String {
        let exact =
            Date::strptime("%Y-%m-%d", typed).and_then(|date| self.zone.to_timestamp(date.to_datetime(time)));
        exact.map_or_else(|_| typed.to_owned(), |time| time.to_string())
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
