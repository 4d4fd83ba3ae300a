//! Reading and changing the one record that holds every domain.

use std::sync::Arc;

use serde_json::{Value, json};
use shortstop_shared::directory::{Directory, Domain, host_name};
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{DomainId, WorkspaceId};
use shortstop_shared::store::{Expect, Record, Write};

use crate::Service;
use crate::accounts::ActorRecord;
use crate::audit::{Event, Target, differences};
use crate::contention::transact;
use crate::destination::{parse_host, scheme};

const MAX_DIRECTORY_BYTES: usize = 300_000;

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

pub(super) fn just_removed() -> Error {
    Error::not_found("That domain was just removed.")
}

pub(super) fn domain_mut(directory: &mut Directory, id: DomainId) -> Result<&mut Domain> {
    let mut domains = std::iter::once(&mut directory.default).chain(&mut directory.others);
    domains.find(|domain| domain.id == id).ok_or_else(just_removed)
}

/// What the audit log tells of the domain that `host` names.
fn audited(directory: &Directory, host: &str) -> Value {
    named(directory, host).map_or_default(|domain| {
        let Domain { hosts, root_redirect, not_found_redirect, ended_url, schemes, workspaces, .. } = domain;
        json!({
            "hosts": hosts,
            "root_redirect": root_redirect,
            "not_found_redirect": not_found_redirect,
            "ended_url": ended_url,
            "schemes": Some(schemes).filter(|schemes| !schemes.is_empty()),
            "workspaces": Some(workspaces).filter(|kept_for| !kept_for.is_empty()),
            "base_url": directory.base_url.as_ref().filter(|_| domain.id == DomainId::DEFAULT),
        })
    })
}

pub(super) fn event(action: &str, by: ActorRecord, host: &str) -> Option<Event> {
    Some(Event::new(action, by, Target::Named(host.to_owned())))
}

pub(super) fn unknown(host: &str) -> String {
    format!("{} is not one of this deployment's domains.", quoted(host))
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

    pub(crate) async fn fresh_directory(&self) -> Result<Arc<Directory>> {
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

    /// Takes a serialised URL.
    pub(crate) async fn require_allowed_scheme(&self, id: DomainId, url: &str) -> Result<()> {
        let name = scheme::of(url);
        let allows = |directory: &Directory| {
            directory.by_id(id).is_some_and(|domain| domain.schemes.iter().any(|own| own == name))
        };
        // It may have been allowed a moment ago.
        if scheme::is_for_everyone(name)
            || allows(&*self.directory().await?)
            || allows(&*self.fresh_directory().await?)
        {
            return Ok(());
        }
        Err(scheme::not_allowed(name))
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
