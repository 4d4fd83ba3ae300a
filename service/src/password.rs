//! Slow, salted hashes of passwords, in bounded time and memory.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use argon2::password_hash::{self, phc};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use parking_lot::Mutex;
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::PasswordHash;

use crate::queue::{Place, WorkQueue};
use crate::secret::Secret;

/// Each takes 19 MiB.
const AT_ONCE: usize = 2;
/// About a second's work.
const WAITING: usize = 128;
const MEASURE_AGAIN_AFTER: Duration = Duration::from_secs(5);

static HASHING: LazyLock<WorkQueue> = LazyLock::new(|| WorkQueue::new(AT_ONCE, WAITING));
/// Its twin, for guesses at passwords that do not exist. They only wait, and no real one waits for them.
static PRETENDING: LazyLock<WorkQueue> = LazyLock::new(|| WorkQueue::new(AT_ONCE, WAITING));
/// Used again and again, since the allocator would keep each freed block of this size.
static MEMORY: Mutex<Vec<Vec<Block>>> = Mutex::new(Vec::new());
/// When the last hash began, and how long it took.
static LAST_HASH: Mutex<Option<(Instant, Duration)>> = Mutex::new(None);

/// Keyboards differ in how they compose accents.
fn password_bytes(password: &Secret) -> Vec<u8> {
    unicode_normalization::UnicodeNormalization::nfc(password.expose()).collect::<String>().into_bytes()
}

fn argon2id(password: &[u8], salt: &[u8], params: Params) -> password_hash::Result<phc::Output> {
    let (began, mut memory) = (Instant::now(), MEMORY.lock().pop().unwrap_or_default());
    memory.resize(params.block_count(), Block::default());
    let mut output = [0; Params::DEFAULT_OUTPUT_LEN];
    Argon2::from(params).hash_password_into_with_memory(password, salt, &mut output, &mut memory)?;
    MEMORY.lock().push(memory);
    *LAST_HASH.lock() = Some((began, began.elapsed()));
    Ok(phc::Output::new(&output)?)
}

fn new_hash(password: &[u8]) -> password_hash::Result<PasswordHash> {
    let salt = phc::Salt::new(&rand::random::<[u8; 16]>())?;
    let hash = phc::PasswordHash {
        algorithm: Algorithm::default().ident(),
        version: Some(Version::default().into()),
        params: Params::DEFAULT.try_into()?,
        hash: Some(argon2id(password, &salt, Params::DEFAULT)?),
        salt: Some(salt),
    };
    Ok(PasswordHash(hash.to_string()))
}

fn matches(password: &[u8], hash: &PasswordHash) -> password_hash::Result<bool> {
    let hash = phc::PasswordHash::new(&hash.0)?;
    // Outputs are compared in constant time.
    Ok(hash.hash == Some(argon2id(password, hash.salt.as_deref().unwrap_or_default(), (&hash).try_into()?)?))
}

pub async fn hash(password: &Secret) -> Result<PasswordHash> {
    let password = password_bytes(password);
    HASHING.reserve()?.run(move || new_hash(&password)).await?.map_err(Error::internal)
}

/// A check that has its place in the queue.
pub struct Check(Place, Option<PasswordHash>);

impl Check {
    /// Without a hash no password is right, but finding that out takes as long, so the time tells nothing.
    pub fn against(hash: Option<&PasswordHash>) -> Result<Self> {
        Ok(Self(if hash.is_some() { &HASHING } else { &PRETENDING }.reserve()?, hash.cloned()))
    }

    pub async fn passes(self, password: &Secret) -> Result<bool> {
        let Self(place, stored) = self;
        if let Some(stored) = stored {
            let password = password_bytes(password);
            return place.run(move || matches(&password, &stored)).await?.map_err(Error::internal);
        }
        let _turn = place.turn().await?;
        let last = *LAST_HASH.lock();
        match last.filter(|(began, _)| began.elapsed() < MEASURE_AGAIN_AFTER) {
            Some((_, took)) => tokio::time::sleep(took).await,
            None => drop(hash(password).await?),
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use argon2::password_hash::{PasswordHasher, PasswordVerifier};

    use super::*;

    #[test]
    fn hashes_are_the_librarys_own_though_their_memory_is_used_again() {
        let theirs = PasswordHash(Argon2::default().hash_password(b"sesame").unwrap().to_string());
        assert!(matches(b"sesame", &theirs).unwrap() && !matches(b"guess", &theirs).unwrap());
        let ours = phc::PasswordHash::new(&new_hash(b"sesame").unwrap().0).unwrap();
        Argon2::default().verify_password(b"sesame", &ours).unwrap();
    }
}
