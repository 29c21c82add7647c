//! Writes a results folder. Its files appear together or not at all, and only files that kueue-sim wrote are replaced.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use super::staging::Staging;
use super::{DefaultFolder, WriteError, refuse_input};

/// How far into a file its mark may stand, unless the first line is longer: a header has a column for each varied key.
const MARK_WITHIN: u64 = 4096;
const LONGEST_HEADER: u64 = 1 << 24;

/// A file that a command may write.
#[derive(Clone, Copy, Debug)]
pub struct ResultFile<'a> {
    /// May hold one `*`, which stands for any text.
    pub name: &'a str,
    /// Text near the top of every such file, by which a later run distinguishes it from a user's file of that name.
    pub mark: &'a str,
}

impl ResultFile<'_> {
    fn is_named(&self, name: &str) -> bool {
        match self.name.split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == self.name,
        }
    }

    fn marks(&self, path: &Path) -> bool {
        let mut top = Vec::new();
        let read = |file: File| {
            let mut file = BufReader::new(file.take(LONGEST_HEADER));
            let header = file.read_until(b'\n', &mut top)?;
            file.take(MARK_WITHIN.saturating_sub(header as u64)).read_to_end(&mut top)
        };
        path.symlink_metadata().is_ok_and(|entry| entry.is_file())
            && File::open(path).and_then(read).is_ok()
            && String::from_utf8_lossy(&top).contains(self.mark)
    }
}

/// A results folder that is being written. Dropping it without [`OutDir::commit`] leaves the folder as it was.
pub struct OutDir<'a> {
    folder: PathBuf,
    family: &'a [ResultFile<'a>],
    staging: Staging,
    written: Vec<String>,
    default: Option<DefaultFolder>,
    /// A lock on the folder itself. The system releases the lock however the process ends.
    _lock: Option<File>,
}

impl<'a> OutDir<'a> {
    /// Opens and locks the folder. `family` is every file that the command may write. A commit deletes earlier results
    /// in the family that are not written this time.
    pub fn open(folder: &Path, family: &'a [ResultFile<'a>]) -> Result<OutDir<'a>, WriteError> {
        let folder = or_here(folder);
        let earlier = lock(folder)?;
        let out = OutDir::beside_others(folder, family)?;
        Ok(OutDir { _lock: if earlier.is_some() { earlier } else { lock(folder)? }, ..out })
    }

    /// Opens the folder without a lock, for files whose names no other command uses, such as a shard's.
    pub fn beside_others(folder: &Path, family: &'a [ResultFile<'a>]) -> Result<OutDir<'a>, WriteError> {
        let folder = or_here(folder);
        let staging = Staging::inside(folder).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => WriteError::Foreign(folder.to_owned()),
            _ => WriteError::io(folder, error),
        })?;
        Ok(OutDir { folder: folder.to_owned(), family, staging, written: Vec::new(), default: None, _lock: None })
    }

    /// Makes a commit record which inputs the default folder's results belong to.
    pub fn in_default_folder(self, default: DefaultFolder) -> Self {
        OutDir { default: Some(default), ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the file will be once committed.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Fails if a user's file or an input has that name. Writing checks too; call this to fail before long work.
    pub fn check(&self, name: &str) -> Result<(), WriteError> {
        let path = self.path(name);
        if path.symlink_metadata().is_ok() && !self.is_ours(name) {
            return Err(WriteError::Foreign(path));
        }
        refuse_input(&path)
    }

    /// Writes one file, and passes on what `write` returns.
    pub fn write<T>(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
    ) -> Result<T, WriteError> {
        self.check(name)?;
        let written = self.staging.fill(name, write);
        self.finish(name, written)
    }

    /// Opens a file that is written while others are. It is a result only after [`Self::finish`].
    pub fn create(&self, name: &str) -> Result<File, WriteError> {
        self.check(name)?;
        self.staging.create(name).map_err(|error| WriteError::io(self.path(name), error))
    }

    /// Counts the file among the results, if it was written without error.
    pub fn finish<T>(&mut self, name: &str, written: io::Result<T>) -> Result<T, WriteError> {
        debug_assert!(self.family.iter().any(|file| file.is_named(name)), "{name} is not in the family");
        let value = written.map_err(|error| WriteError::io(self.path(name), error))?;
        self.written.push(name.to_owned());
        Ok(value)
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    /// Reads back a file that is written and not yet committed.
    pub fn read(&self, name: &str) -> io::Result<String> {
        fs::read_to_string(self.staging.path().join(name))
    }

    /// Replaces the earlier results with the new files, and returns the new files' names.
    pub fn commit(self) -> Result<Vec<String>, WriteError> {
        self.written.iter().try_for_each(|name| self.check(name))?;
        let staged = |name: &str| self.staging.path().join(name);
        let earlier = self.earlier().map_err(|error| WriteError::io(&self.folder, error))?;
        let aside = earlier.iter().map(|name| (self.path(name), staged(&format!("{name}.earlier"))));
        let moves: Vec<_> = aside.chain(self.written.iter().map(|name| (staged(name), self.path(name)))).collect();
        self.staging.uninterrupted(|| move_all(&moves)).map_err(|error| WriteError::io(&self.folder, error))?;
        if let Some(default) = &self.default {
            default.record_inputs()?;
        }
        Ok(self.written)
    }

    /// The names of an earlier command's results, except for files that this command has read as inputs.
    fn earlier(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.folder)?.collect::<io::Result<Vec<_>>>()?;
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| self.is_ours(name) && refuse_input(&self.path(name)).is_ok()).collect())
    }

    fn is_ours(&self, name: &str) -> bool {
        self.family.iter().any(|file| file.is_named(name) && file.marks(&self.path(name)))
    }
}

fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// `None` if the folder is not there yet, or its file system has no locks.
fn lock(folder: &Path) -> Result<Option<File>, WriteError> {
    let Ok(handle) = File::open(folder.join(".")) else { return Ok(None) };
    match handle.try_lock() {
        Err(TryLockError::WouldBlock) => Err(WriteError::InUse(folder.to_owned())),
        locked => Ok(locked.ok().map(|()| handle)),
    }
}

/// Makes every rename. If one fails, undoes the renames that were made.
fn move_all(moves: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(error) = fs::rename(from, to) {
            moves[..done].iter().rev().try_for_each(|(from, to)| fs::rename(to, from))?;
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAMILY: &[ResultFile] =
        &[ResultFile { name: "a.csv", mark: "ours" }, ResultFile { name: "replay-*.yaml", mark: "ours" }];

    fn publish(folder: &Path, files: &[(&str, &str)]) -> Result<Vec<String>, WriteError> {
        let mut out = OutDir::open(folder, FAMILY)?;
        for (name, text) in files {
            out.write(name, |file| file.write_all(text.as_bytes()))?;
        }
        out.commit()
    }

    fn contents(folder: &Path) -> Vec<String> {
        let show = |entry: fs::DirEntry| {
            format!("{}: {}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap())
        };
        let mut all: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| show(entry.unwrap())).collect();
        all.sort();
        all
    }

    #[test]
    fn stale_results_go_and_a_users_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        publish(folder.path(), &[("a.csv", "ours 1"), ("replay-1.yaml", "ours 1")]).unwrap();
        fs::write(folder.path().join("replay-2.yaml"), "mine").unwrap();
        fs::write(folder.path().join("copy.csv"), "ours 1").unwrap();
        publish(folder.path(), &[("a.csv", "ours 2")]).unwrap();
        assert_eq!(contents(folder.path()), ["a.csv: ours 2", "copy.csv: ours 1", "replay-2.yaml: mine"]);
    }

    #[test]
    fn a_users_file_with_a_results_name_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.csv"), "mine").unwrap();
        let result = publish(folder.path(), &[("replay-1.yaml", "ours"), ("a.csv", "ours")]);
        assert!(matches!(result, Err(WriteError::Foreign(_))));
        assert_eq!(contents(folder.path()), ["a.csv: mine"]);
    }

    #[test]
    fn a_mark_counts_at_the_end_of_a_long_header_and_not_below_it() {
        let (folder, keys) = (tempfile::tempdir().unwrap(), "key,".repeat(MARK_WITHIN as usize));
        publish(folder.path(), &[("a.csv", &format!("{keys}ours\n1"))]).unwrap();
        publish(folder.path(), &[("a.csv", &format!("{keys}\nours"))]).unwrap();
        assert!(matches!(publish(folder.path(), &[("a.csv", "ours")]), Err(WriteError::Foreign(_))));
    }

    #[test]
    fn a_full_disk_leaves_the_earlier_results() {
        let folder = tempfile::tempdir().unwrap();
        publish(folder.path(), &[("a.csv", "ours 1")]).unwrap();
        let mut out = OutDir::open(folder.path(), FAMILY).unwrap();
        out.write("a.csv", |file| file.write_all(b"ours 2")).unwrap();
        assert!(out.write::<()>("replay-1.yaml", |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        drop(out);
        assert_eq!(contents(folder.path()), ["a.csv: ours 1"]);
    }

    #[test]
    fn a_failed_move_takes_back_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("a"), "1").unwrap();
        assert!(move_all(&[(path("a"), path("b")), (path("missing"), path("c"))]).is_err());
        assert_eq!(contents(folder.path()), ["a: 1"]);
    }

    #[test]
    fn giving_up_leaves_no_empty_folders() {
        let folder = tempfile::tempdir().unwrap();
        drop(OutDir::open(&folder.path().join("results/new"), FAMILY).unwrap());
        assert!(contents(folder.path()).is_empty());
    }
}
