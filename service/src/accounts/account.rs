//! An account as it is stored, and its hold on an e-mail address and an identity.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, PasswordHash, WorkspaceId};
use shortstop_shared::store::{Key, Kind, Record, Upgrade, Write};

use crate::field::{line, refusal};
use crate::secret::{Secret, digest, random_text, store_exposed};
use crate::settings::Settings;

pub(crate) const ALL_ACCOUNTS: &str = "accounts";
/// Stands wherever a removed account's name did.
pub(crate) const FORMER_MEMBER: &str = "A former member";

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
    /// The address that an admin or the provider vouched for. It counts only while it is still `email`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouched_email: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_factor: Option<SecondFactor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    #[serde(default, skip_serializing_if = "Standing::is_person")]
    pub standing: Standing,
}

impl Kind for Account {
    const KIND: &'static str = "account";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        let is_plain = self.second_factor.is_none() && self.identity.is_none() && self.standing.is_person();
        if is_plain { 1 } else { 2 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Person,
    /// Stands for a service key wherever a person's id or name would.
    Service,
    Removed {
        links_to: WorkspaceId,
    },
}

impl Standing {
    pub fn is_person(&self) -> bool {
        *self == Self::Person
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecondFactor {
    /// In base32.
    #[serde(serialize_with = "store_exposed")]
    pub(crate) secret: Secret,
    /// The period of the last code that was taken. Only a later one works.
    pub(crate) last_step: u64,
    /// The digests of the unused recovery codes.
    pub recovery_codes: Vec<String>,
}

/// Who someone is to a provider of single sign-on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

impl Identity {
    pub(super) fn key(&self) -> Key {
        Key::new(format!("identity#{}", digest(&[&self.issuer, &self.subject])), IdentityOwner::KIND)
    }
}

/// Keeps an identity to one account.
#[derive(Serialize, Deserialize)]
pub(super) struct IdentityOwner(pub AccountId);

impl Kind for IdentityOwner {
    const KIND: &'static str = "identity";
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

pub(crate) fn parse_email(text: &str) -> Result<String> {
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
    pub(super) const DOCTORS_NAME: &str = "shortstop doctor";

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
            vouched_email: None,
            second_factor: None,
            identity: None,
            standing: Standing::Person,
        }
    }

    /// Whether the address can be believed. One types one's own only together with a first password.
    pub fn has_confirmed_email(&self) -> bool {
        self.email.is_some() && (self.vouched_email == self.email || self.password.is_none())
    }

    pub fn is_joined_at(&self, issuer: &str) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.issuer == issuer)
    }

    pub(crate) fn vouch_for(&mut self, email: Option<String>) {
        (self.email, self.vouched_email) = (email.clone(), email);
    }

    /// It has no record, so no list of accounts shows it. Its limit allows a run every minute.
    pub(crate) fn doctor() -> Self {
        let account = Self::new(Self::DOCTORS_NAME.into(), Timestamp::UNIX_EPOCH);
        Self { id: AccountId::DOCTOR, links_per_hour: Some(1_000), ..account }
    }

    /// None for an admin.
    pub(crate) fn hourly_limit(&self, settings: &Settings) -> Option<u64> {
        (!self.admin).then(|| self.links_per_hour.unwrap_or(settings.links_per_hour))
    }

    pub(crate) fn key(id: &AccountId) -> Key {
        Key::new(format!("account#{id}"), Self::KIND)
    }

    pub(crate) fn record(&self) -> Record {
        let order = format!("{:015}#{}", self.created_at.as_millisecond(), self.id);
        let record = Record::of(Self::key(&self.id), self);
        if self.standing.is_person() { record.listed(ALL_ACCOUNTS, order) } else { record }
    }

    /// The records that lead to it from its address and its identity.
    pub(super) fn pointers(&self) -> impl Iterator<Item = Record> + use<> {
        let email =
            self.email.as_ref().map(|email| Record::of(email_key(email), &EmailOwner(self.id.clone())));
        let identity =
            self.identity.as_ref().map(|own| Record::of(own.key(), &IdentityOwner(self.id.clone())));
        email.into_iter().chain(identity)
    }

    /// For a new account. They fail if its address or identity is another's.
    pub(crate) fn inserts(&self) -> Vec<Write> {
        self.pointers().chain([self.record()]).map(Write::insert).collect()
    }

    /// What the audit log tells of it.
    pub(crate) fn audited(&self) -> serde_json::Value {
        serde_json::json!({
            "name": self.name,
            "email": self.email,
            "email_confirmed": self.has_confirmed_email(),
            "admin": self.admin,
            "suspended": self.suspended,
            "links_per_hour": self.links_per_hour,
            "recovery_codes": self.second_factor.as_ref().map(|factor| factor.recovery_codes.len()),
            "second_factor": self.second_factor.is_some(),
            "single_sign_on": self.identity.is_some(),
        })
    }
}

/// Ids are made here, so anything else in one is no id, and must not reach the store as a key.
pub(crate) fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
