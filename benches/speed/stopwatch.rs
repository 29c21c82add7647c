//! Runs the binary in a scratch folder, and measures the whole process. Memory is read from Linux's /proc.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A command is run this often, unless its runs have already taken `PATIENCE`.
const RUNS: usize = 5;
const PATIENCE: Duration = Duration::from_millis(1500);
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Reading {
    pub seconds: f64,
    pub megabytes: u64,
}

/// Each `arguments` is split into words as a shell would split it.
pub struct Stopwatch(tempfile::TempDir);

fn peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().trim_end_matches(" kB").parse::<u64>().ok()? * 1024)
}

fn binary() -> Outcome<PathBuf> {
    Ok(std::path::absolute(std::env::var_os("KUEUE_SIM").unwrap_or(env!("CARGO_BIN_EXE_kueue-sim").into()))?)
}

/// The path of a file in `KUEUE_SIM_DATA`, quoted as one word.
pub fn data(path: &str) -> Outcome<String> {
    let folder = std::path::absolute(std::env::var_os("KUEUE_SIM_DATA").ok_or("set KUEUE_SIM_DATA")?)?;
    Ok(shlex::try_quote(&folder.join(path).to_string_lossy())?.into_owned())
}

impl Stopwatch {
    pub fn new() -> Outcome<Stopwatch> {
        Ok(Stopwatch(tempfile::tempdir()?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The fastest run, since noise only ever adds time.
    pub fn best(&self, arguments: &str) -> Outcome<Reading> {
        let (began, mut readings) = (Instant::now(), Vec::new());
        while readings.len() < RUNS && began.elapsed() < PATIENCE {
            readings.push(self.once(arguments)?);
        }
        Ok(readings.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).ok_or("no run")?)
    }

    pub fn once(&self, arguments: &str) -> Outcome<Reading> {
        self.watch(&mut Command::new(binary()?), arguments)
    }

    pub fn instructions(&self, arguments: &str) -> Outcome<u64> {
        let flags = ["--quiet", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"];
        self.watch(Command::new("valgrind").args(flags).arg(binary()?), arguments)?;
        let counts = fs::read_to_string(self.path("counts"))?;
        Ok(counts.lines().find_map(|line| line.strip_prefix("summary:")).ok_or("no count")?.trim().parse()?)
    }

    /// Runs any program to its end. Its output is left in the file `stdout`.
    pub fn watch(&self, command: &mut Command, arguments: &str) -> Outcome<Reading> {
        command.args(shlex::split(arguments).ok_or("unmatched quote")?).current_dir(self.0.path());
        command
            .stdin(Stdio::null())
            .stdout(File::create(self.path("stdout"))?)
            .stderr(File::create(self.path("stderr"))?);
        let (began, mut peak, program) = (Instant::now(), 0, command.get_program().display().to_string());
        let mut child = command.spawn().map_err(|error| format!("{program}: {error}"))?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if began.elapsed() > TIMEOUT {
                child.kill()?;
                child.wait()?;
                return Err(format!("over {} s", TIMEOUT.as_secs()).into());
            }
            peak = peak.max(peak_bytes(child.id()).unwrap_or(0));
            std::thread::sleep((began.elapsed() / 200).clamp(Duration::from_micros(200), Duration::from_millis(10)));
        };
        // Exit code 1 is an answer: an expectation or a requirement is not met.
        if !matches!(status.code(), Some(0 | 1)) {
            let said = fs::read_to_string(self.path("stderr"))?;
            return Err(format!("{status}: {}", said.trim().replace('\n', " ")).into());
        }
        Ok(Reading { seconds: began.elapsed().as_secs_f64(), megabytes: peak / 1_000_000 })
    }
}
