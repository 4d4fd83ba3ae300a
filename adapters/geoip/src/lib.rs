//! Places an address with a built-in table of countries, or a MaxMind-format file.

mod file;
mod table;

use std::path::Path;
use std::sync::Arc;

use file::PlacesFile;
use maxminddb::MaxMindDbError;
use shortstop_service::clicks::GeoLocator;
use table::CountryTable;

/// The built-in table knows no cities.
pub fn built_in() -> Arc<dyn GeoLocator> {
    Arc::new(CountryTable)
}

/// Reads the whole file into memory. Where it knows no country, the built-in table answers.
pub fn open(file: &Path) -> Result<Arc<dyn GeoLocator>, MaxMindDbError> {
    Ok(Arc::new(PlacesFile::read(file)?))
}
