//! Merges the shards of a comparison into the result that a single machine would have given.

use std::fs;
use std::path::{Path, PathBuf};

use super::shard::{Shard, ShardReader};
use super::{Comparison, Fold, RunResult, Sweep};
use crate::input::syntax::text;
use crate::input::{Diagnostic, Place};
use crate::model::SharedSort;
use crate::text::words;

/// Every shard of one sweep, by index.
pub struct Shards(Vec<ShardReader>);

impl Shards {
    /// `paths` are shard files or folders of shard files, and must not be empty.
    pub fn open(paths: &[PathBuf]) -> Result<(Shards, Sweep), Diagnostic> {
        let mut readers = Vec::new();
        for path in paths {
            for file in shard_files(path)? {
                readers.push(ShardReader::open(&file)?);
            }
        }
        readers.shared_sort_by_key(|reader| reader.header.shard.index);
        check_complete(&readers)?;
        let mut sweep: Sweep = readers[0].read()?;
        if let Some(other) = readers.iter().find(|reader| reader.header.version != readers[0].header.version) {
            let versions = words::some_of([&readers[0].header.version, &other.header.version]);
            sweep
                .warnings
                .push(format!("the shards are from kueue-sim {versions}, which may simulate differently").into());
        }
        for reader in &mut readers[1..] {
            reader.read::<serde::de::IgnoredAny>()?;
        }
        Ok((Shards(readers), sweep))
    }

    /// Calls `done` after each run.
    pub fn merge(self, sweep: &Sweep, done: impl Fn()) -> Result<Comparison<'_>, Diagnostic> {
        let (Shards(mut readers), mut fold) = (self, Fold::new(sweep));
        for shard in (0..readers.len()).cycle().take(sweep.runs()) {
            fold.add(readers[shard].read::<RunResult>()?.migrated());
            done();
        }
        Ok(fold.finish())
    }
}

/// `path` itself if it is not a folder, or else the shards in that folder. Never returns an empty list.
fn shard_files(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let is_shard = |name: &str| name.starts_with("shard-") && name.ends_with(".jsonl");
    let entries = entries.map_err(|error| text::unreadable(path, &error))?.into_iter();
    let mut files: Vec<_> =
        entries.filter(|entry| is_shard(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    files.shared_sort();
    if files.is_empty() {
        return Err(Place::file(path)
            .error("no shard-*.jsonl here")
            .help("give the --out folder of `compare --shard`"));
    }
    Ok(files)
}

/// `readers` is sorted by index, and not empty.
fn check_complete(readers: &[ShardReader]) -> Result<(), Diagnostic> {
    let first = &readers[0];
    let count = first.header.shard.count;
    for (before, reader) in readers.iter().zip(&readers[1..]) {
        let (place, shard) = (Place::file(&reader.path), reader.header.shard);
        let other = first.path.display();
        if shard.count != count {
            let error =
                place.error(format!("mismatched shards: this is one of {}, and {other} one of {count}", shard.count));
            return Err(error.help("keep the shards of each sweep in a folder of their own"));
        }
        if reader.header.fingerprint != first.header.fingerprint {
            let error = place.error(format!("mismatched shards: this and {other} come from different inputs or flags"));
            return Err(
                error.help("run every shard with the same files, and the same flags but for --shard, --jobs and --out")
            );
        }
        if shard == before.header.shard {
            let error = place.error(format!("shard {shard} is repeated: {} is that shard too", before.path.display()));
            return Err(error.help("give each shard once"));
        }
    }
    let is_missing = |index: &usize| readers.binary_search_by_key(index, |reader| reader.header.shard.index).is_err();
    let missing: Vec<_> = (0..count).filter(is_missing).map(|index| Shard { index, count }.to_string()).collect();
    match missing.first() {
        Some(one) => Err(Diagnostic::error(format!("missing shards: {}", words::some_of(&missing)))
            .help(format!("run `compare --shard {one}` and any others, and give them all; they are counted from 0"))),
        None => Ok(()),
    }
}
