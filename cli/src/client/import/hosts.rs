//! Which hosts the deployment has registered.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use shortstop_service::destination::parse_host;
use shortstop_service::domains::DomainView;
use shortstop_shared::directory::host_name;

use crate::client::api::Api;

/// Each host with its domain's own, which is `None` for the default domain. Empty if no server is known.
#[derive(Default)]
pub struct Hosts(HashMap<String, Option<String>>);

#[derive(Deserialize)]
struct Domains {
    domains: Vec<DomainView>,
}

impl Hosts {
    pub async fn of(api: &Api) -> Result<Self> {
        let Domains { domains } = api.get(&["domains"]).json().await?;
        let mut hosts = HashMap::new();
        for DomainView { host, aliases, default, .. } in domains {
            let domain = (!default).then(|| host.clone());
            hosts.extend(aliases.into_iter().chain([host]).map(|host| (host, domain.clone())));
        }
        Ok(Self(hosts))
    }

    fn find(&self, host: &str) -> Option<&Option<String>> {
        self.0.get(host).or_else(|| self.0.get(&parse_host(host_name(host.trim())).ok()?))
    }

    pub fn is_unregistered(&self, host: &str) -> bool {
        !self.0.is_empty() && self.find(host).is_none()
    }

    /// Where a link from `host` would go. `None` is the default domain.
    pub fn domain_for(&self, host: Option<&str>) -> Option<&str> {
        self.find(host?)?.as_deref()
    }
}
