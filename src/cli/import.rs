//! The `import` command converts a trace of any known format to the native CSV.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::{ExitStatus, Failure, console};
use crate::input::syntax::document::Node;
use crate::input::trace::native;
use crate::input::{Diagnostic, Override, Request, Source, Trace, live};
use crate::output::timeline;
use crate::text::words;
use crate::write::{OutDir, ResultFile, write_whole};

const EXAMPLES: &str = "\
Examples:
  kueue-sim import workloads.json --out jobs.csv
  kueue-sim import sacct.txt --set trace.columns.queue=Account --set trace.from=2025-03-01
  kueue-sim import log.swf.gz --set 'trace.podSize={cpu: 32}' --out jobs.csv
  kueue-sim import cluster/history --timeline --out happened.csv";

/// The first line of the file of queues that is written for a generator file.
const QUEUES_MARK: &str = "# Queues written by kueue-sim import.";

/// Convert a trace of any known format to the native CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ImportArgs {
    /// A CSV, JSON lines, SWF, sacct output, a Workload dump or a generator file; gzipped or not; - for stdin.
    /// Several files, or a folder, make one history
    #[arg(required_unless_present = "scenario")]
    trace: Vec<PathBuf>,

    /// Write what really happened to the Workloads of dumps and watch streams, as a timeline.csv for `diff`
    #[arg(long)]
    timeline: bool,

    /// Take the mapping and the filters from this scenario's `trace`, and the file too if none is given
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,

    /// A setting of the scenario's `trace`, such as trace.format=swf or trace.columns.queue=Account (repeatable)
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<Override>,

    /// The file to write; a generator file's queues go beside it, as NAME-queues.yaml [default: stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl ImportArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let (scenario, trace, sets) = (self.scenario.clone(), self.trace.clone(), self.sets.clone());
        let source = Source::open(&Request { scenario, trace, sets, ..Request::default() })?;
        if self.timeline {
            return self.write_timeline(&source);
        }
        let trace = source.trace()?;
        trace.warnings.iter().for_each(console::warn);
        check_runtimes(&trace)?;
        let jobs = words::counted(trace.rows.len(), "job");
        match &self.out {
            Some(out) if trace.objects.is_empty() => {
                write_whole(out, |out| native::write(&trace, out))?;
                console::print(format_args!("Wrote {jobs} to {}", out.display()))?;
            }
            Some(out) => {
                let queues = write_with_queues(&trace, out)?;
                console::print(format_args!(
                    "Wrote {jobs} to {}, and their queues to {}",
                    out.display(),
                    queues.display()
                ))?;
            }
            None => {
                console::stream(|out| native::write(&trace, out))?;
                console::tell(format_args!("Imported {jobs}"));
                if !trace.objects.is_empty() {
                    console::warn(
                        &trace
                            .file
                            .warning("its queues are not written")
                            .help("with --out FILE they go beside the CSV"),
                    );
                }
            }
        }
        Ok(ExitStatus::Success)
    }

    fn write_timeline(&self, source: &Source) -> Result<ExitStatus, Failure> {
        let texts = source.workload_texts()?.ok_or_else(|| {
            Diagnostic::error("only Workloads show a timeline, and this history has none")
                .help("give the `history` folder of a snapshot, or what `kubectl get workloads -A -w -o json` printed")
        })?;
        let (rows, warnings) = live::timeline::read(&texts)?;
        warnings.iter().for_each(console::warn);
        let events = words::counted(rows.len(), "event");
        match &self.out {
            Some(out) => {
                write_whole(out, |out| timeline::write_real(out, &rows))?;
                console::print(format_args!("Wrote {events} to {}", out.display()))?;
            }
            None => {
                console::stream(|out| timeline::write_real(out, &rows))?;
                console::tell(format_args!("Imported {events}"));
            }
        }
        Ok(ExitStatus::Success)
    }
}

/// Fails if no job has a run time. Other jobs without one are kept, so that `defaults.runtime` applies to the imported
/// trace as it does to the original.
fn check_runtimes(trace: &Trace) -> Result<(), Diagnostic> {
    let unknown = trace.rows_without_runtime();
    if unknown == trace.rows.len() {
        let error = trace.file.error("no job can be replayed: none has a `runtime`");
        return Err(error.help("map its column, or give all one: --set trace.columns.runtime.default=1h"));
    }
    if unknown > 0 {
        console::warn(&trace.file.warning(format!(
            "{}: unknown run time, so the cell is empty; a run leaves such a row out unless `defaults.runtime` is set",
            words::counted(unknown, "job")
        )));
    }
    Ok(())
}

/// Writes the CSV and the queues beside it, both or neither. Returns the path of the queues.
fn write_with_queues(trace: &Trace, out: &Path) -> Result<PathBuf, Failure> {
    let text = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let (csv, queues) = (text(out.file_name()), text(out.file_stem()) + "-queues.yaml");
    if csv.contains('*') || out.metadata().is_ok_and(|entry| !entry.is_file()) {
        return Err(Failure::input("--out must be a plain file name here, since the queues are written beside it"));
    }
    let family = [ResultFile { name: &csv, mark: "" }, ResultFile { name: &queues, mark: QUEUES_MARK }];
    let mut folder = OutDir::beside_others(out.parent().unwrap_or(Path::new("")), &family)?;
    folder.write(&queues, |out| write_objects(&trace.objects, out))?;
    folder.write(&csv, |out| native::write(trace, out))?;
    folder.commit()?;
    Ok(out.with_file_name(queues))
}

fn write_objects(objects: &[Node], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{QUEUES_MARK}")?;
    objects.iter().try_for_each(|object| {
        write!(out, "---\n{}", serde_saphyr::to_string(&object.to_json()).map_err(io::Error::other)?)
    })
}
