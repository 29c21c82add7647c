//! Runs `kubectl get`, and nothing else.

use std::io::{self, Read};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::kinds::OBJECTS;
use crate::input::trace::RawItems;
use crate::input::{Diagnostic, system_message};
use crate::text::words::printable;

/// The time limit for listing ClusterQueues, which are few and are listed first, so that an unresponsive cluster fails
/// early. Limits are enforced here because, with `--request-timeout`, kubectl ignores its pod's service account.
const SHORT_LIST: Duration = Duration::from_secs(45);
const LONG_LIST: Duration = Duration::from_mins(10);
const CHECK_KUBECTL: &str = "check that `kubectl get clusterqueues` works, or choose a cluster with --context";

pub struct Kubectl {
    pub context: Option<String>,
}

/// Why a reachable cluster did not list a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KubectlRefusal {
    Missing,
    Forbidden,
}

impl Kubectl {
    fn command(&self, resource: &str, flags: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(["get", resource, "--all-namespaces", "-o", "json"]).args(flags);
        command.args(self.context.iter().map(|context| format!("--context={context}"))).stdin(Stdio::null());
        command
    }

    /// Lists a resource in all namespaces, and collects what `keep` returns for each object.
    pub fn list(
        &self,
        resource: &str,
        selector: Option<&str>,
        keep: impl FnMut(Value) -> Option<Value>,
    ) -> Result<Result<Vec<Value>, KubectlRefusal>, Diagnostic> {
        let mut command = self.command(resource, &[]);
        command.args(selector.map(|each| format!("--field-selector={each}")));
        let limit = if resource == OBJECTS[0].resource { SHORT_LIST } else { LONG_LIST };
        let output = output_within(&mut command, limit).map_err(not_started)?.ok_or_else(|| {
            Diagnostic::error(format!("kubectl gave no answer for {resource} in {} s", limit.as_secs()))
                .help(CHECK_KUBECTL)
        })?;
        let said = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return refusal(&said).map(Err).ok_or_else(|| {
                let last =
                    said.lines().rfind(|line| !line.trim().is_empty()).map_or(output.status.to_string(), printable);
                Diagnostic::error(format!("kubectl cannot read {resource} from the cluster: {last}"))
                    .help(CHECK_KUBECTL)
            });
        }
        // The items are parsed and reduced one at a time: a large cluster's pods take gigabytes as a JSON tree.
        let printed = String::from_utf8_lossy(&output.stdout);
        let items = serde_json::from_str::<RawItems>(&printed).map_err(|error| {
            Diagnostic::error(format!("what kubectl printed for {resource} is no list in JSON: {error}"))
                .help("check that `kubectl` on the PATH is the real one, and prints nothing else")
        })?;
        let objects = items.items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok());
        Ok(Ok(objects.filter(Value::is_object).filter_map(keep).collect()))
    }

    /// Starts a watch, which prints every existing object and then each change.
    pub fn watch(&self, resource: &str) -> Result<Child, Diagnostic> {
        self.command(resource, &["--watch", "--output-watch-events"])
            .stdout(Stdio::piped())
            .spawn()
            .map_err(not_started)
    }
}

/// `None` if the command had to be stopped at the limit.
fn output_within(command: &mut Command, limit: Duration) -> io::Result<Option<Output>> {
    fn read_all(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<Vec<u8>>> {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let read = pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes));
            _ = sender.send(read.map(|_| bytes));
        });
        receiver
    }
    let deadline = Instant::now() + limit;
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = [read_all(child.stdout.take()), read_all(child.stderr.take())];
    match pipes.map(|pipe| pipe.recv_timeout(deadline.saturating_duration_since(Instant::now()))) {
        [Ok(stdout), Ok(stderr)] => Ok(Some(Output { status: child.wait()?, stdout: stdout?, stderr: stderr? })),
        _ => child.kill().and_then(|()| child.wait()).map(|_| None),
    }
}

fn refusal(said: &str) -> Option<KubectlRefusal> {
    let has = |texts: [&str; 2]| texts.iter().any(|text| said.contains(text));
    // With no answer from the server, kubectl knows no resource type either.
    let is_unreached = has(["couldn't get current server API group list", "Unable to connect"]);
    match () {
        () if is_unreached => None,
        () if has(["(Forbidden)", " is forbidden"]) => Some(KubectlRefusal::Forbidden),
        () if has(["doesn't have a resource type", "(NotFound)"]) => Some(KubectlRefusal::Missing),
        () => None,
    }
}

fn not_started(error: io::Error) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::NotFound => Diagnostic::error("there is no `kubectl` on the PATH")
            .help("install it, or export the objects elsewhere and give them with -f and --trace"),
        _ => Diagnostic::error(format!("`kubectl` cannot be started: {}", system_message(&error))),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_stopped() {
        assert!(output_within(Command::new("sleep").arg("600"), Duration::from_millis(10)).unwrap().is_none());
    }
}
