//! The one check that every destination passes, however it arrives.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::directory::{Directory, host_name};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, LinkKey};
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::lookalike::imitating_label;
use super::reputation::Verdict;
use crate::Service;
use crate::accounts::Caller;
use crate::destination::Destination;

/// A name that can never resolve.
pub const DOCTORS_DESTINATION: &str = "doctor.invalid";
pub(crate) const RECHECKS: &str = "rechecks";
/// So that URLs that never get an answer do not pile up.
const RECHECK_DAYS: i64 = 30;

/// A link that was let through while the reputation service was down, or asked at its full rate.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recheck(pub LinkKey);

impl Kind for Recheck {
    const KIND: &'static str = "recheck";
}

impl Verdict {
    /// What to write with the link, so that an unanswered question is asked again.
    pub fn follow_up(self, key: &LinkKey, now: Timestamp) -> Option<Write> {
        matches!(self, Self::Unknown | Self::Deferred).then(|| {
            let record = Record::of(Key::new(format!("recheck#{key}"), Recheck::KIND), &Recheck(key.clone()))
                .kept_until(after(now, days(RECHECK_DAYS)));
            Write::Put(
                record.listed(RECHECKS, format!("{:015}#{key}", now.as_millisecond())),
                Expect::Anything,
            )
        })
    }
}

fn blocked(code: ErrorCode, detail: String) -> Error {
    Error::new(code, detail).in_field("url")
}

impl Service {
    /// Refuses what must not be linked to. Never returns [`Verdict::Dangerous`].
    pub(crate) async fn screen(&self, caller: &Caller, destinations: &[Destination]) -> Result<Verdict> {
        if caller.account.id == AccountId::DOCTOR {
            // Its links are in no one's list, so they must lead nowhere.
            let detail = format!("The doctor's links lead to {DOCTORS_DESTINATION}.");
            let is_harmless = destinations.iter().all(|url| url.host() == DOCTORS_DESTINATION);
            return is_harmless.then_some(Verdict::Clean).ok_or_else(|| blocked(ErrorCode::Blocked, detail));
        }
        let directory = self.directory().await?;
        for destination in destinations.iter().filter(|url| url.is_web()) {
            self.refuse_own_address(&directory, caller, destination)?;
            if let Some(label) = imitating_label(destination.host()) {
                let detail =
                    format!("{} in the host mixes scripts to look like another name.", quoted(&label));
                return Err(blocked(ErrorCode::DeceptiveHost, detail));
            }
        }
        if let Some(entry) = self.blocking_entries(destinations).await?.into_iter().flatten().next() {
            return Err(blocked(
                ErrorCode::Blocked,
                format!("The blocklist entry {} covers this URL.", quoted(&entry)),
            ));
        }
        let Some(reputation) = &self.reputation else { return Ok(Verdict::Clean) };
        let urls = destinations.iter().map(|url| url.url().as_str()).collect();
        match reputation.ask(&caller.answerable().id, urls).await {
            Verdict::Dangerous => {
                Err(blocked(ErrorCode::Blocked, "Web Risk lists this URL as dangerous.".into()))
            }
            verdict => Ok(verdict),
        }
    }

    /// A link to a link could loop, and would hide its real destination from these checks.
    pub(crate) fn refuse_own_address(
        &self,
        directory: &Directory,
        caller: &Caller,
        destination: &Destination,
    ) -> Result<()> {
        let (host, base, reached) = (destination.host(), directory.base_authority(), caller.reached.as_str());
        let is_our_host = directory.registered(host).is_some()
            || [base, reached].iter().any(|own| host_name(own).eq_ignore_ascii_case(host));
        // Another port on the same machine is another service.
        let is_our_port = || {
            let port = destination.url().port().map(|port| format!(":{port}"));
            port.is_none_or(|port| base.ends_with(&port) || reached.ends_with(&port))
        };
        if is_our_host && is_our_port() {
            let detail = "This URL leads to the shortener itself. Shorten the final destination instead.";
            return Err(Error::new(ErrorCode::OwnAddress, detail).in_field("url"));
        }
        Ok(())
    }
}
