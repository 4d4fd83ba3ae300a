//! Making, finding and changing links.

pub mod detail;
pub mod edit;
pub mod expiry;
pub mod history;
pub mod list;
mod metadata;
mod options;
pub mod route;
mod rules;
pub mod search;
mod utm;

use axum::extract::{FromRequestParts, Path};
use http::request::Parts;
use shortstop_service::links::LinkName;
use shortstop_shared::code::Code;
use shortstop_shared::directory::host_name;

use crate::answer::{Answer, Failure, address, no_page};
use crate::form::Form;

/// A link as the dashboard's addresses name it: `/app/links/{code}?domain=`.
pub struct LinkAddress {
    code: String,
    domain: Option<String>,
}

impl LinkAddress {
    pub fn new(code: &str, domain: &Option<String>) -> Self {
        Self { code: code.to_owned(), domain: domain.clone() }
    }

    pub fn of_short_url(short_url: &str, code: &str) -> Self {
        Self::new(code, &short_url.split('/').nth(2).map(|host| host_name(host).to_owned()))
    }

    pub fn name(&self) -> LinkName<'_> {
        LinkName { code: &self.code, domain: self.domain.as_deref() }
    }

    /// `part` is empty for the link's own page, or like `/edit`.
    pub fn page(&self, part: &str) -> String {
        self.page_with(part, "", "")
    }

    pub fn page_with(&self, part: &str, name: &str, value: &str) -> String {
        let code = Code::imported(&self.code).map_or_default(|code| code.as_segment().to_string());
        let domain = self.domain.as_deref().unwrap_or_default();
        address(&format!("/app/links/{code}{part}"), [("domain", domain), (name, value)])
    }
}

impl<S: Send + Sync> FromRequestParts<S> for LinkAddress {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Answer<Self> {
        let Ok(Path(code)) = Path::from_request_parts(request, state).await else {
            return Err(no_page().await);
        };
        Ok(Self { code, domain: Form::of_query(request).optional("domain") })
    }
}
