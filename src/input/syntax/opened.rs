//! The files that this process has read, so that no write can replace or delete one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Stdin};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each path has its links resolved.
static READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Every input file is opened here.
pub fn file(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    remember(path);
    Ok(file)
}

/// The shell may have made a file the standard input, and then that file is an input too.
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
