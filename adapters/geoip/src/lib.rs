//! Places an address with a MaxMind-format file, such as GeoLite2 City or DB-IP's.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use maxminddb::{MaxMindDbError, PathElement, Reader, path};
use shortstop_service::clicks::GeoLocator;

struct Database(Reader<Vec<u8>>);

/// Reads the whole file into memory.
pub fn open(file: &Path) -> Result<Arc<dyn GeoLocator>, MaxMindDbError> {
    Ok(Arc::new(Database(Reader::open_readfile(file)?)))
}

impl Database {
    fn text(&self, address: IpAddr, path: &[PathElement]) -> &str {
        self.0
            .lookup(address.to_canonical())
            .and_then(|found| found.decode_path(path))
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

impl GeoLocator for Database {
    fn country(&self, address: IpAddr) -> &str {
        self.text(address, &path!["country", "iso_code"])
    }

    fn city(&self, address: IpAddr) -> &str {
        self.text(address, &path!["city", "names", "en"])
    }
}
