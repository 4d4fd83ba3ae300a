//! Every request but a plain visit: where it waits, where it runs, and how much of it is held meanwhile.

mod arriving;
mod lane;
mod shelf;
mod slow_clients;
mod upload;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use http::request::Parts;
use http::{Request, Response};
use hyper::body::Body as _;
use shortstop_redirect::Viewer;
use shortstop_service::queue::{Place, WorkQueue};
use shortstop_shared::{Error, Result};
use tokio::runtime::Handle;
use tower::ServiceExt;

pub use self::arriving::Arriving;
use self::lane::Lane;
pub use self::lane::is_routed;
use self::slow_clients::SlowClients;
use self::upload::Upload;

/// Forms and sign-ins need no key, so one address gets only a part of their queues. It may be a whole venue's.
const FROM_ONE_NETWORK: usize = 256;

pub struct Admission {
    router: Router,
    workers: Handle,
    queues: [WorkQueue; Lane::ALL.len()],
    /// Networks share these by chance.
    by_network: [WorkQueue; 256],
    hasher: RandomState,
    slow_clients: Arc<SlowClients>,
}

impl Admission {
    pub fn new(router: Router, workers: Handle) -> Self {
        Self {
            router,
            workers,
            queues: Lane::ALL.map(Lane::queue),
            by_network: std::array::from_fn(|_| WorkQueue::new(FROM_ONE_NETWORK, 0)),
            hasher: RandomState::new(),
            slow_clients: Arc::default(),
        }
    }

    fn share_of(&self, viewer: &Viewer) -> Result<Place> {
        let [index, ..] = self.hasher.hash_one(viewer.network()).to_le_bytes();
        self.by_network[usize::from(index)].reserve()
    }

    pub async fn run(&self, mut request: Parts, viewer: Viewer, body: Arriving) -> Result<Response<Body>> {
        let lane = Lane::of(&request, body.size_hint().exact());
        let (body, held) = match lane {
            Lane::Upload => {
                let (upload, turn) =
                    Upload::new(body, self.slow_clients.clone(), self.queues[lane as usize].clone());
                (Body::new(upload), (None, turn))
            }
            _ => {
                let body = self.slow_clients.receive(body).await?;
                let share =
                    matches!(lane, Lane::Form | Lane::SignIn).then(|| self.share_of(&viewer)).transpose()?;
                let turn = self.queues[lane as usize].reserve()?.turn().await?;
                (body, (share, Arc::new(turn.into())))
            }
        };
        request.extensions.insert(viewer);
        let routed = self.router.clone().oneshot(Request::from_parts(request, body));
        // A task of its own, so that a client that hangs up cannot stop a change halfway.
        let work = async move {
            let _held = held;
            routed.await
        };
        let task = if lane == Lane::Form { tokio::spawn(work) } else { self.workers.spawn(work) };
        let Ok(response) = task.await.map_err(Error::internal)?;
        self.slow_clients.send(response).await
    }
}
