//! Adding and removing hosts, and the base URL.

use serde::{Deserialize, Serialize};
use shortstop_shared::directory::Domain;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::DomainId;
use url::Url;
use utoipa::ToSchema;

use super::directory::{domain_mut, event, unknown};
use super::view::DomainView;
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::destination::parse_host;
use crate::field::refusal;

/// CloudFront's default quota of names on one distribution.
const MAX_HOSTS: usize = 100;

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

fn taken(host: &str) -> Error {
    Error::new(ErrorCode::HostTaken, format!("{} is already registered.", quoted(host))).in_field("host")
}

impl Service {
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
}
