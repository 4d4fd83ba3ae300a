//! An uploaded file of links, with the user's answers about it.

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Request};
use http::HeaderName;
use shortstop_link_files::{FileError, Options, Setting};
use shortstop_redirect::header_text;
use shortstop_service::Service;
use shortstop_service::links::LinkRequest;
use shortstop_service::queue::WorkQueue;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::read_body;

use crate::answer::{Answer, Failure};
use crate::session::Session;
use crate::wording::number;

pub const MAX_FILE_BYTES: usize = shortstop_web::MAX_UPLOAD_BYTES;
/// A small workbook can unpack to far more than a function has memory for.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
/// Each step reads the file again, so the number of steps is kept small.
const MAX_ROWS: u64 = 50_000;
const FORM_TOKEN: HeaderName = HeaderName::from_static("x-form-token");
/// One file at a time, since each can take that much memory.
static READING: LazyLock<WorkQueue> = LazyLock::new(|| WorkQueue::new(1, 8));

pub fn limits() -> String {
    format!("up to {} MB and {} rows", MAX_FILE_BYTES >> 20, number(&MAX_ROWS))
}

pub fn too_large() -> String {
    let instead = "Import this one on the command line, which has no limit: shortstop import FILE";
    format!("The dashboard takes files of {}. {instead}", limits())
}

/// Whether the deployment's default expiry would apply to it.
pub fn lacks_expiry(link: &LinkRequest) -> bool {
    link.alias.is_none() && link.expires_at.is_none() && link.expires_in.is_none()
}

/// A request from the page's script, whose form token is in a header since the body is no form.
pub async fn script_request(request: Request, service: &Arc<Service>) -> Answer<(Session, Body)> {
    let (mut request, body) = request.into_parts();
    let session = Session::from_request_parts(&mut request, service).await?;
    session.check_form_token(header_text(&request, &FORM_TOKEN))?;
    Ok((session, body))
}

/// The body is the file. Its name and the answers are in the query.
pub struct Upload {
    pub session: Session,
    file: Bytes,
}

impl FromRequest<Arc<Service>> for Upload {
    type Rejection = Failure;

    async fn from_request(request: Request, service: &Arc<Service>) -> Answer<Self> {
        let (session, body) = script_request(request, service).await?;
        let file = read_body(body, MAX_FILE_BYTES).await.map_err(|mut problem| {
            if problem.code == ErrorCode::TooLarge {
                problem.detail = too_large();
            }
            problem
        })?;
        Ok(Self { session, file })
    }
}

impl Upload {
    /// The columns that are ticked in the group of boxes called `group`.
    pub fn ticked(&self, group: &str) -> Vec<String> {
        let ticked = self.session.query.fields().filter(|(name, _)| *name == group);
        ticked.map(|(_, column)| column.to_owned()).collect()
    }

    /// Runs `work` on the file, away from the threads that answer visitors.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(Cursor<Bytes>, &Options) -> Result<T, FileError> + Send + 'static,
    ) -> Answer<Result<T, FileError>> {
        let query = &self.session.query;
        let mut options = Options::for_job(query.get("name"));
        (options.max_loaded_bytes, options.max_rows) = (MAX_UNPACKED_BYTES, MAX_ROWS);
        options.ignored_columns = self.ticked("ignore");
        options.metadata_columns = self.ticked("metadata");
        let directory = self.session.service.directory().await?;
        options.app_schemes = directory.domains().flat_map(|domain| domain.schemes.clone()).collect();
        for setting in Setting::ALL {
            if let Err(question) = options.set(setting, query.untrimmed(setting.name())) {
                return Ok(Err(question.into()));
            }
        }
        let file = Cursor::new(self.file.clone());
        let reading = READING.reserve()?.run(move || work(file, &options));
        match reading.await? {
            Err(FileError::TooManyRows) => Err(Error::new(ErrorCode::TooLarge, too_large()).into()),
            outcome => Ok(outcome),
        }
    }
}

pub fn unreadable(error: FileError) -> Error {
    Error::new(ErrorCode::UnreadableFile, error.to_string())
}
