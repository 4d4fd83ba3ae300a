//! An HTTP client that never follows a redirect.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method};
use serde_json::{Value, json};

pub const BROWSER: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36";

pub fn http() -> reqwest::Client {
    // Loading the system's roots is slow.
    shortstop_http_client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Empty if absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or_default(|value| value.to_str().unwrap())
    }

    /// Asserts the status, and returns the JSON, if any.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap_or(Value::Null)
    }

    /// Asserts a problem document, and returns its detail.
    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str) -> String {
        let problem = self.is(status);
        assert_eq!(
            (self.header("content-type"), &problem["code"]),
            ("application/problem+json", &json!(code)),
            "{problem}"
        );
        problem["detail"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn leads_to(&self, url: &str) {
        assert_eq!((self.status, self.header("location")), (302, url), "{}", self.text());
    }
}

impl Client {
    /// A browser with no key.
    pub fn new(url: &str) -> Self {
        Self { http: http(), url: url.to_owned(), headers: HeaderMap::new() }.with("user-agent", BROWSER)
    }

    /// Over TLS, for an address or `localhost`. `root` is in PEM.
    pub fn trusting(url: &str, root: &str) -> Self {
        let root = reqwest::Certificate::from_pem(root.as_bytes()).unwrap();
        let http = shortstop_http_client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
        Self { http, ..Self::new(url) }
    }

    #[must_use]
    pub fn with(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(HeaderName::try_from(header).unwrap(), value.parse().unwrap());
        client
    }

    #[must_use]
    pub fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    /// For a workspace other than the key's own.
    #[must_use]
    pub fn within(&self, workspace: &str) -> Self {
        self.with("shortstop-workspace", workspace)
    }

    pub async fn try_send(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> reqwest::Result<Reply> {
        let request = self.http.request(method, format!("{}{path}", self.url)).headers(self.headers.clone());
        let response = request.body(body.into()).send().await?;
        Ok(Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await?,
        })
    }

    pub async fn send(&self, method: Method, path: &str, body: impl Into<Bytes>) -> Reply {
        self.try_send(method, path, body).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, "").await
    }

    pub async fn head(&self, path: &str) -> Reply {
        self.send(Method::HEAD, path, "").await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, "").await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body.to_string()).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PUT, path, body.to_string()).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PATCH, path, body.to_string()).await
    }

    /// `form` is already encoded.
    pub async fn submit(&self, path: &str, form: &str) -> Reply {
        self.with("content-type", "application/x-www-form-urlencoded")
            .send(Method::POST, path, form.to_owned())
            .await
    }

    pub async fn create(&self, link: Value) -> Reply {
        self.post("/api/v1/links", link).await
    }

    /// Creates `alias`, leading to `https://example.com/{alias}`, with further `options`.
    pub async fn link(&self, alias: &str, mut options: Value) -> Value {
        options["alias"] = json!(alias);
        if options["url"].is_null() {
            options["url"] = json!(format!("https://example.com/{alias}"));
        }
        self.create(options).await.is(201)
    }

    pub async fn edit(&self, code: &str, patch: Value) -> Reply {
        self.patch(&format!("/api/v1/links/{code}"), patch).await
    }

    /// Every page of the list. `query` has no `?`.
    pub async fn all_links(&self, query: &str) -> Vec<Value> {
        let (mut links, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("/api/v1/links?cursor={cursor}&{query}")).await.is(200);
            links.extend(page["links"].as_array().unwrap().iter().cloned());
            match page["next_cursor"].as_str() {
                Some(next) => cursor = next.to_owned(),
                None => return links,
            }
        }
    }

    pub async fn codes(&self, query: &str) -> Vec<String> {
        self.all_links(query).await.iter().map(|link| link["code"].as_str().unwrap().to_owned()).collect()
    }
}
