//! Renders a document's blocks as Markdown.

use super::{Block, ColumnKind, TextTable};
use crate::text::words::printable;
use crate::text::{Prose, Span};

/// A table shows at most `most_rows` rows.
pub fn block(block: &Block, most_rows: usize) -> String {
    let join = |lines: &[Prose], gap: &str| lines.iter().map(line).collect::<Vec<_>>().join(gap);
    let lines: Vec<_> = match block {
        Block::Headline(lines) => vec![join(lines, "\n\n")],
        Block::Paragraph(lines) => vec![join(lines, " ")],
        Block::List(items) => items.iter().map(|(marker, lines)| format!("{marker}{}", join(lines, " "))).collect(),
        Block::Table(each) => table(each, most_rows),
        Block::Commands(commands) => commands.iter().map(|command| format!("    {}", printable(command))).collect(),
        Block::Listing(language, code) => {
            let fence = "`".repeat(3.max(code.matches('`').count() + 1));
            vec![format!("{fence}{language}\n{}\n{fence}", code.trim_end())]
        }
        Block::Finding { title, cases, advice } => {
            vec![join(&[title.into(), cases[0].clone(), advice.clone()], "\n\n")]
        }
        Block::Folded(_, inner) => vec![self::block(inner, most_rows)],
    };
    lines.join("\n")
}

fn table(table: &TextTable, most_rows: usize) -> Vec<String> {
    let (caption, rows) = table.cut_to(most_rows);
    let mut lines: Vec<_> = table.lines(rows, text).map(|cells| format!("| {} |", cells.join(" | "))).collect();
    let rule = table.columns.iter().map(|column| if column.kind == ColumnKind::Figure { "--:|" } else { "---|" });
    lines.insert(1, format!("|{}", rule.collect::<String>()));
    if !caption.is_empty() {
        lines.insert(0, text(&caption.join(" ")) + "\n");
    }
    lines
}

/// Puts the prose on one line. A diagnostic's help, which is indented on a line of its own, follows a semicolon.
pub fn line(prose: &Prose) -> String {
    let span = |span: &Span| match span {
        Span::Code { code } if !code.is_empty() => format!("`{}`", printable(code)),
        Span::Code { .. } => String::new(),
        Span::Text(plain) | Span::Workload { workload: plain, .. } => text(&plain.replace("\n ", ";")),
    };
    prose.0.iter().map(span).collect()
}

/// Escapes text so that it makes no markup, no link, and no mention of a person or an issue.
fn text(plain: &str) -> String {
    // A word joiner has no width. A backslash would not do: mentions and links are found after Markdown is read.
    const JOINER: &str = "&#8288;";
    let mut shown = String::new();
    for each in printable(plain).chars() {
        if "\\`*_[]<>|~&$#".contains(each) {
            shown.push('\\');
        }
        shown.push(each);
        if "@#".contains(each) {
            shown.push_str(JOINER);
        }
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
