//! An account as it is stored, and its hold on an e-mail address.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, PasswordHash};
use shortstop_shared::store::{Key, Kind, Record, Write};

use crate::field::{line, refusal};
use crate::secret::random_text;
use crate::settings::Settings;

pub(super) const ALL_ACCOUNTS: &str = "accounts";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    pub email: Option<String>,
    pub admin: bool,
    pub suspended: bool,
    /// The deployment's default if absent.
    pub links_per_hour: Option<u64>,
    pub created_at: Timestamp,
    pub password: Option<PasswordHash>,
    /// Raised to end every sign-in.
    pub session_era: u64,
    /// The digest of the one link that can set the password now.
    pub invitation: Option<String>,
}

impl Kind for Account {
    const KIND: &'static str = "account";
}

/// Keeps an address to one account.
#[derive(Serialize, Deserialize)]
pub(super) struct EmailOwner(pub AccountId);

impl Kind for EmailOwner {
    const KIND: &'static str = "email";
}

pub(super) fn email_key(email: &str) -> Key {
    Key::new(format!("email#{email}"), EmailOwner::KIND)
}

pub(super) fn parse_email(text: &str) -> Result<String> {
    let email = line("email", text, 254)?.to_lowercase();
    match email.split_once('@') {
        Some((name, host)) if !name.is_empty() && !host.is_empty() && !email.contains(' ') => Ok(email),
        _ => Err(refusal("email", "must look like name@example.org".into())),
    }
}

pub(super) fn email_taken(email: &Option<String>) -> Error {
    let detail = format!("Another account has the address {}.", quoted(email.as_deref().unwrap_or_default()));
    Error::new(ErrorCode::EmailTaken, detail).in_field("email")
}

impl Account {
    pub(crate) fn new(name: String, now: Timestamp) -> Self {
        Self {
            id: AccountId(random_text(12).into()),
            name,
            email: None,
            admin: false,
            suspended: false,
            links_per_hour: None,
            created_at: now,
            password: None,
            session_era: 0,
            invitation: None,
        }
    }

    /// It has no record, so no list of accounts shows it. Its limit allows a run every minute.
    pub(crate) fn doctor() -> Self {
        let account = Self::new("shortstop doctor".into(), Timestamp::UNIX_EPOCH);
        Self { id: AccountId::DOCTOR, links_per_hour: Some(1_000), ..account }
    }

    /// None for an admin.
    pub(crate) fn hourly_limit(&self, settings: &Settings) -> Option<u64> {
        (!self.admin).then(|| self.links_per_hour.unwrap_or(settings.links_per_hour))
    }

    pub(super) fn partition(id: &AccountId) -> String {
        format!("account#{id}")
    }

    pub(super) fn key(id: &AccountId) -> Key {
        Key::new(Self::partition(id), Self::KIND)
    }

    pub(crate) fn record(&self) -> Record {
        let order = format!("{:015}#{}", self.created_at.as_millisecond(), self.id);
        Record::of(Self::key(&self.id), self).listed(ALL_ACCOUNTS, order)
    }

    pub(super) fn email_claim(&self) -> Option<Write> {
        let key = email_key(self.email.as_ref()?);
        Some(Write::insert(Record::of(key, &EmailOwner(self.id.clone()))))
    }
}

/// Ids are made here, so anything else in one is no id, and must not reach the store as a key.
pub(crate) fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
