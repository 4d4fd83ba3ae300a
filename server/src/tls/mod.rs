//! HTTPS: the certificates that handshakes are answered with, from files or by ACME.

mod acme;
mod files;
mod plain_http;
mod resolver;

use std::sync::Arc;

use anyhow::Result;
pub use files::CertificateFiles;
pub use plain_http::PlainHttp;
use shortstop_acme::Acme;
use shortstop_service::Service;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use self::acme::Renewer;
use self::resolver::Resolver;

pub struct Tls {
    pub certificates: Certificates,
    /// For challenges, and to lead to HTTPS.
    pub plain_listener: Option<TcpListener>,
}

pub enum Certificates {
    Acme(Acme),
    Files(CertificateFiles),
}

/// Keeps the certificates that are served up to date.
pub(crate) struct Keeper {
    service: Arc<Service>,
    source: Certificates,
    resolver: Arc<Resolver>,
}

impl Keeper {
    /// Has what is there already, before the first handshake.
    pub async fn start(service: Arc<Service>, source: Certificates) -> Result<(Arc<Self>, TlsAcceptor)> {
        let resolver = Arc::<Resolver>::default();
        match &source {
            Certificates::Acme(_) => drop(Renewer::new(&service, &resolver).load().await?),
            Certificates::Files(files) => files.refresh(&service, &resolver),
        }
        let acceptor = resolver.clone().acceptor()?;
        Ok((Arc::new(Self { service, source, resolver }), acceptor))
    }

    pub async fn run(self: Arc<Self>) -> ! {
        match &self.source {
            Certificates::Acme(authority) => Renewer::new(&self.service, &self.resolver).run(authority).await,
            Certificates::Files(files) => files.watch(&self.service, &self.resolver).await,
        }
    }
}
