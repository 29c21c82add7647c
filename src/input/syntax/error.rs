//! Defines input errors and warnings, which say what is wrong, where, and how to put it right.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A file or a flag, and a line of it where one is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<str>,
    /// Counted from 1; 0 stands for the whole file.
    pub line: u32,
}

impl Place {
    pub fn file(path: &Path) -> Place {
        if path == Path::new("-") { Place::named("standard input") } else { Place::named(&path.to_string_lossy()) }
    }

    /// The place of input that is not a file, such as `--set timeout=5m`.
    pub fn named(name: &str) -> Place {
        Place { file: name.into(), line: 0 }
    }

    pub fn line(&self, line: u32) -> Place {
        Place { file: self.file.clone(), line }
    }

    pub fn error(&self, message: impl Into<String>) -> InputError {
        InputError::new(message).at(self)
    }

    pub fn warning(&self, message: impl Into<String>) -> Warning {
        Warning { place: Some(self.clone()), ..Warning::new(message) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// The kind of an error or a warning. Code that treats some of them differently tests this, and never the message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Code {
    #[default]
    Other,
    /// The system or the unpacker failed to read a file.
    Unreadable,
    /// A job has no run time, or the default run time is not used.
    RunTime,
    /// An object or a Configuration takes the place of an earlier one.
    Replaced,
    /// A job's submit time was not given, or lies before the trace.
    SubmitTime,
}

/// Input that cannot be run. Prints as `file:line: message`, with the fix on a line of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    pub code: Code,
    pub place: Option<Place>,
    pub message: String,
    pub fix: Option<String>,
}

impl InputError {
    pub fn new(message: impl Into<String>) -> InputError {
        InputError { code: Code::Other, place: None, message: message.into(), fix: None }
    }

    /// Sets the error's place, unless the error has a place already: the first place given is the most exact.
    pub fn at(mut self, place: &Place) -> InputError {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn fix(self, fix: impl Into<String>) -> InputError {
        InputError { fix: Some(fix.into()), ..self }
    }

    pub fn code(self, code: Code) -> InputError {
        InputError { code, ..self }
    }

    /// Names the key or column that the message is about.
    pub fn about(self, subject: &str) -> InputError {
        InputError { message: format!("{subject}: {}", self.message), ..self }
    }

    pub fn into_warning(self) -> Warning {
        Warning { code: self.code, place: self.place, message: self.message, fix: self.fix }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f, &self.place, &self.message, &self.fix)
    }
}

impl std::error::Error for InputError {}

/// Tells the user that something was assumed, ignored or not modelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Warning {
    pub code: Code,
    pub place: Option<Place>,
    pub message: String,
    pub fix: Option<String>,
}

impl Warning {
    pub fn new(message: impl Into<String>) -> Warning {
        Warning { code: Code::Other, place: None, message: message.into(), fix: None }
    }

    pub fn fix(self, fix: impl Into<String>) -> Warning {
        Warning { fix: Some(fix.into()), ..self }
    }

    pub fn code(self, code: Code) -> Warning {
        Warning { code, ..self }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f, &self.place, &self.message, &self.fix)
    }
}

fn show(f: &mut fmt::Formatter<'_>, place: &Option<Place>, message: &str, fix: &Option<String>) -> fmt::Result {
    if let Some(place) = place {
        write!(f, "{place}: ")?;
    }
    f.write_str(message)?;
    fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
}

/// Formats a user's text for a message: in backticks, on one line, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}
