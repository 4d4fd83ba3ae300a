//! Stores that a release filled, each with the answers that the release gave from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use axum::extract::RawQuery;
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shortstop_shared::Timestamp;

use crate::client::{Client, Reply};
use crate::{Mock, binaries};

pub const DATABASE: &str = "shortstop.db";
/// The same records as DynamoDB items.
pub const ITEMS: &str = "items.jsonl";
/// The target of a `migrate` from [`TABLE`] that was cut short.
pub const UNFINISHED_COPY: &str = "unfinished-copy.db";
pub const TABLE: &str = "frozen";
pub const EXCHANGES: &str = "exchanges.jsonl";
pub const MANIFEST: &str = "manifest.json";
/// A file that was imported, and the results that the import wrote.
pub const IMPORTED: &str = "imported.csv";
pub const IMPORT_RESULTS: &str = "import-results.csv";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The answers hold at this time. Later, sign-ins and limits run out.
    pub answered_at: Timestamp,
    /// Of the account that imported the file.
    pub owner_key: String,
}

/// A request, and what the release answered. A store's exchanges are in order, since some change it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub status: u16,
    pub location: String,
    /// The fields that do not change from run to run. A later release may add others.
    pub json: Value,
}

impl Exchange {
    pub async fn send(&self, url: &str) -> Reply {
        let client =
            self.headers.iter().fold(Client::new(url), |client, (name, text)| client.with(name, text));
        client.send(self.method.parse().unwrap(), &self.path, self.body.clone()).await
    }
}

/// A folder for each released format.
pub fn folders() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(binaries::repository().join("tests/fixtures/stores")).unwrap();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    assert!(!folders.is_empty());
    folders
}

pub fn read_lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    std::fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn write_lines<T: Serialize>(file: &Path, items: &[T]) {
    let lines = items.iter().map(|item| serde_json::to_string(item).unwrap() + "\n");
    std::fs::write(file, lines.collect::<String>()).unwrap();
}

/// A Web Risk that lists every URL with "malware" in it.
pub async fn web_risk() -> Mock {
    let search = async |RawQuery(query): RawQuery| match query.unwrap().contains("malware") {
        true => Json(json!({ "threat": { "threatTypes": ["MALWARE"] } })),
        false => Json(json!({})),
    };
    Mock::start(Router::new().fallback(search)).await
}
