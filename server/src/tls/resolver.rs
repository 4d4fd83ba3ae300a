//! Choosing a certificate for a handshake. What a client names is only looked up, never ordered.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

#[expect(deprecated, reason = "the one TLS provider that the whole workspace links")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(ring::default_provider()));

/// Both are in PEM, and must belong together.
pub fn certified_key(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(chain)
        .collect::<Result<_, _>>()
        .context("the certificate is not PEM")?;
    ensure!(!chain.is_empty(), "the certificate's file holds no certificate in PEM");
    let key =
        PrivateKeyDer::from_pem_slice(key).context("the key is not an unencrypted private key in PEM")?;
    Ok(Arc::new(CertifiedKey::from_der(chain, key, &PROVIDER).context("the key is not the certificate's")?))
}

/// By host. The first also answers a client that names none of them.
#[derive(Debug, Default)]
pub struct Resolver(RwLock<Vec<(String, Arc<CertifiedKey>)>>);

impl Resolver {
    pub fn replace(&self, certificates: Vec<(String, Arc<CertifiedKey>)>) {
        *self.0.write() = certificates;
    }

    pub fn first(&self) -> Option<Arc<CertifiedKey>> {
        self.0.read().first().map(|(_, key)| key.clone())
    }

    pub fn acceptor(self: Arc<Self>) -> Result<TlsAcceptor> {
        let builder =
            ServerConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        // Tickets, unlike stored sessions, take no memory however many visitors there are.
        (config.ticketer, config.send_tls13_tickets) = (ring::Ticketer::new()?, 1);
        Ok(Arc::new(config).into())
    }
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (certificates, name) =
            (self.0.read(), hello.server_name().map(|name| name.trim_end_matches('.')));
        let named = certificates.iter().find(|(host, _)| Some(host.as_str()) == name);
        named.or(certificates.first()).map(|(_, key)| key.clone())
    }
}
