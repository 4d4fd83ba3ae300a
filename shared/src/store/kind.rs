//! The types that are stored, and how their older versions are read.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The step from one version of a body to the next.
pub enum Upgrade {
    /// The next version only allows more, so the body stays as it is.
    Unchanged,
    Rewrite(fn(&mut Value) -> serde_json::Result<()>),
}

/// A value that is stored.
pub trait Kind: Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// A step from each older version, beginning with 1. Add one whenever an older program would misread
    /// the body, or drop part of it.
    const UPGRADES: &'static [Upgrade] = &[];
    /// The latest that this release reads.
    const VERSION: u32 = Self::UPGRADES.len() as u32 + 1;

    /// The version that this value is written as. A value that uses nothing new can name an older one, and
    /// so stay readable by older programs, if every step since is [`Upgrade::Unchanged`].
    fn version(&self) -> u32 {
        Self::VERSION
    }
}

/// Reads `body` through `steps`.
pub(super) fn upgraded<T: Kind>(body: &str, steps: &[Upgrade]) -> serde_json::Result<T> {
    if steps.iter().all(|step| matches!(step, Upgrade::Unchanged)) {
        return serde_json::from_str(body);
    }
    let mut value = serde_json::from_str(body)?;
    for step in steps {
        if let Upgrade::Rewrite(rewrite) = step {
            rewrite(&mut value)?;
        }
    }
    serde_json::from_value(value)
}
