//! From a short URL or a code that someone has pasted to its link.

use percent_encoding::percent_decode_str;
use shortstop_shared::code::{Code, TypedPath};
use shortstop_shared::error::{Error, ErrorCode, Fault, Result, quoted};
use shortstop_shared::link::{DomainId, LinkKey};

use crate::Service;
use crate::accounts::{Caller, Permission};

impl Service {
    /// Exactly as it is spelt, for a change: a short URL, or a code on `domain`.
    pub(crate) async fn key_written_as(&self, text: &str, domain: DomainId) -> Result<LinkKey> {
        let Some((host, path)) = text.split_once("://").and_then(|(_, address)| address.split_once('/'))
        else {
            return Ok(LinkKey(domain, Code::imported(text)?));
        };
        Ok(LinkKey(
            self.domain_id(Some(host)).await?,
            Code::imported(&percent_decode_str(path).decode_utf8_lossy())?,
        ))
    }

    /// For a search, which reports a damaged link only if it is the caller's own.
    pub(crate) async fn link_named_by(&self, text: &str) -> Result<Option<LinkKey>> {
        match self.pasted(text).await {
            Err(error) if error.fault == Fault::Internal => Ok(None),
            pasted => pasted,
        }
    }

    /// Any workspace's link, from its short URL or code.
    pub async fn look_up_link(&self, caller: &Caller, text: &str) -> Result<LinkKey> {
        caller.require(Permission::Oversee)?;
        let missing = || Error::not_found(format!("There is no link at {}.", quoted(text)));
        self.pasted(text).await?.ok_or_else(missing)
    }

    /// The issued code that a visit to this short URL would reach. A bare code is on the default domain.
    async fn pasted(&self, text: &str) -> Result<Option<LinkKey>> {
        let text = text.trim().split(['?', '#']).next().unwrap_or_default();
        let address = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        let (host, path) = address.split_once('/').unwrap_or_default();
        let on_host = match host.is_empty() {
            true => None,
            false => match self.domain_id(Some(host)).await {
                Err(error) if error.code == ErrorCode::UnknownDomain => None,
                domain => Some((domain?, path)),
            },
        };
        // What comes before the first slash may be an unregistered host, or the start of a code.
        let as_code = (!text.contains("://")).then_some((DomainId::DEFAULT, address));
        let on_any_host = on_host.is_none().then_some((DomainId::DEFAULT, path));
        let finder = self.fresh_finder();
        for (domain, path) in [on_host, as_code, on_any_host].into_iter().flatten() {
            if let Ok(path) = TypedPath::parse(&format!("/{path}"))
                && let Some((key, _)) = finder.find(domain, &path, self.now()).await?
            {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}
