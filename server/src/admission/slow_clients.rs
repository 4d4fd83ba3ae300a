//! Bodies on their way in and out. A slow client holds no place in a queue, and the slowest are dropped
//! when there are too many.

use std::io;

use axum::body::Body;
use bytes::{Buf, Bytes};
use futures_util::stream;
use http::Response;
use http::header::CONTENT_LENGTH;
use hyper::body::Body as _;
use shortstop_service::queue::busy;
use shortstop_shared::{Error, Result};
use shortstop_web::{MAX_BODY_BYTES, MAX_UPLOAD_BYTES, read_body};
use tokio::sync::oneshot;

use super::arriving::Arriving;
use super::shelf::Shelf;

const MOST_ARRIVING: usize = 256;
const MOST_UPLOADING_BYTES: usize = 64 << 20;
const MOST_UNSENT_BYTES: usize = 48 << 20;
const PIECE_BYTES: usize = 8 * 1024;

pub struct SlowClients {
    arriving: Shelf<oneshot::Sender<!>>,
    uploading: Shelf<oneshot::Sender<!>>,
    unsent: Shelf<Bytes>,
}

impl Default for SlowClients {
    fn default() -> Self {
        Self {
            arriving: Shelf::new(MOST_ARRIVING),
            uploading: Shelf::new(MOST_UPLOADING_BYTES),
            unsent: Shelf::new(MOST_UNSENT_BYTES),
        }
    }
}

impl SlowClients {
    pub async fn receive(&self, body: Arriving) -> Result<Body> {
        if body.is_end_stream() {
            return Ok(Body::empty());
        }
        read_on(&self.arriving, 1, body, MAX_BODY_BYTES).await.map(Body::from)
    }

    pub async fn receive_upload(&self, body: Arriving) -> Result<Bytes> {
        let declared =
            body.size_hint().exact().and_then(|bytes| bytes.try_into().ok()).unwrap_or(MAX_UPLOAD_BYTES);
        read_on(&self.uploading, declared.clamp(MAX_BODY_BYTES, MAX_UPLOAD_BYTES), body, MAX_UPLOAD_BYTES)
            .await
    }

    /// A connection is given a large answer piece by piece, so that it never holds the whole.
    pub async fn send(&self, response: Response<Body>) -> Result<Response<Body>> {
        if response.body().size_hint().lower() <= PIECE_BYTES as u64 {
            return Ok(response);
        }
        let (mut head, body) = response.into_parts();
        let whole = axum::body::to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
        head.headers.insert(CONTENT_LENGTH, whole.len().into());
        let (count, ticket) = (whole.len().div_ceil(PIECE_BYTES), self.unsent.put(whole.len(), whole));
        let next_piece = |rest: &mut Bytes| {
            let piece = rest[..rest.len().min(PIECE_BYTES)].to_vec();
            rest.advance(piece.len());
            piece
        };
        let pieces =
            (0..count).map(move |_| ticket.with(next_piece).ok_or(io::Error::from(io::ErrorKind::TimedOut)));
        Ok(Response::from_parts(head, Body::from_stream(stream::iter(pieces))))
    }
}

async fn read_on(
    shelf: &Shelf<oneshot::Sender<!>>,
    weight: usize,
    body: Arriving,
    limit: usize,
) -> Result<Bytes> {
    let (place, dropped) = oneshot::channel();
    let _ticket = shelf.put(weight, place);
    tokio::select! {
        biased;
        read = read_body(Body::new(body), limit) => read,
        _ = dropped => Err(busy()),
    }
}
