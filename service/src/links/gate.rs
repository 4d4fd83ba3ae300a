//! Letting a visitor through a password or a click limit.

use std::sync::Arc;

use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{CodeRecords, Link, SpentClicks, Status};
use shortstop_shared::store::{Expect, Record, Write};
use shortstop_shared::visit::{Entry, VisitOutcome};

use crate::Service;
use crate::abuse::Guesser;
use crate::catalog::Clicks;
use crate::contention::transact;
use crate::secret::Secret;

impl Service {
    /// Checks the password and spends a click, as the link requires. The visitor may pass if the outcome is active.
    pub async fn pass_gate(
        &self,
        link: Arc<Link>,
        password: &Secret,
        guesser: &Guesser,
    ) -> Result<VisitOutcome> {
        if let Some(hash) = &link.password {
            let is_right = !password.expose().is_empty()
                && self.attempt(&format!("link {}", link.key), guesser, password, Some(hash)).await?;
            if !is_right {
                return Err(Error::new(ErrorCode::WrongPassword, "That is not the password."));
            }
        }
        if link.max_clicks.is_none() {
            return Ok(VisitOutcome::of(Entry::Link { link, spent: 0 }, self.now()));
        }
        let _turn = self.link_locks.lock(&link.key).await;
        let plan = || async {
            let records = CodeRecords::read(&*self.store, &link.key).await?;
            let (spent, as_read) = (records.clicks_spent(), Expect::as_read(&records.spent));
            let Some(latest) = records.link else {
                return Ok((Vec::new(), VisitOutcome::Gone(Status::Expired)));
            };
            if latest.value.password != link.password {
                return Err(Error::new(ErrorCode::WrongPassword, "The password has just been changed."));
            }
            let is_last = latest.value.max_clicks == Some(spent + 1);
            let note = is_last.then(|| self.note_link(&latest.value, spent + 1, Clicks::default()));
            let outcome = VisitOutcome::of(Entry::Link { link: Arc::new(latest.value), spent }, self.now());
            let one_more = Write::Put(
                Record::of(link.key.of::<SpentClicks>(), &SpentClicks { clicks: spent + 1 }),
                as_read,
            );
            let may_pass = matches!(outcome, VisitOutcome::Active { .. });
            Ok(([one_more].into_iter().chain(note).filter(|_| may_pass).collect(), outcome))
        };
        transact(&*self.store, plan).await
    }
}
