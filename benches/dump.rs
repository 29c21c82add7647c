//! The time and the peak memory of reading a 200 MB Workload dump: `cargo bench --bench dump`. Needs Linux's /proc.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const DUMP_BYTES: usize = 200_000_000;
const MOST_MEMORY_BYTES: u64 = 1_000_000_000;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    for form in [Form::Json, Form::CompactJson, Form::Yaml] {
        let path = folder.path().join("dump");
        let workloads = write_dump(&path, form)?;
        let (seconds, peak) = import(&path, workloads)?;
        println!(
            "{form:?}: 200 MB, {workloads} workloads, read in {seconds:.2} s, peak memory {} MB",
            peak / 1_000_000
        );
        assert!(peak < MOST_MEMORY_BYTES, "reading the dump took 1 GB or more");
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Form {
    /// Indented, as kubectl prints it.
    Json,
    /// As the API server sends it.
    CompactJson,
    Yaml,
}

fn write_dump(path: &Path, form: Form) -> Outcome<usize> {
    let (start, between, end) = match form {
        Form::Yaml => ("apiVersion: v1\nkind: List\nitems:\n", "", ""),
        Form::Json | Form::CompactJson => (r#"{"apiVersion": "v1", "kind": "List", "items": ["#, ",\n", "]}"),
    };
    let mut out = BufWriter::new(File::create(path)?);
    let (mut bytes, mut count) = (0, 0);
    while bytes < DUMP_BYTES {
        let item = match form {
            Form::Json => format!("{:#}", workload(count)),
            Form::CompactJson => workload(count).to_string(),
            Form::Yaml => serde_saphyr::to_string(&[workload(count)])?,
        };
        write!(out, "{}{item}", if count == 0 { start } else { between })?;
        bytes += item.len();
        count += 1;
    }
    out.write_all(end.as_bytes())?;
    out.flush()?;
    Ok(count)
}

fn workload(number: usize) -> Value {
    let at = |seconds: usize| {
        jiff::Timestamp::from_second((1_740_000_000 + number * 7 + seconds) as i64).unwrap().to_string()
    };
    let condition = |kind: &str, reason: &str, seconds| json!({"type": kind, "status": "True", "reason": reason, "message": "", "lastTransitionTime": at(seconds)});
    let amounts = json!({"cpu": format!("{}", 1 + number % 16), "memory": format!("{}Gi", 1 + number % 61)});
    let container =
        json!({"name": "main", "image": "trainer:1", "resources": {"requests": amounts, "limits": amounts}});
    json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {
            "name": format!("job-train-{number}"),
            "namespace": format!("team-{}", number % 20),
            "uid": format!("{number:08x}-0000-4000-8000-000000000000"),
            "creationTimestamp": at(0),
            "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": format!("train-{number}")}],
        },
        "spec": {
            "queueName": "main",
            "priority": 0,
            "podSets": [{"name": "main", "count": 1 + number % 8, "template": {"spec": {"containers": [container]}}}],
        },
        "status": {"conditions": [
            condition("QuotaReserved", "QuotaReserved", 5),
            condition("Admitted", "Admitted", 5),
            condition("PodsReady", "Started", 20 + number % 97),
            condition("Finished", "Succeeded", 200 + number % 5000),
        ]},
    })
}

/// The import prints nothing until it has read everything, and then waits on the full pipe to be measured.
fn import(path: &Path, workloads: usize) -> Outcome<(f64, u64)> {
    let began = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kueue-sim"));
    let mut child = command.arg("import").arg(path).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut rows = BufReader::new(child.stdout.take().ok_or("no stdout")?).lines();
    rows.next().ok_or("the import failed")??;
    let seconds = began.elapsed().as_secs_f64();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    let kibibytes: u64 = peak.trim().trim_end_matches(" kB").parse()?;
    assert_eq!(rows.collect::<io::Result<Vec<_>>>()?.len(), workloads);
    assert!(child.wait()?.success());
    Ok((seconds, kibibytes * 1024))
}
