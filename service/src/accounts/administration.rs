//! Making and changing accounts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::AccountId;
use utoipa::ToSchema;

use super::account::{ALL_ACCOUNTS, email_taken, parse_email};
use super::{Account, Caller, KeyRecord, Permission, Scope};
use crate::Service;
use crate::field::{given, line, refusal};
use crate::paging::{PageRequest, Paged};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountView {
    pub id: String,
    pub name: String,
    pub email: Option<String>,
    /// Whether an admin or the provider of single sign-on vouches for the address.
    pub email_confirmed: bool,
    pub admin: bool,
    pub suspended: bool,
    pub second_factor: bool,
    /// Whether an identity is joined to it.
    pub single_sign_on: bool,
    /// The limit in force. Admins have none.
    pub links_per_hour: Option<u64>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: String,
    /// For signing in to the dashboard.
    pub email: Option<String>,
    #[serde(default)]
    pub admin: bool,
    pub links_per_hour: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedAccount {
    #[serde(flatten)]
    pub account: AccountView,
    /// The account's first key, shown this once.
    pub key: String,
}

/// An absent field is unchanged, and `null` clears it.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountPatch {
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub name: Option<String>,
    #[serde(default, deserialize_with = "given")]
    pub email: Option<Option<String>>,
    /// `true` vouches for an address that its owner typed. One that an admin sets is confirmed already.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub email_confirmed: Option<bool>,
    /// `false` removes it, for someone who has lost theirs.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub second_factor: Option<bool>,
    /// `false` parts the account from its identity, and ends its sign-ins.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub single_sign_on: Option<bool>,
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub admin: Option<bool>,
    /// Stops the account's keys and sign-ins. Its links keep working.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub suspended: Option<bool>,
    /// `null` goes back to the deployment's default.
    #[serde(default, deserialize_with = "given")]
    pub links_per_hour: Option<Option<u64>>,
}

impl Service {
    pub fn account_view(&self, account: &Account) -> AccountView {
        AccountView {
            id: account.id.to_string(),
            name: account.name.clone(),
            email: account.email.clone(),
            email_confirmed: account.has_confirmed_email(),
            second_factor: account.second_factor.is_some(),
            single_sign_on: account.identity.is_some(),
            admin: account.admin,
            suspended: account.suspended,
            links_per_hour: account.hourly_limit(&self.settings),
            created_at: account.created_at,
        }
    }

    pub async fn create_account(&self, caller: &Caller, request: &NewAccount) -> Result<CreatedAccount> {
        caller.require(Permission::Administer)?;
        let mut account = Account {
            admin: request.admin,
            links_per_hour: request.links_per_hour,
            ..Account::new(line("name", &request.name, 100)?, self.now())
        };
        account.vouch_for(request.email.as_deref().map(parse_email).transpose()?);
        let (key, secret) =
            (KeyRecord::new("first key".into(), Scope::Full, self.now()), KeyRecord::new_secret());
        let mut writes = self.account_creation(&account, caller.into());
        writes.extend(self.key_issue(&key, &account.id.personal_workspace(), &secret, caller.into()));
        match self.store.try_commit(writes).await? {
            true => {
                Ok(CreatedAccount { account: self.account_view(&account), key: secret.expose().to_owned() })
            }
            false => Err(email_taken(&account.email)),
        }
    }

    /// Newest first.
    pub async fn list_accounts(&self, caller: &Caller, page: &PageRequest) -> Result<Paged<AccountView>> {
        caller.require(Permission::Oversee)?;
        let accounts = self.page_of_group::<Account>(caller, ALL_ACCOUNTS, page).await?;
        Ok(accounts.map(|account| self.account_view(&account)))
    }

    pub async fn show_account(&self, caller: &Caller, id: &AccountId) -> Result<AccountView> {
        caller.require(Permission::Oversee)?;
        Ok(self.account_view(&self.stored_account(id).await?.value))
    }

    pub async fn edit_account(
        &self,
        caller: &Caller,
        id: &AccountId,
        patch: &AccountPatch,
    ) -> Result<AccountView> {
        caller.require(Permission::Administer)?;
        let locks_out = patch.suspended == Some(true) || patch.admin == Some(false);
        let (is_own, is_first_admin) = (*id == caller.account.id, *id == self.deployment().await?.admin);
        let protected = |detail| Error::new(ErrorCode::AdminProtected, detail);
        if locks_out && (is_own || is_first_admin) {
            let detail =
                "Neither your own account nor the first admin's can be suspended or made an ordinary one.";
            return Err(protected(detail));
        }
        for (field, wanted) in
            [("second_factor", patch.second_factor), ("single_sign_on", patch.single_sign_on)]
        {
            match wanted {
                Some(true) => {
                    return Err(refusal(field, "can be turned on only by the account itself".into()));
                }
                Some(false) if is_first_admin && !is_own => {
                    return Err(protected("Only the first admin can change how this account signs in."));
                }
                _ => {}
            }
        }
        if is_own && patch.second_factor.is_some() && caller.account.second_factor.is_some() {
            return Err(protected("Removing your own second factor takes one of its codes."));
        }
        let name = patch.name.as_deref().map(|name| line("name", name, 100)).transpose()?;
        let email =
            patch.email.as_ref().map(|email| email.as_deref().map(parse_email).transpose()).transpose()?;
        let change = |account: &mut Account| {
            // The address is the name for signing in, so taking it away locks out too.
            if let Some(email) = email.as_ref().filter(|email| **email != account.email) {
                if is_first_admin && !is_own {
                    return Err(protected("Only the first admin can change this address.").in_field("email"));
                } else if is_own && email.is_none() {
                    return Err(protected("You need your address to sign in.").in_field("email"));
                }
            }
            if let Some(email) = &email {
                account.vouch_for(email.clone());
            }
            if let Some(is_confirmed) = patch.email_confirmed {
                account.vouched_email = account.email.clone().filter(|_| is_confirmed);
                if !is_confirmed && account.has_confirmed_email() {
                    let why = "holds for an address that its owner did not type. Change or clear the address";
                    return Err(refusal("email_confirmed", why.into()));
                }
            }
            account.name = name.clone().unwrap_or(account.name.clone());
            account.admin = patch.admin.unwrap_or(account.admin);
            account.suspended = patch.suspended.unwrap_or(account.suspended);
            account.links_per_hour = patch.links_per_hour.unwrap_or(account.links_per_hour);
            account.second_factor.take_if(|_| patch.second_factor.is_some());
            let is_parted = account.identity.take_if(|_| patch.single_sign_on.is_some()).is_some();
            account.session_era += u64::from(account.suspended || is_parted);
            Ok(())
        };
        Ok(self.account_view(&self.change_account(id, ("account.edited", &caller.into()), change).await?))
    }
}
