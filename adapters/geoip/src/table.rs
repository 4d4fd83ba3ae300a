//! The country in which an address is registered, from the table that `iptocc` embeds.

use std::net::IpAddr;

use shortstop_service::clicks::GeoLocator;

pub struct CountryTable;

impl GeoLocator for CountryTable {
    fn country(&self, address: IpAddr) -> &str {
        // The registries give some blocks to a whole region, or to nowhere.
        let is_country = |code: &&str| !matches!(*code, "EU" | "AP" | "ZZ");
        iptocc::country_code(address.to_canonical()).filter(is_country).unwrap_or_default()
    }

    fn city(&self, _: IpAddr) -> &str {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn public_addresses_have_a_country_in_any_notation() {
        for (address, expected) in [
            ("133.11.0.1", "JP"),
            ("::ffff:133.11.0.1", "JP"),
            ("2003::1", "DE"),
            ("10.0.0.1", ""),
            ("127.0.0.1", ""),
            ("::1", ""),
        ] {
            assert_eq!(CountryTable.country(address.parse().unwrap()), expected, "{address}");
        }
    }
}
