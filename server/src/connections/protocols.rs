//! One connection: TLS, HTTP/1.1 or HTTP/2, and what each may make us hold.

use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST};
use http::{HeaderValue, Method, Request, Response, Uri};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::activity::Activity;
use super::crowd::Member;

/// As much as nginx and CloudFront take. It also bounds each of a connection's buffers.
const MAX_HEAD_BYTES: u32 = 32 * 1024;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// Each can hold an answer that its client does not read.
const MAX_STREAMS: u32 = 8;
const MAX_UNSENT_BYTES: usize = 8 * 1024;
/// Of streams that were reset before we saw them, and of those that we had to reset. A browser may open 100
/// before it knows our limit.
const MAX_RESETS: usize = 128;
const RECEIVE_WINDOW: u32 = 256 * 1024;

/// A visit's answer is not boxed.
pub type Answer = Response<Either<Full<Bytes>, Body>>;

pub trait Responder: Send + Sync + 'static {
    fn respond(&self, request: Request<Incoming>, peer: IpAddr) -> impl Future<Output = Answer> + Send;
}

pub struct Connection<R> {
    pub peer: IpAddr,
    pub responder: Arc<R>,
    pub member: Member,
    pub idle_limit: Duration,
    pub stopping: watch::Receiver<()>,
}

impl<R: Responder> Connection<R> {
    pub async fn serve_plain(self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        self.serve_http1(stream).await;
    }

    pub async fn serve_tls(mut self, stream: TcpStream, acceptor: TlsAcceptor) {
        let _ = stream.set_nodelay(true);
        let handshake =
            acceptor.accept_with(stream, |tls| tls.set_buffer_limit(Some(MAX_HEAD_BYTES as usize)));
        let stream = tokio::select! {
            shaken = timeout(HANDSHAKE_LIMIT, handshake) => shaken,
            () = self.member.activity.evicted.notified() => return,
            _ = self.stopping.changed() => return,
        };
        let Ok(Ok(stream)) = stream else { return };
        // Boxed, so that a connection is as large as the one protocol that it speaks.
        match stream.get_ref().1.alpn_protocol() {
            Some(b"h2") => Box::pin(self.serve_http2(stream)).await,
            _ => Box::pin(self.serve_http1(stream)).await,
        }
    }

    async fn serve_http1(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let (peer, responder, activity) = (self.peer, &*self.responder, &*self.member.activity);
        let service = service_fn(|request| async move {
            let _under_way = activity.request();
            Ok::<_, !>(noted(responder.respond(request, peer).await, activity))
        });
        let mut builder = http1::Builder::new();
        builder.max_header_size(MAX_HEAD_BYTES as usize).max_buf_size(MAX_HEAD_BYTES as usize).writev(false);
        let connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        drive(connection, |open| open.graceful_shutdown(), activity, self.idle_limit, self.stopping).await;
    }

    async fn serve_http2(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let (peer, responder, activity) = (self.peer, self.responder, self.member.activity.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            let (responder, activity) = (responder.clone(), activity.clone());
            async move {
                let _under_way = activity.request();
                let is_head = request.method() == Method::HEAD;
                move_authority_to_host(&mut request);
                let answer = responder.respond(request, peer).await;
                Ok::<_, !>(if is_head { without_body(answer) } else { noted(answer, &activity) })
            }
        });
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .max_concurrent_streams(MAX_STREAMS)
            .max_pending_accept_reset_streams(MAX_RESETS)
            .max_local_error_reset_streams(MAX_RESETS)
            .max_header_list_size(MAX_HEAD_BYTES)
            .max_send_buf_size(MAX_UNSENT_BYTES)
            .initial_connection_window_size(RECEIVE_WINDOW)
            .initial_stream_window_size(RECEIVE_WINDOW);
        let connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let activity = &self.member.activity;
        drive(connection, |open| open.graceful_shutdown(), activity, self.idle_limit, self.stopping).await;
    }
}

async fn drive<C: Future>(
    mut connection: Pin<&mut C>,
    shut_down: impl FnOnce(Pin<&mut C>),
    activity: &Activity,
    idle_limit: Duration,
    mut stopping: watch::Receiver<()>,
) {
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = activity.evicted.notified() => return,
        () = activity.idle_for(idle_limit) => return,
        _ = stopping.changed() => shut_down(connection.as_mut()),
    }
    tokio::select! {
        _ = connection => {}
        () = activity.finished() => {}
    }
}

/// So that a stop waits for an answer that is sent in pieces.
fn noted(answer: Answer, activity: &Activity) -> Answer {
    answer.map(|body| match body {
        Either::Right(pieces) if pieces.size_hint().exact().is_none() => {
            let sending = activity.sending.clone();
            Either::Right(Body::new(pieces.map_frame(move |frame| {
                let _held = &sending;
                frame
            })))
        }
        whole => whole,
    })
}

/// The handlers then see what HTTP/1.1 would have sent.
fn move_authority_to_host(request: &mut Request<Incoming>) {
    let uri = std::mem::take(request.uri_mut()).into_parts();
    if let Some(host) = uri.authority.and_then(|authority| HeaderValue::from_str(authority.as_str()).ok()) {
        request.headers_mut().insert(HOST, host);
    }
    *request.uri_mut() = uri.path_and_query.map_or_default(Uri::from);
}

/// hyper leaves it out by itself only in HTTP/1.1.
fn without_body(mut answer: Answer) -> Answer {
    if let Some(length) = answer.body().size_hint().exact().filter(|length| *length > 0) {
        answer.headers_mut().insert(CONTENT_LENGTH, length.into());
    }
    answer.map(|_| Either::Left(Full::default()))
}
