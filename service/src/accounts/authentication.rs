//! From an API key to a caller.

use jiff::SignedDuration;
use shortstop_shared::clock::is_within;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Record, Stored, Write};

use super::key_record::{Holder, KeyPointer, KeyRecord, KeyUse};
use super::{Account, Caller, Standing};
use crate::Service;
use crate::secret::Secret;
use crate::workspaces::{Role, Workspace};

/// Names the workspace that a request is for, where that is not its key's own. It is percent-encoded.
pub const WORKSPACE_HEADER: &str = "shortstop-workspace";
/// How exactly a key's last use is known.
const USE_NOTED_EVERY: SignedDuration = SignedDuration::from_mins(10);

fn wrong_key() -> Error {
    Error::new(ErrorCode::InvalidKey, "This API key is wrong or has been revoked.")
}

impl Service {
    /// In the key's own workspace.
    pub async fn authenticate(&self, key: Option<&Secret>) -> Result<Caller> {
        self.authenticate_in(key, "").await
    }

    /// `workspace` is an id or a name, or empty for the key's own.
    pub async fn authenticate_in(&self, key: Option<&Secret>, workspace: &str) -> Result<Caller> {
        self.deployment().await?;
        let detail = "Send an API key in the header `Authorization: Bearer KEY`.";
        let digest = key.ok_or_else(|| Error::new(ErrorCode::MissingKey, detail))?.digest();
        let (now, asked) = (self.now(), [&digest, workspace.trim()].concat());
        let read_start = self.known_keys.begin(now);
        let is_current = |caller: &Caller| caller.expires_at.is_none_or(|end| now < end);
        if let Some(caller) = self.known_keys.get(&asked, read_start).filter(is_current) {
            return Ok(caller);
        }
        let caller = self.enter(&self.read_caller(&digest).await?, workspace).await?;
        self.known_keys.put(asked, caller.clone(), read_start);
        Ok(caller)
    }

    /// Whether the key was ever issued, revoked or not.
    pub(crate) async fn is_known_key(&self, key: &Secret) -> Result<bool> {
        Ok(self.store.get::<KeyPointer>(KeyPointer::key(&key.digest())).await?.is_some())
    }

    pub(super) async fn read_caller(&self, digest: &str) -> Result<Caller> {
        let KeyPointer { workspace, id } =
            self.store.get(KeyPointer::key(digest)).await?.ok_or_else(wrong_key)?.value;
        let keys = [KeyRecord::key(&workspace, &id), Workspace::key(&workspace), KeyUse::key(&id)];
        let mut records = self.store.get_many(&keys).await?.into_iter();
        let mut next = || records.next().flatten();
        let key =
            Stored::<KeyRecord>::read(next())?.map(|key| key.value).filter(|key| key.revoked_at.is_none());
        let (key, home, last_use) = (key.ok_or_else(wrong_key)?, next().ok_or_else(wrong_key)?, next());
        if let Some(end) = key.expires_at.filter(|end| *end <= self.now()) {
            return Err(Error::new(ErrorCode::InvalidKey, format!("This API key expired at {end:.0}.")));
        }
        let caller = match workspace.account() {
            Some(_) => caller_of(home.read()?, &key)?,
            None => self.team_caller(&key, home.read()?).await?,
        };
        self.note_use(&id, last_use).await;
        Ok(Caller { key: Some(digest.into()), ..caller })
    }

    async fn team_caller(&self, key: &KeyRecord, workspace: Workspace) -> Result<Caller> {
        if workspace.deleted || key.has_outlived_its_membership(&workspace) {
            let detail = "This API key has ended, with its workspace or its account's membership of that.";
            return Err(Error::new(ErrorCode::InvalidKey, detail));
        }
        let read = async |id| {
            Ok::<Account, Error>(self.store.get(Account::key(&id)).await?.ok_or_else(wrong_key)?.value)
        };
        let mut caller = caller_of(read(key.account(&workspace.id)).await?, key)?;
        if let Some(Holder::Service { made_by }) = &key.holder {
            // Or a suspended account could go on through a workspace of its own.
            let owners: Vec<_> = workspace.owners().map(Account::key).collect();
            let owners = self.store.get_all::<Account>(&owners).await?;
            if owners.iter().flatten().all(|owner| owner.value.suspended) {
                let detail = "Every owner of this key's workspace is suspended.";
                return Err(Error::new(ErrorCode::AccountSuspended, detail));
            }
            (caller.sponsor, caller.role) = (Some(read(made_by.clone()).await?.into()), Role::Editor);
        }
        Caller { workspace: workspace.clone().into(), roams: false, ..caller }.entering(workspace)
    }

    /// A store that cannot be written to can still be read, so a failure here stops nothing.
    async fn note_use(&self, id: &str, last: Option<Record>) {
        let last = last.and_then(|last| last.read::<KeyUse>().ok());
        if !last.is_some_and(|last| is_within(USE_NOTED_EVERY, last.0, self.now())) {
            let note = Write::Put(Record::of(KeyUse::key(id), &KeyUse(self.now())), Expect::Anything);
            if let Err(error) = self.store.commit(vec![note]).await {
                tracing::warn!(%error, "a key's use was not noted");
            }
        }
    }
}

fn caller_of(account: Account, key: &KeyRecord) -> Result<Caller> {
    if matches!(account.standing, Standing::Removed { .. }) {
        return Err(wrong_key());
    }
    Ok(Caller { expires_at: key.expires_at, ..Caller::new(account, key.scope(), &key.name)? })
}
