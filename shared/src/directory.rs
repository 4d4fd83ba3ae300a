//! The deployment's short domains, and a copy of them kept in memory.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::clock::is_within;
use crate::link::{DomainId, LinkKey, WorkspaceId};
use crate::store::{Key, Kind, Partitions, Range, StoreError, Upgrade};

/// How long any copy of a record is trusted. Half the 60 seconds promised; the CDN has the rest.
pub const FRESH_FOR: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Domain {
    pub id: DomainId,
    /// Lower-case ASCII, without ports. Short URLs use the first.
    pub hosts: Vec<String>,
    pub root_redirect: Option<String>,
    pub not_found_redirect: Option<String>,
    /// For its links that have none of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_url: Option<String>,
    /// The apps' schemes that its links may lead to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schemes: Vec<String>,
    /// Set before its first link is written. From then on its hosts are its own for good.
    pub has_links: bool,
    /// The only ones that may put links on it, unless there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workspaces: Vec<WorkspaceId>,
}

impl Domain {
    pub fn is_open_to(&self, workspace: &WorkspaceId) -> bool {
        self.workspaces.is_empty() || self.workspaces.contains(workspace)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Directory {
    /// The default domain's origin, with no trailing slash.
    pub base_url: Option<String>,
    pub default: Domain,
    pub others: Vec<Domain>,
    /// Ids are never used twice.
    pub last_id: u32,
}

impl Kind for Directory {
    const KIND: &'static str = "directory";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        let is_format_1 = |domain: &Domain| {
            domain.workspaces.is_empty() && domain.ended_url.is_none() && domain.schemes.is_empty()
        };
        if self.domains().all(is_format_1) { 1 } else { 2 }
    }
}

impl Directory {
    pub fn key() -> Key {
        Key::new("domains", Self::KIND)
    }

    pub fn domains(&self) -> impl Iterator<Item = &Domain> {
        std::iter::once(&self.default).chain(&self.others)
    }

    pub fn by_id(&self, id: DomainId) -> Option<&Domain> {
        self.domains().find(|domain| domain.id == id)
    }

    /// The domain that `host` is registered to. A port, case or a trailing dot makes no difference.
    pub fn registered(&self, host: &str) -> Option<&Domain> {
        let name = host_name(host);
        self.domains().find(|domain| domain.hosts.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    pub fn answering(&self, host: &str) -> &Domain {
        self.registered(host).unwrap_or(&self.default)
    }

    /// The host that names a domain other than the default.
    pub fn own_host(&self, id: DomainId) -> Option<&str> {
        Some(self.others.iter().find(|domain| domain.id == id)?.hosts.first()?)
    }

    pub fn host_of(&self, id: DomainId) -> &str {
        self.own_host(id).unwrap_or_else(|| self.base_host())
    }

    pub fn base_host(&self) -> &str {
        host_name(self.base_authority())
    }

    pub fn base_authority(&self) -> &str {
        self.base_url.as_deref().and_then(|url| url.split_once("://")).unwrap_or_default().1
    }

    /// Other domains share the base URL's scheme and port.
    pub fn origin(&self, id: DomainId) -> String {
        let base = self.base_url.as_deref().unwrap_or_default();
        match (self.own_host(id), base.split_once("://")) {
            (Some(host), Some((scheme, authority))) => {
                format!("{scheme}://{host}{}", &authority[host_name(authority).len()..])
            }
            _ => base.to_owned(),
        }
    }

    pub fn short_url(&self, key: &LinkKey) -> String {
        format!("{}/{}", self.origin(key.0), key.1.as_path())
    }
}

/// `host[:port]` without the port or a trailing dot.
pub fn host_name(authority: &str) -> &str {
    let name = match authority.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => name,
        _ => authority,
    };
    name.trim_end_matches('.')
}

/// A file that lets a mobile app open a domain's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppFile {
    AppleAppSiteAssociation,
    AssetLinks,
}

impl AppFile {
    pub fn key(self, domain: DomainId) -> Key {
        let name = match self {
            Self::AppleAppSiteAssociation => "apple-app-site-association",
            Self::AssetLinks => "assetlinks.json",
        };
        Key::new("domains", format!("file#{}#{name}", domain.0))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppFileContent(pub serde_json::Value);

impl Kind for AppFileContent {
    const KIND: &'static str = "app-file";
}

/// The directory as it was at `read_at`.
#[derive(Clone)]
pub struct DirectoryCopy {
    pub directory: Arc<Directory>,
    pub read_at: Timestamp,
}

pub struct DirectoryCache {
    store: Arc<dyn Partitions>,
    /// Stands in where none is stored, as `serve`'s own address does.
    fallback_base_url: Option<String>,
    copy: RwLock<Option<DirectoryCopy>>,
    /// Hosts already found to be unregistered, which need no read of their own.
    unregistered_hosts: quick_cache::sync::Cache<String, ()>,
}

impl DirectoryCache {
    pub fn new(store: Arc<dyn Partitions>, fallback_base_url: Option<String>) -> Self {
        let unregistered_hosts = quick_cache::sync::Cache::new(256);
        Self { store, fallback_base_url, copy: RwLock::new(None), unregistered_hosts }
    }

    pub async fn current(&self, now: Timestamp) -> Result<Arc<Directory>, StoreError> {
        match self.fresh(now) {
            Some(copy) => Ok(copy.directory),
            None => Ok(self.reload(now).await?.directory),
        }
    }

    /// A copy fit to route `host` by. A host not seen before causes a read, in case it was just added.
    pub async fn for_host(&self, host: &str, now: Timestamp) -> Result<DirectoryCopy, StoreError> {
        let knows = |copy: &DirectoryCopy| {
            copy.directory.registered(host).is_some() || self.unregistered_hosts.contains_key(host)
        };
        if let Some(copy) = self.fresh(now).filter(knows) {
            return Ok(copy);
        }
        match self.reload(now).await {
            Ok(copy) => {
                if !knows(&copy) {
                    self.unregistered_hosts.insert(host.to_owned(), ());
                }
                Ok(copy)
            }
            Err(error) => self.copy.read().clone().filter(knows).ok_or(error),
        }
    }

    pub async fn reload(&self, now: Timestamp) -> Result<DirectoryCopy, StoreError> {
        let stored = self.store.range(Range::only(Directory::key())).await?;
        let mut directory: Directory =
            stored.first().map(|record| record.read()).transpose()?.unwrap_or_default();
        directory.base_url = directory.base_url.or_else(|| self.fallback_base_url.clone());
        let copy = DirectoryCopy { directory: Arc::new(directory), read_at: now };
        let mut held = self.copy.write();
        // A slow read must not replace one that began after it.
        if !held.as_ref().is_some_and(|held| held.read_at > now && is_within(FRESH_FOR, now, held.read_at)) {
            *held = Some(copy.clone());
        }
        Ok(copy)
    }

    fn fresh(&self, now: Timestamp) -> Option<DirectoryCopy> {
        self.copy.read().as_ref().filter(|copy| is_within(FRESH_FOR, copy.read_at, now)).cloned()
    }
}
