//! A proxy in front of the emulator, which records each call and injects what the emulator never does.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::template::list;
use crate::{Mock, client, emulator};

#[derive(Clone, Debug)]
pub struct Call {
    /// The access key, which for a function is its name.
    pub caller: String,
    pub operation: String,
    pub request: Value,
    /// As the emulator reports them, index included. Known once the call is answered.
    pub capacity_units: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Throttle,
    /// A 500, with nothing done.
    Error,
    /// No answer, with nothing done.
    Hang,
    /// A 500, after it was done.
    LostAnswer,
    /// A transaction is cancelled by a rival, and so is any other with its token; part of a batch is left unprocessed.
    Conflict,
    /// A read of the table that is not consistent finds nothing.
    StaleRead,
    /// A query finds nothing, as it can while a transaction is being committed.
    NotYetVisible,
    /// The transaction's token is forgotten, as after ten minutes.
    ForgottenToken,
}

type Plan = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

struct Shared {
    http: reqwest::Client,
    calls: Mutex<Vec<Call>>,
    plan: Mutex<Plan>,
    cancelled_tokens: Mutex<HashSet<String>>,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    _server: Mock,
}

impl Proxy {
    pub async fn start() -> Self {
        let shared = Arc::new(Shared {
            http: client::http(),
            calls: Mutex::default(),
            cancelled_tokens: Mutex::default(),
            plan: Mutex::new(Box::new(|_| None)),
        });
        let server = Mock::start(Router::new().fallback(relay).with_state(shared.clone())).await;
        Self { url: server.url.clone(), shared, _server: server }
    }

    /// From now on, `plan` chooses each call's fault.
    pub fn inject(&self, plan: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.plan.lock() = Box::new(plan);
    }

    pub fn heal(&self) {
        self.inject(|_| None);
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.shared.calls.lock())
    }
}

fn failure(status: StatusCode, kind: &str, mut body: Value) -> (StatusCode, String) {
    body["__type"] = json!(format!("com.amazonaws.dynamodb.v20120810#{kind}"));
    (status, body.to_string())
}

/// The answer, for a fault that keeps the call from the emulator.
fn instead(call: &Call, fault: Fault) -> Option<(StatusCode, String)> {
    let (request, ok) = (&call.request, |body: Value| (StatusCode::OK, body.to_string()));
    let is_consistent =
        request.to_string().contains(r#""ConsistentRead":true"#) || !request["IndexName"].is_null();
    Some(match (fault, call.operation.as_str()) {
        (Fault::Throttle, _) => {
            failure(StatusCode::BAD_REQUEST, "ProvisionedThroughputExceededException", json!({}))
        }
        (Fault::Error | Fault::Hang, _) => {
            failure(StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError", json!({}))
        }
        (Fault::Conflict, "TransactWriteItems") => {
            let mut reasons = vec![json!({ "Code": "None" }); list(&request["TransactItems"]).len()];
            reasons[0] = json!({ "Code": "TransactionConflict" });
            failure(
                StatusCode::BAD_REQUEST,
                "TransactionCanceledException",
                json!({ "CancellationReasons": reasons }),
            )
        }
        (Fault::NotYetVisible, "Query") => ok(json!({ "Items": [] })),
        (Fault::Conflict, "BatchGetItem") => {
            ok(json!({ "Responses": {}, "UnprocessedKeys": request["RequestItems"] }))
        }
        (Fault::Conflict, "BatchWriteItem") => ok(json!({ "UnprocessedItems": request["RequestItems"] })),
        (Fault::StaleRead, "Query" | "Scan" | "GetItem" | "BatchGetItem") if !is_consistent => {
            ok(json!({ "Items": [] }))
        }
        _ => return None,
    })
}

async fn relay(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes) -> (StatusCode, String) {
    let header = |name| headers[name].to_str().unwrap();
    let mut call = Call {
        caller: header("authorization").split(['=', '/']).nth(1).unwrap().to_owned(),
        operation: header("x-amz-target").rsplit('.').next().unwrap().to_owned(),
        request: serde_json::from_slice(&body).unwrap(),
        capacity_units: 0.0,
    };
    let mut fault = (shared.plan.lock())(&call);
    if let Some(token) = call.request["ClientRequestToken"].as_str() {
        let mut cancelled = shared.cancelled_tokens.lock();
        if fault == Some(Fault::Conflict) || cancelled.contains(token) {
            cancelled.insert(token.to_owned());
            fault = Some(Fault::Conflict);
        }
    }
    if let Some(answer) = fault.and_then(|fault| instead(&call, fault)) {
        shared.calls.lock().push(call);
        if fault == Some(Fault::Hang) {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
        return answer;
    }
    let mut request = call.request.clone();
    request["ReturnConsumedCapacity"] = json!("TOTAL");
    if fault == Some(Fault::ForgottenToken) {
        request.as_object_mut().unwrap().remove("ClientRequestToken");
    }
    let sent = shared
        .http
        .post(emulator::url())
        .headers(emulator::call_headers(&call.operation))
        .body(request.to_string());
    let answer = sent.send().await.unwrap();
    let (status, text) = (answer.status(), answer.text().await.unwrap());
    let consumed = &serde_json::from_str::<Value>(&text).unwrap()["ConsumedCapacity"];
    call.capacity_units =
        list(consumed).iter().chain([consumed]).filter_map(|table| table["CapacityUnits"].as_f64()).sum();
    shared.calls.lock().push(call);
    match fault {
        Some(Fault::LostAnswer) => {
            failure(StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError", json!({}))
        }
        _ => (status, text),
    }
}
