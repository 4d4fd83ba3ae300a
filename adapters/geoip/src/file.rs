//! A MaxMind-format file, such as GeoLite2 City or DB-IP's.

use std::net::IpAddr;
use std::path::Path;

use maxminddb::{MaxMindDbError, PathElement, Reader, path};
use shortstop_service::clicks::GeoLocator;

use crate::table::CountryTable;

pub struct PlacesFile(Reader<Vec<u8>>);

impl PlacesFile {
    pub fn read(file: &Path) -> Result<Self, MaxMindDbError> {
        Reader::open_readfile(file).map(Self)
    }

    fn text(&self, address: IpAddr, path: &[PathElement]) -> Option<&str> {
        self.0.lookup(address.to_canonical()).and_then(|found| found.decode_path(path)).ok().flatten()
    }
}

impl GeoLocator for PlacesFile {
    fn country(&self, address: IpAddr) -> &str {
        self.text(address, &path!["country", "iso_code"]).unwrap_or_else(|| CountryTable.country(address))
    }

    fn city(&self, address: IpAddr) -> &str {
        self.text(address, &path!["city", "names", "en"]).unwrap_or_default()
    }
}
