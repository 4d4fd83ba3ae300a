//! Reading and changing a stored account.

use std::collections::HashMap;

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Key, Record, Stored, Write};

use super::account::{
    Account, EmailOwner, FORMER_MEMBER, Identity, IdentityOwner, email_key, email_taken, is_id,
};
use super::actor::ActorRecord;
use crate::Service;
use crate::audit::{Event, Target};
use crate::contention::transact;

impl Service {
    /// A person's. A removed account or a service key's is not found.
    pub(crate) async fn stored_account(&self, id: &AccountId) -> Result<Stored<Account>> {
        let found = self.any_account(id).await?.filter(|found| found.value.standing.is_person());
        found.ok_or_else(|| Error::not_found(format!("There is no account {}.", quoted(&id.0))))
    }

    pub(crate) async fn any_account(&self, id: &AccountId) -> Result<Option<Stored<Account>>> {
        Ok(if is_id(&id.0) { self.store.get(Account::key(id)).await? } else { None })
    }

    /// Whether or not the address is confirmed.
    pub(crate) async fn account_with_email(&self, email: &str) -> Result<Option<Account>> {
        let Some(owner) = self.store.get::<EmailOwner>(email_key(email)).await? else { return Ok(None) };
        Ok(Some(self.stored_account(&owner.value.0).await?.value))
    }

    pub(crate) async fn account_with_identity(&self, identity: &Identity) -> Result<Option<Account>> {
        let Some(owner) = self.store.get::<IdentityOwner>(identity.key()).await? else { return Ok(None) };
        Ok(Some(self.stored_account(&owner.value.0).await?.value))
    }

    /// The present name of each, in order. Few people make most links, so few are read.
    pub(crate) async fn names(&self, ids: Vec<AccountId>) -> Result<Vec<String>> {
        let (read_start, doctor) = (self.known_names.begin(self.now()), AccountId::DOCTOR);
        let mut names = HashMap::from([(&doctor, Some(Account::DOCTORS_NAME.to_owned()))]);
        for id in &ids {
            names.entry(id).or_insert_with(|| self.known_names.get(id, read_start));
        }
        let unknown: Vec<_> = names.iter().filter(|(_, name)| name.is_none()).map(|(id, _)| *id).collect();
        let keys: Vec<_> = unknown.iter().copied().map(Account::key).collect();
        for (id, record) in unknown.into_iter().zip(self.store.get_many(&keys).await?) {
            let account = record.and_then(|record| self.damage.skip(record.read::<Account>()));
            let name = account.map_or_else(|| FORMER_MEMBER.to_owned(), |account| account.name);
            self.known_names.put(id.clone(), name.clone(), read_start);
            names.insert(id, Some(name));
        }
        Ok(ids.iter().map(|id| names[id].clone().unwrap_or_default()).collect())
    }

    /// Applies `change` to the latest state, and logs it as `action`.
    pub(crate) async fn change_account(
        &self,
        id: &AccountId,
        (action, by): (&'static str, &ActorRecord),
        change: impl Fn(&mut Account) -> Result<()>,
    ) -> Result<Account> {
        let plan = || async {
            let before = self.stored_account(id).await?;
            let mut account = before.value.clone();
            change(&mut account)?;
            let mut writes = self.account_replacement(&before, &account).await?;
            if !writes.is_empty() {
                let event = Event::new(action, by.clone(), Target::Account(id.clone()));
                writes.push(self.audit(event.changing(&before.value.audited(), &account.audited())));
            }
            Ok((writes, account))
        };
        let account = transact(&*self.store, plan).await?;
        self.known_keys.clear();
        self.known_names.clear();
        Ok(account)
    }

    /// A new account, with its pointers and its entry in the audit log.
    pub(crate) fn account_creation(&self, account: &Account, by: ActorRecord) -> Vec<Write> {
        let event = Event::new("account.created", by, Target::Account(account.id.clone()));
        let mut writes = account.inserts();
        writes.push(self.audit(event.stating(&account.audited())));
        writes
    }

    /// The account, and the pointers that change with it. Nothing if it is the same.
    pub(crate) async fn account_replacement(
        &self,
        before: &Stored<Account>,
        after: &Account,
    ) -> Result<Vec<Write>> {
        let record = after.record();
        if record.body == before.value.record().body {
            return Ok(Vec::new());
        }
        let mut writes = vec![Write::Put(record, Expect::Unchanged(before.stamp))];
        let mut unused: Vec<Key> = before.value.pointers().map(|pointer| pointer.key).collect();
        for pointer in after.pointers() {
            if unused.extract_if(.., |held| *held == pointer.key).count() == 0 {
                self.require_free(&pointer, after).await?;
                writes.push(Write::insert(pointer));
            }
        }
        writes.extend(unused.into_iter().map(|key| Write::Delete(key, Expect::Anything)));
        Ok(writes)
    }

    async fn require_free(&self, pointer: &Record, account: &Account) -> Result<()> {
        match self.store.get_record(pointer.key.clone()).await? {
            // Its own, if another request has just made the same change.
            Some(held) if held.body != pointer.body && pointer.is::<EmailOwner>() => {
                Err(email_taken(&account.email))
            }
            Some(held) if held.body != pointer.body => {
                Err(Error::new(ErrorCode::SignOnRefused, "That identity is joined to another account."))
            }
            _ => Ok(()),
        }
    }
}
