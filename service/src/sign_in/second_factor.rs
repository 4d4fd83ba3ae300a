//! Codes from an authenticator (TOTP), and the recovery codes that stand in for them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Write};
use totp_rs::{Builder, Totp};
use utoipa::ToSchema;

use super::sessions::Entrant;
use super::tokens::{Held, Purpose};
use crate::Service;
use crate::abuse::Guesser;
use crate::accounts::{Account, ActorRecord, Caller, Permission, SecondFactor};
use crate::field::refusal;
use crate::secret::{Secret, digest, same};

/// For one account in a quarter of an hour. Only someone who has its password can use up those for signing in.
const WRONG_CODES: u32 = 5;
const RECOVERY_CODES: usize = 10;
/// Without the characters that are mistaken for each other. Sixteen of them are 79 bits.
const RECOVERY_ALPHABET: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";

/// What an authenticator needs. Nothing is stored until a code shows that it has arrived.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Enrolment {
    /// In base32.
    pub secret: String,
    /// An `otpauth:` address, for a QR code.
    pub uri: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EnrolmentRequest {
    #[schema(value_type = String, format = Password)]
    pub password: Secret,
    #[schema(value_type = String)]
    pub secret: Secret,
    /// The authenticator's present code.
    #[schema(value_type = String)]
    pub code: Secret,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RecoveryCodes {
    /// Shown this once. Each works once, in place of a code.
    pub recovery_codes: Vec<String>,
}

fn authenticator(secret: &Secret, builder: Builder) -> Result<Totp> {
    let secret = totp_rs::Secret::try_from_base32(secret.expose()).ok();
    let totp = secret.and_then(|secret| builder.with_secret(secret).build().ok());
    totp.ok_or_else(|| refusal("secret", "must be at least 16 bytes, in base32".into()))
}

/// As people type or paste it: in any case, with spaces or hyphens.
fn plain(code: &str) -> String {
    code.chars().filter(char::is_ascii_alphanumeric).map(|character| character.to_ascii_lowercase()).collect()
}

fn wrong_code() -> Error {
    let detail =
        "That code is wrong, or has been used. Wait for the next one, and check your device's clock.";
    Error::new(ErrorCode::WrongCode, detail).in_field("code")
}

impl RecoveryCodes {
    fn generate() -> Self {
        let character = |_| char::from(RECOVERY_ALPHABET[rand::random_range(..RECOVERY_ALPHABET.len())]);
        let code = |_| [(); 4].map(|()| (0..4).map(character).collect::<String>()).join("-");
        Self { recovery_codes: (0..RECOVERY_CODES).map(code).collect() }
    }
}

impl SecondFactor {
    fn new(secret: &Secret, code: &Secret, now: Timestamp) -> Result<(Self, RecoveryCodes)> {
        let mut factor = Self { secret: secret.clone(), last_step: 0, recovery_codes: Vec::new() };
        factor.spend(code, now)?;
        let codes = RecoveryCodes::generate();
        factor.recovery_codes = codes.recovery_codes.iter().map(|code| digest(&[&plain(code)])).collect();
        Ok((factor, codes))
    }

    /// Takes a code of this period or one next to it, or a recovery code, so that it never works again.
    fn spend(&mut self, code: &Secret, now: Timestamp) -> Result<()> {
        let code = plain(code.expose());
        let step = authenticator(&self.secret, Builder::new())?.check(&code, now.as_second().unsigned_abs());
        if let Some(step) = step.filter(|step| *step > self.last_step) {
            self.last_step = step;
            return Ok(());
        }
        let given = digest(&[&code]);
        let at = self.recovery_codes.iter().position(|unused| same(unused, &given)).ok_or_else(wrong_code)?;
        self.recovery_codes.remove(at);
        Ok(())
    }
}

fn install(account: &mut Account, factor: &SecondFactor) -> Result<()> {
    match account.second_factor.replace(factor.clone()) {
        Some(_) => {
            Err(Error::new(ErrorCode::InvalidField, "This account has a second factor. Remove that first."))
        }
        None => Ok(()),
    }
}

impl Service {
    /// With a new secret, unless one that was shown before is given.
    pub async fn enrolment(&self, account: &Account, shown: Option<Secret>) -> Result<Enrolment> {
        let secret = shown.unwrap_or_else(|| totp_rs::Secret::new_stack(rand::random()).to_base32().into());
        // A colon would end the label's first part.
        let name = account.email.as_ref().unwrap_or(&account.name).replace(':', " ");
        let issuer = format!("Shortstop {}", self.directory().await?.base_host()).replace(':', " ");
        let totp = authenticator(&secret, Builder::new().with_account_name(name).with_issuer(Some(issuer)))?;
        Ok(Enrolment { secret: secret.expose().to_owned(), uri: totp.to_url().map_err(Error::internal)? })
    }

    pub async fn begin_enrolment(&self, caller: &Caller) -> Result<Enrolment> {
        caller.require(Permission::Roam)?;
        self.enrolment(&caller.account, None).await
    }

    /// Ends the account's other sign-ins.
    pub async fn add_second_factor(
        &self,
        caller: &Caller,
        request: &EnrolmentRequest,
        guesser: &Guesser,
    ) -> Result<RecoveryCodes> {
        self.require_own_password(caller, &request.password, guesser).await?;
        let (factor, codes) = SecondFactor::new(&request.secret, &request.code, self.now())?;
        self.change_and_sign_out_others(caller, "account.second_factor_added", |account| {
            install(account, &factor)
        })
        .await?;
        Ok(codes)
    }

    /// Takes a code, or a recovery code. Where a second factor is required, the next sign-in sets one up.
    pub async fn remove_second_factor(&self, caller: &Caller, code: &Secret) -> Result<()> {
        caller.require(Permission::Roam)?;
        let remove = |account: &mut Account| {
            let mut factor = account
                .second_factor
                .take()
                .ok_or_else(|| Error::not_found("This account has no second factor."))?;
            factor.spend(code, self.now())
        };
        let by = &caller.into();
        let removing = self.change_account(&caller.account.id, ("account.second_factor_removed", by), remove);
        self.guessing("removal", &caller.account, removing).await.map(drop)
    }

    /// The account whose password has been given, if `token` is a challenge that still waits.
    pub async fn challenged_account(&self, token: &Secret) -> Result<Option<Account>> {
        Ok(self.held(Purpose::Challenge.key(&token.digest())).await?.map(|held| held.account))
    }

    /// Returns the token of a new sign-in. An account without a second factor gets one, from `secret`.
    pub async fn answer_challenge(
        &self,
        token: &Secret,
        (code, secret): (&Secret, &Secret),
        entrant: &Entrant,
    ) -> Result<(Secret, Option<RecoveryCodes>)> {
        let key = Purpose::Challenge.key(&token.digest());
        let late = || Error::new(ErrorCode::StaleForm, "That took too long. Sign in again.");
        let Held { token: challenge, account, .. } = self.held(key.clone()).await?.ok_or_else(late)?;
        let (id, by) = (&account.id, &ActorRecord::in_person(&account));
        // The password may be changed while this is under way.
        let still =
            |latest: &Account| challenge.value.is_current(latest, self.now()).then_some(()).ok_or_else(late);
        let (account, codes) = if account.second_factor.is_some() {
            let spend = |account: &mut Account| {
                still(account)?;
                account.second_factor.as_mut().ok_or_else(late)?.spend(code, self.now())
            };
            (
                self.guessing("sign-in", &account, self.change_account(id, ("account.code_used", by), spend))
                    .await?,
                None,
            )
        } else {
            let (factor, codes) = SecondFactor::new(secret, code, self.now())?;
            let add = |account: &mut Account| {
                still(account)?;
                account.session_era += 1;
                install(account, &factor)
            };
            (self.change_account(id, ("account.second_factor_added", by), add).await?, Some(codes))
        };
        self.store.try_commit(vec![Write::Delete(key, Expect::Anything)]).await?;
        Ok((self.begin_session(&account, challenge.value.method, entrant).await?, codes))
    }

    /// Charged first, so that guesses sent all at once are counted too.
    async fn guessing(
        &self,
        purpose: &str,
        account: &Account,
        guess: impl Future<Output = Result<Account>>,
    ) -> Result<Account> {
        let throttle = self.throttle(&["codes for", purpose, &account.id.0], WRONG_CODES).await?;
        throttle.charge().await?;
        let account = guess.await?;
        throttle.refund().await?;
        Ok(account)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From RFC 6238's table, cut to six digits.
    #[test]
    fn a_code_works_once_and_only_about_its_time() {
        let secret = Secret::from("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ");
        let at = |second| Timestamp::from_second(second).unwrap();
        let (mut factor, codes) = SecondFactor::new(&secret, &"287 082".into(), at(59)).unwrap();
        let mut spend = |code: &str, second| factor.spend(&code.into(), at(second)).is_ok();
        assert!(!spend("287082", 59) && !spend("", 59) && !spend("081804", 1_111_111_109 + 60));
        assert!(spend("050471", 1_111_111_111 - 30) && !spend("081804", 1_111_111_109));
        let recovery = codes.recovery_codes[3].to_uppercase();
        assert!(spend(&recovery, 0) && !spend(&recovery, 0));
    }
}
