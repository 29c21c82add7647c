//! Times the whole process, and watches its memory where there is a /proc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A command is run at least so often, and then until this much time has gone.
const RUNS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Reading {
    pub seconds: f64,
    pub megabytes: u64,
}

/// Runs the binary in a scratch folder.
pub struct Stopwatch(tempfile::TempDir);

fn peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().trim_end_matches(" kB").parse::<u64>().ok()? * 1024)
}

impl Stopwatch {
    pub fn new() -> Outcome<Stopwatch> {
        Ok(Stopwatch(tempfile::tempdir()?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The fastest run, since noise only ever adds time.
    pub fn best(&self, arguments: &[&str], last: &Path) -> Outcome<Reading> {
        let last = std::path::absolute(last)?;
        self.best_of(&[arguments, &[last.to_str().ok_or("the path is not text")?]].concat())
    }

    pub fn best_of(&self, arguments: &[&str]) -> Outcome<Reading> {
        let (began, mut readings) = (Instant::now(), Vec::new());
        while readings.len() < RUNS || began.elapsed() < PATIENCE {
            readings.push(self.once(arguments)?);
        }
        Ok(readings.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).ok_or("no run")?)
    }

    pub fn once(&self, arguments: &[&str]) -> Outcome<Reading> {
        let mut command = Command::new(std::env::var_os("KUEUE_SIM").unwrap_or(env!("CARGO_BIN_EXE_kueue-sim").into()));
        command.args(arguments).current_dir(self.0.path());
        let (began, over) = (Instant::now(), AtomicBool::new(false));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let process = child.id();
        thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                let mut peak = 0;
                while !over.load(Ordering::Relaxed) {
                    peak = peak.max(peak_bytes(process).unwrap_or(0));
                    thread::sleep(Duration::from_millis(10));
                }
                peak
            });
            let (status, seconds) = (child.wait(), began.elapsed().as_secs_f64());
            over.store(true, Ordering::Relaxed);
            match status?.code() {
                Some(0 | 1) => Ok(Reading { seconds, megabytes: watcher.join().unwrap_or(0) / 1_000_000 }),
                code => Err(format!("`{}` ended with {code:?}", arguments.join(" ")).into()),
            }
        })
    }
}
