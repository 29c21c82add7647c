//! Does every write to disk. A file appears whole or not at all, and no input is ever replaced or deleted.

mod append;
mod default_folder;
mod out_dir;
mod out_file;
mod staging;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub use self::append::append_lines;
pub use self::default_folder::DefaultFolder;
pub use self::out_dir::{OutDir, ResultFile};
pub use self::out_file::{OutFile, write_whole};
pub use self::staging::on_next_signal;
use crate::input::syntax::opened;
use crate::input::system_message;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write {}: {}", path.display(), system_message(source))]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is in the way, and kueue-sim did not write it", .0.display())]
    Foreign(PathBuf),
    #[error("{}: a result would replace this input", .0.display())]
    Input(PathBuf),
    #[error("another kueue-sim is writing its results to {}", .0.display())]
    InUse(PathBuf),
}

impl WriteError {
    /// What the user can do about the error. Empty where only the system's message tells.
    pub fn help(&self) -> &'static str {
        match self {
            WriteError::Io { .. } => "",
            WriteError::Foreign(_) => "move it, or choose another folder with --out",
            WriteError::Input(_) => "write the results elsewhere, or read a copy of the file",
            WriteError::InUse(_) => "wait for it, or choose another folder with --out",
        }
    }

    pub fn io(path: impl Into<PathBuf>, source: io::Error) -> WriteError {
        WriteError::Io { path: path.into(), source }
    }
}

/// Fails if `path` is a file that this process has read as an input. Called before each file is replaced.
fn refuse_input(path: &Path) -> Result<(), WriteError> {
    if path.is_file() && opened::contains(path) { Err(WriteError::Input(path.to_owned())) } else { Ok(()) }
}

fn buffered<T>(file: File, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>) -> io::Result<T> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    let value = write(&mut out)?;
    out.flush()?;
    Ok(value)
}
