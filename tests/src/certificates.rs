//! Certificates from an authority made for one test, and TLS connections that trust it.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Leaf {
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

impl Default for Authority {
    fn default() -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, "A test authority");
        Self(CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap())
    }
}

impl Authority {
    /// In PEM.
    pub fn root(&self) -> String {
        self.0.pem()
    }

    /// Its whole life is 90 days.
    pub fn issue(&self, names: &[&str], days_left: i64) -> Leaf {
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        let (mut leaf, key) = (CertificateParams::new(names).unwrap(), KeyPair::generate().unwrap());
        let in_days = |days: i64| {
            let second = Timestamp::now().as_second() + days * 86_400;
            rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.unsigned_abs())
        };
        (leaf.not_before, leaf.not_after) = (in_days(days_left - 90), in_days(days_left));
        Leaf { certificate: leaf.signed_by(&key, &self.0).unwrap(), key }
    }
}

impl Leaf {
    /// As `cert.pem` and `key.pem`.
    pub fn write_to(&self, folder: &Path) {
        std::fs::write(folder.join("cert.pem"), self.certificate.pem()).unwrap();
        std::fs::write(folder.join("key.pem"), self.key.serialize_pem()).unwrap();
    }
}

pub fn provider() -> Arc<CryptoProvider> {
    // Which installs it.
    drop(shortstop_http_client::builder());
    CryptoProvider::get_default().unwrap().clone()
}

/// Asks `address` for `name`, which is never looked up.
pub async fn connect(
    address: SocketAddr,
    name: &str,
    root: &str,
    protocol: &str,
) -> std::io::Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root.as_bytes()).unwrap()).unwrap();
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![protocol.into()];
    let name = name.to_owned().try_into().unwrap();
    TlsConnector::from(Arc::new(config)).connect(name, TcpStream::connect(address).await?).await
}

/// None unless it is valid for `name`.
pub async fn served(address: SocketAddr, name: &str, root: &str) -> Option<CertificateDer<'static>> {
    let stream = connect(address, name, root, "http/1.1").await.ok()?;
    Some(stream.get_ref().1.peer_certificates()?[0].clone())
}
