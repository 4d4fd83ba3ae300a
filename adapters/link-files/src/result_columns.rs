//! The columns that an import adds to the user's own.

pub const ADDED_COLUMNS: [&str; 2] = ["short_url", "error"];
/// Goes before an added column's name if the user has a column of that name.
pub const PREFIX: &str = "import_";

pub fn unprefixed(heading: &str) -> &str {
    heading.trim_prefix(PREFIX)
}

pub fn is_added(heading: &str) -> bool {
    ADDED_COLUMNS.contains(&unprefixed(heading))
}

/// Whether the last two columns are the ones that an import adds.
pub fn has_results(header: &[String]) -> bool {
    header.last_chunk().is_some_and(|last| last.each_ref().map(|name| unprefixed(name)) == ADDED_COLUMNS)
}
