//! The keys that make a visitor's hash good for one UTC day, and for nothing once they are thrown away.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};
use siphasher::sip::SipHasher13;

use crate::Service;
use crate::clicks::schema::{DAY_SECONDS, time_at};
use crate::contention::transact;
use crate::settings::Hosting;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct VisitorKey(u64, u64);

impl Kind for VisitorKey {
    const KIND: &'static str = "visitor-key";
}

impl VisitorKey {
    /// Never 0, which is no visitor.
    pub(super) fn short_hash(self, visitor: u64) -> u32 {
        (SipHasher13::new_with_keys(self.0, self.1).hash(&visitor.to_le_bytes()) as u32).max(1)
    }
}

impl Service {
    /// By days since 1970.
    pub(super) async fn visitor_keys(&self, wanted: Vec<u32>) -> Result<BTreeMap<u32, VisitorKey>> {
        let mut keys = BTreeMap::new();
        for day in wanted {
            keys.insert(day, self.visitor_key(day).await?);
        }
        Ok(keys)
    }

    async fn visitor_key(&self, day: u32) -> Result<VisitorKey> {
        // An access log can be a day late, and can be counted again for the week that it is kept.
        let kept_for = days(if matches!(self.hosting, Hosting::Lambda { .. }) { 8 } else { 1 });
        let day_ends = time_at((day + 1).saturating_mul(DAY_SECONDS));
        let place = Key::new(format!("visitor-key#{day}"), VisitorKey::KIND);
        let plan = || async {
            let stored = self.store.get_record(place.clone()).await?;
            if let Some(key) = stored.as_ref().and_then(|record| self.damage.skip(record.read())) {
                return Ok((Vec::new(), key));
            }
            let key = VisitorKey(rand::random(), rand::random());
            let record = Record::of(place.clone(), &key)
                .kept_until(after(day_ends, kept_for).max(after(self.now(), days(1))));
            Ok((vec![Write::Put(record, Expect::still(stored.as_ref()))], key))
        };
        transact(&*self.store, plan).await
    }
}
