//! What a restore must not forget of accounts and keys. Access that was withdrawn stays withdrawn.

use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Record, Stored, Write};

use super::account::{EmailOwner, IdentityOwner};
use super::{Account, ActorRecord, KeyRecord};
use crate::Service;
use crate::jobs::AccountRemoval;

pub fn key(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    let is_revoked = |record: &Record| record.read::<KeyRecord>().map(|key| key.revoked_at.is_some());
    let is_due = match restored {
        Some(restored) => is_revoked(old)? && !is_revoked(restored)?,
        None => true,
    };
    Ok(is_due.then(|| Write::Put(old.clone(), Expect::still(restored))).into_iter().collect())
}

impl Service {
    pub(crate) async fn carry_account(&self, old: &Record, restored: Option<Record>) -> Result<Vec<Write>> {
        let mut old: Account = old.read()?;
        // The address or the identity may have been another account's at the time of the backup.
        for pointer in old.pointers() {
            if self.store.get_record(pointer.key.clone()).await?.is_some_and(|held| held.body != pointer.body)
            {
                old.email.take_if(|_| pointer.is::<EmailOwner>());
                old.identity.take_if(|_| pointer.is::<IdentityOwner>());
            }
        }
        let Some(before) = Stored::<Account>::read(restored)? else {
            (old.invitation, old.session_era) = (None, old.session_era + 1);
            return Ok(old.inserts());
        };
        let mut account = before.value.clone();
        if !account.standing.is_person() {
            return Ok(Vec::new());
        } else if !old.standing.is_person() {
            let job = AccountRemoval { account: account.id, by: ActorRecord::operator() };
            return self.finish_removal(&job, old.standing).await.map(|_| Vec::new());
        }
        account.suspended |= old.suspended;
        account.admin &= old.admin;
        // With a later era, this has run before or the password has been set since.
        if account.session_era <= old.session_era {
            account.vouched_email = match account.email.is_none() || account.email == old.email {
                true => old.email.clone().filter(|_| old.has_confirmed_email()),
                false => account.email.clone().filter(|_| account.has_confirmed_email()),
            };
            (account.password, account.invitation) = (old.password, None);
            (account.second_factor, account.identity) = (old.second_factor, old.identity);
            // A sign-out leaves no record, so every sign-in ends.
            account.session_era = old.session_era + 1;
        }
        account.email = account.email.or(old.email);
        self.account_replacement(&before, &account).await
    }
}
