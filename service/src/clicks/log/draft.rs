//! The one way in which a log is changed.

use shortstop_shared::error::Result;
use shortstop_shared::link::WorkspaceId;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use super::manifest::Manifest;
use crate::Service;
use crate::columns::{Contents, Unsaved};
use crate::contention::transact;
use crate::secret::dated_id;

/// A log on its way to being changed.
pub struct Draft {
    pub name: WorkspaceId,
    pub manifest: Manifest,
    /// What the manifest now names that is not yet written.
    pub new_files: Vec<Unsaved>,
    /// To commit with it.
    pub also: Vec<Write>,
}

impl Draft {
    pub fn folder(&self) -> String {
        format!("clicks/{}", self.name)
    }
}

impl Service {
    /// Commits what `change` makes of the log, if anything, and returns whether it did. It runs again if another host gets in first.
    pub(in crate::clicks) async fn change_log<F>(
        &self,
        name: &WorkspaceId,
        change: impl Fn(Draft) -> F,
    ) -> Result<bool>
    where
        F: Future<Output = Result<Option<Draft>>>,
    {
        let _turn = self.clicks.log_locks.lock(name).await;
        let plan = || async {
            let stored = self.store.get_record(Manifest::key(name)).await?;
            let (mut before, mut also) = (Manifest::default(), Vec::new());
            match stored.as_ref().map(|record| (record, record.read())) {
                Some((_, Ok(manifest))) => before = manifest,
                // A later release's must wait for that release.
                Some((record, Err(error))) if record.version > Manifest::VERSION => return Err(error.into()),
                // It is kept, with its files, and counting goes on.
                Some((record, damaged)) => {
                    self.damage.skip(damaged);
                    let key = Key::new(format!("damaged-click-log#{name}"), dated_id(self.now()));
                    also.push(Write::insert(Record { key, ..record.clone() }));
                }
                None => {}
            }
            let draft = Draft { name: name.clone(), manifest: before.clone(), new_files: Vec::new(), also };
            let Some(Draft { mut manifest, new_files, mut also, .. }) = change(draft).await? else {
                return Ok((Vec::new(), false));
            };
            let kept: Vec<_> = manifest.files().map(|file| file.name.clone()).collect();
            let replaced =
                before.files().filter(|file| !kept.contains(&file.name)).map(|file| file.clone()).collect();
            also.extend(
                self.files.exchange(new_files, (replaced, Contents::Irreplaceable), self.now()).await?,
            );
            also.push(Write::Put(Record::of(Manifest::key(name), &manifest), Expect::still(stored.as_ref())));
            Ok((also, true))
        };
        transact(&*self.store, plan).await
    }
}
