//! The files that people keep links in: CSV, TSV, xlsx, JSON, JSON Lines, or a URL a line.
//!
//! [`Reader`] turns a file into rows for the import API, [`Results`] writes those rows back with their
//! short URLs, and [`Export`] writes links in a form that [`Reader`] reads unchanged.
//! [`UpdateReader`] reads the same files as changes to links that exist.
//!
//! ```
//! use shortstop_link_files::{Options, Reader, Results};
//!
//! let file = std::io::Cursor::new("Customer;URL\n1001;example.com/offer\n1002;see attachment\n");
//! let reader = Reader::open(file, &Options::for_job("campaign.csv"))?;
//! let mut results = Results::new(Vec::new(), reader.summary())?;
//! for row in reader {
//!     let row = row?;
//!     match &row.links[0] {
//!         Ok(_link) => results.write(&row.cells, "https://go.example.org/3xKp9Qa", "")?,
//!         Err(_why) => results.write(&row.cells, "", "Not a URL.")?,
//!     }
//! }
//! assert_eq!(
//!     String::from_utf8(results.finish()?)?,
//!     "Customer;URL;short_url;error\n\
//!      1001;example.com/offer;https://go.example.org/3xKp9Qa;\n\
//!      1002;see attachment;;Not a URL.\n"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cells;
mod columns;
mod dates;
mod error;
mod export;
mod formats;
mod header;
mod keys;
mod layout;
mod mapping;
mod metadata;
mod options;
mod question;
mod reader;
mod record;
mod result_columns;
mod results;
mod structure;
mod table;
mod update;

pub use dates::DateOrder;
pub use error::FileError;
pub use export::{Export, ExportFormat, export_columns};
pub use options::Options;
pub use question::{Question, Setting};
pub use reader::{Reader, Row};
pub use results::{Results, short_urls_in};
pub use table::FileSummary;
pub use update::{Compared, Update, UpdateLine, UpdateReader, Verdict, compare};
