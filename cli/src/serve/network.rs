//! The flags of `serve` that say how it is reached: addresses, TLS and proxies.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use http::HeaderName;
use ipnet::IpNet;
use shortstop_acme::{Acme, LETS_ENCRYPT};
use shortstop_redirect::{Forwarding, FrontProxy};
use shortstop_server::{CertificateFiles, Certificates, Limits, Tls, listen};
use shortstop_service::certificates::can_be_certified;
use tokio::net::TcpListener;
use url::Url;

use crate::operator::DEFAULT_ADDRESS;

const LOOPBACK: [&str; 2] = ["127.0.0.0/8", "::1/128"];

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub struct Network {
    /// [default: 127.0.0.1:8080, or port 443 of every address with --https]
    #[arg(long, env = "SHORTSTOP_LISTEN", value_name = "ADDRESS")]
    listen: Option<String>,
    /// Get and renew certificates for every host by ACME, and agree to the authority's terms
    #[arg(long, env = "SHORTSTOP_HTTPS", value_parser = BoolishValueParser::new())]
    https: bool,
    /// With TLS: where plain HTTP is led to HTTPS [default with --https: port 80 of every address]
    #[arg(long, env = "SHORTSTOP_HTTP_LISTEN", value_name = "ADDRESS")]
    http_listen: Option<String>,
    #[arg(long, env = "SHORTSTOP_ACME_DIRECTORY", value_name = "URL", default_value = LETS_ENCRYPT)]
    acme_directory: Url,
    /// The root certificate to trust that directory by, in place of the system's
    #[arg(long, env = "SHORTSTOP_ACME_CA", value_name = "FILE")]
    acme_ca: Option<PathBuf>,
    /// Where the authority may write to you
    #[arg(long, env = "SHORTSTOP_ACME_EMAIL", value_name = "ADDRESS")]
    acme_email: Option<String>,
    /// Serve this certificate chain, in PEM. A renewed one is taken up within seconds
    #[arg(long, env = "SHORTSTOP_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "SHORTSTOP_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// A proxy whose word on the visitor's address is believed, as loopback's is without TLS. May be repeated
    #[arg(long, env = "SHORTSTOP_TRUSTED_PROXY", value_name = "CIDR", value_delimiter = ',', value_parser = parse_network)]
    trusted_proxy: Vec<IpNet>,
    /// The header that holds it [default: X-Forwarded-For]. Without --trusted-proxy, it is believed from anyone
    #[arg(long, env = "SHORTSTOP_ADDRESS_HEADER", value_name = "NAME")]
    address_header: Option<HeaderName>,
    /// Behind a CDN: the header that it puts the visitor's country in, such as CF-IPCountry
    #[arg(long, env = "SHORTSTOP_COUNTRY_HEADER", value_name = "NAME")]
    country_header: Option<HeaderName>,

    /// Close a connection that sends no complete request for this long. A proxy's own limit must be shorter
    #[arg(long, env = "SHORTSTOP_IDLE_SECONDS", value_name = "N", default_value_t = 960, value_parser = clap::value_parser!(u32).range(1..))]
    idle_seconds: u32,
    /// Past this many, a new connection takes the place of an idle one
    #[arg(long, env = "SHORTSTOP_MAX_CONNECTIONS", value_name = "N", default_value_t = 2_048, value_parser = clap::value_parser!(u32).range(16..))]
    max_connections: u32,
}

fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "write an address, or a network such as 10.0.0.0/8")
}

/// `given`, or else `port` of every address. A machine may have no IPv6.
async fn bind(given: Option<&str>, port: u16) -> Result<TcpListener> {
    let everywhere = [format!("[::]:{port}"), format!("0.0.0.0:{port}")];
    let addresses =
        given.map_or_else(|| everywhere.iter().map(String::as_str).collect(), |address| vec![address]);
    listen(&addresses).await.map_err(|error| {
        let is_low_port = error.kind() == std::io::ErrorKind::PermissionDenied;
        let hint = if is_low_port { " (a port below 1024 needs root, or CAP_NET_BIND_SERVICE)" } else { "" };
        anyhow::Error::from(error).context(format!("cannot listen on {}{hint}", addresses.join(" or ")))
    })
}

impl Network {
    fn has_tls(&self) -> bool {
        self.https || self.tls_cert.is_some()
    }

    fn certificates(&self, base_url: Option<&Url>) -> Result<Option<Certificates>> {
        if let Some((chain, key)) = self.tls_cert.clone().zip(self.tls_key.clone()) {
            ensure!(!self.https, "--https gets its own certificates, so leave out either it or --tls-cert");
            return Ok(Some(Certificates::Files(CertificateFiles::new(chain, key)?)));
        } else if !self.https {
            ensure!(
                self.http_listen.is_none(),
                "--http-listen leads to HTTPS, so it needs --https or --tls-cert"
            );
            return Ok(None);
        }
        let is_fit = |url: &&Url| url.scheme() == "https" && url.host_str().is_some_and(can_be_certified);
        base_url.filter(is_fit).context("--https needs a --base-url such as https://go.example.org")?;
        let (directory, root_file) = (self.acme_directory.to_string(), self.acme_ca.clone());
        let authority = Acme { directory, root_file, email: self.acme_email.clone() };
        authority.client()?;
        Ok(Some(Certificates::Acme(authority)))
    }

    pub async fn open(&self, base_url: Option<&Url>) -> Result<(TcpListener, Option<Tls>)> {
        let certificates = self.certificates(base_url)?;
        let listener = bind(self.listen.as_deref().or((!self.https).then_some(DEFAULT_ADDRESS)), 443).await?;
        let plain_listener = match self.https || self.http_listen.is_some() {
            true => Some(bind(self.http_listen.as_deref(), 80).await?),
            false => None,
        };
        Ok((listener, certificates.map(|certificates| Tls { certificates, plain_listener })))
    }

    pub fn limits(&self) -> Limits {
        Limits {
            idle: Duration::from_secs(self.idle_seconds.into()),
            connections: self.max_connections as usize,
        }
    }

    pub fn front(&self) -> FrontProxy {
        // With TLS, what comes from loopback may be a tunnel that passes on the visitor's own headers.
        let loopback = LOOPBACK.into_iter().filter(|_| !self.has_tls()).flat_map(str::parse);
        let proxies = loopback.chain(self.trusted_proxy.iter().copied()).collect();
        let is_any_peer_believed = self.address_header.is_some() && self.trusted_proxy.is_empty();
        let forwarding = Forwarding {
            header: self.address_header.clone().unwrap_or(HeaderName::from_static("x-forwarded-for")),
            proxies: (!is_any_peer_believed).then_some(proxies),
        };
        FrontProxy::Plain { forwarding: Some(forwarding), country_header: self.country_header.clone() }
    }
}
