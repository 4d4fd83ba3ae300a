//! Making, listing and revoking API keys.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shortstop_shared::error::{Error, Result, quoted};
use shortstop_shared::link::{AccountId, WorkspaceId};
use shortstop_shared::store::{Expect, Range, Record, Stored, Write};
use utoipa::ToSchema;

use super::key_record::{Holder, KeyRecord, KeyUse, SORT_PREFIX};
use super::{Account, ActorRecord, Caller, Permission, Scope, Standing, is_id};
use crate::Service;
use crate::audit::{Event, Target};
use crate::contention::transact;
use crate::expiry::{Duration, Expiry};
use crate::field::{given, line, refusal};
use crate::paging::{PageRequest, Paged};
use crate::secret::Secret;
use crate::workspaces::Workspace;

/// What a key may do, without the key itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyGrant {
    pub id: String,
    pub name: String,
    pub scope: Scope,
    pub workspace: String,
    /// The account that it acts as. `null` for a service key.
    pub account: Option<String>,
    pub account_name: Option<String>,
    pub service: bool,
    /// False once it is revoked, has expired or has ended with its account's membership.
    pub active: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// To within about ten minutes.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_used_at: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    #[serde(default)]
    pub scope: Scope,
    /// An id or a name. The caller's own if absent.
    pub workspace: Option<String>,
    /// Makes a key that belongs to the workspace, and to no person. It takes an owner.
    #[serde(default)]
    pub service: bool,
    /// A time with an offset, or a date, which runs to its end in UTC. Never later than the caller's own key's.
    #[serde(default, deserialize_with = "given")]
    pub expires_at: Option<Option<String>>,
    #[serde(default, deserialize_with = "given")]
    pub expires_in: Option<Option<Duration>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    /// Shown this once.
    pub key: String,
    #[serde(flatten)]
    pub grant: KeyGrant,
}

fn key_event(action: &'static str, by: ActorRecord, key: &KeyRecord, workspace: &WorkspaceId) -> Event {
    Event::new(action, by, Target::Named(key.id.clone())).within(workspace)
}

/// An owner reaches every key of a workspace, and any other member their own.
fn reaches(caller: &Caller, key: &KeyRecord) -> bool {
    caller.can(Permission::Audit) || key.account(&caller.workspace.id) == caller.account.id
}

impl Service {
    pub async fn create_key(&self, caller: &Caller, request: &NewKey) -> Result<CreatedKey> {
        caller.require(Permission::ChangeOwnKeys)?;
        let named = request.workspace.as_deref().unwrap_or_default();
        let caller = &self.enter(caller, named).await.map_err(|error| error.in_field("workspace"))?;
        let (now, workspace, account) = (self.now(), &*caller.workspace, caller.account.id.clone());
        let mut key = KeyRecord::new(line("name", &request.name, 100)?, request.scope, now);
        let expiry = Expiry::parse(&request.expires_at, &request.expires_in)?.in_future(now)?;
        key.expires_at = expiry.resolve(now, None).into_iter().chain(caller.expires_at).min();
        let mut writes = Vec::new();
        if request.service {
            caller.require(Permission::Manage)?;
            if workspace.is_personal() {
                return Err(refusal("service", "is for a workspace other than your personal one".into()));
            }
            key.holder = Some(Holder::Service { made_by: account });
            let id = key.account(&workspace.id);
            writes =
                Account { id, standing: Standing::Service, ..Account::new(key.name.clone(), now) }.inserts();
        } else if let Some(member) = workspace.members.get(&account).filter(|_| !workspace.is_personal()) {
            key.holder = Some(Holder::Member { account, membership: member.id.clone() });
        }
        let secret = KeyRecord::new_secret();
        writes.extend(self.key_issue(&key, &workspace.id, &secret, caller.into()));
        if !self.store.try_commit(writes).await? {
            return Err(Error::internal("a new key's id was taken"));
        }
        let grant = self.grant(key, workspace, caller.account.name.clone(), None);
        Ok(CreatedKey { key: secret.expose().to_owned(), grant })
    }

    /// Newest first.
    pub async fn list_keys(&self, caller: &Caller, page: &PageRequest) -> Result<Paged<KeyGrant>> {
        caller.require(Permission::ListOwnKeys)?;
        let workspace = &*caller.workspace;
        let partition = KeyRecord::partition(&workspace.id);
        let mut keys = self.page_of_partition::<KeyRecord>(caller, (&partition, SORT_PREFIX), page).await?;
        keys.items.retain(|key| reaches(caller, key));
        let names = self.names(keys.items.iter().map(|key| key.account(&workspace.id)).collect()).await?;
        let uses: Vec<_> = keys.items.iter().map(|key| KeyUse::key(&key.id)).collect();
        let mut details = names.into_iter().zip(self.store.get_many(&uses).await?);
        Ok(keys.map(|key| {
            let (name, last_use) = details.next().unwrap_or_default();
            self.grant(key, workspace, name, last_use.and_then(|record| self.damage.skip(record.read())))
        }))
    }

