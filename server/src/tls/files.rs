//! The operator's own certificate, read again whenever it may have been renewed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::sign::CertifiedKey;
use shortstop_service::Service;
use shortstop_service::health::CertificateHealth;

use super::resolver::{Resolver, certified_key};

const READ_EVERY: Duration = Duration::from_secs(5);

pub struct CertificateFiles {
    chain: PathBuf,
    key: PathBuf,
}

impl CertificateFiles {
    /// Fails unless they can be served now.
    pub fn new(chain: PathBuf, key: PathBuf) -> Result<Self> {
        let files = Self { chain, key };
        files.read().map(|_| files)
    }

    fn read(&self) -> Result<Arc<CertifiedKey>> {
        let read =
            |file: &Path| std::fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        certified_key(&read(&self.chain)?, &read(&self.key)?)
    }

    /// Half-way through a renewal the two do not match, and the old certificate stays.
    pub(super) fn refresh(&self, service: &Service, resolver: &Resolver) {
        let read = self.read().map(|certificate| resolver.replace(vec![(String::new(), certificate)]));
        let (name, failure) =
            (self.chain.display().to_string(), read.err().map(|error| format!("{error:#}")));
        let validity =
            resolver.first().and_then(|served| shortstop_acme::validity(served.cert.first()?).ok());
        let mut health = service.certificate_health.lock();
        if failure.is_some() && health.iter().all(|known| known.failure != failure) {
            tracing::error!(file = name, cause = failure, "cannot take up the certificate");
        }
        *health = vec![CertificateHealth { name, expires_at: validity.map(|(_, end)| end), failure }];
    }

    pub(super) async fn watch(&self, service: &Service, resolver: &Resolver) -> ! {
        loop {
            tokio::time::sleep(READ_EVERY).await;
            self.refresh(service, resolver);
        }
    }
}
