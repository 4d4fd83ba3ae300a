//! `serve`'s clicks on their way from a redirect to the journal. Nothing here makes a redirect wait.

use std::collections::VecDeque;
use std::mem::DropGuard;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use shortstop_shared::code::Code;
use shortstop_shared::error::Result;
use shortstop_shared::link::Link;
use tokio::sync::Notify;

use super::journal::{Entry, JournalWriter};
use super::tally::{Click, ClickSite, GeoLocator, MAX_HEADER_BYTES, TallyBuilder};
use crate::Service;

/// Few enough clicks to be added up while they are still in the processor's cache.
const GATHER_AT_BYTES: usize = 64 << 10;
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// Under DynamoDB's 400 KB for an item.
const ENTRY_BYTES: usize = 350_000;
/// What is held back while the store is stalled.
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;

/// A click as the redirect saw it.
pub struct RawClick<'a> {
    pub link: &'a Link,
    pub second: i64,
    pub user_agent: &'a str,
    pub referrer: &'a str,
    pub country: &'a str,
    pub address: Option<IpAddr>,
}

struct Buffered {
    site: ClickSite,
    code: Code,
    second: i64,
    address: Option<IpAddr>,
    /// Of the user agent, the referrer and the country in [`Buffer::text`].
    lengths: [u16; 3],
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
    pub fn record(&self, seen: RawClick<'_>) {
        let texts = [seen.user_agent, seen.referrer, seen.country]
            .map(|text| &text[..text.floor_char_boundary(MAX_HEADER_BYTES)]);
        let Link { key, owner, .. } = seen.link;
        let (site, code) = (ClickSite::Known(key.0, owner.clone()), key.1.clone());
        let mut buffer = self.buffer.lock();
        let before = buffer.bytes();
        if before > MAX_BUFFERED_BYTES {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        buffer.text.extend(texts);
        let lengths = texts.map(|text| text.len() as u16);
        buffer.clicks.push(Buffered { site, code, second: seen.second, address: seen.address, lengths });
        if (before..buffer.bytes()).contains(&GATHER_AT_BYTES) {
            drop(buffer);
            self.filling.notify_one();
        }
    }

    /// Clicks, bots' included, that have reached the store.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Clicks given up because a buffer was full.
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }
}

/// Empties a [`Recorder`]. Run [`Self::keep_gathering`], and call [`Self::flush`] at least once a second.
pub struct Flusher {
    recorder: Arc<Recorder>,
    service: Arc<Service>,
    spare: Mutex<(Buffer, TallyBuilder)>,
    writer: Mutex<JournalWriter>,
    unwritten: Mutex<VecDeque<(Arc<Entry>, usize)>>,
}

impl Flusher {
    pub fn new(recorder: Arc<Recorder>, service: Arc<Service>, locator: Option<Arc<dyn GeoLocator>>) -> Self {
        let spare = Mutex::new((Buffer::default(), TallyBuilder::new(locator)));
        let writer = Mutex::new(JournalWriter::new(service.now()));
        Self { recorder, service, spare, writer, unwritten: Mutex::default() }
    }

    /// Adds up the recorded clicks whenever there are many. They then take far less room.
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
        for Buffered { site, code, second, address, lengths } in buffer.clicks.drain(..) {
            let [user_agent, referrer, country] = lengths.map(|length| {
                let text;
                (text, rest) = rest.split_at(length.into());
                text
            });
            builder.add(Click { site, code, second, user_agent, referrer, country, address });
            if builder.tally().bytes() > ENTRY_BYTES {
                self.seal(builder);
            }
        }
    }

    /// Writes every click recorded so far, and returns whether there were any. What fails is kept for the next call.
    pub async fn flush(&self) -> Result<bool> {
        self.gather();
        // While the store is stalled, the open tally absorbs repeats instead.
        let mut wrote = self.write_sealed().await?;
        self.seal(&mut self.spare.lock().1);
        wrote |= self.write_sealed().await?;
        Ok(wrote)
    }

    fn seal(&self, builder: &mut TallyBuilder) {
        let tally = builder.take();
        let mut unwritten = self.unwritten.lock();
        if unwritten.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_UNWRITTEN_BYTES {
            self.recorder.dropped.fetch_add(tally.clicks(), Ordering::Relaxed);
        } else if !tally.is_empty() {
            unwritten
                .push_back((Arc::new(self.writer.lock().entry(&tally, self.service.now())), tally.bytes()));
        }
    }

    async fn write_sealed(&self) -> Result<bool> {
        let oldest = || self.unwritten.lock().front().map(|(entry, _)| entry.clone());
        let mut wrote = false;
        while let Some(entry) = oldest() {
            self.service.append(&entry).await?;
            self.unwritten.lock().pop_front();
            self.recorder.written.fetch_add(entry.clicks, Ordering::Relaxed);
            wrote = true;
        }
        Ok(wrote)
    }
}
