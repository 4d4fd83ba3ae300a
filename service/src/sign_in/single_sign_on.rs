//! Signing in through the provider, and which account that opens.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::AccountId;

use super::open_id::{Attempt, OpenId, Profile};
use super::policy::Provider;
use super::sessions::Entrant;
use super::tokens::Method;
use crate::Service;
use crate::accounts::{Account, ActorRecord, Caller, Identity, parse_email};
use crate::field::line;
use crate::secret::{Secret, keyed_digest, printable, same};

/// One trip to the provider and back. Nothing of it is stored.
pub struct SignOn<'a> {
    /// Random, and kept by the browser.
    pub seed: &'a Secret,
    /// The signed-in caller whose account the identity is to be joined to.
    pub joining: Option<&'a Caller>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SignOnHealth {
    pub issuer: String,
    pub redirect_uri: String,
    /// Why the server could not read the provider's description just now.
    pub problem: Option<String>,
}

fn refused(detail: &str) -> Error {
    Error::new(ErrorCode::SignOnRefused, detail)
}

impl Service {
    pub async fn redirect_uri(&self) -> Result<String> {
        Ok(format!("{}/app/sso/callback", self.base_url().await?))
    }

    /// The provider's address, to send the browser to.
    pub async fn begin_sign_on(&self, trip: &SignOn<'_>) -> Result<String> {
        self.open_id()?.authorization_url(&self.provider().await?, &self.attempt_for(trip).await?).await
    }

    /// Returns the token of a new sign-in.
    pub async fn finish_sign_on(
        &self,
        trip: &SignOn<'_>,
        (state, code): (&str, &str),
        entrant: &Entrant,
    ) -> Result<Secret> {
        let (provider, attempt) = (self.provider().await?, self.attempt_for(trip).await?);
        if trip.seed.expose().is_empty() || !same(state, &attempt.state) {
            return Err(refused("This sign-in was begun in another browser, or too long ago. Try again."));
        }
        let profile = self.open_id()?.profile(&provider, &attempt, code).await?;
        let identity = Identity { issuer: provider.issuer.clone(), subject: profile.subject.clone() };
        let email = profile.verified_email.as_deref().and_then(|email| parse_email(email).ok());
        let id = match (trip.joining, self.account_with_identity(&identity).await?) {
            (Some(caller), _) => caller.account.id.clone(),
            (None, Some(account)) => account.id,
            (None, None) => {
                self.account_for_newcomer(&provider, &identity, email.as_deref(), &profile).await?
            }
        };
        let account = self.join(&id, &identity, email).await?;
        if !account.suspended {
            self.follow_groups(&id, &provider, &profile).await?;
        }
        if let Some(replaced) = trip.joining {
            self.sign_out(replaced).await?;
        }
        self.begin_session(&account, Method::SingleSignOn, entrant).await
    }

    pub(crate) async fn sign_on_health(&self) -> Result<Option<SignOnHealth>> {
        let Some(Provider { issuer, .. }) = self.sign_in_policy().await?.provider else { return Ok(None) };
        let problem = self.open_id()?.discover(&issuer).await.err().map(|error| error.detail);
        Ok(Some(SignOnHealth { issuer, redirect_uri: self.redirect_uri().await?, problem }))
    }

    pub(super) fn open_id(&self) -> Result<&dyn OpenId> {
        self.open_id.as_deref().ok_or_else(|| Error::internal("this host has no OpenID Connect client"))
    }

    async fn provider(&self) -> Result<Provider> {
        self.sign_in_policy()
            .await?
            .provider
            .ok_or_else(|| Error::not_found("Single sign-on is not set up here."))
    }

