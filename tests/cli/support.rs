//! Runs the binary in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A row of a CSV file, by column.
pub type Row = BTreeMap<String, String>;

/// An empty working folder, removed when dropped.
pub struct Sandbox(tempfile::TempDir);

/// What a command left on the terminal.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A file of the repository, such as `scenarios/stock-out.yaml`.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// A sandbox that holds one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(name, contents);
        sandbox
    }

    /// Leaves the folder in place, for a person to look at.
    pub fn keep(self) -> PathBuf {
        self.0.keep()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Copies a folder, with all that is below it.
    pub fn copy(&self, folder: &Path, name: &str) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = Path::new(name).join(entry.file_name()).display().to_string();
            match entry.path().is_dir() {
                true => self.copy(&entry.path(), &name),
                false => self.write(&name, fs::read(entry.path()).unwrap()),
            }
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn csv(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Every file of a folder, with its text.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let names = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| name.into_string().unwrap());
        names.map(|name| (name.clone(), self.read(&format!("{folder}/{name}")))).collect()
    }

    /// The binary with these arguments, split as a shell would, not yet started.
    /// `KUEUE_SIM` may give the absolute path of another binary to test, such as a release build.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(std::env::var_os("KUEUE_SIM").unwrap_or(env!("CARGO_BIN_EXE_kueue-sim").into()));
        command.current_dir(self.0.path()).args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap().into()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Output {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Output {
        assert!(self.stdout.contains(text), "no {text:?} on stdout:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn has_no_warning(self) -> Output {
        assert!(!self.stderr.contains("warning"), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Output {
        assert!(self.stderr.contains(text), "no {text:?} on stderr:\n{}", self.stderr);
        self
    }
}

/// The start of a scenario: a flavor, and a ClusterQueue and a LocalQueue `main` with so many CPUs.
pub fn one_queue(cpus: u32) -> String {
    format!(
        "manifests:
  - {{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {{name: default}}}}
  - {{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {{name: main}}, spec: {{clusterQueue: main}}}}
  - {}
",
        cluster_queue("main", cpus)
    )
}

/// A sandbox whose `s.yaml` is this scenario over `scenarios/queues/QUEUES.yaml`.
pub fn over_queues(queues: &str, scenario: &str) -> Sandbox {
    let queues = repository(&format!("scenarios/queues/{queues}.yaml"));
    Sandbox::with("s.yaml", format!("version: 1\nmanifests: [{queues:?}]\n{scenario}"))
}

/// On one line.
pub fn cluster_queue(name: &str, cpus: u32) -> String {
    format!(
        "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {{name: {name}}}, \
         spec: {{namespaceSelector: {{}}, resourceGroups: [{{coveredResources: [cpu], \
         flavors: [{{name: default, resources: [{{name: cpu, nominalQuota: {cpus}}}]}}]}}]}}}}"
    )
}

/// A contended queue whose starts are slow and sometimes fail, so that the pods-ready settings matter.
pub fn flaky_backlog() -> Sandbox {
    let jobs = (0..40).map(|n| format!("job-{n},{},{},{}m\n", n * 90, 1 + n % 3, 5 + n * 7 % 20));
    let sandbox = Sandbox::with("jobs.csv", format!("name,submit,pods,runtime\n{}", jobs.collect::<String>()));
    let rest = "kueue: {waitForPodsReady: {timeout: 10m}}
defaults: {requests: {cpu: 1}, startup: {lognormal: {median: 45s, p95: 3m}}, startFailureRate: 0.2}
trace: jobs.csv";
    sandbox.write("s.yaml", one_queue(12) + rest);
    sandbox
}

/// The mean wait of an M/M/c queue, in mean run times, where `load` is the mean number of busy servers.
pub fn erlang_c_wait(servers: u32, load: f64) -> f64 {
    let blocked = (1..=servers).fold(1.0, |blocked, count| load * blocked / (f64::from(count) + load * blocked));
    let servers = f64::from(servers);
    let waits = blocked / (1.0 - load / servers * (1.0 - blocked));
    waits / (servers - load)
}

/// A cell as a number.
#[track_caller]
pub fn figure(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} is {:?}", row[column]))
}
