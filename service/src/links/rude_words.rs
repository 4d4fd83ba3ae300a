//! What no generated code may spell.

use std::sync::LazyLock;

use foldhash::HashSet;

/// In several languages, and also spelt with digits.
static RUDE_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let more = ["fck", "fuk", "gook", "kkk", "nazi", "paki", "piss", "sex", "spic", "tits"];
    sqids::default_blocklist().into_iter().chain(more.map(String::from)).collect()
});

pub(super) fn is_rude(generated: &str) -> bool {
    let text = generated.to_ascii_lowercase();
    let mut parts = (0..text.len()).flat_map(|start| (start + 3..=text.len()).map(move |end| start..end));
    parts.any(|part| text.get(part).is_some_and(|word| RUDE_WORDS.contains(word)))
}
