//! Setting a deployment up, and getting back into one.

use shortstop_shared::error::{Error, ErrorCode, Fault, Result, quoted};
use shortstop_shared::link::AccountId;
use shortstop_shared::store::{Expect, Record, Stored, Write};
use url::Url;

use super::records::{Deployment, Format, OperatorKey, key_of};
use crate::Service;
use crate::accounts::{Account, ActorRecord, KeyRecord, Scope};
use crate::contention::transact;
use crate::secret::{Secret, random_text};
use crate::sign_in::Method;

const SHORTEST_KEY: usize = 32;

/// What the operator is shown once.
#[derive(Debug)]
pub struct AdminAccess {
    /// Unless the operator supplied it.
    pub key: Option<Secret>,
    pub password_link: Secret,
}

fn not_set_up() -> Error {
    let detail = "This deployment is not set up yet. Run `shortstop init --table NAME --base-url URL`.";
    Error::new(ErrorCode::NotInitialised, detail)
}

/// An origin such as `https://go.example.org`, with no path.
pub fn parse_base_url(text: &str) -> Result<Url> {
    Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization()))
        .ok_or_else(|| {
            let text = quoted(text);
            let detail =
                format!("{text} is not a base URL. Write it like https://go.example.org, with no path.");
            Error::new(ErrorCode::InvalidUrl, detail)
        })
}

impl Service {
    /// Creates the admin account unless it exists. Safe to run again, and from several processes.
    ///
    /// A `supplied_key` that is new takes the place of the operator's last one.
    pub async fn set_up(
        &self,
        base_url: Option<&Url>,
        supplied_key: Option<Secret>,
    ) -> Result<Option<AdminAccess>> {
        let is_fit = |key: &str| key.len() >= SHORTEST_KEY && key.bytes().all(|b| b.is_ascii_graphic());
        if supplied_key.as_ref().is_some_and(|key| !is_fit(key.expose())) {
            let detail =
                format!("The admin key needs {SHORTEST_KEY} or more ASCII characters, and no spaces.");
            return Err(Error::new(ErrorCode::InvalidKey, detail));
        }
        self.refuse_unfinished_migration().await?;
        if let Some(base_url) = base_url {
            self.set_base_url(base_url).await?;
        }
        let key = supplied_key.clone().unwrap_or_else(KeyRecord::new_secret);
        let is_new = self.stored_deployment().await?.is_none() && self.create_deployment(&key).await?;
        if supplied_key.is_some() && !self.is_known_key(&key).await? {
            self.replace_operator_key(&key).await?;
        } else if supplied_key.is_some() && !is_new && self.is_revoked(&key).await {
            tracing::warn!("the supplied admin key has been revoked or replaced, and stays so");
        }
        if !is_new {
            return Ok(None);
        }
        let password_link = self.admins_password_link().await?;
        Ok(Some(AdminAccess { key: supplied_key.is_none().then_some(key), password_link }))
    }

    /// For whoever holds the store itself: a new admin key in place of the operator's last,
    /// and a link to set the admin's password.
    pub async fn reset_admin(&self) -> Result<AdminAccess> {
        let key = KeyRecord::new_secret();
        self.replace_operator_key(&key).await?;
        Ok(AdminAccess { key: Some(key), password_link: self.admins_password_link().await? })
    }

    async fn admins_password_link(&self) -> Result<Secret> {
        self.issue_invitation(&self.deployment().await?.admin, Method::Operator, &ActorRecord::operator())
            .await
    }

    /// Asks the store itself, not a cache.
    pub async fn check_health(&self) -> Result<()> {
        self.stored_deployment().await?.map(drop).ok_or_else(not_set_up)
    }

    /// The origin of the default domain's short URLs.
    pub async fn base_url(&self) -> Result<String> {
        let mut directory = self.directory().await?;
        if directory.base_url.is_none() {
            directory = self.visits.directory.reload(self.now()).await?.directory;
        }
        directory.base_url.clone().ok_or_else(not_set_up)
    }

    pub(crate) async fn deployment(&self) -> Result<&Deployment> {
        if let Some(deployment) = self.deployment.get() {
            return Ok(deployment);
        }
        let stored = self.stored_deployment().await?.ok_or_else(not_set_up)?;
        self.base_url().await?;
        Ok(self.deployment.get_or_init(|| stored.value))
    }

    async fn stored_deployment(&self) -> Result<Option<Stored<Deployment>>> {
        Ok(self.store.get(Deployment::key()).await?)
    }

    async fn is_revoked(&self, key: &Secret) -> bool {
        self.authenticate(Some(key)).await.is_err_and(|error| error.fault == Fault::Forbidden)
    }

    /// False if another process got there first.
    async fn create_deployment(&self, key: &Secret) -> Result<bool> {
        let admin = Account { admin: true, ..Account::new("Admin".into(), self.now()) };
        let deployment = Deployment { secret: random_text(43), admin: admin.id.clone() };
        let mut writes = self.operator_key_writes(&admin.id, key, Expect::Absent);
        writes.push(Write::insert(admin.record()));
        writes.push(Write::insert(Format::current()));
        writes.push(Write::insert(Record::of(Deployment::key(), &deployment)));
        Ok(self.store.try_commit(writes).await?)
    }

    async fn replace_operator_key(&self, key: &Secret) -> Result<()> {
        let admin = &self.deployment().await?.admin;
        let plan = || async {
            let last = self.store.get::<OperatorKey>(key_of::<OperatorKey>()).await?;
            let mut writes = self.operator_key_writes(admin, key, Expect::as_read(&last));
            if let Some(Stored { value: last, .. }) = last {
                if last.digest == key.digest() {
                    return Ok((Vec::new(), ()));
                }
                // Revoked, not erased, or a start with the old variable would make it new again.
                writes.extend(
                    self.key_revocation(&admin.personal_workspace(), &last.id, ActorRecord::operator())
                        .await?,
                );
            }
            Ok((writes, ()))
        };
        transact(&*self.store, plan).await?;
        self.known_keys.clear();
        Ok(())
    }

    fn operator_key_writes(&self, admin: &AccountId, key: &Secret, expect: Expect) -> Vec<Write> {
        let grant = KeyRecord::new("operator".into(), Scope::Full, self.now());
        let note = OperatorKey { id: grant.id.clone(), digest: key.digest() };
        let mut writes = self.key_issue(&grant, &admin.personal_workspace(), key, ActorRecord::operator());
        writes.push(Write::Put(Record::of(key_of::<OperatorKey>(), &note), expect));
        writes
    }
}
