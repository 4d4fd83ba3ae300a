//! Naming a link in a request, and who may reach it.

use shortstop_shared::code::Code;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{Claim, CodeRecords, LinkKey};

use super::LinkView;
use crate::Service;
use crate::accounts::{Caller, Permission};

/// A link as a request names it.
#[derive(Clone, Copy, Debug)]
pub struct LinkName<'a> {
    pub code: &'a str,
    /// The default domain if absent.
    pub domain: Option<&'a str>,
}

pub(super) fn never_issued(key: &LinkKey) -> Error {
    Error::not_found(format!("There is no link with the code {}.", quoted(key.1.as_str())))
}

pub(crate) fn removed() -> Error {
    let detail =
        "This link ended long ago, and only its code is kept. Its owner can restore it by giving it a `url`.";
    Error::new(ErrorCode::LinkRemoved, detail)
}

/// Admins may read any link, to judge a report, but only its workspace decides where it leads.
pub(super) fn authorise(caller: &Caller, permission: Permission, claim: &Claim) -> Result<()> {
    if claim.owner == caller.workspace.id
        || (permission == Permission::Read && caller.can(Permission::Oversee))
    {
        return Ok(());
    }
    Err(not_yours())
}

pub(crate) fn not_yours() -> Error {
    Error::new(ErrorCode::NotYours, "This link belongs to another account or workspace.")
}

impl Service {
    pub(crate) async fn link_key(&self, name: LinkName<'_>) -> Result<LinkKey> {
        Ok(LinkKey(self.domain_id(name.domain).await?, Code::imported(name.code)?))
    }

    /// What is stored under an issued code that the caller may read.
    pub(crate) async fn readable(
        &self,
        caller: &Caller,
        name: LinkName<'_>,
    ) -> Result<(LinkKey, Claim, CodeRecords)> {
        caller.require(Permission::Read)?;
        let key = self.link_key(name).await?;
        let mut records = CodeRecords::read(&*self.store, &key).await?;
        let claim = records.claim.take().ok_or_else(|| never_issued(&key))?.value;
        authorise(caller, Permission::Read, &claim)?;
        Ok((key, claim, records))
    }

    /// The caller in the link's workspace, if they can enter that.
    pub async fn enter_workspace_of(&self, caller: &Caller, name: LinkName<'_>) -> Result<Caller> {
        let key = self.link_key(name).await?;
        let claim = CodeRecords::read(&*self.store, &key).await?.claim.ok_or_else(|| never_issued(&key))?;
        let entered = self.enter(caller, &claim.value.owner.0).await;
        entered.map_err(|error| if error.code == ErrorCode::NotFound { not_yours() } else { error })
    }

    pub async fn show_link(&self, caller: &Caller, name: LinkName<'_>) -> Result<LinkView> {
        let (_, _, records) = self.readable(caller, name).await?;
        self.view_of(records).await
    }

    pub async fn short_url(&self, caller: &Caller, name: LinkName<'_>) -> Result<String> {
        let (key, ..) = self.readable(caller, name).await?;
        Ok(self.directory().await?.short_url(&key))
    }
}