    /// A trip that joins is tied to the sign-in too, so that no one else's trip can end in it.
    async fn attempt_for(&self, trip: &SignOn<'_>) -> Result<Attempt> {
        let secret = &self.deployment().await?.secret;
        let sign_in = trip
            .joining
            .and_then(|caller| caller.sign_in.as_ref())
            .map_or_default(|key| key.partition.as_str());
        let derived =
            |what| printable(&keyed_digest(secret, &["sign-on", what, trip.seed.expose(), sign_in]));
        Ok(Attempt {
            redirect_uri: self.redirect_uri().await?,
            state: derived("state"),
            nonce: derived("nonce"),
            // It must have 43 characters or more.
            verifier: derived("verifier") + &derived("rest of the verifier"),
        })
    }

    /// The account that has the verified address, or a new one if its domain is allowed.
    async fn account_for_newcomer(
        &self,
        provider: &Provider,
        identity: &Identity,
        email: Option<&str>,
        profile: &Profile,
    ) -> Result<AccountId> {
        const JOIN_IT: &str = "Sign in another way, and join your identity on the Security page.";
        let Some(email) = email else {
            return Err(refused(&format!("The provider does not vouch for your e-mail address. {JOIN_IT}")));
        };
        let first_admin = &self.deployment().await?.admin;
        match self.account_with_email(email).await? {
            Some(account) if account.id == *first_admin => {
                Err(refused(&format!("The first admin's account is never joined by its address. {JOIN_IT}")))
            }
            Some(account) if !account.has_confirmed_email() => Err(refused(
                "An account has your e-mail address, but no admin has confirmed that it is yours. Ask one to.",
            )),
            Some(account) => Ok(account.id),
            None if provider
                .allowed_domains
                .iter()
                .any(|domain| email.rsplit('@').next() == Some(domain)) =>
            {
                self.create_for(identity, email, profile).await
            }
            None => Err(refused("You have no account here. Ask an admin to invite you.")),
        }
    }

    async fn create_for(&self, identity: &Identity, email: &str, profile: &Profile) -> Result<AccountId> {
        let name = profile.name.as_deref().and_then(|name| line("name", name, 100).ok());
        let name = name
            .unwrap_or_else(|| email.chars().take_while(|character| *character != '@').take(100).collect());
        let mut account = Account { identity: Some(identity.clone()), ..Account::new(name, self.now()) };
        account.vouch_for(Some(email.to_owned()));
        let writes = self.account_creation(&account, ActorRecord::system("Single sign-on"));
        match self.store.try_commit(writes).await? {
            true => Ok(account.id),
            false => Err(refused("Your account was being made by another sign-in. Try again.")),
        }
    }

    /// Changes nothing for an account that is joined already, unless its address can now be confirmed.
    async fn join(&self, id: &AccountId, identity: &Identity, email: Option<String>) -> Result<Account> {
        let by = &ActorRecord::in_person(&self.stored_account(id).await?.value);
        let join = |account: &mut Account| {
            let earlier = account.identity.replace(identity.clone());
            // The provider may have given a leaver's address to someone new.
            if earlier
                .as_ref()
                .is_some_and(|earlier| earlier.issuer == identity.issuer && earlier != identity)
            {
                return Err(refused("That account is joined to another identity. An admin can part them."));
            }
            account.session_era += u64::from(earlier.is_some_and(|earlier| earlier != *identity));
            if email.is_some() && account.email == email {
                account.vouch_for(email.clone());
            }
            Ok(())
        };
        self.change_account(id, ("account.identity_joined", by), join).await
    }

    async fn follow_groups(&self, account: &AccountId, provider: &Provider, profile: &Profile) -> Result<()> {
        let Some(groups) = &profile.groups else { return Ok(()) };
        let teams = self.teams_of(account).await?.into_iter();
        let by_group = teams.filter(|team| team.members.get(account).is_some_and(|member| member.by_group));
        let mut roles: BTreeMap<_, _> = by_group.map(|team| (team.id, None)).collect();
        for (_, workspace, role) in provider.groups.iter().filter(|(group, ..)| groups.contains(group)) {
            let highest = roles.entry(workspace.clone()).or_default();
            *highest = Some(*role).max(*highest);
        }
        for (workspace, role) in roles {
            self.set_role_by_group(&workspace, account, role).await?;
        }
        Ok(())
    }
}
