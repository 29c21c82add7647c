//! Escapes users' text for a CSV cell: a spreadsheet must not run it as a formula, and it must read back unchanged.

use std::borrow::Cow;

/// Puts an apostrophe before text that a spreadsheet would take for a formula.
pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) }
}

/// The inverse of [`guard`].
#[inline]
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

/// Text that already looks guarded is guarded again, or it would lose its own apostrophe.
fn needs_guard(text: &str) -> bool {
    matches!(text.bytes().find(|&byte| byte != b'\''), Some(b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_formulas_are_guarded() {
        assert_eq!(["=cmd()", "@x", "a=b", "'tis", ""].map(guard), ["'=cmd()", "'@x", "a=b", "'tis", ""]);
    }

    proptest::proptest! {
        #[test]
        fn guarded_text_reads_back_as_itself(text in "['=+@a\t-]{0,5}") {
            let cell = guard(&text);
            assert_eq!(unguard(&cell), text);
        }
    }
}
