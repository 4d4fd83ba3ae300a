//! Reading and changing a stored account.

use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Stored, Write};

use super::account::{Account, EmailOwner, email_key, email_taken, is_id};
use crate::Service;
use crate::contention::transact;

impl Service {
    pub(crate) async fn stored_account(&self, id: &AccountId) -> Result<Stored<Account>> {
        let found = if is_id(&id.0) { self.store.get(Account::key(id)).await? } else { None };
        found.ok_or_else(|| Error::not_found(format!("There is no account {}.", quoted(&id.0))))
    }

    pub(super) async fn change_account(
        &self,
        id: &AccountId,
        change: impl Fn(&mut Account) -> Result<()>,
    ) -> Result<Account> {
        let plan = || async {
            let Stored { value: before, stamp } = self.stored_account(id).await?;
            let mut account = before.clone();
            change(&mut account)?;
            let mut writes = vec![Write::Put(account.record(), Expect::Unchanged(stamp))];
            if account.email != before.email {
                if let Some(email) = &account.email
                    && self
                        .store
                        .get::<EmailOwner>(email_key(email))
                        .await?
                        .is_some_and(|owner| owner.value.0 != *id)
                {
                    return Err(email_taken(&account.email));
                }
                writes.extend(account.email_claim());
                writes.extend(before.email.map(|old| Write::Delete(email_key(&old), Expect::Anything)));
            }
            Ok((writes, account))
        };
        let account = transact(&*self.store, plan).await?;
        self.known_keys.clear();
        Ok(account)
    }
}
