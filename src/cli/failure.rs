//! Defines the ways in which a command ends, and the exit status of each.

use std::fmt::Display;
use std::process::ExitCode;

use crate::input::InputError;
use crate::model::{Halt, Names};
use crate::text::words;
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
    /// Bad input or usage, a limit, or a stuck clock.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl Failure {
    pub fn input(message: impl Display) -> Failure {
        Failure::Input(message.to_string())
    }

    pub fn halted(halt: &Halt, names: &Names) -> Failure {
        Failure::Input(words::halt(halt, names))
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Failure {
        Failure::input(error)
    }
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> ExitCode {
        match status {
            ExitStatus::Success => ExitCode::SUCCESS,
            ExitStatus::Unmet => ExitCode::from(1),
        }
    }
}

impl From<Failure> for ExitCode {
    fn from(failure: Failure) -> ExitCode {
        match failure {
            Failure::Input(_) | Failure::Write(WriteError::Input(_)) => ExitCode::from(2),
            Failure::Write(_) => ExitCode::from(3),
        }
    }
}
