//! What a restore must not forget of accounts and keys. Access that was withdrawn stays withdrawn.

use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Record, Write};

use super::account::{EmailOwner, email_key};
use super::{Account, KeyRecord};
use crate::Service;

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
        let Some(record) = restored else {
            // The address may have been another account's at the time of the backup.
            if let Some(email) = &old.email
                && self.store.get::<EmailOwner>(email_key(email)).await?.is_some()
            {
                old.email = None;
            }
            (old.invitation, old.session_era) = (None, old.session_era + 1);
            return Ok([Write::insert(old.record())].into_iter().chain(old.email_claim()).collect());
        };
        let mut account: Account = record.read()?;
        account.suspended |= old.suspended;
        account.admin &= old.admin;
        // With a later era, this has run before or the password has been set since.
        if account.session_era <= old.session_era {
            (account.password, account.invitation) = (old.password, None);
            // A sign-out leaves no record, so every sign-in ends.
            account.session_era = old.session_era + 1;
        }
        let mut writes = Vec::new();
        if let (None, Some(email)) = (&account.email, old.email)
            && self.store.get::<EmailOwner>(email_key(&email)).await?.is_none()
        {
            account.email = Some(email);
            writes.extend(account.email_claim());
        }
        let merged = Some(account.record()).filter(|merged| merged.body != record.body);
        writes.extend(merged.map(|merged| Write::Put(merged, Expect::Unchanged(record.stamp))));
        Ok(writes)
    }
}
