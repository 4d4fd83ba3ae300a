//! Ways to make up a code. Whichever is used, the store decides whether a code is free.

use std::ops::Range;
use std::str::FromStr;

use async_trait::async_trait;
use fpe::ff1::{FF1, FlexibleNumeralString};
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Key, Kind, Record, Store, Write};
use tokio::sync::Mutex;

use super::rude_words::is_rude;
use crate::secret::{keyed_digest, random_text};

const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BLOCK: u128 = 1_000;
/// Enough to find a free block until 99% are taken.
const BLOCK_TRIES: u128 = 1_000;

/// What a strategy may draw on.
pub struct CodeContext<'a> {
    pub destination: &'a str,
    /// How many proposals for this link were taken, reserved or rude.
    pub collisions: u32,
    /// The deployment's own, the same on every instance.
    pub secret: &'a str,
    pub store: &'a dyn Store,
}

#[async_trait]
pub trait CodeStrategy: Send + Sync {
    async fn propose(&self, context: CodeContext<'_>) -> Result<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrategyName {
    Random,
    Counter,
    Hash,
}

impl StrategyName {
    pub fn build(self, CodeLength(length): CodeLength) -> Box<dyn CodeStrategy> {
        match self {
            Self::Random => Box::new(Random { length }),
            Self::Counter => Box::new(Counter { length, block: Mutex::new(0..0) }),
            Self::Hash => Box::new(Hash { length }),
        }
    }
}

impl FromStr for StrategyName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "random" => Ok(Self::Random),
            "counter" => Ok(Self::Counter),
            "hash" => Ok(Self::Hash),
            _ => Err("the code strategy is random, counter or hash"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeLength(u8);

impl CodeLength {
    pub(super) fn base62_codes(self) -> u128 {
        62u128.pow(self.0.into())
    }
}

impl Default for CodeLength {
    fn default() -> Self {
        Self(7)
    }
}

impl FromStr for CodeLength {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let length = text.parse().ok().filter(|length| (6..=12).contains(length));
        length.map(Self).ok_or("the code length is a number from 6 to 12")
    }
}

pub fn exhausted() -> Error {
    let detail = "No free code was found: the code space is nearly full. An admin can raise the code length.";
    Error::new(ErrorCode::CodesExhausted, detail).caused_by(detail)
}

/// The lowest `length` digits of `number` in base 62.
fn digits(mut number: u128, length: u8) -> Vec<u16> {
    let next = |_| {
        let digit = (number % 62) as u16;
        number /= 62;
        digit
    };
    (0..length).map(next).collect()
}

fn spell(digits: Vec<u16>) -> String {
    digits.into_iter().map(|digit| char::from(BASE62[usize::from(digit)])).collect()
}

pub struct Random {
    pub length: u8,
}

#[async_trait]
impl CodeStrategy for Random {
    async fn propose(&self, _: CodeContext<'_>) -> Result<String> {
        Ok(random_text(self.length.into()))
    }
}

struct Hash {
    length: u8,
}

#[async_trait]
impl CodeStrategy for Hash {
    async fn propose(&self, context: CodeContext<'_>) -> Result<String> {
        // Destinations repeat, so a fixed sequence of salts would soon run out.
        let mut salt = if context.collisions == 0 { String::new() } else { random_text(16) };
        loop {
            let digest = keyed_digest(context.secret, &["hash code", &salt, context.destination]);
            let number = digest[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte));
            match spell(digits(number, self.length)) {
                // Passed over here, so that a destination's first code stays reproducible.
                code if is_rude(&code) => salt = code,
                code => return Ok(code),
            }
        }
    }
}

/// Counts through blocks, and hides the count with FF1, a keyed permutation of the codes of one length.
struct Counter {
    length: u8,
    block: Mutex<Range<u128>>,
}

/// Format 1 took its blocks in order, up to this id.
#[derive(Serialize, Deserialize)]
pub(super) struct NextId(pub u64);

impl Kind for NextId {
    const KIND: &'static str = "counter";
}

/// Says that an instance has taken this block.
#[derive(Serialize, Deserialize)]
pub(super) struct CounterBlock;

impl Kind for CounterBlock {
    const KIND: &'static str = "counter-block";
}

impl Counter {
    /// A free block, at random: a restored store does not know which ones were taken after its backup.
    async fn take_block(&self, store: &dyn Store) -> Result<Range<u128>> {
        let next = store.get::<NextId>(Key::new("counter", self.length.to_string())).await?;
        let blocks = next.map_or_default(|next| u128::from(next.value.0)) / BLOCK
            ..62u128.pow(self.length.into()) / BLOCK;
        for _ in 0..BLOCK_TRIES.min(blocks.end.saturating_sub(blocks.start)) {
            let number = rand::random_range(blocks.clone());
            let key = Key::new(format!("counter#{}#{number}", self.length), CounterBlock::KIND);
            if store.try_commit(vec![Write::insert(Record::of(key, &CounterBlock))]).await? {
                return Ok(number * BLOCK..(number + 1) * BLOCK);
            }
        }
        Err(exhausted())
    }

    async fn next_id(&self, context: &CodeContext<'_>) -> Result<u128> {
        let mut block = self.block.lock().await;
        // One collision is chance. Several mean that the block was used, and then forgotten by a restore.
        if block.is_empty() || context.collisions % 4 == 3 {
            *block = self.take_block(context.store).await?;
        }
        block.next().ok_or_else(exhausted)
    }
}

#[async_trait]
impl CodeStrategy for Counter {
    async fn propose(&self, context: CodeContext<'_>) -> Result<String> {
        let id = self.next_id(&context).await?;
        let key = keyed_digest(context.secret, &["counter code"]);
        let permutation = FF1::<aes::Aes256>::new(&key, 62).map_err(Error::internal)?;
        let scrambled = permutation.encrypt(&[], &FlexibleNumeralString::from(digits(id, self.length)));
        Ok(spell(scrambled.map_err(Error::internal)?.into()))
    }
}
