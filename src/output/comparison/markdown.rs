//! Writes `comparison.md`: the conclusion and its tables, short enough for a comment on a pull request.

use crate::experiment::compare::Comparison;
use crate::output::document::{Block, Document, Medium, Topic, markdown};
use crate::text::Prose;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "comparison.md", mark: "<!-- kueue-sim comparison -->" };

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 12;
const MOST_CHANGES: usize = 100;
const MOST_WARNINGS: usize = 40;

/// The answer comes first, then the warnings, and then the rest of the document in its order.
pub fn text(comparison: &Comparison, document: &Document) -> String {
    let (sweep, mut opening, mut rest) = (comparison.sweep, Vec::new(), Vec::new());
    let mut leads_with_teams = sweep.leads_with_losers() && comparison.harmful_variants().next().is_some();
    for part in document.parts(Medium::Text) {
        match (part.topic, &part.block) {
            (_, Block::Headline(lines)) if opening.is_empty() => {
                opening.extend(lines.iter().map(markdown::line));
                opening[0] = format!("**{}**", opening[0]);
            }
            (Topic::Answer | Topic::Changes, block) => opening.push(markdown::block(block, MOST_CHANGES)),
            (Topic::Teams, block) if std::mem::take(&mut leads_with_teams) => {
                opening.push(markdown::block(block, MOST_ROWS));
            }
            (Topic::Findings | Topic::Reproduce, _) => {}
            (_, block) => rest.push(markdown::block(block, MOST_ROWS)),
        }
    }
    let mut warnings: Vec<Prose> = sweep.warnings.iter().take(MOST_WARNINGS).cloned().collect();
    if let more @ 1.. = sweep.warnings.len() - warnings.len() {
        warnings.push(format!("and {more} more, which report.html lists").into());
    }
    if !warnings.is_empty() {
        opening.push(format!("Warnings:\n\n{}", markdown::block(&Block::list("- ", warnings), 0)));
    }
    rest.push(format!("To reproduce it:\n\n{}", markdown::block(&Block::Commands(vec![sweep.command.clone()]), 0)));
    let mut text = format!("{}\n", FILE.mark);
    for part in opening.iter().chain(&rest) {
        let fits = text.len() + part.len() <= MOST_BYTES;
        text += &format!("\n{}\n", if fits { part } else { "A part is left out for its length." });
    }
    text
}
