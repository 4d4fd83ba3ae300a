//! The flags of `serve`.

use std::path::PathBuf;

use shortstop_service::deployment::parse_base_url;
use shortstop_service::links::generation::{CodeLength, StrategyName};
use shortstop_service::settings::{Period, Settings};
use url::Url;

use super::network::Network;
use crate::operator::AdminKey;
use crate::store::StoreOptions;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub store: StoreOptions,
    /// Where short links begin. It is stored; until one is, the listening address serves
    #[arg(long, env = "SHORTSTOP_BASE_URL", value_name = "URL", value_parser = parse_base_url)]
    pub base_url: Option<Url>,
    #[command(flatten)]
    pub key: AdminKey,

    /// How codes are made: random, counter or hash [default: random]
    #[arg(long, env = "SHORTSTOP_CODE_STRATEGY", value_name = "NAME")]
    code_strategy: Option<StrategyName>,
    /// 6 to 12 [default: 7]
    #[arg(long, env = "SHORTSTOP_CODE_LENGTH", value_name = "N")]
    code_length: Option<CodeLength>,
    /// For generated codes that state none: a duration, or never [default: 30d]
    #[arg(long, env = "SHORTSTOP_DEFAULT_EXPIRY", value_name = "PERIOD")]
    default_expiry: Option<Period>,
    /// How long until history, daily statistics and expired links are removed, or never [default: 731d]
    #[arg(long, env = "SHORTSTOP_RETENTION", value_name = "PERIOD")]
    retention: Option<Period>,
    /// For accounts with no limit of their own [default: 200000]
    #[arg(long, env = "SHORTSTOP_LINKS_PER_HOUR", value_name = "N")]
    links_per_hour: Option<u64>,

    /// The most memory that cached links take, in MiB
    #[arg(long, env = "SHORTSTOP_CACHE_MIB", value_name = "N", default_value_t = 96)]
    pub cache_mib: u32,
    /// The most memory for the columns that searches and statistics read, in MiB. A million links take about 200, and ten million clicks about 250
    #[arg(long, env = "SHORTSTOP_SEARCH_CACHE_MIB", value_name = "MIB", default_value_t = 512)]
    pub search_cache_mib: u32,
    /// With --table: keep the files of clicks and of the search index in this S3 bucket, and not in the table
    #[arg(long, env = "SHORTSTOP_BUCKET", value_name = "NAME")]
    pub bucket: Option<String>,
    /// A MaxMind-format file, for visitors' cities, and for better countries than the built-in table's
    #[arg(long, env = "SHORTSTOP_GEOIP", value_name = "FILE")]
    pub geoip: Option<PathBuf>,
    /// Ask Google Web Risk about each destination
    #[arg(long, env = "SHORTSTOP_WEB_RISK_KEY", value_name = "KEY", hide_env_values = true)]
    pub web_risk_key: Option<String>,
    /// Ask at this address in place of Google's
    #[arg(long, env = "SHORTSTOP_WEB_RISK_URL", value_name = "URL")]
    pub web_risk_url: Option<String>,

    /// error, warn, info or debug
    #[arg(long, env = "SHORTSTOP_LOG", value_name = "LEVEL", default_value = "info")]
    pub log: tracing::Level,
    #[command(flatten)]
    pub network: Network,
}

impl Options {
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            code_strategy: self.code_strategy.unwrap_or(default.code_strategy),
            code_length: self.code_length.unwrap_or(default.code_length),
            default_expiry: self.default_expiry.unwrap_or(default.default_expiry),
            retention: self.retention.unwrap_or(default.retention),
            links_per_hour: self.links_per_hour.unwrap_or(default.links_per_hour),
        }
    }
}
