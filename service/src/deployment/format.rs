//! Whether the records that format 1 stored have been brought up to date.

use std::sync::atomic::Ordering::Relaxed;

use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Write};

use super::records::{Deployment, Format, key_of};
use crate::Service;

impl Service {
    /// A store that is not set up needs none.
    pub async fn needs_upgrade(&self) -> Result<bool> {
        if self.is_upgraded.load(Relaxed) {
            return Ok(false);
        }
        let found = self.store.get_many(&[Deployment::key(), key_of::<Format>()]).await?;
        self.is_upgraded.fetch_or(found[1].is_some(), Relaxed);
        Ok(found[0].is_some() && found[1].is_none())
    }

    pub(crate) async fn mark_upgraded(&self) -> Result<()> {
        self.store.try_commit(vec![Write::Put(Format::current(), Expect::Anything)]).await?;
        Ok(())
    }

    /// Until then, a new alias could take a spelling of one that is in print.
    pub(crate) async fn require_reserved_spellings(&self) -> Result<()> {
        let detail =
            "No alias can be made until the upgrade of the stored links has finished. Try again shortly.";
        if self.needs_upgrade().await? { Err(Error::new(ErrorCode::Upgrading, detail)) } else { Ok(()) }
    }
}
