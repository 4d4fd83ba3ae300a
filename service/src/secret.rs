//! Secrets and digests.

use std::any::TypeId;
use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serializer};
use sha2::Sha256;
use shortstop_shared::digest::feed;
pub use shortstop_shared::digest::{digest, printable};

/// Text that must not reach a log: it has no `Display`, and its `Debug` hides it.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// 238 random bits behind a prefix that says what they open.
    pub fn generate(prefix: &str) -> Self {
        Self(format!("{prefix}_{}", random_text(40)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is stored in the secret's place. A fast hash is enough for a long random secret.
    pub fn digest(&self) -> String {
        digest(&[&self.0])
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// Keeps a secret out of a serialised request, which is hashed quickly to recognise a repeat.
/// `skip_serializing` would also hide its field from the OpenAPI document.
pub(crate) fn is_absent_or_secret<T: 'static>(field: &Option<T>) -> bool {
    field.is_none() || TypeId::of::<T>() == TypeId::of::<Secret>()
}

pub(crate) fn refuse_to_serialize<T, S: Serializer>(_: &T, _: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom("a secret is never serialised"))
}

/// For a secret that the store must hold whole, since it is used and not only compared.
pub(crate) fn store_exposed<S: Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose())
}

/// Base62, from a secure generator.
pub fn random_text(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

/// An id that sorts by age.
pub fn dated_id(now: jiff::Timestamp) -> String {
    format!("{:011x}{}", now.as_millisecond(), random_text(5))
}

pub fn keyed_digest(key: &str, parts: &[&str]) -> [u8; 32] {
    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("any key length");
    feed(parts, |bytes| mac.update(bytes));
    mac.finalize().into_bytes().into()
}

pub fn same(left: &str, right: &str) -> bool {
    subtle::ConstantTimeEq::ct_eq(left.as_bytes(), right.as_bytes()).into()
}
