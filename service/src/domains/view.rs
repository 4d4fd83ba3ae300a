//! Domains as callers read them.

use serde::{Deserialize, Serialize};
use shortstop_shared::directory::Directory;
use shortstop_shared::error::Result;
use shortstop_shared::link::DomainId;
use utoipa::ToSchema;

use super::directory::just_removed;
use crate::Service;
use crate::accounts::{Caller, Permission};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DomainView {
    /// The host that short URLs use.
    pub host: String,
    /// Other names that lead to the same links.
    pub aliases: Vec<String>,
    pub default: bool,
    pub root_redirect: Option<String>,
    pub not_found_redirect: Option<String>,
    /// Where its links lead once they have expired or are used up, unless they say.
    pub ended_url: Option<String>,
    /// The apps' schemes that its links may lead to.
    #[serde(default)]
    pub schemes: Vec<String>,
    /// Whether the caller's workspace may put links on it.
    #[serde(default)]
    pub usable: bool,
    /// The only workspaces that may, unless this is empty. `null` for all but admins.
    pub workspaces: Option<Vec<String>>,
}

impl DomainView {
    pub(super) fn of(directory: &Directory, id: DomainId, caller: &Caller) -> Result<Self> {
        let domain = directory.by_id(id).ok_or_else(just_removed)?;
        let host = directory.own_host(id).unwrap_or(directory.base_host());
        Ok(Self {
            host: host.to_owned(),
            aliases: domain.hosts.iter().filter(|other| *other != host).cloned().collect(),
            default: id == DomainId::DEFAULT,
            root_redirect: domain.root_redirect.clone(),
            not_found_redirect: domain.not_found_redirect.clone(),
            ended_url: domain.ended_url.clone(),
            schemes: domain.schemes.clone(),
            usable: domain.is_open_to(&caller.workspace.id),
            workspaces: caller
                .can(Permission::Oversee)
                .then(|| domain.workspaces.iter().map(ToString::to_string).collect()),
        })
    }
}

impl Service {
    pub async fn list_domains(&self, caller: &Caller) -> Result<Vec<DomainView>> {
        let directory = self.fresh_directory().await?;
        directory.domains().map(|domain| DomainView::of(&directory, domain.id, caller)).collect()
    }
}
