//! Managing the deployment's short domains.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::directory::{AppFile, AppFileContent, Directory, Domain, host_name};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{DomainId, WorkspaceId};
use shortstop_shared::store::{Expect, Record, Write};
use url::Url;
use utoipa::ToSchema;

use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::audit::{Event, Target, differences};
use crate::contention::transact;
use crate::destination::{Destination, parse_host};
use crate::field::{given, refusal};

/// CloudFront's default quota of names on one distribution.
const MAX_HOSTS: usize = 100;
const MAX_WORKSPACES: usize = 200;
const MAX_DIRECTORY_BYTES: usize = 300_000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DomainView {
    /// The host that short URLs use.
    pub host: String,
    /// Other names that lead to the same links.
    pub aliases: Vec<String>,
    pub default: bool,
    pub root_redirect: Option<String>,
    pub not_found_redirect: Option<String>,
    /// Whether the caller's workspace may put links on it.
    #[serde(default)]
    pub usable: bool,
    /// The only workspaces that may, unless this is empty. `null` for all but admins.
    pub workspaces: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostKind {
    /// A domain with links of its own. The host stops answering for the default domain's.
    New,
    /// Another name for an existing domain.
    Alias,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHost {
    pub host: String,
    /// There is no default, since the wrong choice would hide links.
    pub kind: HostKind,
    /// For an alias: a host of the domain that it names. The default domain if absent.
    pub of: Option<String>,
}

/// An absent field is unchanged, and `null` clears it.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DomainPatch {
    #[serde(default, deserialize_with = "given")]
    pub root_redirect: Option<Option<String>>,
    #[serde(default, deserialize_with = "given")]
    pub not_found_redirect: Option<Option<String>>,
    /// The file's JSON.
    #[serde(default, deserialize_with = "given")]
    pub apple_app_site_association: Option<Option<Value>>,
    /// The file's JSON.
    #[serde(default, deserialize_with = "given")]
    pub assetlinks: Option<Option<Value>>,
    /// Keeps the domain for these. Links that others have on it stay, and can be edited.
    #[serde(default, deserialize_with = "given")]
    pub workspaces: Option<Option<Vec<String>>>,
}

/// The domain that a caller means by `host`: a registered name, or the base URL's.
pub fn named<'a>(directory: &'a Directory, host: &str) -> Option<&'a Domain> {
    let host = parse_host(host_name(host.trim())).ok()?;
    directory.registered(&host).or((directory.base_host() == host).then_some(&directory.default))
}

/// After a restore, gives each host the domain that it had last, or its printed links would reach another's.
pub(crate) fn carry_over(old: &Directory, restored: &mut Directory) -> Result<()> {
    for domain in old.domains() {
        let is_another =
            |other: &Domain| other.has_links && !other.hosts.iter().any(|host| domain.hosts.contains(host));
        if restored.by_id(domain.id).is_some_and(is_another) {
            let detail = "A domain has been given links since the restore, in the place of one that was forgotten. \
                Restore the backup again, and carry over before anything is added.";
            return Err(Error::new(ErrorCode::OtherDeployment, detail));
        }
        if restored.by_id(domain.id).is_none() {
            restored.others.push(domain.clone());
        }
        for other in std::iter::once(&mut restored.default).chain(&mut restored.others) {
            other.hosts.retain(|host| !domain.hosts.contains(host));
        }
        let same = domain_mut(restored, domain.id)?;
        same.hosts.splice(0..0, domain.hosts.iter().cloned());
        same.has_links |= domain.has_links;
        same.workspaces.clone_from(&domain.workspaces);
    }
    restored.others.retain(|domain| !domain.hosts.is_empty());
    restored.last_id = restored.last_id.max(old.last_id);
    restored.base_url = restored.base_url.take().or_else(|| old.base_url.clone());
    Ok(())
}

fn just_removed() -> Error {
    Error::not_found("That domain was just removed.")
}

