//! The AWS stack on this machine: the functions' binaries behind one HTTP address.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::StatusCode;
use http::request::Parts;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::function::Function;
use crate::s3::S3;
use crate::{Mock, Variables, gateway, template};

pub struct Stack {
    pub url: String,
    /// Around CloudFront.
    pub gateway_url: String,
    origin: Arc<Origin>,
    pub s3: S3,
    _servers: [Mock; 2],
}

struct Origin {
    functions: HashMap<&'static str, Function>,
    requests: AtomicUsize,
    log: Mutex<String>,
}

pub fn gzip(text: &str) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap().into()
}

impl Stack {
    /// Each function signs with its own name as the access key, so that a proxy can tell them apart.
    pub async fn start(endpoint: &str, table: &str, variables: &Variables<'_>) -> Self {
        let s3 = S3::start().await;
        let function = |binary| {
            let own = [
                ("SHORTSTOP_TABLE", table),
                ("SHORTSTOP_ORIGIN_SECRET", gateway::ORIGIN_SECRET),
                ("AWS_ENDPOINT_URL_S3", &s3.server.url),
                ("SHORTSTOP_BUCKET", "files"),
                ("AWS_ACCESS_KEY_ID", binary),
            ];
            let variables =
                own.iter().chain(variables).map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
            (binary, Function::new(binary, endpoint, variables.collect()))
        };
        let functions = template::functions().map(|(binary, _)| function(binary)).collect();
        let origin = Arc::new(Origin { functions, requests: AtomicUsize::new(0), log: Mutex::default() });
        let front = Mock::start(Router::new().fallback(forward).with_state(origin.clone())).await;
        let direct = async |State(origin): State<Arc<Origin>>, request: Parts, body: Bytes| {
            origin.answer(&request, &gateway::direct_event(&request, &body)).await
        };
        let direct = Mock::start(Router::new().fallback(direct).with_state(origin.clone())).await;
        let (url, gateway_url) = (front.url.clone(), direct.url.clone());
        Self { url, gateway_url, origin, s3, _servers: [front, direct] }
    }

    pub fn function(&self, binary: &str) -> &Function {
        &self.origin.functions[binary]
    }

    /// How many requests have reached the gateway.
    pub fn requests(&self) -> usize {
        self.origin.requests.load(Ordering::SeqCst)
    }

    /// Stands in for the minute that the functions' caches need to catch up.
    pub fn recycle(&self) {
        self.origin.functions.values().for_each(Function::recycle);
    }

    /// Puts a file in the log bucket, and returns the event that announces it.
    pub fn put_log(&self, key: &str, gzipped: Bytes) -> Value {
        self.s3.contents.lock().objects.insert(format!("logs/{key}"), gzipped);
        let key: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();
        json!({ "Records": [{
            "eventVersion": "2.1", "eventSource": "aws:s3", "eventTime": "2027-01-02T10:00:00.000Z", "eventName": "ObjectCreated:Put",
            "userIdentity": { "principalId": "test" }, "requestParameters": { "sourceIPAddress": "192.0.2.1" }, "responseElements": {},
            "s3": { "bucket": { "name": "logs" }, "object": { "key": key } },
        }] })
    }

    /// Delivers the requests since the last delivery as an access log.
    pub async fn deliver_logs(&self) {
        let lines = std::mem::take(&mut *self.origin.log.lock());
        let event = self.put_log(
            &format!("{:x}", rand::random::<u64>()),
            gzip(&format!("{}{lines}", gateway::LOG_FIELDS)),
        );
        self.function("clicks").invoke(&event).await.unwrap();
        self.function("jobs").invoke(&serde_json::json!({})).await.unwrap();
    }

    pub async fn run_jobs(&self) {
        self.function("jobs").invoke(&json!({ "source": "aws.events" })).await.unwrap();
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        self.recycle();
    }
}

impl Origin {
    async fn answer(&self, request: &Parts, event: &Value) -> Response {
        self.requests.fetch_add(1, Ordering::SeqCst);
        if gateway::may_refuse(event) {
            return (StatusCode::BAD_REQUEST, "refused by the gateway").into_response();
        }
        let binary = template::function_for(request.method.as_str(), event["rawPath"].as_str().unwrap());
        match self.functions[binary].invoke(event).await {
            Ok(answer) => gateway::response(&answer).map(Body::from),
            Err(error) => (StatusCode::BAD_GATEWAY, error).into_response(),
        }
    }
}

async fn forward(State(origin): State<Arc<Origin>>, request: Parts, body: Bytes) -> Response {
    let response = match gateway::answer_at_the_edge(&request) {
        Some(response) => response.map(Into::into),
        None => origin.answer(&request, &gateway::event_through_cloudfront(&request, &body)).await,
    };
    origin.log.lock().push_str(&gateway::log_line(&request, &response));
    response
}
