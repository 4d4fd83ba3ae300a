//! How a command's failure is told: a message, and an exit code that a script can act on.

use std::io;
use std::process::ExitCode;

use shortstop_shared::error::ErrorCode;

use super::remarks::say;
use crate::client::problem::Problem;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  refused or failed
  2  the command or its file needs another option
  3  some rows failed, and the others were done
  4  no key, or one that may not do this
  5  not found
  6  already taken
  7  the server is busy or out of reach; try again";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    Usage = 2,
    SomeRowsFailed = 3,
    NotAllowed = 4,
    NotFound = 5,
    Taken = 6,
    TryAgain = 7,
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    /// The API's name for the problem, if it came from there.
    pub code: Option<ErrorCode>,
}

impl Exit {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { exit: self, message: message.into(), code: None }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let exit = match problem.status {
            401 | 403 => Exit::NotAllowed,
            404 | 410 if problem.is_from_the_api() => Exit::NotFound,
            409 => Exit::Taken,
            429 | 502..=504 => Exit::TryAgain,
            _ => Exit::Failed,
        };
        Self { exit, code: problem.code(), message: problem.detail }
    }
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    // The reader, such as `head`, has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let cause = error.downcast_ref::<shortstop_shared::Error>().and_then(|error| error.cause.as_ref());
    say(format_args!("error: {error:#}{}", cause.map_or_default(|cause| format!(" ({cause})"))));
    ExitCode::from(error.downcast_ref::<Failure>().map_or(Exit::Failed, |failure| failure.exit) as u8)
}
