//! `comparison.md`: the finding and its tables, short enough for a comment on a pull request.

use super::{finding, grids, heading, notes};
use crate::experiment::compare::Comparison;
use crate::output::{Grid, ResultFile};
use crate::text::words;

pub const FILE: ResultFile = ResultFile { name: "comparison.md", mark: "<!-- kueue-sim comparison -->" };

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 12;

pub fn document(comparison: &Comparison) -> String {
    let finding = finding(comparison);
    let lead =
        finding.lines().enumerate().map(|(at, line)| if at == 0 { format!("**{}**", text(line)) } else { text(line) });
    let parts = lead
        .chain([text(&heading(comparison))])
        .chain(grids(comparison, MOST_ROWS).into_iter().map(|grid| table(&grid)))
        .chain(notes(comparison).into_iter().map(|note| text(&note.replace('\n', " "))))
        .chain([format!("To reproduce it:\n\n    {}", words::printable(&comparison.sweep.command))]);
    let mut document = format!("{}\n", FILE.mark);
    for part in parts {
        let fits = document.len() + part.len() <= MOST_BYTES;
        document += &format!("\n{}\n", if fits { &part } else { "A part is left out for its length." });
    }
    document
}

fn table(grid: &Grid) -> String {
    let line =
        |cells: &Vec<String>| format!("| {} |", cells.iter().map(|cell| text(cell)).collect::<Vec<_>>().join(" | "));
    let rule = (0..grid.header.len()).map(|column| if grid.text_columns.contains(&column) { "---|" } else { "--:|" });
    let head = [
        text(&grid.title.replace('\n', " ")),
        String::new(),
        line(&grid.header),
        format!("|{}", rule.collect::<String>()),
    ];
    head.into_iter().chain(grid.rows.iter().map(line)).collect::<Vec<_>>().join("\n")
}

/// Shows as itself: no markup, no link, and no mention of a person or an issue.
fn text(plain: &str) -> String {
    // A word joiner has no width. A backslash would not do: mentions and links are found after Markdown is read.
    const JOINER: &str = "&#8288;";
    let mut shown = String::new();
    for each in words::printable(plain).chars() {
        shown.extend("\\`*_[]<>|~&$#".contains(each).then_some('\\'));
        shown.push(each);
        shown.extend("@#".contains(each).then_some(JOINER));
    }
    shown.replace("://", &format!(":{JOINER}//")).replace("www.", &format!("www{JOINER}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_no_markup_and_mentions_nobody() {
        assert_eq!(text("a|b\n<i>[x](y) `z`"), r"a\|b\\n\<i\>\[x\](y) \`z\`");
        assert_eq!(text("@team #1 http://a"), r"@&#8288;team \#&#8288;1 http:&#8288;//a");
    }
}
