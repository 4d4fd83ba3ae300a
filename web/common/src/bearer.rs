//! The API key in a request.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use percent_encoding::percent_decode;
use shortstop_redirect::{DOCTOR_HEADER, header_text};
use shortstop_service::Service;
use shortstop_service::accounts::{Caller, WORKSPACE_HEADER};
use shortstop_service::secret::Secret;

use crate::problem::Problem;

/// The caller behind a valid API key.
pub struct Authenticated(pub Caller);

impl FromRequestParts<Arc<Service>> for Authenticated {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, service: &Arc<Service>) -> Result<Self, Problem> {
        let credentials = header_text(request, &AUTHORIZATION).trim().split_once(' ');
        let key = credentials
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, key)| Secret::from(key.trim()));
        let workspace = request.headers.get(WORKSPACE_HEADER).map_or_default(|named| named.as_bytes());
        let workspace = percent_decode(workspace).decode_utf8_lossy();
        let caller =
            service.authenticate_in(key.as_ref(), &workspace).await?.reaching(header_text(request, &HOST));
        let is_doctors = request.headers.contains_key(DOCTOR_HEADER)
            && ["/api/v1/links", "/api/v1/me"].iter().any(|route| request.uri.path().starts_with(route));
        Ok(Self(if is_doctors { caller.as_doctor()? } else { caller }))
    }
}
