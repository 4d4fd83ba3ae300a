//! A caching proxy with TLS, on two loopback addresses, that a test can misconfigure in any one way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use crate::certificates::{Authority, Leaf, provider};
use crate::{client, gateway};

/// Its second name.
pub const OTHER_HOST: &str = "127.0.0.2";

#[derive(Clone, Copy)]
pub struct Settings {
    /// Runs on each request, with the headers that the visitor sent, after the proxy has set its own.
    pub rewrite: fn(&mut Parts, &HeaderMap),
    /// For how many seconds to keep the answer to this path, given its `s-maxage`.
    pub keep: fn(&str, u64) -> u64,
    pub certified_names: &'static [&'static str],
    pub certificate_days_left: i64,
}

impl Default for Settings {
    /// It keeps an answer for less long than it may, so that tests do not wait a minute.
    fn default() -> Self {
        Self {
            rewrite: |_, _| {},
            keep: |_, allowed| allowed.min(3),
            certified_names: &["127.0.0.1", OTHER_HOST],
            certificate_days_left: 60,
        }
    }
}

type Answer = (StatusCode, HeaderMap, Bytes);

struct Shared {
    origin: String,
    settings: Settings,
    http: reqwest::Client,
    kept: Mutex<HashMap<String, (Instant, Answer)>>,
    hosts_sent_a_key: Mutex<Vec<String>>,
}

pub struct Edge {
    pub url: String,
    /// In PEM.
    pub authority: String,
    shared: Arc<Shared>,
    _listeners: JoinSet<()>,
}

/// And the authority that signed it.
fn tls(settings: &Settings) -> (TlsAcceptor, String) {
    let authority = Authority::default();
    let Leaf { certificate, key } = authority.issue(settings.certified_names, settings.certificate_days_left);
    let config =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certificate.into()], key.into()).unwrap();
    (Arc::new(config).into(), authority.root())
}

impl Edge {
    pub async fn before(origin: &str, settings: Settings) -> Self {
        let (kept, hosts_sent_a_key) = Default::default();
        let shared = Arc::new(Shared {
            origin: origin.into(),
            settings,
            http: client::http(),
            kept,
            hosts_sent_a_key,
        });
        let (router, (acceptor, authority)) =
            (Router::new().fallback(relay).with_state(shared.clone()), tls(&settings));
        let first = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = first.local_addr().unwrap();
        let mut listeners = JoinSet::new();
        for listener in [first, TcpListener::bind((OTHER_HOST, address.port())).await.unwrap()] {
            let (router, acceptor) = (router.clone(), acceptor.clone());
            listeners.spawn(async move {
                let mut connections = JoinSet::new();
                while let Ok((stream, _)) = listener.accept().await {
                    stream.set_nodelay(true).unwrap();
                    let (accepting, service) =
                        (acceptor.accept(stream), TowerToHyperService::new(router.clone()));
                    connections.spawn(async move {
                        let stream = TokioIo::new(accepting.await.ok()?);
                        hyper::server::conn::http1::Builder::new()
                            .serve_connection(stream, service)
                            .await
                            .ok()
                    });
                }
            });
        }
        Self { url: format!("https://{address}"), authority, shared, _listeners: listeners }
    }

    pub fn was_sent_a_key_for(&self, host: &str) -> bool {
        self.shared.hosts_sent_a_key.lock().iter().any(|sent| sent.starts_with(host))
    }
}

async fn relay(State(shared): State<Arc<Shared>>, mut request: Parts, body: Bytes) -> impl IntoResponse {
    let (sent, path) = (request.headers.clone(), request.uri.path().to_owned());
    let host = sent["host"].to_str().unwrap();
    shared.hosts_sent_a_key.lock().extend(sent.contains_key("authorization").then(|| host.to_owned()));
    let key = format!("{} {host}{path}", request.method);
    if let Some((_, kept)) = shared.kept.lock().get(&key).filter(|(until, _)| Instant::now() < *until) {
        let mut answer = kept.clone();
        answer.1.insert("x-cache", HeaderValue::from_static("Hit from cloudfront"));
        return answer;
    }
    request.headers.insert(gateway::ADDRESS_HEADER, HeaderValue::from_static("198.51.100.7"));
    request.headers.insert(gateway::COUNTRY_HEADER, HeaderValue::from_static("DE"));
    (shared.settings.rewrite)(&mut request, &sent);
    let is_get = request.method == Method::GET;
    let onward = shared.http.request(request.method, format!("{}{}", shared.origin, request.uri));
    let began = Instant::now();
    let response = onward.headers(request.headers).body(body).send().await.unwrap();
    let answer = (response.status(), response.headers().clone(), response.bytes().await.unwrap());
    let caching = answer.1.get("cache-control").map_or_default(|value| value.to_str().unwrap());
    let allowed =
        caching.strip_prefix("s-maxage=").map_or(0, |rest| rest.split(',').next().unwrap().parse().unwrap());
    if is_get {
        let until = began + Duration::from_secs((shared.settings.keep)(&path, allowed));
        shared.kept.lock().insert(key, (until, answer.clone()));
    }
    answer
}
