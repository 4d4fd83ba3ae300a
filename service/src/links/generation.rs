//! Ways to make up a code. Whichever is used, the store decides whether a code is free.

use std::ops::Range;
use std::str::FromStr;

use async_trait::async_trait;
use fpe::ff1::{FF1, FlexibleNumeralString};
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::store::{Key, Kind, Record, Store};
use tokio::sync::Mutex;

use crate::contention::update;
use crate::secret::{keyed_digest, random_text};

const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BLOCK: u64 = 1_000;

/// What a strategy may draw on.
pub struct CodeContext<'a> {
    pub destination: &'a str,
    /// How many proposals for this link were taken or reserved.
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
        let salt = if context.collisions == 0 { String::new() } else { random_text(16) };
        let digest = keyed_digest(context.secret, &["hash code", &salt, context.destination]);
        let number = digest[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte));
        Ok(spell(digits(number, self.length)))
    }
}

/// Counts, and hides the count with FF1, a keyed permutation of the codes of one length.
struct Counter {
    length: u8,
    block: Mutex<Range<u64>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct NextId(u64);

impl Kind for NextId {
    const KIND: &'static str = "counter";
}

impl Counter {
    async fn next_id(&self, store: &dyn Store) -> Result<u64> {
        let mut block = self.block.lock().await;
        if block.is_empty() {
            let key = Key::new("counter", self.length.to_string());
            let take = |next: Option<NextId>| {
                let start = next.map_or_default(|next| next.0);
                Ok((Some(Record::of(key.clone(), &NextId(start + BLOCK))), start..start + BLOCK))
            };
            *block = update(store, &key, take).await?;
        }
        block.next().ok_or_else(exhausted)
    }
}

#[async_trait]
impl CodeStrategy for Counter {
    async fn propose(&self, context: CodeContext<'_>) -> Result<String> {
        let id = u128::from(self.next_id(context.store).await?);
        if id >= 62u128.pow(self.length.into()) {
            return Err(exhausted());
        }
        let key = keyed_digest(context.secret, &["counter code"]);
        let permutation = FF1::<aes::Aes256>::new(&key, 62).map_err(Error::internal)?;
        let scrambled = permutation.encrypt(&[], &FlexibleNumeralString::from(digits(id, self.length)));
        Ok(spell(scrambled.map_err(Error::internal)?.into()))
    }
}
