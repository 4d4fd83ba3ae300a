//! Sign-ins: beginning, recognising, listing and ending them.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_shared::clock::days;
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::store::{Expect, Key, Stored, Write};

use super::policy::Policy;
use super::tokens::{Held, Method, Origin, Purpose, TokenRecord};
use crate::Service;
use crate::abuse::Guesser;
use crate::accounts::{Account, ActorRecord, Caller, Permission};
use crate::audit::{Event, Target};
use crate::clicks::Agent;
use crate::paging::MAX_LIMIT;
use crate::secret::Secret;

pub const SESSION_LENGTH: SignedDuration = days(14);
/// Short, since only a new sign-in finds out that the provider has dropped someone, or changed their groups.
const SIGN_ON_LENGTH: SignedDuration = days(1);

/// The browser that is signing in.
#[derive(Clone, Debug, Default)]
pub struct Entrant {
    pub guesser: Guesser,
    pub user_agent: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = SignIn)]
pub struct SignInView {
    pub id: String,
    pub method: Method,
    pub browser: String,
    /// Where it began. Of an IPv6 address, the /64.
    pub address: String,
    #[schema(value_type = String, format = DateTime)]
    pub began_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub ends_at: Timestamp,
    /// Whether it is the one that is asking.
    pub current: bool,
}

impl Policy {
    /// A sign-in ends as soon as it could no longer be begun.
    fn admits(&self, token: &TokenRecord, account: &Account) -> bool {
        let (began, cut_offs) = (token.origin.as_ref().map_or_default(|origin| origin.at), self.cut_offs);
        let needs_no_factor = !self.requires_second_factor && began >= cut_offs.without_second_factor;
        let has_factor = needs_no_factor || account.second_factor.is_some();
        match token.method {
            Method::Password => !self.passwords_off && began >= cut_offs.password && has_factor,
            Method::Operator => has_factor,
            Method::SingleSignOn => {
                self.issuer().is_some_and(|issuer| account.is_joined_at(issuer))
                    && began >= cut_offs.single_sign_on
            }
        }
    }
}

impl Service {
    /// Never cached, so that a sign-out holds at once everywhere.
    pub async fn signed_in(&self, token: &Secret) -> Result<Option<Caller>> {
        self.deployment().await?;
        let key = Purpose::Session.key(&token.digest());
        let held =
            self.held(key.clone()).await?.filter(|held| held.policy.admits(&held.token.value, &held.account));
        Ok(held.and_then(|Held { account, .. }| Caller::signed_in(account, key).ok()))
    }

    pub async fn sign_out(&self, caller: &Caller) -> Result<()> {
        match &caller.sign_in {
            Some(key) => self.end_session(caller, key.clone()).await,
            None => Ok(()),
        }
    }

    /// The account's, newest first.
    pub async fn list_sign_ins(&self, caller: &Caller) -> Result<Vec<SignInView>> {
        caller.require(Permission::Roam)?;
        let (account, policy) =
            (self.stored_account(&caller.account.id).await?.value, self.sign_in_policy().await?);
        let listed = self.store.listed(&TokenRecord::group(&account.id), None, MAX_LIMIT).await?.records;
        // The index can lag behind a sign-in, or its end.
        let mut keys: Vec<_> = listed.into_iter().map(|record| record.key).collect();
        if let Some(own) = caller.sign_in.as_ref().filter(|own| !keys.contains(own)) {
            keys.insert(0, own.clone());
        }
        let records = self.store.get_many(&keys).await?;
        let view = |key: &Key, token: TokenRecord| {
            let is_live = token.is_current(&account, self.now()) && policy.admits(&token, &account);
            let Origin { at, browser, address } = token.origin.filter(|_| is_live)?;
            Some(SignInView {
                id: key.partition.split_once('#')?.1.to_owned(),
                method: token.method,
                browser,
                address,
                began_at: at,
                ends_at: token.ends_at,
                current: caller.sign_in.as_ref() == Some(key),
            })
        };
        Ok(records
            .iter()
            .flatten()
            .filter_map(|record| view(&record.key, self.damage.skip(record.read())?))
            .collect())
    }

    pub async fn end_sign_in(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require(Permission::Roam)?;
        let key = Purpose::Session.key(id);
        let held = if id.len() <= 64 { self.held(key.clone()).await? } else { None };
        match held.filter(|held| held.account.id == caller.account.id) {
            Some(_) => self.end_session(caller, key).await,
            None => Err(Error::not_found(format!("You have no sign-in {}.", quoted(id)))),
        }
    }

    /// All but the caller's own, if that is one.
    pub async fn end_other_sign_ins(&self, caller: &Caller) -> Result<()> {
        caller.require(Permission::Roam)?;
        self.change_and_sign_out_others(caller, "account.signed_out_everywhere", |_| Ok(())).await
    }

    /// Applies `change`, and ends every sign-in but the caller's own.
    pub(super) async fn change_and_sign_out_others(
        &self,
        caller: &Caller,
        action: &'static str,
        change: impl Fn(&mut Account) -> Result<()>,
    ) -> Result<()> {
        let change = |account: &mut Account| {
            account.session_era += 1;
            change(account)
        };
        let session_era =
            self.change_account(&caller.account.id, (action, &caller.into()), change).await?.session_era;
        if let Some(key) = &caller.sign_in
            && let Some(Stored { value: own, stamp }) = self.store.get::<TokenRecord>(key.clone()).await?
            // Otherwise something else has ended it meanwhile.
            && own.session_era + 1 == session_era
        {
            let renewed = TokenRecord { session_era, ..own };
            self.store.try_commit(vec![renewed.write(key.clone(), Expect::Unchanged(stamp))]).await?;
        }
        Ok(())
    }

    pub(super) async fn begin_session(
        &self,
        account: &Account,
        method: Method,
        entrant: &Entrant,
    ) -> Result<Secret> {
        let (token, now) = (Secret::generate("sss"), self.now());
        let key = Purpose::Session.key(&token.digest());
        Caller::signed_in(account.clone(), key.clone())?;
        let origin = Origin {
            at: now,
            browser: Agent::of(&entrant.user_agent).in_words(),
            address: entrant.guesser.network.clone(),
        };
        let event = Event::new(
            "account.signed_in",
            ActorRecord::in_person(account),
            Target::Account(account.id.clone()),
        );
        let entry = self.audit(
            event.stating(&json!({ "method": method, "browser": origin.browser, "address": origin.address })),
        );
        let length = if method == Method::SingleSignOn { SIGN_ON_LENGTH } else { SESSION_LENGTH };
        let record = TokenRecord { origin: Some(origin), ..TokenRecord::new(account, method, now, length) };
        self.store.try_commit(vec![record.write(key, Expect::Anything), entry]).await?;
        Ok(token)
    }

    async fn end_session(&self, caller: &Caller, key: Key) -> Result<()> {
        let event =
            Event::new("account.signed_out", caller.into(), Target::Account(caller.account.id.clone()));
        self.store.try_commit(vec![Write::Delete(key, Expect::Anything), self.audit(event)]).await?;
        Ok(())
    }
}
