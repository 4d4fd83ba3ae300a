//! An origin as a visitor meets it: no key is sent, nothing is sent twice, and no redirect is followed.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use reqwest::tls::TlsInfo;
use serde::de::DeserializeOwned;
use url::Url;

use super::report::{NotPassed, Outcome, failed};
use crate::client::api::http_for;
use crate::client::problem::Problem;

/// Far more than any answer of ours. A registered host may have passed to a stranger.
const MAX_BODY_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub struct Site {
    pub origin: Url,
    http: reqwest::Client,
}

pub struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// In DER.
    pub certificate: Option<Vec<u8>>,
}

impl Site {
    pub fn new(origin: Url) -> Result<Self> {
        let http = http_for(&origin).timeout(Duration::from_secs(20)).tls_info(true).build()?;
        Ok(Self { origin, http })
    }

    pub fn host(&self) -> &str {
        self.origin.host_str().unwrap_or_default()
    }

    pub fn is_https(&self) -> bool {
        self.origin.scheme() == "https"
    }

    /// `target` is a path and query, already escaped.
    pub async fn send(&self, target: &str, headers: &[(&str, &str)]) -> reqwest::Result<Reply> {
        let request = self.http.get(format!("{self}{target}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < MAX_BODY_BYTES) {
            body.extend(chunk);
        }
        let certificate = response.extensions().get::<TlsInfo>().and_then(TlsInfo::peer_certificate);
        let certificate = certificate.map(<[u8]>::to_vec);
        Ok(Reply {
            status: response.status(),
            headers: response.headers().clone(),
            body: body.into(),
            certificate,
        })
    }

    pub async fn get(&self, target: &str) -> Outcome<Reply> {
        Ok(self.send(target, &[]).await?)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.origin.origin().ascii_serialization())
    }
}

impl From<reqwest::Error> for NotPassed {
    fn from(error: reqwest::Error) -> Self {
        let advice = "The name may not lead to the server, a firewall may be in the way, or the server is down. \
            Check the DNS record, which on AWS points at the DistributionDomain output.";
        failed(format_args!("No answer: {}.", anyhow::Error::from(error).root_cause()), advice)
    }
}

impl Reply {
    /// Empty if absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn leads_to(&self, url: &str) -> bool {
        self.status == StatusCode::FOUND && self.header("location") == url
    }

    /// As CloudFront, and most other caches, say so.
    pub fn is_from_cache(&self) -> bool {
        self.header("x-cache").to_ascii_lowercase().contains("hit")
            || self.header("age").parse().is_ok_and(|age: u64| age > 0)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.header("location"), self.json::<Problem>()) {
            ("", Some(problem)) => {
                write!(formatter, "{} ({})", self.status, problem.detail.trim_end_matches('.'))
            }
            ("", None) => write!(formatter, "{}", self.status),
            (location, _) => write!(formatter, "{} to {location:.200}", self.status),
        }
    }
}
