//! The DynamoDB emulator, one for each test process, and tables in it.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use aws_sdk_dynamodb::config::{BehaviorVersion, Builder, Credentials, Region};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shortstop_dynamodb::{DynamoStore, Timeouts};

use crate::{binaries, client, template};

struct Emulator {
    url: String,
    /// It stops when its input closes, which is when this process ends.
    pipes: Mutex<(ChildStdin, BufReader<ChildStdout>)>,
}

pub fn build() -> std::path::PathBuf {
    let target = binaries::target_folder().join("emulator");
    let arguments =
        ["--manifest-path", "tests/emulator/Cargo.toml", "--target-dir", target.to_str().unwrap()];
    binaries::cargo_build(&arguments).remove("dynamodb-emulator").unwrap()
}

#[expect(clippy::zombie_processes, reason = "it lives as long as this process")]
static EMULATOR: LazyLock<Emulator> = LazyLock::new(|| {
    let mut child = Command::new(build()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut address) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut address).unwrap();
    Emulator {
        url: format!("http://{}", address.trim()),
        pipes: Mutex::new((child.stdin.take().unwrap(), output)),
    }
});

pub fn url() -> &'static str {
    &EMULATOR.url
}

/// Removes every item whose TTL has passed.
pub fn sweep() {
    let (input, output) = &mut *EMULATOR.pipes.lock();
    writeln!(input).unwrap();
    assert_ne!(output.read_line(&mut String::new()).unwrap(), 0, "the emulator has stopped");
}

/// The headers of a call. The emulator wants a signature, but does not check it.
pub fn call_headers(operation: &str) -> http::HeaderMap {
    let signature = "AWS4-HMAC-SHA256 Credential=dummy/20270101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0";
    let headers = [
        ("x-amz-target", format!("DynamoDB_20120810.{operation}")),
        ("content-type", "application/x-amz-json-1.0".into()),
        ("x-amz-date", "20270101T000000Z".into()),
        ("authorization", signature.into()),
    ];
    headers
        .into_iter()
        .map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap()))
        .collect()
}

pub async fn call(operation: &str, request: Value) -> Value {
    let answer = client::http()
        .post(url())
        .headers(call_headers(operation))
        .body(request.to_string())
        .send()
        .await
        .unwrap();
    assert!(answer.status().is_success(), "{operation}: {}", answer.text().await.unwrap());
    answer.json().await.unwrap()
}

/// A new, empty table, as the template defines it. Returns its name.
pub async fn create_table() -> String {
    let name = format!("links-{:x}", rand::random::<u64>());
    create_named_table(&name).await;
    let ttl = &template::properties("Table")["TimeToLiveSpecification"];
    call("UpdateTimeToLive", json!({ "TableName": name, "TimeToLiveSpecification": ttl })).await;
    name
}

/// Its TTL is off, so a sweep leaves it alone.
pub async fn create_named_table(name: &str) {
    let mut request = json!({ "TableName": name });
    for field in ["BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes"] {
        request[field] = template::properties("Table")[field].clone();
    }
    call("CreateTable", request).await;
}

/// The real adapter and SDK, aimed at the emulator or a proxy before it.
pub fn store(endpoint: &str, table: &str) -> DynamoStore {
    let config = Builder::new()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new("us-east-1"))
        .credentials_provider(Credentials::new("dummy", "dummy", None, None, "tests"))
        .http_client(shortstop_dynamodb::http_client())
        .endpoint_url(endpoint);
    DynamoStore::new(config, table, Timeouts::API)
}
