//! Taking clicks from one store to another: all of their files in a migration, and some of them after a restore.

use std::collections::BTreeSet;
use std::sync::Arc;

use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::Claim;
use shortstop_shared::store::{Record, Store, Write};

use super::folding::Fold;
use super::journal::{CountedMarker, Entry};
use super::log::{MISSES, Manifest};
use super::schema::{CLICK_FIELDS, LINK, LOG, link_key};
use crate::Service;
use crate::columns::{Buckets, ColumnFiles, FileRef, Table, copy_into};

const LOGS_AT_A_TIME: usize = 100;

/// The record as `target` should hold it, once any clicks that it names in a bucket have been copied there.
pub(crate) async fn with_files_in(
    target: &dyn Store,
    record: Record,
    buckets: Option<&dyn Buckets>,
) -> Result<Record> {
    let copy = async |files: Vec<&mut FileRef>| {
        for file in files.into_iter().filter(|file| file.is_in_bucket()) {
            let buckets = buckets.ok_or_else(|| {
                Error::internal(format!("{} is in a bucket that is out of reach", file.name))
            })?;
            copy_into(target, file, buckets).await?;
        }
        Ok::<_, Error>(())
    };
    let rewritten = if record.is::<Manifest>()
        && let Ok(mut log) = record.read::<Manifest>()
    {
        copy(log.files().collect()).await?;
        record.rewritten(&log)
    } else if record.is::<Entry>()
        && let Ok(mut entry) = record.read::<Entry>()
    {
        copy(vec![&mut entry.file]).await?;
        record.rewritten(&entry)
    } else if record.is::<Fold>()
        && let Ok(mut fold) = record.read::<Fold>()
    {
        copy(fold.entries.iter_mut().map(|entry| &mut entry.file).collect()).await?;
        record.rewritten(&fold)
    } else {
        return Ok(record);
    };
    Ok(Record { stamp: record.stamp, ..rewritten })
}

impl Service {
    /// Brings the clicks of the codes that this store has forgotten. It must come before those codes do.
    pub(crate) async fn carry_clicks(&self, old: Arc<dyn Store>) -> Result<()> {
        let (files, mut position) = (self.files.beside(old.clone()), String::new());
        loop {
            let records = old.range(Manifest::all_from(&position, LOGS_AT_A_TIME)).await?;
            for record in records.iter().filter(|record| record.key.sort != MISSES.0) {
                for segment in self.manifest_in(Some(record)).segments {
                    self.carry_file(&files, &segment.file, &segment.erased, &record.key.sort).await?;
                }
            }
            let Some(last) = records.last() else { return Ok(()) };
            position = format!("{}!", last.key.sort);
        }
    }

    async fn carry_file(
        &self,
        files: &ColumnFiles,
        file: &FileRef,
        erased: &BTreeSet<String>,
        log: &str,
    ) -> Result<()> {
        let Some(groups) = self.damage.skip_unreadable(files.read_all(file, CLICK_FIELDS).await)? else {
            return Ok(());
        };
        for (number, group) in groups.into_iter().enumerate() {
            let (links, mut rows) = (group.texts(LINK)?, group.all_rows());
            let labels: Vec<_> =
                links.counts(&rows).map(|(link, _)| link).filter(|link| !erased.contains(*link)).collect();
            let claims = self
                .store
                .get_many(&Vec::from_iter(labels.iter().map(|link| link_key(link).of::<Claim>())))
                .await?;
            let is_forgotten = |claim: &Option<Record>| !claim.as_ref().is_some_and(Record::is::<Claim>);
            let forgotten = BTreeSet::from_iter(
                labels.iter().zip(claims).filter(|(_, claim)| is_forgotten(claim)).map(|(link, _)| *link),
            );
            links.retain(&mut rows, |link| forgotten.contains(link));
            if !rows.is_empty() {
                let places: Vec<_> = rows.into_iter().map(|row| (0, row)).collect();
                let mut table = Table::gather(std::slice::from_ref(&group), &places, CLICK_FIELDS)?;
                table.set(LOG, LOG.texts(places.iter().map(|_| log)));
                let marker =
                    Record::of(CountedMarker::key(&file.name, &number.to_string()), &CountedMarker(1));
                self.append_rows(table, vec![Write::insert(marker)]).await?;
            }
        }
        Ok(())
    }
}
