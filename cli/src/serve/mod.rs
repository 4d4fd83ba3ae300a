//! `shortstop serve`: sets the deployment up, greets the operator, and runs the server.

mod network;
mod options;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use options::Options;
use shortstop_oidc::OpenIdClient;
use shortstop_server::Server;
use shortstop_service::columns::FileSettings;
use shortstop_service::deployment::AdminAccess;
use shortstop_service::settings::Hosting;

use crate::operator::print_access;

pub async fn run(options: Options) -> Result<()> {
    shortstop_log::start(options.log)?;
    // Whatever can fail comes before the set-up, whose key is shown only once.
    let stop = stop_signal()?;
    let (listener, tls) = options.network.open(options.base_url.as_ref()).await?;
    let address = local_url(if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
    let open_geoip = |file: &std::path::PathBuf| {
        shortstop_geoip::open(file).with_context(|| format!("cannot read {}", file.display()))
    };
    let locator =
        Some(options.geoip.as_ref().map(open_geoip).transpose()?.unwrap_or_else(shortstop_geoip::built_in));
    let reputation =
        shortstop_web_risk::from_settings(options.web_risk_key.clone(), options.web_risk_url.clone())?;
    let opened = options.store.location().open().await?;
    let service =
        opened.service(options.settings(), u64::from(options.cache_mib) << 20, Some(address.clone()));
    let bucket = options.bucket.clone().filter(|bucket| !bucket.is_empty());
    ensure!(bucket.is_none() || opened.buckets.is_some(), "--bucket goes with --table");
    let cache_bytes = u64::from(options.search_cache_mib) << 20;
    let service = service.with_files(FileSettings { buckets: opened.buckets.clone(), bucket, cache_bytes });
    let service = service.with_reputation(reputation).with_open_id(OpenIdClient::default());
    let service = Arc::new(service.with_hosting(Hosting::Serve { tls: tls.is_some() }));

    // A table is set up by `init`, since its instances' output is no place for a key.
    let mut access = None;
    if opened.sqlite.is_some() || options.key.supplied().is_some() {
        access = service.set_up(options.base_url.as_ref(), options.key.supplied()).await?;
    } else if let Some(base_url) = &options.base_url {
        service.set_base_url(base_url).await?;
    }
    // A certificate is for the base URL's name, not for the address.
    let api = if tls.is_some() { service.base_url().await? } else { address.clone() };
    greet(&api, &address, access.as_ref());
    tracing::info!(address, store = %options.store.location(), "serving");

    let (front, limits, sqlite) = (options.network.front(), options.network.limits(), opened.sqlite.clone());
    // As a task, so that a new connection need not cross from this thread to one that answers it.
    tokio::spawn(Server { service, front, locator, sqlite, limits, tls }.run(listener, stop)).await??;
    tracing::info!("stopped");
    Ok(())
}

fn local_url(scheme: &str, address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!("{scheme}://localhost:{}", address.port()),
        false => format!("{scheme}://{address}"),
    }
}

fn greet(api: &str, address: &str, access: Option<&AdminAccess>) {
    access.inspect(|access| print_access(access));
    let key = access.and_then(|access| access.key.as_ref()).map_or("$SHORTSTOP_KEY", |key| key.expose());
    println!(
        "Shorten a URL:\n\n  curl {api}/api/v1/links -H \"Authorization: Bearer {key}\" \
         -d '{{\"url\": \"https://example.com\"}}'\n\nListening on {address}"
    );
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
