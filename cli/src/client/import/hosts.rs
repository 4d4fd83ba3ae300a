//! Which hosts the deployment has registered.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use shortstop_service::destination::parse_host;
use shortstop_service::domains::DomainView;
use shortstop_shared::directory::host_name;

use crate::client::api::Api;

/// Empty if no server is known.
#[derive(Default)]
pub struct Hosts {
    /// Each host with its domain's own, which is `None` for the default domain.
    domains: HashMap<String, Option<String>>,
    pub app_schemes: Vec<String>,
}

#[derive(Deserialize)]
struct Domains {
    domains: Vec<DomainView>,
}

impl Hosts {
    pub async fn of(api: &Api) -> Result<Self> {
        let Domains { domains } = api.get(&["domains"]).json().await?;
        let mut hosts = Self::default();
        for DomainView { host, aliases, default, schemes, .. } in domains {
            let domain = (!default).then(|| host.clone());
            hosts.app_schemes.extend(schemes);
            hosts.domains.extend(aliases.into_iter().chain([host]).map(|host| (host, domain.clone())));
        }
        Ok(hosts)
    }

    fn find(&self, host: &str) -> Option<&Option<String>> {
        self.domains.get(host).or_else(|| self.domains.get(&parse_host(host_name(host.trim())).ok()?))
    }

    pub fn is_unregistered(&self, host: &str) -> bool {
        !self.domains.is_empty() && self.find(host).is_none()
    }

    /// Where a link from `host` would go. `None` is the default domain.
    pub fn domain_for(&self, host: Option<&str>) -> Option<&str> {
        self.find(host?)?.as_deref()
    }
}
