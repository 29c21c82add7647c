//! Appends to files of JSON lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::de::IgnoredAny;

use super::WriteError;

/// Adds the lines to `STEM.jsonl` in one write, so that a signal or a second writer cannot come between them.
///
/// If that file is not a writable file of JSON lines, or ends in mid-line, it is left alone and the lines go to
/// `STEM_002.jsonl`, and so on.
pub fn append_lines(folder: &Path, stem: &str, lines: &str) -> Result<(), WriteError> {
    fs::create_dir_all(folder).map_err(|error| WriteError::io(folder, error))?;
    let mut path = folder.join(format!("{stem}.jsonl"));
    for next in 2.. {
        if try_append(&path, lines).map_err(|error| WriteError::io(&path, error))? {
            break;
        }
        path = folder.join(format!("{stem}_{next:03}.jsonl"));
    }
    Ok(())
}

fn try_append(path: &Path, lines: &str) -> io::Result<bool> {
    if path.symlink_metadata().is_ok_and(|entry| !entry.is_file() || entry.permissions().readonly()) {
        return Ok(false);
    }
    let mut file = File::options().create(true).read(true).append(true).open(path)?;
    file.lock()?;
    let length = file.metadata()?.len();
    if length > 0 && !holds_whole_lines(&file)? {
        return Ok(false);
    }
    // After a full disk, the file is cut back to the length that it had under this lock.
    file.write_all(lines.as_bytes()).inspect_err(|_| _ = file.set_len(length))?;
    Ok(true)
}

fn holds_whole_lines(mut file: &File) -> io::Result<bool> {
    let (mut first, mut last) = (Vec::new(), [0]);
    BufReader::new(file).read_until(b'\n', &mut first)?;
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == [b'\n'] && serde_json::from_slice::<IgnoredAny>(&first).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_join_whole_lines_and_leave_any_other_file_alone() {
        for (earlier, is_joined) in
            [("{}\n", true), ("{}", false), ("{}\n{\"a", false), ("{\n}\n", false), ("a: 1\n", false)]
        {
            let folder = tempfile::tempdir().unwrap();
            let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
            fs::write(folder.path().join("day.jsonl"), earlier).unwrap();
            append_lines(folder.path(), "day", "[1]\n").unwrap();
            append_lines(folder.path(), "day", "[2]\n").unwrap();
            let (joined, apart) = if is_joined { ("[1]\n[2]\n", "") } else { ("", "[1]\n[2]\n") };
            assert_eq!((read("day.jsonl"), read("day_002.jsonl")), (format!("{earlier}{joined}"), apart.to_owned()));
        }
    }
}
