//! A large body. It is read only once its handler has checked the key and asks for it, and joins its queue
//! only once it has all arrived.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::{Body, Frame, SizeHint};
use shortstop_service::queue::{Turn, WorkQueue};
use shortstop_shared::{Error, Result};

use super::arriving::Arriving;
use super::slow_clients::SlowClients;

pub struct Upload {
    declared: SizeHint,
    arrival: Option<BoxFuture<'static, Result<Bytes>>>,
}

impl Upload {
    /// And the place where its turn is put, to be held until the handler has finished.
    pub fn new(
        body: Arriving,
        slow_clients: Arc<SlowClients>,
        queue: WorkQueue,
    ) -> (Self, Arc<OnceLock<Turn>>) {
        let (declared, turn) = (body.size_hint(), Arc::new(OnceLock::new()));
        let held = turn.clone();
        let arrival = async move {
            let whole = slow_clients.receive_upload(body).await?;
            let _ = held.set(queue.reserve()?.turn().await?);
            Ok(whole)
        };
        (Self { declared, arrival: Some(arrival.boxed()) }, turn)
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        let Some(arrival) = &mut self.arrival else { return Poll::Ready(None) };
        let whole = ready!(arrival.poll_unpin(context));
        self.arrival = None;
        Poll::Ready(Some(whole.map(Frame::data)))
    }

    fn size_hint(&self) -> SizeHint {
        self.declared
    }
}
