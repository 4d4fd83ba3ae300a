//! Port 80 beside HTTPS. It answers challenges and leads to HTTPS, and reads no key or password.

use std::net::IpAddr;
use std::sync::Arc;

use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, LOCATION};
use http::request::Parts;
use http::{Request, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use shortstop_redirect::page::Page;
use shortstop_redirect::{Response, header_text};
use shortstop_service::Service;
use shortstop_shared::directory::host_name;
use shortstop_shared::{Error, Result};

use crate::connections::{Answer, Responder};

const CHALLENGES: &str = "/.well-known/acme-challenge/";
/// A redirect would let a client go on sending its key in the clear, and never notice.
const REFUSAL: &str =
    "Use https. Nothing was done, but if this request held a key or a password, replace that.\n";

pub struct PlainHttp(pub Arc<Service>);

fn text(status: StatusCode) -> http::response::Builder {
    http::Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "text/plain")
        .header(CACHE_CONTROL, "no-store")
}

impl PlainHttp {
    async fn answer(&self, request: &Parts) -> Result<Response> {
        let (host, path) = (header_text(request, &HOST), request.uri.path());
        let response = if let Some(token) = path.strip_prefix(CHALLENGES) {
            let Some(answer) = self.0.challenge(host, token).await? else {
                return Ok(Page::NOT_FOUND.response());
            };
            text(StatusCode::OK).body(answer.into())
        } else if !request.method.is_safe()
            || request.headers.contains_key(AUTHORIZATION)
            || path.starts_with("/api/")
        {
            text(StatusCode::FORBIDDEN).body(REFUSAL.into())
        } else {
            let directory = self.0.visits.directory.for_host(host, self.0.now()).await?.directory;
            // Any other name is the client's own word. It answers for the default domain, as the base URL does.
            let name = directory.registered(host).map_or(directory.base_host(), |_| host_name(host));
            let base = directory.base_authority();
            let port = &base[host_name(base).len()..];
            let query = request.uri.query().map_or_default(|query| format!("?{query}"));
            let onward = format!("https://{name}{port}/{}{query}", path.trim_prefix('/'));
            text(StatusCode::MOVED_PERMANENTLY).header(LOCATION, onward).body(Default::default())
        };
        response.map_err(Error::internal)
    }
}

impl Responder for PlainHttp {
    async fn respond(&self, request: Request<Incoming>, _: IpAddr) -> Answer {
        let response = self.answer(&request.into_parts().0).await;
        response.unwrap_or_else(|_| Page::Unavailable.response()).map(|body| Either::Left(Full::new(body)))
    }
}
