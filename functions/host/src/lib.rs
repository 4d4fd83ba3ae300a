//! The set-up that Shortstop's Lambda functions share.

mod gateway;
#[cfg(feature = "service")]
mod service;

use std::sync::Arc;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::SharedCredentialsProvider;
// Only for how it makes the SDK compile: see Cargo.toml.
use crc_fast as _;
pub use gateway::serve_http;
pub use lambda_runtime::Error;
#[cfg(feature = "files")]
pub use service::service_with_files;
#[cfg(feature = "service")]
pub use service::{serve_router, service};
use shortstop_dynamodb::{DynamoStore, Timeouts};
use shortstop_shared::clock::SystemClock;
use shortstop_shared::store::Partitions;
use shortstop_shared::visit::Visits;
use tracing::Level;

const CACHE_BYTES: u64 = 64 << 20;

/// An empty variable counts as unset, which is how the template leaves one out.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn required(name: &str) -> Result<String, Error> {
    variable(name).ok_or_else(|| format!("{name} is not set").into())
}

/// Lambda always puts the role's credentials and the region in the environment. Leaving out
/// the SDK's other sources keeps the binary small, and never asks the metadata address.
///
/// `service` is the suffix of the service's own `AWS_ENDPOINT_URL_*` variable.
pub fn aws_config(service: &str) -> Result<SdkConfig, Error> {
    let mut config = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(required("AWS_REGION").or_else(|_| required("AWS_DEFAULT_REGION"))?))
        .credentials_provider(SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new()))
        .http_client(shortstop_dynamodb::http_client());
    config.set_endpoint_url(
        variable(&format!("AWS_ENDPOINT_URL_{service}")).or_else(|| variable("AWS_ENDPOINT_URL")),
    );
    Ok(config.build())
}

/// Starts the log and opens the table.
fn start(timeouts: Timeouts) -> Result<Arc<DynamoStore>, Error> {
    let level = variable("SHORTSTOP_LOG").map_or(Ok(Level::INFO), |level| level.parse())?;
    shortstop_log::start(level)?;
    Ok(Arc::new(DynamoStore::new(&aws_config("DYNAMODB")?, &required("SHORTSTOP_TABLE")?, timeouts)))
}

fn visits_of(store: Arc<dyn Partitions>, cache_bytes: u64) -> Arc<Visits> {
    Arc::new(Visits::new(store, Arc::new(SystemClock), cache_bytes, None))
}

/// All that the redirect function needs.
pub fn visits() -> Result<Arc<Visits>, Error> {
    Ok(visits_of(start(Timeouts::VISITOR)?, CACHE_BYTES))
}
