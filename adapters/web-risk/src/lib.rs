//! Asks Google Web Risk about a URL.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use shortstop_service::abuse::Reputation;

const SERVICE: &str = "https://webrisk.googleapis.com";
const THREAT_TYPES: [&str; 3] = ["MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE"];
/// Padding must not make a URL too long to be asked about. Its start is what is listed.
const MAX_URL_BYTES: usize = 2_000;
const TIMEOUT: Duration = Duration::from_millis(1_500);
/// After a failure, so that the rows of a batch do not each wait for a timeout.
const PAUSE: Duration = Duration::from_secs(5);

struct WebRisk {
    client: reqwest::Client,
    search_url: String,
    key: String,
    failed_at: Mutex<Option<SystemTime>>,
}

/// None without a key. `service` replaces Google's address.
pub fn from_settings(
    key: Option<String>,
    service: Option<String>,
) -> reqwest::Result<Option<Box<dyn Reputation>>> {
    let Some(key) = key.filter(|key| !key.is_empty()) else { return Ok(None) };
    let client = shortstop_http_client::builder().timeout(TIMEOUT).build()?;
    let search_url =
        format!("{}/v1/uris:search", service.as_deref().unwrap_or(SERVICE).trim_end_matches('/'));
    Ok(Some(Box::new(WebRisk { client, search_url, key, failed_at: Mutex::new(None) })))
}

#[derive(Deserialize)]
struct Answer {
    threat: Option<Threat>,
}

#[derive(Deserialize)]
struct Threat {
    #[serde(default, rename = "threatTypes")]
    types: Vec<IgnoredAny>,
    /// Without it the answer is not kept.
    #[serde(default, rename = "expireTime")]
    expires_at: Timestamp,
}

impl WebRisk {
    async fn search(&self, url: &str) -> reqwest::Result<Option<Timestamp>> {
        let request = self
            .client
            .get(&self.search_url)
            .query(&[("uri", url)])
            .query(&THREAT_TYPES.map(|name| ("threatTypes", name)));
        let answer: Answer =
            request.header("x-goog-api-key", &self.key).send().await?.error_for_status()?.json().await?;
        Ok(answer.threat.filter(|threat| !threat.types.is_empty()).map(|threat| threat.expires_at))
    }
}

#[async_trait]
impl Reputation for WebRisk {
    async fn listed_until(&self, url: &str) -> Result<Option<Timestamp>, String> {
        if self.failed_at.lock().is_some_and(|then| then.elapsed().is_ok_and(|since| since < PAUSE)) {
            return Err("it failed a moment ago".into());
        }
        self.search(&url[..url.floor_char_boundary(MAX_URL_BYTES)]).await.map_err(|error| {
            // A refusal of this one URL is no outage.
            if !error.status().is_some_and(|status| [400, 414].contains(&status.as_u16())) {
                *self.failed_at.lock() = Some(SystemTime::now());
            }
            error.without_url().to_string()
        })
    }
}
