//! Slow, salted hashes of passwords.

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use shortstop_shared::error::{Error, Result};
use shortstop_shared::link::PasswordHash;
use tokio::sync::Semaphore;

use crate::secret::Secret;

/// Runs Argon2 away from the request threads, two at a time since each takes 19 MiB.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static SLOTS: Semaphore = Semaphore::const_new(2);
    let slot = SLOTS.acquire().await.map_err(Error::internal)?;
    let task = tokio::task::spawn_blocking(move || {
        let _slot = slot;
        work()
    });
    task.await.map_err(Error::internal)
}

/// Keyboards differ in how they compose accents.
fn password_bytes(password: &Secret) -> Vec<u8> {
    unicode_normalization::UnicodeNormalization::nfc(password.expose()).collect::<String>().into_bytes()
}

pub async fn hash(password: &Secret) -> Result<PasswordHash> {
    let password = password_bytes(password);
    let hash = off_thread(move || Argon2::default().hash_password(&password)).await?;
    Ok(PasswordHash(hash.map_err(Error::internal)?.to_string()))
}

pub async fn verify(password: &Secret, hash: &PasswordHash) -> Result<bool> {
    let hash = phc::PasswordHash::new(&hash.0).map_err(Error::internal)?;
    let password = password_bytes(password);
    off_thread(move || Argon2::default().verify_password(&password, &hash).is_ok()).await
}
