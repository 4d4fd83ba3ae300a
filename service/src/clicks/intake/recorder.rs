//! `serve`'s clicks on their way from a redirect to the journal. Nothing here makes a redirect wait.

use std::collections::VecDeque;
use std::mem::DropGuard;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::routing::Choice;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};
use tokio::sync::Notify;

use super::batch::{Batch, BatchBuilder, Click, GeoLocator, MAX_HEADER_BYTES, MAX_TARGET_BYTES, Site};
use super::wording::cut;
use crate::Service;
use crate::secret::dated_id;

/// Few enough clicks to be gathered while they are still in the processor's cache.
const GATHER_AT_BYTES: usize = 64 << 10;
const MAX_BUFFERED_BYTES: usize = 16 << 20;
const BATCH_BYTES: usize = 8 << 20;
/// What is held back while the store is stalled.
const MAX_UNWRITTEN_BYTES: usize = 64 << 20;

struct Buffered {
    site: Site,
    rule: Option<usize>,
    second: i64,
    address: Option<IpAddr>,
    is_locatable: bool,
    /// Of its parts of [`Buffer::text`].
    lengths: [u16; 6],
}

/// Flat, so that recording a click allocates nothing.
#[derive(Default)]
struct Buffer {
    clicks: Vec<Buffered>,
    text: String,
}

impl Buffer {
    fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.clicks.as_slice())
    }
}

#[derive(Default)]
pub struct Recorder {
    buffer: Mutex<Buffer>,
    filling: Notify,
    written: AtomicU64,
    dropped: AtomicU64,
}

impl Recorder {
    pub fn record(&self, click: Click<'_>) {
        let Click { site, path, query, choice, second, user_agent, referrer, country, address, is_locatable } =
            click;
        let [path, query] = [path, query].map(|text| cut(text, MAX_TARGET_BYTES));
        let [user_agent, referrer, country] =
            [user_agent, referrer, country].map(|text| cut(text, MAX_HEADER_BYTES));
        let texts = [path, query, choice.logged_url(), user_agent, referrer, country];
        let mut buffer = self.buffer.lock();
        let before = buffer.bytes();
        if before > MAX_BUFFERED_BYTES {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        buffer.text.extend(texts.into_iter().filter(|text| !text.is_empty()));
        let lengths = texts.map(|text| text.len() as u16);
        buffer.clicks.push(Buffered { site, rule: choice.rule, second, address, is_locatable, lengths });
        if (before..buffer.bytes()).contains(&GATHER_AT_BYTES) {
            drop(buffer);
            self.filling.notify_one();
        }
    }

    /// Visits, bots' included, that have reached the store.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Visits given up because a buffer was full.
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }
}

/// Rewritten with each batch of one process, on condition that it is as the batch before left it.
/// So a batch cannot be written twice, even after it has been folded and removed.
#[derive(Serialize, Deserialize)]
pub struct Position;

impl Kind for Position {
    const KIND: &'static str = "journal-position";
}

/// The batches that are still to be written, in order, each with its write of the [`Position`].
struct Unwritten {
    batches: VecDeque<Arc<(Batch, Write)>>,
    position: Key,
    last: Expect,
}

/// Empties a [`Recorder`]. Run [`Self::keep_gathering`], and call [`Self::flush`] at least once a second.
pub struct Flusher {
    recorder: Arc<Recorder>,
    service: Arc<Service>,
    spare: Mutex<(Buffer, BatchBuilder)>,
    unwritten: Mutex<Unwritten>,
}

impl Flusher {
    pub fn new(recorder: Arc<Recorder>, service: Arc<Service>, locator: Option<Arc<dyn GeoLocator>>) -> Self {
        let spare = Mutex::new((Buffer::default(), BatchBuilder::new(locator)));
        let position = Key::new(format!("journal-author#{}", dated_id(service.now())), Position::KIND);
        let unwritten = Mutex::new(Unwritten { batches: VecDeque::new(), position, last: Expect::Absent });
        Self { recorder, service, spare, unwritten }
    }

    /// Turns the recorded clicks into columns whenever there are many. They then take far less room.
    pub async fn keep_gathering(self: Arc<Self>) -> ! {
        loop {
            self.recorder.filling.notified().await;
            self.gather();
        }
    }

    fn gather(&self) {
        let (buffer, builder) = &mut *self.spare.lock();
        std::mem::swap(buffer, &mut *self.recorder.buffer.lock());
        // Even after a panic, or the next clicks would be given this text.
        let text = DropGuard::new(&mut buffer.text, String::clear);
        let mut rest = text.as_str();
        for Buffered { site, rule, second, address, is_locatable, lengths } in buffer.clicks.drain(..) {
            let [path, query, url, user_agent, referrer, country] = lengths.map(|length| {
                let text;
                (text, rest) = rest.split_at(length.into());
                text
            });
            let choice = Choice { rule, url };
            builder.add(Click {
                site,
                path,
                query,
                choice,
                second,
                user_agent,
                referrer,
                country,
                address,
                is_locatable,
            });
        }
        if builder.bytes() > BATCH_BYTES {
            self.seal(builder);
        }
    }

    /// Writes every click recorded so far, and returns whether there were any. What fails is kept for the next call.
    pub async fn flush(&self) -> Result<bool> {
        self.gather();
        // While the store is stalled, the open batch goes on filling.
        let mut wrote = self.write_sealed().await?;
        self.seal(&mut self.spare.lock().1);
        wrote |= self.write_sealed().await?;
        Ok(wrote)
    }

    fn seal(&self, builder: &mut BatchBuilder) {
        let (batch, mut unwritten) = (builder.take(), self.unwritten.lock());
        if unwritten.batches.iter().map(|sealed| sealed.0.bytes).sum::<usize>() > MAX_UNWRITTEN_BYTES {
            self.recorder.dropped.fetch_add(batch.visits(), Ordering::Relaxed);
        } else if batch.visits() > 0 {
            let position = Record::of(unwritten.position.clone(), &Position);
            let last = std::mem::replace(&mut unwritten.last, Expect::Unchanged(position.stamp));
            unwritten.batches.push_back(Arc::new((batch, Write::Put(position, last))));
        }
    }

    async fn write_sealed(&self) -> Result<bool> {
        let oldest = || self.unwritten.lock().batches.front().cloned();
        let mut wrote = false;
        while let Some(sealed) = oldest() {
            let (batch, position) = &*sealed;
            self.service.append(batch, vec![position.clone()]).await?;
            self.unwritten.lock().batches.pop_front();
            self.recorder.written.fetch_add(batch.visits(), Ordering::Relaxed);
            wrote = true;
        }
        Ok(wrote)
    }
}
