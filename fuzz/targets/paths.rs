//! A visitor's path names at most one code, which has a path of its own and a settled folded form.

#![no_main]

use shortstop_shared::code::Code;

libfuzzer_sys::fuzz_target!(|path: &str| {
    let Ok(code) = Code::from_path(&format!("/{path}")) else { return };
    assert_eq!(Code::from_path(&format!("/{}", code.encoded())).as_ref(), Ok(&code));
    if let Some(folded) = code.folded_form() {
        assert_eq!(folded.folded_form(), None, "{code:?} folds to {folded:?}");
    }
});
