//! Defines errors and warnings, which say what is wrong, where, and how to put it right.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use crate::model::worded;

/// A file or a flag, and a position in it where one is known.
#[derive(Clone, Debug, Default, Eq)]
pub struct Place {
    pub file: Arc<str>,
    /// Counted from 1; 0 stands for the whole file.
    pub line: u32,
    /// In characters, counted from 1; 0 stands for the whole line. Places that differ only in their column are equal,
    /// so that a warning is given once for a line.
    pub column: u32,
}

impl Place {
    pub fn file(path: &Path) -> Place {
        if path == Path::new("-") { Place::named("standard input") } else { Place::named(&path.to_string_lossy()) }
    }

    /// The place of input that is not a file, such as `--set timeout=5m`.
    pub fn named(name: &str) -> Place {
        Place { file: name.into(), line: 0, column: 0 }
    }

    pub fn line(&self, line: u32) -> Place {
        Place { file: self.file.clone(), line, column: 0 }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, Some(self), message.into())
    }

    pub fn warning(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, Some(self), message.into())
    }

    /// The warning that something here would change the answer, and is not modelled.
    pub fn not_modelled(&self, message: impl Into<String>) -> Diagnostic {
        self.warning(message).code(Code::NotModelled)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Place) -> bool {
        self.line == other.line && self.file == other.file
    }
}

impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.file, self.line).hash(state);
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

worded! {
    /// The kind of a diagnostic. Code that treats some diagnostics differently tests this, and never the message. The
    /// words stay the same from release to release.
    Code {
        Other = "other",
        /// The system or the unpacker failed to read a file.
        Unreadable = "unreadable",
        /// A file is not well-formed YAML or JSON.
        Syntax = "syntax",
        /// A file ends in the middle of a value.
        CutShort = "cut-short",
        /// A value is missing, or is not of the type that its key takes.
        BadValue = "bad-value",
        /// A key, a keyword or the name of something is not known.
        UnknownName = "unknown-name",
        Limit = "limit",
        /// Kueue or the API server would refuse an object.
        Refused = "refused",
        NotModelled = "not-modelled",
        /// An override cannot change the run.
        NoEffect = "no-effect",
        /// Jobs or nodes of the input are not in the run.
        LeftOut = "left-out",
        /// Jobs of a trace lie outside its `from` and `to`.
        OutsideWindow = "outside-window",
        /// The input does not show something, so a value is assumed.
        Assumed = "assumed",
        /// A job has no run time, or the default run time is not used.
        RunTime = "run-time",
        /// An object or a Configuration takes the place of an earlier one.
        Replaced = "replaced",
        /// A job's submit time was not given, or lies before the trace.
        SubmitTime = "submit-time",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The command cannot do its work.
    Error,
    /// Something was assumed, ignored or not modelled.
    Warning,
}

/// An error or a warning. The fields are boxed, so that a `Result` with this error stays small.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic(Box<DiagnosticFields>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DiagnosticFields {
    pub code: Code,
    pub severity: Severity,
    pub place: Option<Place>,
    pub message: String,
    pub help: Option<String>,
}

impl Diagnostic {
    #[cold]
    #[inline(never)]
    fn new(severity: Severity, place: Option<&Place>, message: String) -> Diagnostic {
        let place = place.cloned();
        Diagnostic(Box::new(DiagnosticFields { code: Code::Other, severity, place, message, help: None }))
    }

    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, None, message.into())
    }

    pub fn warning(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, None, message.into())
    }

    /// Sets the place, unless there is a place already: the first place given is the most exact.
    #[inline(never)]
    pub fn at(mut self, place: &Place) -> Diagnostic {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Says how to put the fault right. An empty text says nothing.
    #[inline(never)]
    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help = Some(help.into()).filter(|help| !help.is_empty());
        self
    }

    pub fn code(mut self, code: Code) -> Diagnostic {
        self.0.code = code;
        self
    }

    #[inline(never)]
    pub fn with_message(mut self, message: String) -> Diagnostic {
        self.message = message;
        self
    }

    /// Names the key or column that the message is about.
    pub fn about(self, subject: &str) -> Diagnostic {
        let message = format!("{subject}: {}", self.message);
        self.with_message(message)
    }

    pub fn into_warning(mut self) -> Diagnostic {
        self.severity = Severity::Warning;
        self
    }

    /// `file:line: message`, without the help.
    pub fn headline(&self) -> String {
        self.place.as_ref().map_or_else(|| self.message.clone(), |place| format!("{place}: {}", self.message))
    }
}

impl Deref for Diagnostic {
    type Target = DiagnosticFields;

    fn deref(&self) -> &DiagnosticFields {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut DiagnosticFields {
        &mut self.0
    }
}

/// The form in which result files and the public API give a diagnostic: the headline, and the help on a second line.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.help.iter().try_for_each(|help| write!(f, "\n  fix: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// Formats a user's text for a message: in backticks, on one line, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}

/// What the system says of an error, without the error's number.
pub fn system_message(error: &std::io::Error) -> String {
    let (text, number) = (error.to_string(), error.raw_os_error().unwrap_or_default());
    text.trim_end_matches(&format!(" (os error {number})")).to_owned()
}
