//! `merge`: the shards of a comparison, as if one machine had run it.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::flags::OutFlag;
use super::sweep::shard::{Shard, ShardReader};
use super::{Failure, Status, compare, console};
use crate::analysis::compare::{Fold, Sweep};
use crate::input::{InputError, Place, text};
use crate::text::words;

const EXAMPLES: &str = "\
Examples:
  kueue-sim compare scenario.yaml --shard 0/2 --out shards
  kueue-sim compare scenario.yaml --shard 1/2 --out shards
  kueue-sim merge shards --out results/sweep";

/// Join the shards of `compare --shard` into the results that one machine would have written
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Merge {
    /// Shard files, or folders that hold them
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,

    #[command(flatten)]
    out: OutFlag,
}

impl Merge {
    pub fn execute(self) -> Result<Status, Failure> {
        let mut readers = Vec::new();
        for path in &self.shards {
            for file in shard_files(path)? {
                readers.push(ShardReader::open(&file)?);
            }
        }
        readers.sort_by_key(|reader| reader.stamp.shard.index);
        check_complete(&readers)?;
        let sweep: Sweep = readers[0].read()?;
        for reader in &mut readers[1..] {
            reader.read::<serde::de::IgnoredAny>()?;
        }
        sweep.warnings.iter().for_each(console::warn);

        let out = compare::open_results(&self.out.folder(&sweep.name), &sweep)?;
        let mut fold = Fold::new(&sweep);
        for index in console::progress(sweep.runs(), "runs").wrap_iter(0..sweep.runs()) {
            let count = readers.len();
            fold.add(readers[index % count].read()?);
        }
        compare::conclude(out, &fold.finish())
    }
}

/// The file itself, or the shards in the folder; at least one.
fn shard_files(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let is_shard = |name: &str| name.starts_with("shard-") && name.ends_with(".jsonl");
    let entries = entries.map_err(|error| text::unreadable(path, &error))?.into_iter();
    let mut files: Vec<_> =
        entries.filter(|entry| is_shard(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    files.sort();
    if files.is_empty() {
        return Err(Place::file(path).error("no shard-*.jsonl here").fix("give the --out folder of `compare --shard`"));
    }
    Ok(files)
}

/// `readers` is sorted by index, and not empty.
fn check_complete(readers: &[ShardReader]) -> Result<(), InputError> {
    let first = &readers[0];
    let count = first.stamp.shard.count;
    for (before, reader) in readers.iter().zip(&readers[1..]) {
        let (place, shard) = (Place::file(&reader.path), reader.stamp.shard);
        let other = first.path.display();
        if shard.count != count {
            let error =
                place.error(format!("mismatched shards: this is one of {}, and {other} one of {count}", shard.count));
            return Err(error.fix("keep the shards of each sweep in a folder of their own"));
        }
        if reader.stamp.fingerprint != first.stamp.fingerprint {
            let error = place.error(format!("mismatched shards: this and {other} come from different inputs or flags"));
            return Err(
                error.fix("run every shard with the same files, and the same flags but for --shard, --jobs and --out")
            );
        }
        if shard == before.stamp.shard {
            let error = place.error(format!("shard {shard} is repeated: {} is that shard too", before.path.display()));
            return Err(error.fix("give each shard once"));
        }
    }
    let is_missing = |index: &usize| readers.binary_search_by_key(index, |reader| reader.stamp.shard.index).is_err();
    let missing: Vec<_> = (0..count).filter(is_missing).map(|index| Shard { index, count }.to_string()).collect();
    match missing.first() {
        Some(one) => {
            Err(InputError::new(format!("missing shards: {}", words::some_of(missing.iter().map(String::as_str))))
                .fix(format!("run `compare --shard {one}` and any others, and give them all; they are counted from 0")))
        }
        None => Ok(()),
    }
}
