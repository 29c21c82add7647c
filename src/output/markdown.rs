//! Renders tables and text as Markdown.

use super::Grid;
use crate::text::words;

pub fn table(grid: &Grid) -> String {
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

/// Escapes text so that it makes no markup, no link, and no mention of a person or an issue.
pub fn text(plain: &str) -> String {
    // A word joiner has no width. A backslash would not do: mentions and links are found after Markdown is read.
    const JOINER: &str = "&#8288;";
    let mut shown = String::new();
    for each in words::printable(plain).chars() {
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
