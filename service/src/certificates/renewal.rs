//! Which hosts need a certificate, and ordering one.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use shortstop_shared::clock::after;
use shortstop_shared::directory::{Directory, host_name};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Record, Write};
use tokio::time::timeout;
use url::Host;

use super::authority::{Authority, AuthorityError, Certificate};
use super::records::{AcmeAccount, Failure, HostCertificate};
use crate::Service;
use crate::contention::update;

const ORDER_LIMIT: Duration = Duration::from_secs(90);
/// After this another instance takes over, from one that died while it was ordering.
const LEASE: SignedDuration = SignedDuration::from_secs(100);

/// An address has no certificate by ACME here.
pub fn can_be_certified(host: &str) -> bool {
    matches!(Host::parse(host), Ok(Host::Domain(_)))
}

/// The base URL's comes first. An earlier base URL's `localhost` is left out, since no public authority takes it.
fn hosts(directory: &Directory) -> Vec<String> {
    let base = directory.base_host();
    let others = directory.domains().flat_map(|domain| &domain.hosts).map(String::as_str);
    let hosts = std::iter::once(base).chain(others.filter(|host| *host != base && host.contains('.')));
    hosts.filter(|host| can_be_certified(host)).map(str::to_owned).collect()
}

impl Service {
    /// Every host that should have one, with what is stored for it.
    pub async fn certificates(&self) -> Result<Vec<(String, HostCertificate)>> {
        let hosts = hosts(&*self.directory().await?);
        let keys: Vec<_> = hosts.iter().map(|host| HostCertificate::key(host)).collect();
        let stored = self.store.get_many(&keys).await?;
        Ok(hosts
            .into_iter()
            .zip(stored.iter().map(|record| self.host_certificate(record.as_ref())))
            .collect())
    }

    /// A damaged one is ordered again.
    fn host_certificate(&self, record: Option<&Record>) -> HostCertificate {
        record.and_then(|record| self.damage.skip(record.read())).unwrap_or_default()
    }

    /// What to answer an authority that asks this host for `token`. Any instance may be asked.
    pub async fn challenge(&self, host: &str, token: &str) -> Result<Option<String>> {
        if self.directory().await?.registered(host).is_none() {
            return Ok(None);
        }
        let stored =
            self.store.get_record(HostCertificate::key(&host_name(host).to_ascii_lowercase())).await?;
        let challenge = self.host_certificate(stored.as_ref()).challenge;
        Ok(challenge.filter(|answer| answer.split_once('.').is_some_and(|(own, _)| own == token)))
    }

    /// Orders a certificate for the first of `known` that is due, and returns whether one was.
    /// A failure is stored beside the old certificate.
    pub async fn renew_next(
        &self,
        known: &[(String, HostCertificate)],
        authority: &dyn Authority,
        started_at: Timestamp,
    ) -> Result<bool> {
        let is_due = |state: &HostCertificate| state.is_due(authority.directory(), started_at, self.now());
        let Some((host, _)) = known.iter().find(|(_, state)| is_due(state)) else { return Ok(false) };
        let stored = self.store.get_record(HostCertificate::key(host)).await?;
        let state = self.host_certificate(stored.as_ref());
        let leased = HostCertificate { ordering_until: Some(after(self.now(), LEASE)), ..state.clone() };
        let lease = Write::Put(leased.record(host, self.now()), Expect::still(stored.as_ref()));
        if !is_due(&state) || !self.store.try_commit(vec![lease]).await? {
            return Ok(true);
        }

        tracing::info!(host, "ordering a certificate");
        *self.ordering_for.lock() = Some(host.clone());
        let ordered = timeout(ORDER_LIMIT, self.order(authority, host)).await;
        let ordered = ordered.unwrap_or_else(|_| Err("the authority took too long".into()));
        match &ordered {
            Ok(certificate) => {
                tracing::info!(host, expires_at = %certificate.expires_at, "got a certificate")
            }
            Err(error) => tracing::error!(host, cause = error.cause, "cannot get a certificate"),
        }
        let finish = |state: HostCertificate| match &ordered {
            Ok(certificate) => HostCertificate {
                received_at: self.now(),
                certificate: Some(certificate.clone()),
                ..HostCertificate::default()
            },
            Err(error) => {
                let in_a_row = state.failure.as_ref().map_or(0, |failure| failure.in_a_row) + 1;
                let failure = Failure { cause: error.cause.clone(), at: self.now(), in_a_row };
                HostCertificate { failure: Some(failure), ordering_until: None, challenge: None, ..state }
            }
        };
        self.change_certificate(host, finish).await?;
        *self.ordering_for.lock() = None;
        Ok(true)
    }

    /// For a process that has stopped in the middle of one, so that the next need not wait for its lease.
    pub async fn abandon_order(&self) -> Result<()> {
        let Some(host) = self.ordering_for.lock().take() else { return Ok(()) };
        self.change_certificate(&host, |state| HostCertificate {
            ordering_until: None,
            challenge: None,
            ..state
        })
        .await
    }

    async fn change_certificate(
        &self,
        host: &str,
        change: impl Fn(HostCertificate) -> HostCertificate,
    ) -> Result<()> {
        let change =
            |state: Option<_>| Ok((Some(change(state.unwrap_or_default()).record(host, self.now())), ()));
        update(&*self.store, &HostCertificate::key(host), change).await
    }

    async fn order(&self, authority: &dyn Authority, host: &str) -> Result<Certificate, AuthorityError> {
        let key = AcmeAccount::key(authority.directory());
        let stored = self.store.get_record(key.clone()).await?;
        let account = stored.and_then(|record| self.damage.skip(record.read::<AcmeAccount>()));
        let ordered = match account {
            Some(AcmeAccount(credentials)) => Some(authority.order(&credentials, host).await),
            None => None,
        };
        let order = match ordered {
            None | Some(Err(AuthorityError { needs_new_account: true, .. })) => {
                let account = AcmeAccount(authority.register().await?);
                self.store.overwrite(vec![Record::of(key, &account)]).await?;
                authority.order(&account.0, host).await?
            }
            Some(ordered) => ordered?,
        };
        let challenge = order.challenge();
        self.change_certificate(host, |state| HostCertificate { challenge: challenge.clone(), ..state })
            .await?;
        order.finish().await
    }
}
