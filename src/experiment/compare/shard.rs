//! Writes and reads shards: the parts of a sweep that `merge` joins.
//!
//! The file is JSON lines: a header, the sweep, then this shard's runs in order. Each line after the header is
//! `[checksum, value]`.

use std::fmt;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ComparePlan, Sweep};
use crate::experiment::{RUNS, RunError, Workers};
use crate::input::syntax::{opened, text};
use crate::input::{Diagnostic, Place};
use crate::model::{RngKey, SharedSort};

pub const MARK: &str = r#"{"format":"kueue-sim shard""#;
const FORMAT: &str = "kueue-sim shard";
const FORMAT_VERSION: u32 = 3;

/// Shard `I/N`, counted from zero as in an Indexed Job. The shard takes runs I, I + N, I + 2N and so on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub fn file_name(self) -> String {
        format!("shard-{}-of-{}.jsonl", self.index, self.count)
    }

    pub fn runs(self, sweep: &Sweep) -> Vec<usize> {
        (self.index..sweep.runs()).step_by(self.count).collect()
    }

    /// Simulates this shard's runs and writes them to `out`. The outer error is from writing, the inner from a run.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        plan: &ComparePlan,
        workers: &Workers,
    ) -> io::Result<Result<(), RunError>> {
        let (runs, mut written) = (self.runs(&plan.sweep), Ok(()));
        write_head(out, self, &plan.sweep, fingerprint(plan))?;
        // After a failed write the remaining runs are not worth making.
        let has_failed = AtomicBool::new(false);
        let run = |index: usize| match has_failed.load(Relaxed) {
            true => Ok(Ok(String::new())),
            false => plan.run(runs[index]).map(|result| line(&result)),
        };
        let outcome = workers.in_order(runs.len(), &workers.progress(runs.len(), "runs"), &run, &mut |line| {
            if let Err(error) = line.and_then(|line| out.write_all(line.as_bytes())) {
                has_failed.store(true, Relaxed);
                written = Err(error);
            }
        });
        written.map(|()| outcome)
    }

    fn is_valid(self) -> bool {
        self.index < self.count && RUNS.check(self.count).is_ok()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = parts.ok_or("write I/N, such as 0/4")?;
        RUNS.check(count).map_err(|error| error.to_string())?;
        let shard = Some(Shard { index, count }).filter(|shard| shard.is_valid());
        shard.ok_or_else(|| "shards are counted from 0, so I must be below N: four are 0/4, 1/4, 2/4 and 3/4".into())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The first line of a shard file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShardHeader {
    format: String,
    format_version: u32,
    pub version: String,
    pub shard: Shard,
    /// A hash of everything that decides the results, so that `merge` can refuse shards of different sweeps.
    pub fingerprint: String,
}

fn write_head(out: &mut dyn Write, shard: Shard, sweep: &Sweep, fingerprint: String) -> io::Result<()> {
    let version = env!("CARGO_PKG_VERSION").into();
    let header = ShardHeader { format: FORMAT.into(), format_version: FORMAT_VERSION, version, shard, fingerprint };
    writeln!(out, "{}", serde_json::to_string(&header)?)?;
    out.write_all(line(sweep)?.as_bytes())
}

fn line(value: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_string(value)?;
    Ok(format!("[\"{}\",{json}]\n", checksum(&json)))
}

fn checksum(text: &str) -> String {
    format!("{:016x}", RngKey::of(text).0)
}

/// Hashes the input files and the flags that decide the results, as docs/reference/shard-format.md lays down.
fn fingerprint(plan: &ComparePlan) -> String {
    let (sweep, mut files) = (&plan.sweep, opened::checksums().clone().expect("checksums are kept for a shard"));
    files.shared_sort();
    files.dedup();
    let files: Vec<_> = files.iter().map(|sum| format!("{sum:016x}")).collect();
    let variants: Vec<_> = sweep.variants.iter().map(|variant| &variant.name).collect();
    let requirements: Vec<_> = sweep.requirements.iter().map(|each| &each.text).collect();
    let seeds = (sweep.first_seed, sweep.seeds);
    let judged = (sweep.summary_only, sweep.gate, sweep.tolerance.to_string(), requirements);
    checksum(&serde_json::json!([files, plan.study.flags(), variants, seeds, judged]).to_string())
}

/// Reads a shard. The file is reopened for each line, since there may be more shards than a process can hold open.
pub struct ShardReader {
    pub path: PathBuf,
    pub header: ShardHeader,
    offset: u64,
}

impl ShardReader {
    pub fn open(path: &Path) -> Result<ShardReader, Diagnostic> {
        const LONGEST_HEADER: u64 = 1024;
        let place = Place::file(path);
        let first = read_line(path, 0, LONGEST_HEADER)?;
        let header = serde_json::from_str::<ShardHeader>(&String::from_utf8_lossy(&first))
            .ok()
            .filter(|header| header.format == FORMAT && header.shard.is_valid());
        let header = header
            .ok_or_else(|| place.error("this is not a shard").help("give the files that `compare --shard` wrote"))?;
        if header.format_version > FORMAT_VERSION {
            let error = place.error(format!("this shard is from a later kueue-sim, {}", header.version.escape_debug()));
            return Err(error.help("run `merge` with that version"));
        }
        Ok(ShardReader { path: path.to_owned(), header, offset: first.len() as u64 })
    }

    /// The value on the next line.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T, Diagnostic> {
        let line = read_line(&self.path, self.offset, u64::MAX)?;
        self.offset += line.len() as u64;
        let parts = str::from_utf8(&line)
            .ok()
            .and_then(|line| line.trim_end().strip_prefix("[\"")?.strip_suffix(']')?.split_once("\","));
        let value =
            parts.filter(|&(sum, json)| sum == checksum(json)).and_then(|(_, json)| serde_json::from_str(json).ok());
        value.ok_or_else(|| {
            let error = Place::file(&self.path).error("this shard is cut short or damaged");
            error.help(format!("run `compare --shard {}` again", self.header.shard))
        })
    }
}

fn read_line(path: &Path, offset: u64, longest: u64) -> Result<Vec<u8>, Diagnostic> {
    let read = || {
        let mut file = opened::file(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut line = Vec::new();
        BufReader::new(io::Read::take(file, longest)).read_until(b'\n', &mut line)?;
        Ok(line)
    };
    read().map_err(|error| text::unreadable(path, &error))
}