fn domain_mut(directory: &mut Directory, id: DomainId) -> Result<&mut Domain> {
    let mut domains = std::iter::once(&mut directory.default).chain(&mut directory.others);
    domains.find(|domain| domain.id == id).ok_or_else(just_removed)
}

impl DomainView {
    fn of(directory: &Directory, id: DomainId, caller: &Caller) -> Result<Self> {
        let domain = directory.by_id(id).ok_or_else(just_removed)?;
        let host = directory.own_host(id).unwrap_or(directory.base_host());
        Ok(Self {
            host: host.to_owned(),
            aliases: domain.hosts.iter().filter(|other| *other != host).cloned().collect(),
            default: id == DomainId::DEFAULT,
            root_redirect: domain.root_redirect.clone(),
            not_found_redirect: domain.not_found_redirect.clone(),
            usable: domain.is_open_to(&caller.workspace.id),
            workspaces: caller
                .can(Permission::Oversee)
                .then(|| domain.workspaces.iter().map(ToString::to_string).collect()),
        })
    }
}

/// What the audit log tells of the domain that `host` names.
fn audited(directory: &Directory, host: &str) -> Value {
    named(directory, host).map_or_default(|domain| {
        let Domain { hosts, root_redirect, not_found_redirect, workspaces, .. } = domain;
        json!({
            "hosts": hosts,
            "root_redirect": root_redirect,
            "not_found_redirect": not_found_redirect,
            "workspaces": Some(workspaces).filter(|kept_for| !kept_for.is_empty()),
            "base_url": directory.base_url.as_ref().filter(|_| domain.id == DomainId::DEFAULT),
        })
    })
}

fn event(action: &str, by: ActorRecord, host: &str) -> Option<Event> {
    Some(Event::new(action, by, Target::Named(host.to_owned())))
}

fn unknown(host: &str) -> String {
    format!("{} is not one of this deployment's domains.", quoted(host))
}

fn taken(host: &str) -> Error {
    Error::new(ErrorCode::HostTaken, format!("{} is already registered.", quoted(host))).in_field("host")
}

impl Service {
    pub async fn directory(&self) -> Result<Arc<Directory>> {
        Ok(self.visits.directory.current(self.now()).await?)
    }

    /// A directory new enough to hold `id`. An older one would give its links the default domain's address.
    pub(crate) async fn directory_with(&self, id: Option<DomainId>) -> Result<Arc<Directory>> {
        match self.directory().await? {
            directory if id.is_some_and(|id| id.0 > directory.last_id) => self.fresh_directory().await,
            directory => Ok(directory),
        }
    }

    async fn fresh_directory(&self) -> Result<Arc<Directory>> {
        Ok(self.visits.directory.reload(self.now()).await?.directory)
    }

    /// The domain that a request's `domain` names. None means the default.
    pub(crate) async fn domain_id(&self, host: Option<&str>) -> Result<DomainId> {
        let Some(host) = host else { return Ok(DomainId::DEFAULT) };
        let is_settled = |domain: &&Domain| domain.has_links || domain.id == DomainId::DEFAULT;
        if let Some(domain) = named(&*self.directory().await?, host).filter(is_settled) {
            return Ok(domain.id);
        }
        let id = named(&*self.fresh_directory().await?, host).map(|domain| domain.id);
        id.ok_or_else(|| Error::new(ErrorCode::UnknownDomain, unknown(host)).in_field("domain"))
    }

    pub(crate) async fn require_open_domain(&self, id: DomainId, workspace: &WorkspaceId) -> Result<()> {
        let directory = self.directory().await?;
        if *workspace == WorkspaceId::DOCTOR
            || directory.by_id(id).is_none_or(|domain| domain.is_open_to(workspace))
        {
            return Ok(());
        }
        let host = quoted(directory.own_host(id).unwrap_or(directory.base_host()));
        Err(Error::new(ErrorCode::DomainKept, format!("An admin keeps {host} for other workspaces."))
            .in_field("domain"))
    }

