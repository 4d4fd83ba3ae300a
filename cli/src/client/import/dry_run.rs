//! A dry run: what each link would meet, found by reading only.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use shortstop_service::links::{ImportRow, LinkBehaviour, LinkView, already_issued};
use shortstop_shared::code::Code;
use shortstop_shared::error::ErrorCode;

use super::batch::{Batch, Link, Outcome};
use super::hosts::Hosts;
use crate::client::api::Api;
use crate::client::exit::{Exit, Failure};
use crate::client::remarks::say;

const LOOKUPS_AT_ONCE: usize = 8;

pub struct DryRun {
    /// With the caller's account id.
    server: Option<(Api, String)>,
    hosts: Arc<Hosts>,
    /// The row, as JSON, that would take each domain and code.
    claimed: Mutex<HashMap<(Option<String>, Code), String>>,
}

/// What the server has under a code.
enum Found {
    Nothing,
    Own(Box<LinkView>),
    Taken,
}

impl DryRun {
    pub async fn new(api: Option<Api>, hosts: Arc<Hosts>) -> Result<Self> {
        let mut server = None;
        if let Some(api) = api {
            let me: Value = api.get(&["me"]).json().await?;
            if me["scope"] == "create_only" {
                say("This key may not read links, so no code is looked up.");
            } else {
                server = Some((
                    api,
                    me["workspace"].as_str().or(me["id"].as_str()).unwrap_or_default().to_owned(),
                ));
            }
        }
        Ok(Self { server, hosts, claimed: Mutex::default() })
    }

    pub async fn run(&self, batch: &mut Batch) -> Result<()> {
        let mut links: Vec<_> = batch.pending().collect();
        for links in links.chunks_mut(LOOKUPS_AT_ONCE) {
            let found = try_join_all(links.iter().map(|link| self.look_up(link)).collect::<Vec<_>>()).await?;
            for (link, found) in links.iter_mut().zip(found) {
                link.outcome = self
                    .predict(link, found)
                    .await
                    .unwrap_or_else(|error| Outcome::Failed(error.to_string()));
            }
        }
        Ok(())
    }

    fn domain(&self, link: &Link) -> Option<&str> {
        self.hosts.domain_for(link.row.as_ref()?.link.domain.as_deref())
    }

    async fn look_up(&self, link: &Link) -> Result<Found> {
        let (Some((api, workspace)), Some(code)) = (&self.server, &link.code) else {
            return Ok(Found::Nothing);
        };
        let request = api.get(&["links", code.as_str()]).query("domain", self.domain(link));
        match request.json::<LinkView>().await {
            Ok(link) if link.owner == *workspace => Ok(Found::Own(link.into())),
            Ok(_) => Ok(Found::Taken),
            Err(error) => match error.downcast_ref::<Failure>() {
                Some(Failure { code: Some(ErrorCode::NotYours | ErrorCode::LinkRemoved), .. }) => {
                    Ok(Found::Taken)
                }
                Some(failure) if failure.exit == Exit::NotFound => Ok(Found::Nothing),
                _ => Err(error),
            },
        }
    }

    /// An error is the row's own.
    async fn predict(&self, link: &Link, found: Found) -> Result<Outcome> {
        let Some(row) = &link.row else { return Ok(Outcome::Pending) };
        let now = Timestamp::now();
        let wanted = LinkBehaviour::of(&row.link, &row.imported, now).await?;
        let created = Outcome::Created(String::new(), wanted.status);
        let Some(code) = &link.code else { return Ok(created) };
        match found {
            Found::Taken => Err(already_issued(code).into()),
            Found::Own(earlier) => {
                wanted.require_met_by(&earlier.as_ref().into(), &earlier.short_url)?;
                Ok(Outcome::Existing(earlier.short_url))
            }
            Found::Nothing => {
                let Some(earlier) = self.claim(link, code) else { return Ok(created) };
                let earlier: ImportRow = serde_json::from_str(&earlier)?;
                wanted.require_met_by(
                    &LinkBehaviour::of(&earlier.link, &earlier.imported, now).await?,
                    &format!("/{code}"),
                )?;
                Ok(Outcome::Existing(String::new()))
            }
        }
    }

    /// Gives the earlier row that has the code, if there is one.
    fn claim(&self, link: &Link, code: &Code) -> Option<String> {
        let (name, mut claimed) = ((self.domain(link).map(String::from), code.clone()), self.claimed.lock());
        claimed.get(&name).cloned().or_else(|| claimed.insert(name, link.json.clone()))
    }
}
