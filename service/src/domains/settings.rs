//! A domain's redirects, its apps' files and schemes, and who may use it.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};
use shortstop_shared::directory::{AppFile, AppFileContent, Directory};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Record, Write};
use utoipa::ToSchema;

use super::directory::{domain_mut, event, named, unknown};
use super::view::DomainView;
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::destination::Destination;
use crate::destination::scheme::parse_app_scheme;
use crate::field::{given, refusal};

const MAX_WORKSPACES: usize = 200;
const MAX_SCHEMES: usize = 100;

/// An absent field is unchanged, and `null` clears it.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DomainPatch {
    #[serde(default, deserialize_with = "given")]
    pub root_redirect: Option<Option<String>>,
    #[serde(default, deserialize_with = "given")]
    pub not_found_redirect: Option<Option<String>>,
    /// Where its links lead once they have expired or are used up, unless they have an `ended_url` of their own.
    #[serde(default, deserialize_with = "given")]
    pub ended_url: Option<Option<String>>,
    /// The apps' schemes that its links may lead to, such as `zoommtg`. Links that have another already keep it.
    #[serde(default, deserialize_with = "given")]
    pub schemes: Option<Option<Vec<String>>>,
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

fn parse_schemes(given: &[String]) -> Result<Vec<String>> {
    if given.len() > MAX_SCHEMES {
        return Err(refusal("schemes", format!("can hold up to {MAX_SCHEMES}")));
    }
    Ok(given
        .iter()
        .map(|text| parse_app_scheme(text))
        .collect::<Result<BTreeSet<_>>>()?
        .into_iter()
        .collect())
}

impl Service {
    pub async fn edit_domain(&self, caller: &Caller, host: &str, patch: &DomainPatch) -> Result<DomainView> {
        caller.require(Permission::Administer)?;
        let directory = self.fresh_directory().await?;
        let id = named(&directory, host).ok_or_else(|| Error::not_found(unknown(host)))?.id;
        let checked = |field, url: &Option<Option<String>>| match url {
            Some(Some(url)) => Destination::parse_web(url)
                .and_then(|url| {
                    self.refuse_own_address(&directory, caller, &url).map(|()| Some(Some(url.into())))
                })
                .map_err(|error| error.in_field(field)),
            unchanged_or_cleared => Ok(unchanged_or_cleared.clone()),
        };
        let root = checked("root_redirect", &patch.root_redirect)?;
        let not_found = checked("not_found_redirect", &patch.not_found_redirect)?;
        let ended = checked("ended_url", &patch.ended_url)?;
        if let Some(Some(url)) = &ended {
            self.screen(caller, &[Destination::parse(url)?])
                .await
                .map_err(|error| error.in_field("ended_url"))?;
        }
        let schemes = patch
            .schemes
            .as_ref()
            .map(|given| parse_schemes(given.as_deref().unwrap_or_default()))
            .transpose()?;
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
            domain.ended_url = ended.clone().unwrap_or(domain.ended_url.take());
            domain.schemes = schemes.clone().unwrap_or(domain.schemes.clone());
            Ok(())
        })
        .await?;
        DomainView::of(&*self.directory().await?, id, caller)
    }

    /// A domain cannot be taken down, so it loses the setting.
    pub(crate) async fn clear_blocked_ended_urls(&self, by: &ActorRecord) -> Result<()> {
        let directory = self.directory().await?;
        for domain in directory.domains() {
            let Some(url) = &domain.ended_url else { continue };
            if self.blocking_entries(&[Destination::parse(url)?]).await?.iter().any(Option::is_some) {
                let host = directory.own_host(domain.id).unwrap_or(directory.base_host());
                self.change_directory(event("domain.edited", by.clone(), host), &[], |latest| {
                    domain_mut(latest, domain.id)?.ended_url.take_if(|still| still == url);
                    Ok(())
                })
                .await?;
            }
        }
        Ok(())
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
}
