//! Asks again about links that were let through without the reputation service's answer.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::Link;
use shortstop_shared::store::{Expect, Record, Stored, Write};

use super::job::Queue;
use crate::Service;
use crate::abuse::{RECHECKS, Recheck, Verdict};
use crate::accounts::ActorRecord;

const PAGES: usize = 10;

pub struct Rechecks;

#[async_trait]
impl Queue for Rechecks {
    async fn work(&self, service: &Service) -> Result<bool> {
        let Some(reputation) = &service.reputation else { return Ok(false) };
        let is_deferred = &AtomicBool::new(false);
        let recheck = |record: Record| async move {
            let Some(Recheck(key)) = service.damage.skip(record.read()) else { return Ok(false) };
            let Some(link) =
                service.damage.skip(Stored::<Link>::read(service.store.get_record(key.of::<Link>()).await?))
            else {
                return Ok(false);
            };
            if let Some(Stored { value: link, .. }) = link {
                let urls: Vec<_> = link.screened_urls().collect();
                match reputation.ask(&link.maker(), urls.iter().map(AsRef::as_ref).collect()).await {
                    Verdict::Unknown => return Ok(false),
                    Verdict::Deferred => {
                        is_deferred.store(true, Relaxed);
                        return Ok(false);
                    }
                    Verdict::Clean => {}
                    Verdict::Dangerous => {
                        let reason = "Web Risk lists its destination as dangerous.".to_owned();
                        service
                            .take_down_each(vec![(link, reason)], &ActorRecord::system("Web Risk"), true)
                            .await?;
                    }
                }
            }
            Ok::<_, Error>(
                service
                    .store
                    .try_commit(vec![Write::Delete(record.key, Expect::Unchanged(record.stamp))])
                    .await?,
            )
        };
        // Further pages, so that URLs that never get an answer do not hide the others.
        let mut position = None;
        for _ in 0..PAGES {
            let page = service.store.listed(RECHECKS, position.as_deref(), 100).await?;
            let answered: Vec<_> =
                stream::iter(page.records).map(recheck).buffer_unordered(16).try_collect().await?;
            position = page.next;
            if answered.contains(&true) || position.is_none() || is_deferred.load(Relaxed) {
                return Ok(answered.contains(&true));
            }
        }
        Ok(false)
    }
}