    /// A caller who can make keys for other workspaces finds them there too.
    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<()> {
        caller.require(Permission::ChangeOwnKeys)?;
        let missing = || Error::not_found(format!("You have no key {}.", quoted(id)));
        if !is_id(id) {
            return Err(missing());
        }
        let workspaces = self.workspaces_within_reach(caller).await?;
        let keys: Vec<_> = workspaces.iter().map(|workspace| KeyRecord::key(&workspace.id, id)).collect();
        let mut found = workspaces.into_iter().zip(self.store.get_all::<KeyRecord>(&keys).await?);
        let (workspace, key) =
            found.find_map(|(workspace, key)| Some((workspace, key?))).ok_or_else(missing)?;
        // A key can be revoked even while its workspace is suspended.
        let caller = &caller.entering(Workspace { suspended: false, ..workspace })?;
        if !reaches(caller, &key.value) {
            return Err(missing());
        }
        let plan = || async { Ok((self.key_revocation(&caller.workspace.id, id, caller.into()).await?, ())) };
        transact(&*self.store, plan).await?;
        self.known_keys.clear();
        Ok(())
    }

    /// Those that `maker` had made in the workspace by then. Returns the accounts that they act as.
    pub(crate) async fn revoke_service_keys(
        &self,
        workspace: &WorkspaceId,
        (maker, then): (&AccountId, Timestamp),
        by: &ActorRecord,
    ) -> Result<Vec<AccountId>> {
        let records = self.store.range(Range::all(KeyRecord::partition(workspace))).await?;
        let mut keys: Vec<KeyRecord> =
            records.iter().filter_map(|record| self.damage.skip(record.read())).collect();
        keys.retain(|key| {
            key.created_at <= then
                && matches!(&key.holder, Some(Holder::Service { made_by }) if made_by == maker)
        });
        for key in keys.iter().filter(|key| key.revoked_at.is_none()) {
            transact(&*self.store, || async {
                Ok((self.key_revocation(workspace, &key.id, by.clone()).await?, ()))
            })
            .await?;
            self.known_keys.clear();
        }
        Ok(keys.iter().map(|key| key.account(workspace)).collect())
    }

    pub(crate) fn key_issue(
        &self,
        key: &KeyRecord,
        workspace: &WorkspaceId,
        secret: &Secret,
        by: ActorRecord,
    ) -> Vec<Write> {
        let terms = json!({
            "name": key.name, "scope": key.scope(), "service": key.is_service(), "expires_at": key.expires_at,
        });
        let mut writes = key.writes(workspace, secret);
        writes.push(self.audit(key_event("key.created", by, key, workspace).stating(&terms)));
        writes
    }

    /// Nothing for a key that is absent, or revoked already.
    pub(crate) async fn key_revocation(
        &self,
        workspace: &WorkspaceId,
        id: &str,
        by: ActorRecord,
    ) -> Result<Vec<Write>> {
        let place = KeyRecord::key(workspace, id);
        let live =
            self.store.get::<KeyRecord>(place.clone()).await?.filter(|key| key.value.revoked_at.is_none());
        Ok(live.map_or_default(|Stored { value: key, stamp }| {
            let entry = self.audit(key_event("key.revoked", by, &key, workspace));
            let revoked = KeyRecord { revoked_at: Some(self.now()), ..key };
            vec![Write::Put(Record::of(place, &revoked), Expect::Unchanged(stamp)), entry]
        }))
    }

    fn grant(
        &self,
        key: KeyRecord,
        workspace: &Workspace,
        holder: String,
        last_use: Option<KeyUse>,
    ) -> KeyGrant {
        let service = key.is_service();
        KeyGrant {
            scope: key.scope(),
            workspace: workspace.id.to_string(),
            account: (!service).then(|| key.account(&workspace.id).to_string()),
            account_name: (!service).then_some(holder),
            service,
            active: key.revoked_at.is_none()
                && key.expires_at.is_none_or(|end| self.now() < end)
                && !key.has_outlived_its_membership(workspace),
            created_at: key.created_at,
            expires_at: key.expires_at,
            last_used_at: last_use.map(|last| last.0),
            revoked_at: key.revoked_at,
            id: key.id,
            name: key.name,
        }
    }
}
