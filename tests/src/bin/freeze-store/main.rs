//! Fills a store with a release's own binary, and saves it with the answers that the release gives.
//!
//! `SHORTSTOP_TEST_BINARIES=FOLDER_OF_THE_RELEASE freeze-store tests/fixtures/stores/format-N`

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a harness fails by panicking")]

mod ask;
mod fill;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use shortstop_shared::Timestamp;
use shortstop_tests::binaries::{self, NO_ENDPOINT};
use shortstop_tests::emulator;
use shortstop_tests::frozen::{self, Manifest};
use shortstop_tests::proxy::{Fault, Proxy};
use shortstop_tests::server::Server;

const QUARTER_SECONDS: i64 = 900;

fn quarter() -> i64 {
    Timestamp::now().as_second() / QUARTER_SECONDS
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

async fn back_up(data: &Path, file: &Path) {
    binaries::shortstop(NO_ENDPOINT, &["backup", "--data", text(data), text(file)]).await;
}

/// Has the release copy `data` into a table, and then begin to copy it back.
async fn freeze_table(data: &Path, folder: &Path) {
    let table = format!("table:{}", frozen::TABLE);
    emulator::create_named_table(frozen::TABLE).await;
    let from = format!("data:{}", text(data));
    binaries::shortstop(emulator::url(), &["migrate", "--from", &from, "--to", &table]).await;
    let scan = emulator::call("Scan", json!({ "TableName": frozen::TABLE })).await;
    assert!(scan["LastEvaluatedKey"].is_null(), "the table has more than one page");
    frozen::write_lines(&folder.join(frozen::ITEMS), scan["Items"].as_array().unwrap());

    let (proxy, target) = (Proxy::start().await, tempfile::tempdir().unwrap());
    proxy.inject(|call| (call.operation == "Scan").then_some(Fault::Error));
    let mut migrate = binaries::command("shortstop", &proxy.url);
    migrate.args(["migrate", "--from", &table, "--to", &format!("data:{}", text(target.path()))]);
    assert!(!migrate.output().await.unwrap().status.success());
    back_up(target.path(), &folder.join(frozen::UNFINISHED_COPY)).await;
}

#[tokio::main]
async fn main() {
    let folder = PathBuf::from(std::env::args().nth(1).expect("name a new folder"));
    std::fs::create_dir(&folder).unwrap();
    emulator::url();
    // Limits start afresh each quarter of an hour, so everything must happen within one.
    while Timestamp::now().as_second() % QUARTER_SECONDS > QUARTER_SECONDS - 60 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let (began_in, data) = (quarter(), tempfile::tempdir().unwrap());

    let filled = fill::fill(data.path(), &folder).await;
    back_up(data.path(), &folder.join(frozen::DATABASE)).await;
    freeze_table(data.path(), &folder).await;

    let web_risk = frozen::web_risk().await;
    let server = Server::on_folder(data.path(), &fill::with_web_risk(&web_risk.url)).await;
    // It folds the journal and runs its jobs as it starts.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let answered_at = Timestamp::now();
    frozen::write_lines(&folder.join(frozen::EXCHANGES), &ask::ask(&server.url, &filled).await);
    frozen::write_lines(
        &folder.join(frozen::MANIFEST),
        &[Manifest { answered_at, owner_key: filled.owner_key }],
    );
    assert_eq!(quarter(), began_in, "a limit's window ended meanwhile; run this again");
}
