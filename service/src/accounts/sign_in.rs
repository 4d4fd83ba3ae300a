//! Passwords, the one-time links that set them, and sign-ins.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::account::{EmailOwner, email_key, parse_email};
use super::{Account, Caller, Permission, Scope};
use crate::abuse::Guesser;
use crate::field::refusal;
use crate::secret::Secret;
use crate::{Service, password};

pub const SESSION_LENGTH: SignedDuration = days(14);
pub const SHORTEST_PASSWORD: usize = 10;
const INVITATION_LENGTH: SignedDuration = days(7);

/// Stands behind a sign-in's cookie or an invitation's link.
#[derive(Serialize, Deserialize)]
pub(super) struct TokenRecord {
    account: AccountId,
    session_era: u64,
    ends_at: Timestamp,
}

impl Kind for TokenRecord {
    const KIND: &'static str = "pass";
}

const SESSION: &str = "session";
const INVITATION: &str = "invitation";

fn token_key(purpose: &str, token: &Secret) -> Key {
    Key::new(format!("{purpose}#{}", token.digest()), TokenRecord::KIND)
}

fn guess_target(email: &str) -> String {
    format!("sign-in {email}")
}

fn spent_invitation() -> Error {
    let detail = "This link has been used, replaced or has run out. Ask an admin for a new one.";
    Error::new(ErrorCode::InvalidInvitation, detail)
}

impl Service {
    /// A link that sets the account's password once, within a week. It replaces any earlier one.
    pub async fn invite(&self, caller: &Caller, account: &AccountId) -> Result<Secret> {
        caller.require(Permission::Administer)?;
        if *account != caller.account.id && *account == self.deployment().await?.admin {
            let detail =
                "Only the first admin, or `shortstop reset-admin`, can reset the first admin's password.";
            return Err(Error::new(ErrorCode::AdminProtected, detail));
        }
        self.issue_invitation(account).await
    }

    pub(crate) async fn issue_invitation(&self, id: &AccountId) -> Result<Secret> {
        let token = Secret::generate("ssi");
        let invited = self.change_account(id, |account| {
            account.invitation = Some(token.digest());
            Ok(())
        });
        self.store_token(INVITATION, &token, &invited.await?, INVITATION_LENGTH).await?;
        Ok(format!("{}/app/welcome?token={}", self.base_url().await?, token.expose()).into())
    }

    /// The account that an invitation is for. Looking does not use it up.
    pub async fn invited_account(&self, token: &Secret) -> Result<Account> {
        let owner = self.token_owner(INVITATION, token).await?;
        owner.filter(|account| account.invitation == Some(token.digest())).ok_or_else(spent_invitation)
    }

    /// Sets the password, ends the account's other sign-ins, and begins a new one.
    /// `email` is used only if the account has none.
    pub async fn accept_invitation(
        &self,
        token: &Secret,
        email: &str,
        password: &Secret,
        guesser: &Guesser,
    ) -> Result<Secret> {
        let invited = self.invited_account(token).await?;
        let email = invited.email.clone().map_or_else(|| parse_email(email), Ok)?;
        let accept = |account: &mut Account| {
            account
                .invitation
                .as_ref()
                .filter(|open| **open == token.digest())
                .ok_or_else(spent_invitation)?;
            account.email.get_or_insert(email.clone());
            Ok(())
        };
        self.set_password(&invited.id, password, guesser, accept).await
    }

    /// Ends any invitation and every sign-in, and begins a new one. `first` can refuse.
    async fn set_password(
        &self,
        id: &AccountId,
        password: &Secret,
        guesser: &Guesser,
        first: impl Fn(&mut Account) -> Result<()>,
    ) -> Result<Secret> {
        if !(SHORTEST_PASSWORD..=256).contains(&password.expose().chars().count()) {
            return Err(refusal("password", format!("needs {SHORTEST_PASSWORD} to 256 characters")));
        }
        let hash = password::hash(password).await?;
        let changed = self.change_account(id, |account| {
            first(account)?;
            account.invitation = None;
            account.password = Some(hash.clone());
            account.session_era += 1;
            Ok(())
        });
        let account = changed.await?;
        let target = guess_target(account.email.as_deref().unwrap_or_default());
        self.remember_browser(&target, guesser, Some(&hash)).await?;
        self.begin_session(account).await
    }

    /// Returns the token of a new sign-in.
    pub async fn sign_in(&self, email: &str, password: &Secret, guesser: &Guesser) -> Result<Secret> {
        self.begin_session(self.account_opened_by(email, password, guesser).await?).await
    }

    /// Checks a password, within the limit on guesses.
    async fn account_opened_by(&self, email: &str, password: &Secret, guesser: &Guesser) -> Result<Account> {
        let email = parse_email(email)?;
        let account = match self.store.get::<EmailOwner>(email_key(&email)).await? {
            Some(owner) => Some(self.stored_account(&owner.value.0).await?.value),
            None => None,
        };
        let hash = account.as_ref().and_then(|account| account.password.as_ref());
        let is_right = self.attempt(&guess_target(&email), guesser, password, hash).await?;
        let detail = "The e-mail address or the password is wrong.";
        let wrong = || Error::new(ErrorCode::WrongPassword, detail).in_field("password");
        account.filter(|_| is_right).ok_or_else(wrong)
    }

    /// Resets the caller's own password, given the present one. Returns the only sign-in that is left.
    pub async fn change_password(
        &self,
        caller: &Caller,
        present: &Secret,
        new: &Secret,
        guesser: &Guesser,
    ) -> Result<Secret> {
        let email = caller.account.email.as_deref().unwrap_or_default();
        let proven = self.account_opened_by(email, present, guesser).await;
        proven.map_err(|error| error.in_field("present"))?;
        self.set_password(&caller.account.id, new, guesser, |_| Ok(())).await
    }

    /// Never cached, so that a sign-out holds at once everywhere.
    pub async fn signed_in(&self, token: &Secret) -> Result<Option<Caller>> {
        self.deployment().await?;
        let owner = self.token_owner(SESSION, token).await?;
        Ok(owner.and_then(|account| Caller::new(account, Scope::Full, "dashboard").ok()))
    }

    pub async fn sign_out(&self, token: &Secret) -> Result<()> {
        self.store.try_commit(vec![Write::Delete(token_key(SESSION, token), Expect::Anything)]).await?;
        Ok(())
    }

    async fn begin_session(&self, account: Account) -> Result<Secret> {
        let caller = Caller::new(account, Scope::Full, "dashboard")?;
        let token = Secret::generate("sss");
        self.store_token(SESSION, &token, &caller.account, SESSION_LENGTH).await?;
        Ok(token)
    }

    async fn store_token(
        &self,
        purpose: &str,
        token: &Secret,
        account: &Account,
        length: SignedDuration,
    ) -> Result<()> {
        let ends_at = after(self.now(), length);
        let record = TokenRecord { account: account.id.clone(), session_era: account.session_era, ends_at };
        Ok(self
            .store
            .overwrite(vec![Record::of(token_key(purpose, token), &record).kept_until(ends_at)])
            .await?)
    }

    async fn token_owner(&self, purpose: &str, token: &Secret) -> Result<Option<Account>> {
        let stored = self.store.get::<TokenRecord>(token_key(purpose, token)).await?;
        let Some(record) = stored.map(|record| record.value).filter(|record| self.now() < record.ends_at)
        else {
            return Ok(None);
        };
        let account = self.stored_account(&record.account).await?.value;
        Ok((account.session_era == record.session_era).then_some(account))
    }
}
