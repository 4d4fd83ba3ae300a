//! Sends each request to the redirect service or the router, as API Gateway does on AWS.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use bytes::Bytes;
use http::header::{REFERER, USER_AGENT};
use http::request::Parts;
use http::{Method, Request, Response};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use shortstop_forms::Clicked;
use shortstop_redirect::{FrontProxy, Redirector, SharedCaching, Viewer, header_text};
use shortstop_service::Service;
use shortstop_service::clicks::{GeoLocator, RawClick, Recorder};
use shortstop_shared::link::Link;
use shortstop_shared::{Error, Timestamp};
use shortstop_web::Problem;
use tower::ServiceExt;

use crate::metrics::{Metrics, Traffic};

pub struct Handler {
    service: Arc<Service>,
    front: FrontProxy,
    redirector: Redirector,
    router: Router,
    recorder: Arc<Recorder>,
    locator: Option<Arc<dyn GeoLocator>>,
    metrics: Arc<Metrics>,
}

fn is_routed(request: &Parts) -> bool {
    let path = request.uri.path();
    let is_under = |prefix: &str| path.len() > prefix.len() && path.starts_with(prefix);
    path == "/app"
        || is_under("/app/")
        || is_under("/api/")
        || (request.method == Method::POST && path != "/")
}

impl Handler {
    pub fn new(
        service: Arc<Service>,
        front: FrontProxy,
        recorder: Arc<Recorder>,
        locator: Option<Arc<dyn GeoLocator>>,
    ) -> Self {
        let metrics = Arc::new(Metrics::new(recorder.clone()));
        let router = shortstop_api::router(service.clone())
            .merge(shortstop_dashboard::router(service.clone()))
            .merge(shortstop_forms::router(service.clone()))
            .merge(metrics.clone().router(service.clone()));
        let redirector = Redirector::new(service.visits.clone(), SharedCaching::Forbidden);
        Self { service, front, redirector, router, recorder, locator, metrics }
    }

    pub async fn handle(
        &self,
        request: Request<Incoming>,
        peer: IpAddr,
    ) -> Response<Either<Full<Bytes>, Body>> {
        let began = std::time::Instant::now();
        let (mut request, body) = request.into_parts();
        let mut viewer = match self.front.admit(&mut request, Some(peer)) {
            Ok(viewer) => viewer,
            Err(refusal) => return refusal.map(|body| Either::Left(Full::new(body))),
        };
        if let (Some(locator), Some(address), "") = (&self.locator, viewer.address, viewer.country()) {
            viewer.set_country(locator.country(address));
        }
        if is_routed(&request) {
            // Boxed, so that a redirect's future stays small.
            let response = Box::pin(self.route(request, viewer, body)).await;
            self.metrics.observe(Traffic::Api, response.status(), began.elapsed());
            return response.map(Either::Right);
        }
        let now = self.service.now();
        let answer = self.redirector.answer(&request, &viewer, now).await;
        if let Some(link) = answer.clicked {
            self.record(&link, &request, &viewer, now);
        }
        self.metrics.observe(Traffic::Visit, answer.response.status(), began.elapsed());
        answer.response.map(|body| Either::Left(Full::new(body)))
    }

    async fn route(&self, mut request: Parts, viewer: Viewer, body: Incoming) -> Response<Body> {
        let visit = (!request.uri.path().starts_with("/api/")).then(|| request.clone());
        request.extensions.insert(viewer.clone());
        // A task of its own, so that a client that hangs up cannot stop a change halfway.
        let routed = tokio::spawn(self.router.clone().oneshot(Request::from_parts(request, body)));
        let mut response = match routed.await {
            Ok(Ok(response)) => response,
            Err(panic) => Problem::from(Error::internal(panic)).into_response(),
        };
        if let (Some(Clicked(link)), Some(visit)) = (response.extensions_mut().remove(), visit) {
            self.record(&link, &visit, &viewer, self.service.now());
        }
        response
    }

    fn record(&self, link: &Link, request: &Parts, viewer: &Viewer, now: Timestamp) {
        self.recorder.record(RawClick {
            link,
            second: now.as_second(),
            user_agent: header_text(request, &USER_AGENT),
            referrer: header_text(request, &REFERER),
            country: viewer.country(),
            address: viewer.address,
        });
    }
}
