//! API keys. Only a key's digest is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Stored, Write};
use utoipa::ToSchema;

use super::{Account, Caller, Permission, Scope, is_id};
use crate::Service;
use crate::field::line;
use crate::paging::{PageRequest, Paged};
use crate::secret::{Secret, dated_id};

const SORT_PREFIX: &str = "key#";

/// What a key may do, without the key itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyGrant {
    pub id: String,
    pub name: String,
    pub scope: Scope,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    pub id: String,
    name: String,
    scope: ScopeRecord,
    created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ScopeRecord {
    Full,
    ReadOnly,
    CreateOnly,
}

impl From<KeyRecord> for KeyGrant {
    fn from(KeyRecord { id, name, scope, created_at, revoked_at }: KeyRecord) -> Self {
        let scope = match scope {
            ScopeRecord::Full => Scope::Full,
            ScopeRecord::ReadOnly => Scope::ReadOnly,
            ScopeRecord::CreateOnly => Scope::CreateOnly,
        };
        Self { id, name, scope, created_at, revoked_at }
    }
}

impl Kind for KeyRecord {
    const KIND: &'static str = "key";
}

/// Leads from a key's digest to its grant.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyPointer {
    account: AccountId,
    id: String,
}

impl Kind for KeyPointer {
    const KIND: &'static str = "key-pointer";
}

fn pointer_key(digest: &str) -> Key {
    Key::new(format!("key#{digest}"), KeyPointer::KIND)
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    #[serde(default)]
    pub scope: Scope,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    /// Shown this once.
    pub key: String,
    #[serde(flatten)]
    pub grant: KeyGrant,
}

impl KeyRecord {
    pub(crate) fn new(name: String, scope: Scope, now: Timestamp) -> Self {
        let scope = match scope {
            Scope::Full => ScopeRecord::Full,
            Scope::ReadOnly => ScopeRecord::ReadOnly,
            Scope::CreateOnly => ScopeRecord::CreateOnly,
        };
        Self { id: dated_id(now), name, scope, created_at: now, revoked_at: None }
    }

    pub(crate) fn new_secret() -> Secret {
        Secret::generate("ssk")
    }

    fn key(account: &AccountId, id: &str) -> Key {
        Key::new(Account::partition(account), format!("{SORT_PREFIX}{id}"))
    }

    pub(crate) fn writes(&self, account: &AccountId, secret: &Secret) -> Vec<Write> {
        let pointer = KeyPointer { account: account.clone(), id: self.id.clone() };
        vec![
            Write::insert(Record::of(Self::key(account, &self.id), self)),
            Write::insert(Record::of(pointer_key(&secret.digest()), &pointer)),
        ]
    }
}

impl CreatedKey {
    pub(super) fn issue(
        account: &AccountId,
        name: String,
        scope: Scope,
        now: Timestamp,
    ) -> (Self, Vec<Write>) {
        let (secret, grant) = (KeyRecord::new_secret(), KeyRecord::new(name, scope, now));
        let writes = grant.writes(account, &secret);
        (Self { key: secret.expose().to_owned(), grant: grant.into() }, writes)
    }
}

impl Service {
    pub async fn authenticate(&self, key: Option<&Secret>) -> Result<Caller> {
        self.deployment().await?;
        let detail = "Send an API key in the header `Authorization: Bearer KEY`.";
        let digest = key.ok_or_else(|| Error::new(ErrorCode::MissingKey, detail))?.digest();
        let read_start = self.known_keys.begin(self.now());
        if let Some(caller) = self.known_keys.get(&digest, read_start) {
            return Ok(caller);
        }
        let wrong = || Error::new(ErrorCode::InvalidKey, "This API key is wrong or has been revoked.");
        let KeyPointer { account, id } = self.store.get(pointer_key(&digest)).await?.ok_or_else(wrong)?.value;
        let mut records =
            self.store.get_many(&[Account::key(&account), KeyRecord::key(&account, &id)]).await?;
        let grant =
            KeyGrant::from(Stored::<KeyRecord>::read(records.pop().flatten())?.ok_or_else(wrong)?.value);
        let account = Stored::<Account>::read(records.pop().flatten())?.ok_or_else(wrong)?.value;
        if grant.revoked_at.is_some() {
            return Err(wrong());
        }
        let caller = Caller::new(account, grant.scope, &grant.name)?;
        self.known_keys.put(digest, caller.clone(), read_start);
        Ok(caller)
    }

    /// Whether the key was ever issued, revoked or not.
    pub(crate) async fn is_known_key(&self, key: &Secret) -> Result<bool> {
        Ok(self.store.get::<KeyPointer>(pointer_key(&key.digest())).await?.is_some())
    }

    pub async fn create_key(&self, caller: &Caller, request: &NewKey) -> Result<CreatedKey> {
        caller.require(Permission::Change)?;
        let name = line("name", &request.name, 100)?;
        let (created, writes) = CreatedKey::issue(&caller.account.id, name, request.scope, self.now());
        match self.store.try_commit(writes).await? {
            true => Ok(created),
            false => Err(Error::internal("a new key's id was taken")),
        }
    }

    /// Newest first.
    pub async fn list_keys(&self, caller: &Caller, page: &PageRequest) -> Result<Paged<KeyGrant>> {
        caller.require(Permission::Read)?;
        let partition = Account::partition(&caller.account.id);
        Ok(self
            .page_of_partition::<KeyRecord>(caller, (&partition, SORT_PREFIX), page)
            .await?
            .map(Into::into))
    }

    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require(Permission::Change)?;
        let revocation = if is_id(id) { self.revocation(&caller.account.id, id).await? } else { None };
        let missing = || Error::not_found(format!("This account has no key {}.", quoted(id)));
        // The only other change that a grant can meet is another revocation.
        self.store.try_commit(vec![revocation.ok_or_else(missing)?]).await?;
        self.known_keys.clear();
        Ok(())
    }

    /// None if there is no such key.
    pub(crate) async fn revocation(&self, account: &AccountId, id: &str) -> Result<Option<Write>> {
        let key = KeyRecord::key(account, id);
        Ok(self.store.get::<KeyRecord>(key.clone()).await?.map(|Stored { value: mut grant, stamp }| {
            grant.revoked_at.get_or_insert(self.now());
            Write::Put(Record::of(key, &grant), Expect::Unchanged(stamp))
        }))
    }
}