    /// Makes a domain permanent before a link goes on it.
    pub(crate) async fn make_domain_permanent(&self, id: DomainId) -> Result<()> {
        if id != DomainId::DEFAULT && !self.directory().await?.by_id(id).is_some_and(|own| own.has_links) {
            self.change_directory(None, &[], |directory| {
                domain_mut(directory, id)?.has_links = true;
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    /// The old base URL's host stays on as another name, so its links keep their meaning.
    pub async fn set_base_url(&self, url: &Url) -> Result<()> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.').to_owned();
        self.change_directory(event("settings.edited", ActorRecord::operator(), &host), &[], |directory| {
            match directory.registered(&host) {
                Some(domain) if domain.id != DomainId::DEFAULT => return Err(taken(&host)),
                Some(_) => {}
                None => directory.default.hosts.push(host.clone()),
            }
            directory.base_url = Some(url.origin().ascii_serialization());
            Ok(())
        })
        .await
    }

    pub async fn list_domains(&self, caller: &Caller) -> Result<Vec<DomainView>> {
        let directory = self.fresh_directory().await?;
        directory.domains().map(|domain| DomainView::of(&directory, domain.id, caller)).collect()
    }

    pub async fn add_host(&self, caller: &Caller, request: &NewHost) -> Result<DomainView> {
        caller.require(Permission::Administer)?;
        let host = parse_host(&request.host)?;
        if request.kind == HostKind::New && request.of.is_some() {
            return Err(refusal("of", "is only for an alias".into()));
        }
        let alias_of = self.domain_id(request.of.as_deref()).await.map_err(|error| error.in_field("of"))?;
        if self.fresh_directory().await?.base_host() == host {
            return Err(taken(&host));
        }
        let added = self.change_directory(event("domain.added", caller.into(), &host), &[], |directory| {
            if directory.registered(&host).is_some() {
                return Err(taken(&host));
            }
            if directory.domains().map(|domain| domain.hosts.len()).sum::<usize>() >= MAX_HOSTS {
                return Err(refusal("host", format!("would be one more than the limit of {MAX_HOSTS}")));
            }
            let id = match request.kind {
                HostKind::Alias => alias_of,
                HostKind::New => {
                    directory.last_id += 1;
                    let id = DomainId(directory.last_id);
                    directory.others.push(Domain { id, ..Domain::default() });
                    id
                }
            };
            domain_mut(directory, id)?.hosts.push(host.clone());
            Ok(id)
        });
        let id = added.await?;
        DomainView::of(&*self.directory().await?, id, caller)
    }

    pub async fn edit_domain(&self, caller: &Caller, host: &str, patch: &DomainPatch) -> Result<DomainView> {
        caller.require(Permission::Administer)?;
        let directory = self.fresh_directory().await?;
        let id = named(&directory, host).ok_or_else(|| Error::not_found(unknown(host)))?.id;
        let checked = |field, url: &Option<Option<String>>| match url {
            Some(Some(url)) => Destination::parse(url)
                .and_then(|url| {
                    self.refuse_own_address(&directory, caller, &url).map(|()| Some(Some(url.into())))
                })
                .map_err(|error| error.in_field(field)),
            unchanged_or_cleared => Ok(unchanged_or_cleared.clone()),
        };
        let root = checked("root_redirect", &patch.root_redirect)?;
        let not_found = checked("not_found_redirect", &patch.not_found_redirect)?;
        let mut files = Vec::new();
        for (field, file, change) in [
            (
                "apple_app_site_association",
                AppFile::AppleAppSiteAssociation,
                &patch.apple_app_site_association,
            ),
            ("assetlinks", AppFile::AssetLinks, &patch.assetlinks),
        ] {
            files.push(match change {
                None => continue,
                Some(None) => Write::Delete(file.key(id), Expect::Anything),
                Some(Some(json @ (Value::Object(_) | Value::Array(_)))) => {
                    Write::Put(Record::of(file.key(id), &AppFileContent(json.clone())), Expect::Anything)
                }
                Some(Some(_)) => return Err(refusal(field, "must be a JSON object or array".into())),
            });
        }
        let kept_for = match &patch.workspaces {
            Some(named) => {
                Some(self.workspace_ids(caller, named.as_deref().unwrap_or_default(), &directory).await?)
            }
            None => None,
        };
        let touched = json!({ "app_files": !files.is_empty() });
        let edited = event("domain.edited", caller.into(), host.trim()).map(|event| event.stating(&touched));
        self.change_directory(edited, &files, |directory| {
            let domain = domain_mut(directory, id)?;
            domain.workspaces = kept_for.clone().unwrap_or(domain.workspaces.clone());
            domain.root_redirect = root.clone().unwrap_or(domain.root_redirect.take());
            domain.not_found_redirect = not_found.clone().unwrap_or(domain.not_found_redirect.take());
            Ok(())
        })
        .await?;
        DomainView::of(&*self.directory().await?, id, caller)
    }

    /// One that a domain is kept for already may have been deleted since.
    async fn workspace_ids(
        &self,
        caller: &Caller,
        named: &[String],
        directory: &Directory,
    ) -> Result<Vec<WorkspaceId>> {
        if named.len() > MAX_WORKSPACES {
            return Err(refusal("workspaces", format!("can hold up to {MAX_WORKSPACES}")));
        }
        let mut ids = Vec::new();
        for named in named {
            let id = match directory.domains().flat_map(|domain| &domain.workspaces).find(|id| id.0 == named)
            {
                Some(listed) => listed.clone(),
                None => {
                    self.any_workspace(caller, named).await.map_err(|error| error.in_field("workspaces"))?.id
                }
            };
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        Ok(ids)
    }

    /// A removed host answers for the default domain, so one that has had links of its own must stay.
    pub async fn remove_host(&self, caller: &Caller, host: &str) -> Result<()> {
        caller.require(Permission::Administer)?;
        let in_use = |why: &str| Error::new(ErrorCode::HostInUse, format!("{} {why}.", quoted(host)));
        let name = parse_host(host)?;
        if self.fresh_directory().await?.base_host() == name {
            return Err(in_use("is the base URL's host"));
        }
        self.change_directory(event("domain.removed", caller.into(), &name), &[], |directory| {
            let id = directory.registered(&name).ok_or_else(|| Error::not_found(unknown(host)))?.id;
            let domain = domain_mut(directory, id)?;
            if domain.has_links {
                return Err(in_use("has links, which would then lead to the default domain's"));
            }
            domain.hosts.retain(|other| *other != name);
            directory.others.retain(|domain| !domain.hosts.is_empty());
            Ok(())
        })
        .await
    }

    /// `event` is logged with what has changed for the host that it names.
    pub(crate) async fn change_directory<T>(
        &self,
        event: Option<Event>,
        also: &[Write],
        change: impl Fn(&mut Directory) -> Result<T>,
    ) -> Result<T> {
        let plan = || async {
            let stored = self.store.get::<Directory>(Directory::key()).await?;
            let before = stored.as_ref().map_or_default(|stored| stored.value.clone());
            let mut directory = before.clone();
            let outcome = change(&mut directory)?;
            let record = Record::of(Directory::key(), &directory);
            if record.body.len() > MAX_DIRECTORY_BYTES {
                let detail =
                    format!("All domains' settings together are limited to {MAX_DIRECTORY_BYTES} bytes.");
                return Err(Error::new(ErrorCode::TooLarge, detail));
            }
            let is_unchanged = directory == before && also.is_empty();
            let mut writes = [also, &[Write::Put(record, Expect::as_read(&stored))]].concat();
            if let Some(mut event) = event.clone()
                && let Target::Named(host) = &event.target
            {
                event.changes.extend(differences(&audited(&before, host), &audited(&directory, host)));
                writes.push(self.audit(event));
            }
            Ok((if is_unchanged { Vec::new() } else { writes }, outcome))
        };
        let outcome = transact(&*self.store, plan).await?;
        self.fresh_directory().await?;
        Ok(outcome)
    }
}
