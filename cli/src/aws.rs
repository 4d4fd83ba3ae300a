//! The SDK on an operator's machine: any source of credentials, and the proxy variables.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_dynamodb::config::SharedHttpClient;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::{Builder, Connector};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

/// A credential process may wait for someone to touch a key, or to sign in.
const LOAD_LIMIT: Duration = Duration::from_secs(300);
/// For credentials that name no expiry, as the SDK itself assumes.
const USUAL_LIFETIME: Duration = Duration::from_mins(15);
const LOOK_AT_CLOCK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Each has connections of its own.
pub fn http_client() -> SharedHttpClient {
    Builder::new().build_with_connector_fn(|settings, components| {
        let mut connector =
            Connector::builder().tls_provider(shortstop_dynamodb::TLS).proxy_config(ProxyConfig::from_env());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.build()
    })
}

/// The SDK would load credentials within a call's own short timeout, so they are loaded apart from any call.
pub async fn config() -> Result<SdkConfig> {
    let config = aws_config::defaults(BehaviorVersion::latest()).http_client(http_client()).load().await;
    ensure!(config.region().is_some(), "no AWS region is set; set AWS_REGION to the stack's or the table's");

    let source = config.credentials_provider().context("the SDK has no source of credentials")?;
    let latest = Arc::new(Mutex::new(load(&source).await?));
    tokio::spawn(keep_fresh(source, latest.clone()));
    let loaded = provide_credentials_fn(move || std::future::ready(Ok(latest.lock().clone())));
    Ok(config.into_builder().credentials_provider(SharedCredentialsProvider::new(loaded)).build())
}

async fn load(source: &SharedCredentialsProvider) -> Result<Credentials> {
    let loaded = timeout(LOAD_LIMIT, source.provide_credentials()).await;
    loaded
        .context("AWS credentials took over 5 minutes to load")?
        .context("cannot load AWS credentials; run `aws login`, or set AWS_PROFILE")
}

/// Loads them again half-way to their end, and again at half of what is left if that brings no new ones.
async fn keep_fresh(source: SharedCredentialsProvider, latest: Arc<Mutex<Credentials>>) {
    let mut least_wait = LOOK_AT_CLOCK_EVERY;
    loop {
        let (now, expiry) = (SystemTime::now(), latest.lock().expiry());
        let left = expiry.map_or(USUAL_LIFETIME, |end| end.duration_since(now).unwrap_or_default());
        let due = now + (left / 2).max(least_wait);
        // By the wall clock, which goes on while a laptop sleeps.
        while SystemTime::now() < due {
            sleep(LOOK_AT_CLOCK_EVERY).await;
        }
        match load(&source).await {
            Ok(fresh) => *latest.lock() = fresh,
            Err(error) => tracing::warn!(cause = format!("{error:#}"), "cannot renew the AWS credentials"),
        }
        let is_renewed = latest.lock().expiry() != expiry;
        least_wait = if is_renewed { LOOK_AT_CLOCK_EVERY } else { (least_wait * 2).min(LONGEST_PAUSE) };
    }
}
