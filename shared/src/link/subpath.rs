//! The list of the codes below a first segment.

use serde::{Deserialize, Serialize};

use super::LinkKey;
use crate::code::Code;
use crate::digest::digest;
use crate::store::{Key, Kind, Range, Record};

/// Says that this code with a slash was issued. The first segment has one too, once any code lies below it.
#[derive(Serialize, Deserialize)]
pub struct Subpath(pub Code);

impl Kind for Subpath {
    const KIND: &'static str = "subpath";
}

/// The partition, and the start of the sort key of every code at or below a spelling of `key`.
/// Segments go in as digests, since a sort key has only 1,024 bytes.
fn place(key: &LinkKey) -> (String, String) {
    let folded = key.folded();
    let segments = folded.1.segments().skip(1).map(|segment| digest(&[segment]) + "/");
    (format!("paths#{}", folded.first_segment()), segments.collect())
}

impl Subpath {
    pub fn key(link: &LinkKey) -> Key {
        let (partition, start) = place(link);
        Key::new(partition, format!("{start}#{}", digest(&[link.1.as_str()])))
    }

    pub fn record(link: &LinkKey) -> Record {
        Record::of(Self::key(link), &Self(link.1.clone()))
    }

    /// The codes below any spelling of `link`. A digest begins with something between `-` and `~`, and `#` is lower.
    pub fn below(link: &LinkKey) -> Range {
        let (partition, start) = place(link);
        Range::between(partition, format!("{start}-"), format!("{start}~"))
    }
}
