//! Passwords, and the one-time links that set them.

use jiff::SignedDuration;
use shortstop_shared::clock::days;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{AccountId, PasswordHash};

use super::policy::Policy;
use super::sessions::Entrant;
use super::tokens::{Held, Method, Purpose, TokenRecord};
use crate::abuse::Guesser;
use crate::accounts::{Account, ActorRecord, Caller, Permission, parse_email};
use crate::field::refusal;
use crate::secret::Secret;
use crate::{Service, password};

pub const SHORTEST_PASSWORD: usize = 10;
const INVITATION_LENGTH: SignedDuration = days(7);
/// Long enough to install an authenticator.
const CHALLENGE_LENGTH: SignedDuration = SignedDuration::from_mins(15);

/// What a right password earns.
pub enum Admission {
    SignedIn(Secret),
    /// The token of a sign-in that waits for a second factor, or for one to be set up.
    Challenged(Secret),
}

fn guess_target(email: &str) -> String {
    format!("sign-in {email}")
}

fn spent_invitation() -> Error {
    let detail = "This link has been used, replaced or has run out. Ask an admin for a new one.";
    Error::new(ErrorCode::InvalidInvitation, detail)
}

async fn new_hash(password: &Secret) -> Result<PasswordHash> {
    if !(SHORTEST_PASSWORD..=256).contains(&password.expose().chars().count()) {
        return Err(refusal("password", format!("needs {SHORTEST_PASSWORD} to 256 characters")));
    }
    password::hash(password).await
}

impl Account {
    /// Ends any invitation and every sign-in.
    fn set_password(&mut self, hash: &PasswordHash) {
        self.vouched_email = self.email.clone().filter(|_| self.has_confirmed_email());
        (self.password, self.invitation) = (Some(hash.clone()), None);
        self.session_era += 1;
    }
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
        self.sign_in_policy().await?.require_passwords()?;
        self.issue_invitation(account, Method::Password, &caller.into()).await
    }

    pub(crate) async fn issue_invitation(
        &self,
        id: &AccountId,
        method: Method,
        by: &ActorRecord,
    ) -> Result<Secret> {
        let token = Secret::generate("ssi");
        let invite = |account: &mut Account| {
            account.invitation = Some(token.digest());
            Ok(())
        };
        let invited = self.change_account(id, ("account.password_reset", by), invite).await?;
        let record = TokenRecord::new(&invited, method, self.now(), INVITATION_LENGTH);
        self.store_token(Purpose::Invitation, &token, &record).await?;
        Ok(format!("{}/app/welcome?token={}", self.base_url().await?, token.expose()).into())
    }

    /// The account that an invitation is for. Looking does not use it up.
    pub async fn invited_account(&self, token: &Secret) -> Result<Account> {
        Ok(self.invitation(token).await?.account)
    }

    async fn invitation(&self, token: &Secret) -> Result<Held> {
        let held = self.held(Purpose::Invitation.key(&token.digest())).await?;
        let held = held
            .filter(|held| held.account.invitation == Some(token.digest()))
            .ok_or_else(spent_invitation)?;
        if held.token.value.method != Method::Operator {
            held.policy.require_passwords()?;
        }
        Ok(held)
    }

    /// Sets the password, and ends the account's sign-ins. `email` is used only if the account has none.
    pub async fn accept_invitation(
        &self,
        token: &Secret,
        email: &str,
        password: &Secret,
        entrant: &Entrant,
    ) -> Result<Admission> {
        let Held { token: record, account: invited, policy } = self.invitation(token).await?;
        let email = invited.email.clone().map_or_else(|| parse_email(email), Ok)?;
        let hash = new_hash(password).await?;
        let accept = |account: &mut Account| {
            if account.invitation != Some(token.digest()) {
                return Err(spent_invitation());
            }
            // In this order, so that an address typed here is not taken for an admin's.
            account.set_password(&hash);
            account.email.get_or_insert(email.clone());
            // It may be what was lost.
            account.second_factor.take_if(|_| record.value.method == Method::Operator);
            Ok(())
        };
        let by = &ActorRecord::in_person(&invited);
        let account = self.change_account(&invited.id, ("account.password_set", by), accept).await?;
        self.remember_browser(&guess_target(&email), &entrant.guesser, Some(&hash)).await?;
        self.admit(&account, record.value.method, &policy, entrant).await
    }

    pub async fn sign_in(&self, email: &str, password: &Secret, entrant: &Entrant) -> Result<Admission> {
        let policy = self.sign_in_policy().await?;
        policy.require_passwords()?;
        let account = self.account_opened_by(email, password, &entrant.guesser).await?;
        self.admit(&account, Method::Password, &policy, entrant).await
    }

    /// Sets the caller's own password, given the present one. Returns the only sign-in that is left:
    /// a new one, since the reason may be that the cookie was stolen.
    pub async fn change_password(
        &self,
        caller: &Caller,
        present: &Secret,
        new: &Secret,
        entrant: &Entrant,
    ) -> Result<Secret> {
        self.sign_in_policy().await?.require_passwords()?;
        self.require_own_password(caller, present, &entrant.guesser)
            .await
            .map_err(|error| error.in_field("present"))?;
        let hash = new_hash(new).await?;
        let change = |account: &mut Account| {
            account.set_password(&hash);
            Ok(())
        };
        let account =
            self.change_account(&caller.account.id, ("account.password_set", &caller.into()), change).await?;
        let target = guess_target(account.email.as_deref().unwrap_or_default());
        self.remember_browser(&target, &entrant.guesser, Some(&hash)).await?;
        self.begin_session(&account, Method::Password, entrant).await
    }

    /// So that a stolen sign-in or key cannot lock the owner out.
    pub(super) async fn require_own_password(
        &self,
        caller: &Caller,
        password: &Secret,
        guesser: &Guesser,
    ) -> Result<()> {
        caller.require(Permission::Roam)?;
        let Some(email) = &caller.account.email else {
            return Err(Error::new(ErrorCode::WrongPassword, "This account has no password."));
        };
        self.account_opened_by(email, password, guesser).await.map(drop)
    }

    /// Checks a password, within the limit on guesses.
    async fn account_opened_by(&self, email: &str, password: &Secret, guesser: &Guesser) -> Result<Account> {
        let email = parse_email(email)?;
        let account = self.account_with_email(&email).await?;
        let hash = account.as_ref().and_then(|account| account.password.as_ref());
        let is_right = self.attempt(&guess_target(&email), guesser, password, hash).await?;
        let detail = "The e-mail address or the password is wrong.";
        let wrong = || Error::new(ErrorCode::WrongPassword, detail).in_field("password");
        account.filter(|_| is_right).ok_or_else(wrong)
    }

    async fn admit(
        &self,
        account: &Account,
        method: Method,
        policy: &Policy,
        entrant: &Entrant,
    ) -> Result<Admission> {
        // A suspended account is told so at once.
        if account.suspended || (account.second_factor.is_none() && !policy.requires_second_factor) {
            return self.begin_session(account, method, entrant).await.map(Admission::SignedIn);
        }
        let (token, record) =
            (Secret::generate("ssc"), TokenRecord::new(account, method, self.now(), CHALLENGE_LENGTH));
        self.store_token(Purpose::Challenge, &token, &record).await?;
        Ok(Admission::Challenged(token))
    }
}
