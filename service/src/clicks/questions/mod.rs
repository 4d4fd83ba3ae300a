//! Reading the click logs: statistics, and single clicks.

mod breakdowns;
mod days;
mod encoding;
mod format;
mod names;
mod report;
mod request;
mod scope;
mod single;
mod summing;
mod window;

pub use breakdowns::{Breakdowns, Count, TopLink};
pub use days::Counts;
pub use encoding::{JsonPage, ParquetExport};
pub use format::ClickFormat;
pub use report::{AccountStats, Stats, Summary};
pub use request::{BREAKDOWNS, ClickFilter, ClicksRequest, StatsRequest};
pub use single::{ClickPage, SingleClick};
pub use window::{HourOfWeek, Interval, Point};
