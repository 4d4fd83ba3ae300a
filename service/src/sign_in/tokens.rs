//! The record behind a sign-in's cookie, an invitation's link, or a password that waits for its second factor.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::after;
use shortstop_shared::error::Result;
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Stored, Write};

use super::policy::Policy;
use crate::Service;
use crate::accounts::Account;
use crate::secret::Secret;

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Session,
    Invitation,
    Challenge,
}

impl Purpose {
    pub fn key(self, digest: &str) -> Key {
        let name = match self {
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::Challenge => "challenge",
        };
        Key::new(format!("{name}#{digest}"), TokenRecord::KIND)
    }
}

/// How someone showed who they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SignInMethod)]
pub enum Method {
    #[default]
    Password,
    SingleSignOn,
    /// By the link that the first start or `reset-admin` prints, which works with passwords turned off.
    Operator,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TokenRecord {
    pub account: AccountId,
    pub(super) session_era: u64,
    pub(super) ends_at: Timestamp,
    #[serde(default)]
    pub(super) method: Method,
    /// Absent from a sign-in of format 1, which is in no list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) origin: Option<Origin>,
}

/// Where and when a sign-in began, so that its owner can recognise it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    pub at: Timestamp,
    pub browser: String,
    pub address: String,
}

impl Kind for TokenRecord {
    const KIND: &'static str = "pass";
}

impl TokenRecord {
    pub(super) fn new(account: &Account, method: Method, now: Timestamp, length: SignedDuration) -> Self {
        let ends_at = after(now, length);
        Self { account: account.id.clone(), session_era: account.session_era, ends_at, method, origin: None }
    }

    pub(super) fn group(account: &AccountId) -> String {
        format!("sign-ins#{account}")
    }

    pub(super) fn write(&self, key: Key, expect: Expect) -> Write {
        let order = self
            .origin
            .as_ref()
            .map(|origin| format!("{:015}#{}", origin.at.as_millisecond(), key.partition));
        let record = Record::of(key, self).kept_until(self.ends_at);
        Write::Put(
            match order {
                Some(order) => record.listed(Self::group(&self.account), order),
                None => record,
            },
            expect,
        )
    }

    pub(super) fn is_current(&self, account: &Account, now: Timestamp) -> bool {
        now < self.ends_at && self.session_era == account.session_era
    }
}

/// A token that still holds, and what was read with it.
pub(super) struct Held {
    pub token: Stored<TokenRecord>,
    pub account: Account,
    pub policy: Policy,
}

impl Service {
    pub(super) async fn held(&self, key: Key) -> Result<Option<Held>> {
        let Some(token) = self.store.get::<TokenRecord>(key).await? else { return Ok(None) };
        let mut records = self.store.get_many(&[Account::key(&token.value.account), Policy::key()]).await?;
        let policy = Stored::<Policy>::read(records.pop().flatten())?.map_or_default(|policy| policy.value);
        let account = Stored::<Account>::read(records.pop().flatten())?.map(|account| account.value);
        let account = account.filter(|account| token.value.is_current(account, self.now()));
        Ok(account.map(|account| Held { token, account, policy }))
    }

    /// For an invitation or a challenge.
    pub(super) async fn store_token(
        &self,
        purpose: Purpose,
        token: &Secret,
        record: &TokenRecord,
    ) -> Result<()> {
        self.store.try_commit(vec![record.write(purpose.key(&token.digest()), Expect::Anything)]).await?;
        Ok(())
    }
}
