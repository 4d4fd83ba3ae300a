//! Choosing and opening a store.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use shortstop_dynamodb::{DynamoStore, Timeouts};
use shortstop_s3::S3Buckets;
use shortstop_service::Service;
use shortstop_service::columns::{Buckets, FileSettings};
use shortstop_service::settings::Settings;
use shortstop_shared::clock::SystemClock;
use shortstop_shared::store::{Partitions, Store};
use shortstop_shared::visit::Visits;
use shortstop_sqlite::SqliteStore;

#[derive(clap::Args)]
pub struct DataFolder {
    /// The folder of the SQLite database
    #[arg(long, env = "SHORTSTOP_DATA", value_name = "DIR", default_value = "shortstop-data")]
    pub data: PathBuf,
}

#[derive(clap::Args)]
pub struct StoreOptions {
    #[command(flatten)]
    folder: DataFolder,
    /// Use this DynamoDB table in place of SQLite
    #[arg(long, env = "SHORTSTOP_TABLE", value_name = "NAME")]
    table: Option<String>,
}

impl StoreOptions {
    pub fn location(&self) -> Location {
        let table = self.table.clone().filter(|table| !table.is_empty());
        table.map_or_else(|| Location::Folder(self.folder.data.clone()), Location::Table)
    }
}

#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Table(String),
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("data", folder)) if !folder.is_empty() => Ok(Self::Folder(folder.into())),
            Some(("table", name)) if !name.is_empty() => Ok(Self::Table(name.into())),
            _ => Err("write data:DIR for SQLite, or table:NAME for DynamoDB"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => {
                write!(formatter, "data:{}", folder.canonicalize().as_ref().unwrap_or(folder).display())
            }
            Self::Table(name) => write!(formatter, "table:{name}"),
        }
    }
}

pub struct OpenStore {
    pub store: Arc<dyn Store>,
    /// The same store, with a visitor's shorter timeouts.
    for_visitors: Arc<dyn Partitions>,
    /// Present when the store needs a sweeper.
    pub sqlite: Option<Arc<SqliteStore>>,
    /// With a table, whose files may be in S3.
    pub buckets: Option<Arc<dyn Buckets>>,
}

impl Location {
    pub async fn open(&self) -> Result<OpenStore> {
        match self {
            Self::Folder(folder) => {
                let store = Arc::new(
                    SqliteStore::open(folder).with_context(|| format!("cannot open {}", folder.display()))?,
                );
                Ok(OpenStore {
                    store: store.clone(),
                    for_visitors: store.clone(),
                    sqlite: Some(store),
                    buckets: None,
                })
            }
            Self::Table(name) => {
                let config = crate::aws::config().await?;
                // A connection belongs to the threads that opened it, and the others' may be busy.
                let open = |timeouts| {
                    let config = config.to_builder().http_client(crate::aws::http_client()).build();
                    Arc::new(DynamoStore::new(&config, name, timeouts))
                };
                Ok(OpenStore {
                    store: open(Timeouts::API),
                    for_visitors: open(Timeouts::VISITOR),
                    sqlite: None,
                    buckets: Some(Arc::new(S3Buckets::new(&config))),
                })
            }
        }
    }

    /// A mistyped folder must not quietly become a new, empty deployment.
    pub fn require_existing(&self) -> Result<&Self> {
        if let Self::Folder(folder) = self {
            ensure!(SqliteStore::exists(folder), "there is no database in {}", folder.display());
        }
        Ok(self)
    }
}

impl OpenStore {
    pub fn service(
        &self,
        settings: Settings,
        cache_bytes: u64,
        fallback_base_url: Option<String>,
    ) -> Service {
        let visits =
            Visits::new(self.for_visitors.clone(), Arc::new(SystemClock), cache_bytes, fallback_base_url);
        let files = FileSettings { buckets: self.buckets.clone(), ..FileSettings::default() };
        Service::new(self.store.clone(), Arc::new(visits), settings).with_files(files)
    }
}
