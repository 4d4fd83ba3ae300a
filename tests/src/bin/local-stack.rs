//! Runs the functions behind a local gateway, on the emulator, for the benchmarks.
//! It prints its addresses as one line of JSON, and stops when standard input ends.

use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};
use shortstop_shared::store::{Expect, Key, Range, Record, Store, Write};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::proxy::Proxy;
use shortstop_tests::{ADMIN_KEY, Mock, emulator};

/// Stands in for the time that a fold rests.
async fn end_rest(store: Arc<dyn Store>) {
    if let Some(mut record) = store.get_record(Key::new("click-fold", "click-fold")).await.unwrap() {
        let mut fold: Value = serde_json::from_str(&record.body).unwrap();
        fold["rests_until"] = json!(jiff::Timestamp::UNIX_EPOCH);
        record.body = fold.to_string();
        store.overwrite(vec![record]).await.unwrap();
    }
}

/// Stands in for the time that the replaced files in `folder` are kept.
async fn make_due(store: Arc<dyn Store>, folder: String) {
    let disposals = store.range(Range::all("disposals")).await.unwrap();
    for record in disposals.into_iter().filter(|record| record.body.contains(&format!("\"{folder}/"))) {
        let key = Key::new("disposals", format!("0000{}", record.key.sort));
        let removal = Write::Delete(record.key.clone(), Expect::Anything);
        assert!(store.try_commit(vec![removal, Write::insert(Record { key, ..record })]).await.unwrap());
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let proxy = Arc::new(Proxy::start().await);
    let deployment = Arc::new(Deployment::through(Host::Lambda, Some(&proxy.url), &[]).await);
    let mut addresses = json!({
        "url": deployment.url, "key": ADMIN_KEY, "greeting": deployment.greeting,
        "emulator": emulator::url(), "proxy": proxy.url, "store": deployment.location,
        "s3": deployment.stack().s3.server.url,
    });

    let calls = async move || {
        let calls = proxy.take_calls().into_iter().map(|call| json!([call.operation, call.capacity_units]));
        Json(calls.collect::<Vec<_>>())
    };
    let (for_logs, for_jobs) = (deployment.clone(), deployment.clone());
    let count_log = async move |gzipped: Bytes| {
        let event = for_logs.stack().put_log(&format!("{:x}.gz", rand::random::<u64>()), gzipped);
        let clicks = for_logs.stack().function("clicks");
        Json(json!({ "error": clicks.invoke(&event).await.err(), "processes": clicks.process_ids() }))
    };
    let [for_s3, for_list, for_recycling, for_rest, for_due] = [(); 5].map(|()| deployment.clone());
    let s3_requests = async move || Json(std::mem::take(&mut for_s3.stack().s3.contents.lock().requests));
    let control = Router::new()
        .route("/s3", post(s3_requests))
        .route("/list", post(async move || Json(for_list.stack().function("list").process_ids())))
        .route("/recycle", post(async move || for_recycling.stack().recycle()))
        .route("/rested", post(async move || end_rest(for_rest.store()).await))
        .route("/due", post(async move |folder: String| make_due(for_due.store(), folder).await))
        .route("/calls", post(calls))
        .route("/log", post(count_log))
        .route("/jobs", post(async move || for_jobs.stack().run_jobs().await));
    let control = Mock::start(control).await;
    addresses["control"] = json!(control.url);
    println!("{addresses}");

    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    deployment.stack().recycle();
    Ok(())
}
