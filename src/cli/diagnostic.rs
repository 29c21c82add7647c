//! Draws an error or a warning for the terminal, as rustc does: with the source line, and a mark under the fault.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::input::syntax::limits::Limit;
use crate::input::syntax::{opened, text};
use crate::input::trace::table::lines;
use crate::input::{Diagnostic, Place, Severity};
use crate::text::words::printable;

/// The most characters of a source line that are shown, and the most of them that come before the fault.
const WIDTH: usize = 100;
const BEFORE_FAULT: usize = 40;
/// The largest files that are read again for a source line. A run goes on after a warning, and must not be slowed.
const BYTES_FOR_ERROR: u64 = 32 << 20;
const BYTES_FOR_WARNING: u64 = 256 << 10;

/// A warning is drawn in fewer lines than an error: its place is in its first line, it has no empty lines, and a whole
/// line is not marked.
pub fn draw(diagnostic: &Diagnostic, with_source: bool, with_colour: bool) -> String {
    let is_error = diagnostic.severity == Severity::Error;
    let (level, most) = if is_error { (Level::ERROR, BYTES_FOR_ERROR) } else { (Level::WARNING, BYTES_FOR_WARNING) };
    let place = diagnostic.place.as_ref().filter(|_| with_source);
    let source = place.and_then(|place| Some((place, source_line(place, most)?)));
    let is_full = is_error && source.is_some();
    let title = if is_full { diagnostic.message.clone() } else { diagnostic.headline() };
    let mut group = Group::with_title(level.primary_title(super::console::harmless(title)));
    if let Some((place, line)) = source {
        if is_full {
            let origin = Origin::path(printable(&place.file)).line(place.line as usize);
            group = group.element(if place.column > 0 { origin.char_column(place.column as usize) } else { origin });
        }
        let (shown, mark) = excerpt(&line, place.column as usize);
        let snippet = Snippet::source(shown).line_start(place.line as usize);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(mark)));
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(super::console::harmless(help)));
    }
    let report = [group];
    let [plain, styled] = [Renderer::plain(), Renderer::styled()].map(|renderer| renderer.render(&report));
    // The renderer puts `:::` before a snippet that has no path of its own. The path is in `Origin`, because the
    // renderer would count the column in the excerpt and not in the whole line.
    let is_of_a_whole_line = place.is_some_and(|place| place.column == 0);
    let is_empty = |line: &str| line.chars().all(|each| " |".contains(each) || each == '^' && is_of_a_whole_line);
    let is_kept = |line: &str| line != ":::" && (is_full || !is_empty(line));
    let kept = plain.lines().zip(styled.lines()).filter(|(plain, _)| is_kept(plain.trim()));
    kept.map(|(plain, styled)| if with_colour { styled } else { plain }).collect::<Vec<_>>().join("\n")
}

/// Reads the line again from its file. `None` for a pipe, for a file of more than `most` bytes, and for a line that
/// may hold a password: the terminal is often the public log of a CI job.
fn source_line(place: &Place, most: u64) -> Option<String> {
    let (path, index) = (Path::new(&*place.file), place.line.checked_sub(1)?);
    if !opened::contains(path) || !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= most) {
        return None;
    }
    let text = text::read(path, Limit { most, of: "bytes" }).ok().filter(|text| !may_hold_a_secret(text))?;
    let (_, line) = lines(&text).nth(index as usize)?;
    let lower = line.to_ascii_lowercase();
    let is_private = ["password", "token", "\"env\"", "env:"].iter().any(|word| lower.contains(word));
    (!is_private && !line.trim().is_empty()).then(|| line.to_owned())
}

/// Whether the file may have a Secret. The text is searched, since a file with an error may not parse. A key that only
/// refers to a Secret, such as `imagePullSecrets`, does not count.
fn may_hold_a_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let ends_a_kind = |rest: &str| {
        !rest.starts_with(char::is_alphabetic) || rest.starts_with("list") || rest.starts_with("generator")
    };
    text.split("secret").skip(1).any(ends_a_kind) || text.contains("stringdata")
}

/// The printable part of a line around `column`, and the bytes of that part to mark. Column 0 marks the whole line.
fn excerpt(line: &str, column: usize) -> (String, Range<usize>) {
    let length = line.chars().count();
    let indent = line.chars().take_while(|each| each.is_whitespace()).count();
    let fault = column.checked_sub(1).unwrap_or(indent).min(length - 1);
    let skipped = if length > WIDTH { fault.saturating_sub(BEFORE_FAULT) } else { 0 };
    let (mut shown, mut start) = (String::from(if skipped > 0 { "..." } else { "" }), 0);
    for (index, each) in line.chars().enumerate().skip(skipped).take(WIDTH) {
        if index == fault {
            start = shown.len();
        }
        shown.push(match each {
            '\t' => ' ',
            _ if each.is_control() => '\u{fffd}',
            _ => each,
        });
    }
    let rest = &shown[start..];
    let end = start + if column == 0 { rest } else { entry(rest) }.trim_end().len();
    if skipped + WIDTH < length {
        shown.push_str("...");
    }
    (shown, start..end)
}

/// The key with its value, or the item of a list, with which the text starts.
fn entry(text: &str) -> &str {
    let mut depth = 0;
    let ends = |each: char| {
        depth += i32::from(matches!(each, '[' | '{')) - i32::from(matches!(each, ']' | '}'));
        depth < 0 || depth == 0 && each == ','
    };
    text.split(" #").next().and_then(|text| text.split(ends).next()).unwrap_or(text)
}
