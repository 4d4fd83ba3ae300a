//! HTTP API events, turned into the same requests that `serve` receives.

use bytes::Bytes;
use http::Method;
use http::request::Parts;
use http::uri::PathAndQuery;
use http_body_util::Full;
use lambda_http::aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use lambda_http::request::{LambdaRequest, RequestContext};
use lambda_http::{Adapter, Body, LambdaEvent, Request, RequestExt, service_fn};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use shortstop_redirect::page::Page;
use shortstop_redirect::{FrontProxy, Response, Viewer};
use tower::ServiceExt;

use crate::{Error, variable};

const NOT_IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');
const NOT_IN_PATH: &AsciiSet =
    &NOT_IN_QUERY.add(b'%').add(b'?').add(b'`').add(b'\\').add(b'^').add(b'{').add(b'}');

// Stage variables of our own, which carry these past `lambda_http`.
const TARGET: &str = "target";
const HOST: &str = "host";

/// Answers the function's events until the process ends.
pub async fn serve_http<F>(handler: impl Fn(Parts, Viewer, Bytes) -> F + Sync) -> Result<(), Error>
where
    F: Future<Output = Result<Response, Error>> + Send,
{
    let front = match variable("SHORTSTOP_ORIGIN_SECRET") {
        Some(origin_secret) => FrontProxy::CloudFront { origin_secret },
        None => FrontProxy::Plain { forwarding: None, country_header: None },
    };
    let (front, handler) = (&front, &handler);
    let service = service_fn(|request: Request| async move {
        let is_head = request.method() == Method::HEAD;
        let response = match admit(front, request) {
            Ok((request, viewer, body)) => handler(request, viewer, body).await?,
            Err(refusal) => *refusal,
        };
        Ok::<_, Error>(
            response.map(|body| Full::new(if is_head { Bytes::new() } else { keeping_its_mark(body) })),
        )
    });
    lambda_runtime::run(Adapter::from(service).map_request(set_target_aside)).await
}

/// `lambda_http` decodes text, which drops one byte order mark.
fn keeping_its_mark(body: Bytes) -> Bytes {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if body.starts_with(MARK) { [MARK, &body].concat().into() } else { body }
}

/// `lambda_http` normalises the path, and panics on a query or host that it cannot parse, so it is shown none of them.
/// The gateway has decoded the path; encoding it again lets the handlers decode exactly once on either host.
fn set_target_aside(event: LambdaEvent<ApiGatewayV2httpRequest>) -> LambdaEvent<LambdaRequest> {
    let LambdaEvent { mut payload, context } = event;
    let path = payload.raw_path.replace("/".into()).unwrap_or_default();
    let mut target = utf8_percent_encode(&path, NOT_IN_PATH).to_string();
    if let Some(query) = payload.raw_query_string.take().filter(|query| !query.is_empty()) {
        target.push('?');
        target.extend(utf8_percent_encode(&query, NOT_IN_QUERY));
    }
    let host =
        payload.headers.remove(http::header::HOST).and_then(|host| host.to_str().ok().map(str::to_owned));
    let host = host.or(payload.request_context.domain_name.take()).unwrap_or_default();
    payload.request_context.stage = None;
    payload.stage_variables = [(TARGET.to_owned(), target), (HOST.to_owned(), host)].into();
    LambdaEvent::new(LambdaRequest::ApiGatewayV2(payload), context)
}

fn admit(front: &FrontProxy, request: Request) -> Result<(Parts, Viewer, Bytes), Box<Response>> {
    let (mut request, body) = request.into_parts();
    let aside = |name| request.stage_variables_ref()?.first(name);
    let target = aside(TARGET).and_then(|target| PathAndQuery::try_from(target).ok());
    let host = aside(HOST).and_then(|host| http::HeaderValue::from_str(host).ok());
    let peer = match request.request_context_ref() {
        Some(RequestContext::ApiGatewayV2(context)) => {
            context.http.source_ip.as_ref().and_then(|peer| peer.parse().ok())
        }
        _ => None,
    };
    request.uri = target.ok_or_else(|| Box::new(Page::BadPath.response()))?.into();
    request.headers.extend(host.map(|host| (http::header::HOST, host)));
    let viewer = front.admit(&mut request, peer)?;
    let body = match body {
        Body::Text(text) => text.into(),
        Body::Binary(bytes) => bytes.into(),
        _ => Bytes::new(),
    };
    Ok((request, viewer, body))
}
