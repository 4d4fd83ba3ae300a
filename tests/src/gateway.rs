//! What CloudFront, without its cache, and API Gateway do to a request, as the template configures them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderName, Response};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value, json};
use shortstop_redirect::header_text;

use crate::template::{self, texts};

pub const ORIGIN_SECRET: &str = "an-origin-secret-for-tests";
pub const LOG_FIELDS: &str = "#Version: 1.0\n#Fields: date time c-ip c-country cs-method x-host-header cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query sc-content-type\n";

/// Tests say who the viewer is with these, on either host.
pub const ADDRESS_HEADER: &str = "x-test-address";
pub const COUNTRY_HEADER: &str = "x-test-country";

fn header<'a>(request: &'a Parts, name: &'static str, otherwise: &'a str) -> &'a str {
    Some(header_text(request, &HeaderName::from_static(name)))
        .filter(|text| !text.is_empty())
        .unwrap_or(otherwise)
}

/// An HTTP API v2 event, as the gateway makes it for a request that came straight to it.
pub fn event(method: &str, path: &str, query: &str, mut headers: Map<String, Value>, body: &[u8]) -> Value {
    let cookies = headers
        .remove("cookie")
        .map(|cookies| json!(cookies.as_str().unwrap().split("; ").collect::<Vec<_>>()));
    headers.insert("host".into(), json!("abc123.execute-api.us-east-1.amazonaws.com"));
    let path = percent_decode_str(path).decode_utf8_lossy();
    let text = str::from_utf8(body).ok();
    json!({
        "version": "2.0", "routeKey": "$default", "rawPath": path, "rawQueryString": query,
        "headers": headers, "cookies": cookies,
        "requestContext": {
            "accountId": "000000000000", "apiId": "abc123", "requestId": "request", "routeKey": "$default", "stage": "$default",
            "domainName": "abc123.execute-api.us-east-1.amazonaws.com", "timeEpoch": 0,
            "http": { "method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "203.0.113.1", "userAgent": "" },
        },
        "body": text.map_or_else(|| BASE64_STANDARD.encode(body), str::to_owned), "isBase64Encoded": text.is_none(),
    })
}

fn headers_of(request: &Parts) -> Map<String, Value> {
    request.headers.keys().map(|name| (name.to_string(), json!(header_text(request, name)))).collect()
}

/// The event for a request that went around CloudFront.
pub fn direct_event(request: &Parts, body: &[u8]) -> Value {
    let query = request.uri.query().unwrap_or_default();
    event(request.method.as_str(), request.uri.path(), query, headers_of(request), body)
}

/// Whether the gateway might answer this itself: for its size, or for what a REST API refuses in a query.
pub fn may_refuse(event: &Value) -> bool {
    let [path, query] = ["rawPath", "rawQueryString"].map(|field| event[field].as_str().unwrap());
    query.contains(['|', '{', '}']) || path.len() + query.len() + event["headers"].to_string().len() > 10_240
}

/// What CloudFront's function answers itself, which is to decline a prefetch.
pub fn answer_at_the_edge(request: &Parts) -> Option<Response<Bytes>> {
    let is_visit =
        template::behaviour_for(request.uri.path())["OriginRequestPolicyId"] == "VisitRequestPolicy";
    let purposes = ["sec-purpose", "purpose", "x-purpose", "x-moz"].map(|name| header(request, name, ""));
    let is_prefetch = matches!(request.method.as_str(), "GET" | "HEAD")
        && purposes.iter().any(|purpose| purpose.starts_with("prefetch") || purpose.starts_with("preview"));
    let declined = Response::builder().status(419).header("cache-control", "no-store");
    (is_visit && is_prefetch).then(|| declined.body(Bytes::new()).unwrap())
}

/// The event for a viewer's request that came through CloudFront. `tests/browser/edge.py` runs the real function.
pub fn event_through_cloudfront(request: &Parts, body: &[u8]) -> Value {
    let (path, mut headers) = (request.uri.path(), headers_of(request));
    headers.insert(
        "cloudfront-viewer-address".into(),
        json!(format!("{}:4433", header(request, ADDRESS_HEADER, "192.0.2.1"))),
    );
    headers.insert("cloudfront-viewer-country".into(), json!(header(request, COUNTRY_HEADER, "")));
    headers.insert("x-shortstop-host".into(), json!(header(request, "host", "").to_lowercase()));
    headers.insert("x-shortstop-path".into(), json!(path));
    let mut query = request.uri.query().unwrap_or_default();
    headers.insert("x-shortstop-query".into(), json!(format!("?{query}")));
    if template::behaviour_for(path)["OriginRequestPolicyId"] == "VisitRequestPolicy" {
        let policies = [template::cache_key(), template::forwarded_for_visits()];
        let forwarded: Vec<_> =
            policies.iter().flat_map(|policy| texts(&policy["HeadersConfig"]["Headers"])).collect();
        headers.retain(|name, _| forwarded.iter().any(|forwarded| forwarded.eq_ignore_ascii_case(name)));
        if policies.iter().all(|policy| policy["QueryStringsConfig"]["QueryStringBehavior"] == "none") {
            query = "";
        }
    } else {
        query = "";
    }
    let secret_header = &template::distribution()["Origins"][0]["OriginCustomHeaders"][0]["HeaderName"];
    headers.insert(secret_header.as_str().unwrap().into(), json!(ORIGIN_SECRET));
    event(request.method.as_str(), path, query, headers, body)
}

pub fn response(answer: &Value) -> Response<Bytes> {
    let mut response =
        Response::builder().status(u16::try_from(answer["statusCode"].as_u64().unwrap()).unwrap());
    for (name, value) in answer["headers"].as_object().unwrap() {
        response = response.header(name, value.as_str().unwrap());
    }
    for cookie in texts(&answer["cookies"]) {
        response = response.header("set-cookie", cookie);
    }
    let body = answer["body"].as_str().unwrap_or_default();
    let body =
        if answer["isBase64Encoded"] == true { BASE64_STANDARD.decode(body).unwrap() } else { body.into() };
    response.body(body.into()).unwrap()
}

/// The request's line in a v2 access log.
pub fn log_line(request: &Parts, response: &Response<axum::body::Body>) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'"');
    let fields = [
        header(request, ADDRESS_HEADER, "192.0.2.1"),
        header(request, COUNTRY_HEADER, "-"),
        request.method.as_str(),
        header(request, "host", "-"),
        request.uri.path(),
        response.status().as_str(),
        header(request, "referer", "-"),
        header(request, "user-agent", "-"),
        request.uri.query().unwrap_or("-"),
        response.headers().get("content-type").map_or("-", |value| value.to_str().unwrap()),
    ]
    .map(|field| utf8_percent_encode(field, ESCAPED).to_string());
    format!("{}\t{}\n", jiff::Timestamp::now().strftime("%F\t%T"), fields.join("\t"))
}
