//! A host's certificate and the state of its renewal, and the account, as they are stored.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days, is_within};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::authority::Certificate;
use crate::secret::digest;

/// Doubling from here keeps under Let's Encrypt's five failures an hour.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_mins(2);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HostCertificate {
    pub certificate: Option<Certificate>,
    /// When that arrived, by our own clock.
    pub(super) received_at: Timestamp,
    /// Until then, an instance is ordering one.
    pub(super) ordering_until: Option<Timestamp>,
    pub(super) challenge: Option<String>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub cause: String,
    pub(super) at: Timestamp,
    pub(super) in_a_row: u32,
}

impl Kind for HostCertificate {
    const KIND: &'static str = "certificate";
}

impl HostCertificate {
    pub(super) fn key(host: &str) -> Key {
        Key::new("certificates", host)
    }

    /// The record of a host that was removed goes by itself.
    pub(super) fn record(&self, host: &str, now: Timestamp) -> Record {
        let end = self.certificate.as_ref().map_or(now, |certificate| certificate.expires_at.max(now));
        Record::of(Self::key(host), self).kept_until(after(end, days(30)))
    }

    /// Lifetimes are shrinking, so every wait is a fraction of one. `started_at` is when this process began:
    /// an operator who has mended the cause and restarted should not wait out a long pause.
    pub(super) fn is_due(&self, directory: &str, started_at: Timestamp, now: Timestamp) -> bool {
        let lifetime =
            |certificate: &Certificate| certificate.starts_at.duration_until(certificate.expires_at);
        let is_good = |certificate: &Certificate| {
            // Each process replaces another authority's only once, and a wrong clock cannot order without end.
            let is_ours = certificate.issuer == directory || self.received_at >= started_at;
            let third = lifetime(certificate) / 3;
            is_ours
                && (now.duration_until(certificate.expires_at) > third
                    || is_within(third, self.received_at, now))
        };
        let is_pausing = |failure: &Failure| {
            let doublings =
                if failure.at < started_at { 0 } else { failure.in_a_row.saturating_sub(1).min(8) };
            let longest =
                self.certificate.as_ref().map_or(LONGEST_PAUSE, |certificate| lifetime(certificate) / 30);
            now < after(failure.at, (FIRST_PAUSE * (1 << doublings)).min(longest).min(LONGEST_PAUSE))
        };
        !self.certificate.as_ref().is_some_and(is_good)
            && !self.failure.as_ref().is_some_and(is_pausing)
            && self.ordering_until.is_none_or(|until| until <= now)
    }
}

/// The credentials, as the authority's client gave them.
#[derive(Serialize, Deserialize)]
pub(super) struct AcmeAccount(pub String);

impl Kind for AcmeAccount {
    const KIND: &'static str = "acme-account";
}

impl AcmeAccount {
    pub fn key(directory: &str) -> Key {
        Key::new(Self::KIND, digest(&[directory]))
    }
}

/// After a restore, the certificate that lasts longer.
pub(crate) fn carry_over(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    let end = |record: &Record| {
        record.read().map(|host: HostCertificate| host.certificate.map(|own| own.expires_at))
    };
    let is_newer = end(old)? > restored.map(end).transpose()?.flatten();
    Ok(is_newer.then(|| Write::Put(old.clone(), Expect::still(restored))).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn issued(lifetime: SignedDuration) -> HostCertificate {
        let (chain, key, issuer) = (String::new(), String::new(), "ca".into());
        let certificate = Certificate { chain, key, starts_at: START, expires_at: START + lifetime, issuer };
        HostCertificate { certificate: Some(certificate), ..HostCertificate::default() }
    }

    /// In minutes after `START`.
    fn first_due(host: &HostCertificate, directory: &str, started_at: Timestamp) -> i64 {
        (0..)
            .find(|minutes| host.is_due(directory, started_at, START + SignedDuration::from_mins(*minutes)))
            .unwrap()
    }

    #[test]
    fn a_certificate_is_renewed_after_two_thirds_of_its_life_or_for_another_authority() {
        assert_eq!(first_due(&issued(days(90)), "ca", START), 60 * 24 * 60);
        assert_eq!(first_due(&issued(days(6)), "ca", START), 4 * 24 * 60);
        assert_eq!(first_due(&issued(days(90)), "another", START), 0);
    }

    #[test]
    fn one_that_has_just_arrived_is_not_ordered_again() {
        let fresh = HostCertificate { received_at: START, ..issued(days(90)) };
        assert!(!fresh.is_due("another", START, START));
        let wrong_time = START + days(400);
        assert!(!HostCertificate { received_at: wrong_time, ..fresh }.is_due("ca", START, wrong_time));
    }

    #[test]
    fn failures_back_off_until_a_restart() {
        let failed = |in_a_row| HostCertificate {
            failure: Some(Failure { cause: String::new(), at: START, in_a_row }),
            ..HostCertificate::default()
        };
        assert_eq!(
            [1, 2, 3, 5, 6, 999].map(|count| first_due(&failed(count), "ca", START)),
            [2, 4, 8, 32, 60, 60]
        );
        assert_eq!(first_due(&failed(999), "ca", START + SignedDuration::from_secs(1)), 2);
    }
}
