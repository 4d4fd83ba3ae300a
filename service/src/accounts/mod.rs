//! Accounts, their keys and sign-ins, and what each may do.

mod administration;
mod caller;
mod keys;
mod sign_in;

pub use administration::{AccountPatch, AccountView, CreatedAccount, NewAccount};
pub use caller::{Caller, Permission, Scope};
use jiff::Timestamp;
pub(crate) use keys::KnownKeys;
pub use keys::{CreatedKey, KeyGrant, NewKey};
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, PasswordHash};
use shortstop_shared::store::{Commit, Expect, Key, Kind, Record, Stored, Write};
pub use sign_in::{SESSION_LENGTH, SHORTEST_PASSWORD};

use crate::Service;
use crate::contention::Retries;
use crate::field::{line, refusal};
use crate::secret::random_text;

const ALL_ACCOUNTS: &str = "accounts";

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
struct EmailOwner(AccountId);

impl Kind for EmailOwner {
    const KIND: &'static str = "email";
}

fn email_key(email: &str) -> Key {
    Key::new(format!("email#{email}"), EmailOwner::KIND)
}

fn parse_email(text: &str) -> Result<String> {
    let email = line("email", text, 254)?.to_lowercase();
    match email.split_once('@') {
        Some((name, host)) if !name.is_empty() && !host.is_empty() && !email.contains(' ') => Ok(email),
        _ => Err(refusal("email", "must look like name@example.org".into())),
    }
}

fn email_taken(email: &Option<String>) -> Error {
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

    fn partition(id: &AccountId) -> String {
        format!("account#{id}")
    }

    fn key(id: &AccountId) -> Key {
        Key::new(Self::partition(id), Self::KIND)
    }

    pub(crate) fn record(&self) -> Record {
        let order = format!("{:015}#{}", self.created_at.as_millisecond(), self.id);
        Record::of(Self::key(&self.id), self).listed(ALL_ACCOUNTS, order)
    }

    fn email_claim(&self) -> Option<Write> {
        let key = email_key(self.email.as_ref()?);
        Some(Write::insert(Record::of(key, &EmailOwner(self.id.clone()))))
    }
}

/// Ids are made here, so anything else in one is no id, and must not reach the store as a key.
pub(crate) fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

impl Service {
    pub(crate) async fn stored_account(&self, id: &AccountId) -> Result<Stored<Account>> {
        let found = if is_id(&id.0) { self.store.get(Account::key(id)).await? } else { None };
        found.ok_or_else(|| Error::not_found(format!("There is no account {}.", quoted(&id.0))))
    }

    async fn change_account(
        &self,
        id: &AccountId,
        change: impl Fn(&mut Account) -> Result<()>,
    ) -> Result<Account> {
        let mut retries = Retries::new();
        loop {
            let Stored { value: before, stamp } = self.stored_account(id).await?;
            let mut account = before.clone();
            change(&mut account)?;
            let mut writes = vec![Write::Put(account.record(), Expect::Unchanged(stamp))];
            if account.email != before.email {
                writes.extend(account.email_claim());
                writes.extend(before.email.map(|old| Write::Delete(email_key(&old), Expect::Anything)));
            }
            match self.store.commit(writes).await? {
                Commit::Done => {
                    self.known_keys.clear();
                    return Ok(account);
                }
                Commit::Refused(failed) if failed.contains(&0) => retries.wait().await?,
                Commit::Refused(_) => return Err(email_taken(&account.email)),
            }
        }
    }
}
