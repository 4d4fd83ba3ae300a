//! Checking a password within the limits on wrong guesses.
//!
//! Anyone can use up the limit that all visitors share, so a browser that has given the right password
//! has a limit of its own.

use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{after, days};
use shortstop_shared::error::Result;
use shortstop_shared::link::PasswordHash;
use shortstop_shared::store::{Expect, Key, Kind, Record, Write};

use crate::Service;
use crate::password::Check;
use crate::secret::{Secret, keyed_digest, printable};

const GUESSES_BY_ONE: u32 = 10;
const GUESSES_BY_ALL: u32 = 200;
/// A browser takes one of these by chance, so that whoever knows a password cannot fill the store.
const BROWSERS_FOR_A_PASSWORD: u16 = 4_096;
const REMEMBERED_DAYS: i64 = 366;
const SHORTEST_BROWSER_ID: usize = 16;

/// Who is giving a password.
#[derive(Clone, Debug, Default)]
pub struct Guesser {
    /// Their address, or its /64.
    pub network: String,
    /// A random id that their browser keeps, if it sent one.
    pub browser: String,
}

/// The digest of a browser's id with the password's hash, so that a new password forgets it.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct KnownBrowser(String);

impl Kind for KnownBrowser {
    const KIND: &'static str = "known-browser";
}

impl Service {
    async fn browser_record(
        &self,
        target: &str,
        browser: &str,
        hash: Option<&PasswordHash>,
    ) -> Result<Option<Record>> {
        if browser.len() < SHORTEST_BROWSER_ID {
            return Ok(None);
        }
        let secret = &self.deployment().await?.secret;
        let digest = keyed_digest(secret, &["browser", target, browser, hash.map_or("", |hash| &hash.0)]);
        let slot = u16::from_le_bytes([digest[30], digest[31]]) % BROWSERS_FOR_A_PASSWORD;
        let partition = format!("browsers#{}", printable(&keyed_digest(secret, &["browsers", target])));
        let record = Record::of(Key::new(partition, slot.to_string()), &KnownBrowser(printable(&digest)));
        Ok(Some(record.kept_until(after(self.now(), days(REMEMBERED_DAYS)))))
    }

    /// For a browser that has just shown that it knows the password.
    pub(crate) async fn remember_browser(
        &self,
        target: &str,
        guesser: &Guesser,
        hash: Option<&PasswordHash>,
    ) -> Result<()> {
        if let Some(record) = self.browser_record(target, &guesser.browser, hash).await? {
            self.store.try_commit(vec![Write::Put(record, Expect::Anything)]).await?;
        }
        Ok(())
    }

    /// Whether `guess` is the password of `target`, unless there have been too many wrong ones.
    pub(crate) async fn attempt(
        &self,
        target: &str,
        guesser: &Guesser,
        guess: &Secret,
        hash: Option<&PasswordHash>,
    ) -> Result<bool> {
        let is_known = match self.browser_record(target, &guesser.browser, hash).await? {
            Some(own) => self.store.get_record(own.key).await?.is_some_and(|stored| stored.body == own.body),
            None => false,
        };
        let who: &[&str] =
            if is_known { &[target, "browser", &guesser.browser] } else { &[target, &guesser.network] };
        let (by_one, by_all) =
            (self.throttle(who, GUESSES_BY_ONE).await?, self.throttle(&[target], GUESSES_BY_ALL).await?);
        if !is_known {
            by_all.check().await?;
        }
        // In this order, a refused guesser takes no place in the queue, and a full queue costs no guess.
        by_one.check().await?;
        // Guesses at no password wait their turn within their own queue, so a flood of them is soon refused.
        let pretence = hash.is_none().then(|| Check::against(None)).transpose()?;
        let _turn = self.attempt_locks[usize::from(hash.is_some())].lock(who).await;
        let check = pretence.map_or_else(|| Check::against(hash), Ok)?;
        // Charged first, so that guesses sent all at once are counted too.
        by_one.charge().await?;
        let is_right = check.passes(guess).await?;
        if is_right {
            by_one.refund().await?;
            self.remember_browser(target, guesser, hash).await?;
        } else if !is_known {
            by_all.charge().await?;
        }
        Ok(is_right)
    }
}
