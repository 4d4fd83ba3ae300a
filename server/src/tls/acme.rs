//! Serving the store's certificates, and ordering those that are due.

use std::time::Duration;

use shortstop_service::Service;
use shortstop_service::certificates::{Authority, HostCertificate};
use shortstop_service::health::CertificateHealth;
use shortstop_shared::Result;

use super::resolver::{Resolver, certified_key};
use crate::supervisor::report;

const LOOK_EVERY: Duration = Duration::from_secs(3);

pub struct Renewer<'a> {
    service: &'a Service,
    resolver: &'a Resolver,
}

impl<'a> Renewer<'a> {
    pub fn new(service: &'a Service, resolver: &'a Resolver) -> Self {
        Self { service, resolver }
    }

    /// Takes up what this instance or another has stored.
    pub async fn load(&self) -> Result<Vec<(String, HostCertificate)>> {
        let (known, mut served, mut health) = (self.service.certificates().await?, Vec::new(), Vec::new());
        for (host, HostCertificate { certificate, failure, .. }) in &known {
            let mut failure = failure.as_ref().map(|failure| failure.cause.clone());
            match certificate.as_ref().map(|own| certified_key(own.chain.as_bytes(), own.key.as_bytes())) {
                Some(Ok(key)) => served.push((host.clone(), key)),
                Some(Err(error)) => failure = Some(format!("{error:#}")),
                None => {}
            }
            let expires_at = certificate.as_ref().map(|certificate| certificate.expires_at);
            health.push(CertificateHealth { name: host.clone(), expires_at, failure });
        }
        self.resolver.replace(served);
        *self.service.certificate_health.lock() = health;
        Ok(known)
    }

    pub async fn run(&self, authority: &dyn Authority) -> ! {
        let started_at = self.service.now();
        loop {
            let step = async { self.service.renew_next(&self.load().await?, authority, started_at).await };
            if report("renew certificates", step.await) != Some(true) {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }
}
