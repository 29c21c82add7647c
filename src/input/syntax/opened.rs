//! Records the files that this process has read, so that no output replaces or deletes an input file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Stdin};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::RngKey;

/// The canonical path of each file that was opened for reading.
static READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Opens a file and records it as an input. Every input file must be opened through this function.
pub fn file(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    remember(path);
    Ok(file)
}

/// Standard input. If the shell redirected it from a file, that file is recorded as an input too.
pub fn stdin() -> Stdin {
    remember(Path::new("/dev/stdin"));
    io::stdin()
}

/// Whether the path leads to a file that was read.
pub fn contains(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| read().contains(&path))
}

fn remember(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        read().insert(path);
    }
}

fn read() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    READ.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The checksum of each file read since [`keep_checksums`]. A pipe cannot be read again, so they are taken on the way.
static CHECKSUMS: Mutex<Option<Vec<u64>>> = Mutex::new(None);

/// From now on, takes a checksum of every text that is read.
pub fn keep_checksums() {
    checksums().get_or_insert_default();
}

pub fn checksums() -> MutexGuard<'static, Option<Vec<u64>>> {
    CHECKSUMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The source itself, unless checksums are kept.
pub fn summed(source: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
    if checksums().is_some() { Box::new(Summed(source, RngKey::of(""))) } else { source }
}

struct Summed(Box<dyn Read + Send>, RngKey);

impl Read for Summed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        for &byte in &buffer[..count] {
            self.1.0 = (self.1.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        if count == 0 {
            checksums().get_or_insert_default().push(self.1.0);
        }
        Ok(count)
    }
}
