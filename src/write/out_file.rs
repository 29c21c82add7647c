//! Writes one file that the user named, such as that of `--junit`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::staging::Staging;
use super::{WriteError, buffered, refuse_input};

pub struct OutFile(PathBuf);

impl OutFile {
    /// Opening the file before long work refuses early what writing would refuse.
    pub fn open(path: &Path) -> Result<OutFile, WriteError> {
        refuse_input(path)?;
        Ok(OutFile(path.to_owned()))
    }

    /// Replaces a regular file atomically. A device or a pipe is written directly.
    pub fn write<T>(self, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T, WriteError> {
        let OutFile(path) = self;
        refuse_input(&path)?;
        let attempt = || {
            if path.metadata().is_ok_and(|entry| !entry.is_file()) {
                return buffered(File::create(&path)?, |out| write(out));
            }
            let target = path.canonicalize().or_else(|_| std::path::absolute(&path))?;
            let staging = Staging::inside(target.parent().unwrap_or(&target))?;
            // Folders that were missing are there now, so a path through `missing/..` can lead to an input.
            refuse_input(&target).map_err(io::Error::other)?;
            let value = staging.fill("file", |out| write(out))?;
            staging.uninterrupted(|| fs::rename(staging.path().join("file"), &target))?;
            Ok(value)
        };
        attempt().map_err(|error| error.downcast().unwrap_or_else(|error| WriteError::io(&path, error)))
    }
}

pub fn write_whole<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T, WriteError> {
    OutFile::open(path)?.write(write)
}
