//! Runs the real binaries for the tests and the benchmarks: `serve`, and the Lambda functions
//! behind stand-ins for CloudFront, API Gateway, the Runtime API, S3 and DynamoDB.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a harness fails the test by panicking"
)]

pub mod binaries;
pub mod certificates;
pub mod client;
pub mod deployment;
pub mod edge;
pub mod emulator;
pub mod frozen;
pub mod function;
pub mod gateway;
pub mod in_process;
pub mod pebble;
pub mod provider;
pub mod proxy;
pub mod s3;
pub mod server;
pub mod stack;
pub mod team;
pub mod template;

use std::time::{Duration, Instant};

pub const ADMIN_KEY: &str = "an-admin-key-for-tests-0123456789abcdef";

/// Environment variables.
pub type Variables<'a> = [(&'a str, &'a str)];

/// A mock server on a free loopback port, which stops when this is dropped.
pub struct Mock {
    pub url: String,
    task: tokio::task::JoinHandle<()>,
}

impl Mock {
    pub async fn start(router: axum::Router) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = router.layer(axum::extract::DefaultBodyLimit::disable());
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let service = hyper_util::service::TowerToHyperService::new(router.clone());
                let io = hyper_util::rt::TokioIo::new(stream);
                connections.spawn(hyper::server::conn::http1::Builder::new().serve_connection(io, service));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { url, task }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// For a program that must be told its port beforehand.
pub fn free_address() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// Polls until `check` gives a value.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = check().await {
            return value;
        }
        assert!(began.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
