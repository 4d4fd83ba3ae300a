//! Digests of lists of texts. Many are stored, so they never change.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// Each part goes in with its length, so that no two lists share a digest.
pub fn feed(parts: &[&str], mut update: impl FnMut(&[u8])) {
    for part in parts {
        update(&(part.len() as u64).to_be_bytes());
        update(part.as_bytes());
    }
}

pub fn raw_digest(parts: &[&str]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    feed(parts, |bytes| hasher.update(bytes));
    hasher.finalize().into()
}

pub fn digest(parts: &[&str]) -> String {
    printable(&raw_digest(parts))
}

/// The first 144 bits, safe in a URL or a key.
pub fn printable(digest: &[u8; 32]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&digest[..18])
}
