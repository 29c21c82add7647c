//! Reads Workloads in YAML straight into types: a document tree of a large dump would take many times its size.

use serde::Deserialize;

use crate::input::syntax::document::likely_cause;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Place, plainly};

pub fn yaml_objects<'a, T: Deserialize<'a>>(text: &'a str, file: &Place) -> Result<Vec<T>, Diagnostic> {
    // Values that aliases repeat count against the budget too, so the text's size bounds their expansion.
    let most = text.len() + limits::ALIASED_VALUES.most as usize;
    let budget = serde_saphyr::budget! {
        max_events: most, max_nodes: most, max_documents: most, max_total_scalar_bytes: most,
        max_depth: limits::NESTING.most as usize,
    };
    let options = serde_saphyr::options! { with_snippet: false, budget: budget };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line() as u32);
        let error = file
            .line(line)
            .error(format!("this is not a readable dump of Workloads: {}", plainly(&error)))
            .help("export it again");
        likely_cause(text, &file.line(0), &error).unwrap_or(error)
    })
}
