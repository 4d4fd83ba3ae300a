//! Sends each request to the redirect service or the router, as API Gateway does on AWS.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Body;
use axum::response::IntoResponse;
use http::header::{CACHE_CONTROL, CONNECTION, HOST, REFERER, USER_AGENT};
use http::request::Parts;
use http::{HeaderValue, Request, Response, Version};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use shortstop_redirect::{FrontProxy, Redirector, SharedCaching, Viewer, Visit, header_text};
use shortstop_service::Service;
use shortstop_service::clicks::{Answered, Click, GeoLocator, Recorder, Site};
use shortstop_shared::Timestamp;
use shortstop_shared::routing::Choice;
use shortstop_web::Problem;
use tokio::runtime::Handle;

use crate::admission::{Admission, Arriving, is_routed};
use crate::connections::{Answer, Responder};
use crate::metrics::{Metrics, Traffic};

pub struct Handler {
    service: Arc<Service>,
    front: FrontProxy,
    redirector: Redirector,
    admission: Admission,
    recorder: Arc<Recorder>,
    locator: Option<Arc<dyn GeoLocator>>,
    metrics: Arc<Metrics>,
}

impl Handler {
    pub fn new(
        service: Arc<Service>,
        front: FrontProxy,
        recorder: Arc<Recorder>,
        locator: Option<Arc<dyn GeoLocator>>,
        workers: Handle,
    ) -> Self {
        let metrics = Arc::new(Metrics::new(recorder.clone()));
        let router = shortstop_api::router(service.clone())
            .merge(shortstop_dashboard::router(service.clone()))
            .merge(shortstop_forms::router(service.clone()))
            .merge(metrics.clone().router(service.clone()));
        let redirector = Redirector::new(service.visits.clone(), SharedCaching::Forbidden);
        let admission = Admission::new(router, workers);
        Self { service, front, redirector, admission, recorder, locator, metrics }
    }
}

impl Responder for Handler {
    async fn respond(&self, request: Request<Incoming>, peer: IpAddr) -> Answer {
        let began = std::time::Instant::now();
        let (mut request, body) = request.into_parts();
        let mut viewer = match self.front.admit(&mut request, Some(peer)) {
            Ok(viewer) => viewer,
            Err(refusal) => return refusal.map(|body| Either::Left(Full::new(body))),
        };
        if let (Some(locator), "") = (&self.locator, viewer.country()) {
            viewer.set_country(viewer.locatable_address().map_or_default(|address| locator.country(address)));
        }
        if is_routed(&request) {
            // Boxed, so that a redirect's future stays small.
            let response = Box::pin(self.route(request, viewer, body)).await;
            self.metrics.observe(Traffic::Api, response.status(), began.elapsed());
            return response.map(Either::Right);
        }
        let now = self.service.now();
        let answer = self.redirector.answer(&request, &viewer, now).await;
        if let Some(visit) = &answer.visit {
            self.record(visit, &request, &viewer, now);
        }
        self.metrics.observe(Traffic::Visit, answer.response.status(), began.elapsed());
        answer.response.map(|body| Either::Left(Full::new(body)))
    }
}

impl Handler {
    async fn route(&self, request: Parts, viewer: Viewer, body: Incoming) -> Response<Body> {
        let form = (!request.uri.path().starts_with("/api/")).then(|| request.clone());
        let (version, (body, is_read)) = (request.version, Arriving::new(body));
        let mut response =
            match self.admission.run(request, viewer.clone(), body).await.map_err(Problem::from) {
                Ok(response) => response,
                Err(problem) if form.is_some() => problem.page().map(Body::from),
                Err(problem) => ([(CACHE_CONTROL, "no-store")], problem).into_response(),
            };
        // The connection may end with an unread body, and the client must not send its next request on it.
        if version < Version::HTTP_2 && !is_read.load(Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        if let (Some(visit), Some(form)) = (response.extensions().get(), form) {
            self.record(visit, &form, &viewer, self.service.now());
        }
        response
    }

    fn record(&self, visit: &Visit, request: &Parts, viewer: &Viewer, now: Timestamp) {
        let path = request.uri.path();
        let (site, path, choice) = match visit {
            Visit::Click(clicked) => {
                let site = Site::Link(clicked.link.key.clone(), clicked.link.home().clone());
                (site, clicked.forwarded(path), clicked.choice())
            }
            Visit::Ended => {
                (Site::host(header_text(request, &HOST), Answered::Gone), path, Choice::default())
            }
            Visit::Missing(key) => (Site::Missing(key.clone()), "", Choice::default()),
        };
        self.recorder.record(Click {
            site,
            path,
            query: request.uri.query().unwrap_or_default(),
            choice,
            second: now.as_second(),
            user_agent: header_text(request, &USER_AGENT),
            referrer: header_text(request, &REFERER),
            country: viewer.country(),
            address: viewer.address,
            is_locatable: viewer.locatable_address().is_some(),
        });
    }
}
