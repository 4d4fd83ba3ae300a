//! Copying a whole deployment from one store into another.

use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Expect, Key, Kind, Record, Store, Write};

use crate::Service;
use crate::clicks::with_files_in;
use crate::columns::Buckets;
use crate::deployment::Deployment;
use crate::jobs::for_another_store;
use crate::secret::digest;

const PAGE: usize = 2_000;

/// Kept in the target for as long as the copy is incomplete.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    source: String,
    after: Option<String>,
    copied: u64,
}

impl Kind for Progress {
    const KIND: &'static str = "migration";
}

fn key() -> Key {
    Key::new("migration", Progress::KIND)
}

/// Copies every record into an empty store, or goes on where an earlier run stopped.
/// The clicks that lie in `buckets` are copied into it too.
/// Nothing may write to `source` meanwhile. Returns how many records were copied in all.
///
/// `source_name` tells this source from a copy of it, whose scan would run in another order.
pub async fn migrate(
    (source, buckets): (&dyn Store, Option<&dyn Buckets>),
    source_name: &str,
    target: &dyn Store,
    mut on_progress: impl FnMut(u64),
) -> Result<u64> {
    let deployment = source.get_many(&[Deployment::key()]).await?.pop().flatten();
    let deployment = deployment.ok_or_else(|| Error::not_found("The source holds no deployment."))?;
    let identity = digest(&[source_name, &deployment.body]);
    let mut progress = match target.get::<Progress>(key()).await? {
        Some(earlier) if earlier.value.source == identity => earlier.value,
        Some(_) => {
            return Err(Error::new(
                ErrorCode::NotEmpty,
                "The target holds part of a copy from another source.",
            ));
        }
        None if is_empty(target).await? => Progress { source: identity, after: None, copied: 0 },
        None => {
            return Err(Error::new(
                ErrorCode::NotEmpty,
                "The target is not empty. Migrate before its first start or `init`.",
            ));
        }
    };
    loop {
        target.overwrite(vec![Record::of(key(), &progress)]).await?;
        let mut page = source.scan(progress.after.as_deref(), PAGE).await?;
        page.records.retain(|record| !record.is::<Deployment>());
        progress.copied += page.records.len() as u64;
        let mut records = Vec::new();
        for record in page.records {
            records.push(with_files_in(target, for_another_store(record), buckets).await?);
        }
        target.overwrite(records).await?;
        on_progress(progress.copied);
        progress.after = page.next;
        if progress.after.is_none() {
            break;
        }
    }
    // The API refuses to work without this record, so no one can take a code that is still to come.
    let finish = vec![Write::Put(deployment, Expect::Anything), Write::Delete(key(), Expect::Anything)];
    target.try_commit(finish).await?;
    Ok(progress.copied + 1)
}

async fn is_empty(store: &dyn Store) -> Result<bool> {
    let mut after = None;
    loop {
        let page = store.scan(after.as_deref(), 1).await?;
        if !page.records.is_empty() || page.next.is_none() {
            return Ok(page.records.is_empty());
        }
        after = page.next;
    }
}

impl Service {
    pub(crate) async fn refuse_unfinished_migration(&self) -> Result<()> {
        match self.store.get::<Progress>(key()).await? {
            Some(_) => Err(Error::new(
                ErrorCode::Migrating,
                "A migration into this store is unfinished. Run `shortstop migrate` again.",
            )),
            None => Ok(()),
        }
    }
}
