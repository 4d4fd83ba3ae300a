//! What each check came to, for people as it happens or for programs at the end.

use std::fmt::Display;

use anyhow::Result;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use crate::client::exit::{Exit, Failure};
use crate::client::output::{Output, print};
use crate::client::remarks::escaped;

/// So that a check which is never reached is still accounted for. The stack's are accounted for as one.
const CHECKS: [&str; 24] = [
    "tls",
    "health",
    "key",
    "api-cache",
    "link",
    "base-url",
    "code",
    "query",
    "address",
    "forged-address",
    "country",
    "cache",
    "conditions",
    "expiry",
    "edit",
    "deletion",
    "click",
    "destination",
    "clean-up",
    "access-logs",
    "jobs",
    "renewal",
    "sign-on",
    "stack",
];

/// What a check saw, if it holds.
pub type Outcome<T = String> = Result<T, NotPassed>;

pub enum NotPassed {
    Failed { saw: String, advice: String },
    LeftOut(String),
}

/// `advice` gives the likely cause, and the fix.
pub fn failed(saw: impl Display, advice: impl Display) -> NotPassed {
    NotPassed::Failed { saw: saw.to_string(), advice: advice.to_string() }
}

pub fn left_out(why: impl Display) -> NotPassed {
    NotPassed::LeftOut(why.to_string())
}

pub const READ_THE_LOG: &str = "The server's log has the cause, which on AWS is often a missing permission. If it \
    has nothing, a proxy answered in its place: look for a rate limit, or a rule on this path.";

impl From<anyhow::Error> for NotPassed {
    fn from(error: anyhow::Error) -> Self {
        failed(format_args!("{error:#}"), READ_THE_LOG)
    }
}

impl From<Failure> for NotPassed {
    fn from(failure: Failure) -> Self {
        anyhow::Error::from(failure).into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    LeftOut,
}

#[derive(Serialize)]
struct Entry {
    check: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    status: Status,
    saw: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

impl Entry {
    fn lines(&self) -> String {
        let status = match self.status {
            Status::Passed => "ok",
            Status::Failed => "FAILED",
            Status::LeftOut => "left out",
        };
        let host = self.host.as_ref().map_or_default(|host| format!("{host}: "));
        let advice = self.advice.as_ref().map_or_default(|advice| format!("\n{:30}{}", "", escaped(advice)));
        format!("{status:10}{:20}{}{advice}", self.check, escaped(&(host + &self.saw)))
    }
}

pub struct Report {
    output: Output,
    entries: Mutex<Vec<Entry>>,
}

impl Report {
    pub fn new(output: Output) -> Self {
        Self { output, entries: Mutex::default() }
    }

    /// Returns whether it passed.
    pub fn note_for(&self, check: &'static str, host: Option<&str>, outcome: Outcome) -> bool {
        let (status, saw, advice) = match outcome {
            Ok(saw) => (Status::Passed, saw, None),
            Err(NotPassed::Failed { saw, advice }) => (Status::Failed, saw, Some(advice)),
            Err(NotPassed::LeftOut(why)) => (Status::LeftOut, why, None),
        };
        let entry = Entry { check, host: host.map(str::to_owned), status, saw, advice };
        if !self.output.json {
            // A reader that has gone must not keep the links from being removed.
            let _ = print(entry.lines());
        }
        self.entries.lock().push(entry);
        status == Status::Passed
    }

    pub fn note(&self, check: &'static str, outcome: Outcome) {
        self.note_for(check, None, outcome);
    }

    /// For a check that also makes what later ones need.
    pub fn note_and_keep<T>(&self, check: &'static str, outcome: Outcome<(String, T)>) -> Option<T> {
        let mut kept = None;
        self.note(
            check,
            outcome.map(|(saw, made)| {
                kept = Some(made);
                saw
            }),
        );
        kept
    }

    pub fn finish(self) -> Result<()> {
        for check in CHECKS {
            if self.entries.lock().iter().all(|entry| entry.check != check) {
                self.note(check, Err(left_out("It needs a check that did not pass.")));
            }
        }
        let entries = self.entries.into_inner();
        let with = |status| entries.iter().filter(move |entry| entry.status == status);
        let [passed, failed, left_out] =
            [Status::Passed, Status::Failed, Status::LeftOut].map(|status| with(status).count());
        let summary = || print(format_args!("\n{passed} passed, {failed} failed, {left_out} left out."));
        let printed = self.output.show(&json!({ "ok": failed == 0, "checks": entries }), summary);
        if failed > 0 {
            let names: Vec<_> = with(Status::Failed).map(|entry| entry.check).collect();
            return Err(Exit::Failed.because(format!("These checks failed: {}.", names.join(", "))).into());
        }
        printed
    }
}
