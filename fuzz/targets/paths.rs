//! A visitor's path names codes that have paths of their own and settled folded forms.

#![no_main]

use shortstop_shared::code::{Code, TypedPath};

libfuzzer_sys::fuzz_target!(|path: &str| {
    let path = format!("/{path}");
    let Ok(typed) = TypedPath::parse(&path) else { return };
    assert!(typed.above.iter().all(|(_, rest)| path.ends_with(rest)) && typed.longest().is_some());
    for code in typed.whole.iter().chain(typed.above.iter().map(|(code, _)| code)) {
        assert_eq!(Code::from_path(&format!("/{}", code.as_path())).as_ref(), Ok(code));
        if let Some(folded) = code.folded_form() {
            assert_eq!(
                (folded.folded_form(), folded.depth()),
                (None, code.depth()),
                "{code:?} folds to {folded:?}"
            );
        }
    }
});
