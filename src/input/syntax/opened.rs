//! Records the files that this process has read, so that no output replaces or deletes an input file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Stdin};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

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
