//! Defines the ways in which a command ends, and the exit status of each.

use std::error::Error;
use std::fmt::Display;
use std::num::{ParseFloatError, ParseIntError};

use clap::error::ContextKind;

use crate::experiment::{Halted, RunError};
use crate::input::Diagnostic;
use crate::write::WriteError;

/// The end of a command that did its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success,
    /// An expectation failed or was not reached, a gate failed, or timelines differ.
    Unmet,
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A stuck clock, or too many events.
    #[error(transparent)]
    Halted(#[from] Halted),
    /// Bad input or usage, or a limit.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl Failure {
    pub fn input(message: impl Display) -> Failure {
        Diagnostic::error(message.to_string()).into()
    }

    /// The failure for a flag whose value cannot be read.
    pub fn of_flag(error: &clap::Error) -> Failure {
        let part = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let why = match error.source() {
            Some(why) if let Some(diagnostic) = why.downcast_ref::<Diagnostic>() => diagnostic.clone(),
            Some(why) if why.is::<ParseIntError>() => Diagnostic::error("expected a whole number, 0 or more"),
            Some(why) if why.is::<ParseFloatError>() => Diagnostic::error("expected a number"),
            why => Diagnostic::error(why.map(ToString::to_string).unwrap_or_default()),
        };
        let (value, flag) = (part(ContextKind::InvalidValue), part(ContextKind::InvalidArg));
        why.about(&format!("invalid value '{value}' for '{flag}'")).into()
    }

    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Failure::Input(diagnostic) => diagnostic.clone(),
            Failure::Halted(halted) => Diagnostic::error(halted.to_string()),
            Failure::Write(error) => Diagnostic::error(error.to_string()).help(error.help()),
        }
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Failure {
        match error {
            RunError::Input(error) => error.into(),
            RunError::Halted(halted) => halted.into(),
        }
    }
}

impl From<ExitStatus> for u8 {
    fn from(status: ExitStatus) -> u8 {
        match status {
            ExitStatus::Success => 0,
            ExitStatus::Unmet => 1,
        }
    }
}

impl From<Failure> for u8 {
    fn from(failure: Failure) -> u8 {
        match failure {
            Failure::Input(_) | Failure::Halted(_) | Failure::Write(WriteError::Input(_)) => 2,
            Failure::Write(_) => 3,
        }
    }
}
