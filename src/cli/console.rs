//! Prints answers to stdout, and warnings and progress to stderr. `println!` would panic on a closed pipe.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::answer;
use crate::input::Diagnostic;
use crate::output::json;
use crate::text::{program, words};
use crate::write::{OutDir, WriteError};

/// Later warnings come without their source lines, so that a long list of them stays readable.
const WARNINGS_WITH_SOURCE: usize = 10;

/// Prints the text and ends its last line. With `-o json` it prints nothing, since stdout is for the JSON alone.
pub fn print(text: impl Display) -> Result<(), WriteError> {
    if answer::is_json() {
        return Ok(());
    }
    stream(|out| writeln!(out, "{}", harmless(text).trim_end_matches('\n')))
}

/// Puts the results in place, prints the answer, and says where the files are.
pub fn publish(out: OutDir, answer: &dyn Display) -> Result<(), WriteError> {
    let folder = words::printable(&out.path("").display().to_string());
    let written = out.commit()?;
    print(answer)?;
    tell(format_args!("\nWrote {} in {folder}", written.join(", ")));
    Ok(())
}

/// Calls `write` with a buffered stdout. A reader that stops early, such as `head`, is not an error.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), WriteError> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(WriteError::io("standard output", error)),
        _ => Ok(()),
    }
}

/// Gives each warning once, however many variants raise it.
pub fn warn(warning: &Diagnostic) {
    if let Some(given) = count_if_new(warning.to_string()) {
        answer::push("warnings", &|| json::diagnostic(warning));
        report(warning, given <= WARNINGS_WITH_SOURCE);
    }
}

/// Gives a warning of which only the text is left, as in a shard.
pub fn warn_stored(text: &str) {
    if count_if_new(text.to_owned()).is_some() {
        tell(format_args!("warning: {text}"));
    }
}

/// How many warnings have been given with this one. `None` if this one was given before.
fn count_if_new(warning: String) -> Option<usize> {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock().ok()?;
    given.insert(warning).then(|| given.len())
}

pub fn error(error: &Diagnostic) {
    answer::push("errors", &|| json::diagnostic(error));
    report(error, true);
}

fn report(diagnostic: &Diagnostic, with_source: bool) {
    let with_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let _ = writeln!(io::stderr(), "{}", super::diagnostic::draw(diagnostic, with_source, with_colour));
}

/// Prints a line on stderr.
pub fn tell(text: impl Display) {
    // If stderr is closed, there is nowhere to report the error.
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Escapes control characters other than line breaks: names from the user's files must not control the terminal.
/// Commands get the name by which the program was called.
pub fn harmless(text: impl Display) -> String {
    program::as_called(&text.to_string()).split('\n').map(words::printable).collect::<Vec<_>>().join("\n")
}

/// A progress bar that shows only on a terminal, and is cleared on drop. `unit` is plural: `runs`.
pub fn progress(total: usize, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, {eta} left").expect("a valid template");
    ProgressBar::new(total as u64).with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}
