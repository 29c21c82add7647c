//! Runs `kubectl get`, and nothing else.

use std::io;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::input::{InputError, plainly};
use crate::text::words::printable;

pub struct Kubectl {
    pub context: Option<String>,
}

/// Why a cluster that answers gave nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Missing,
    Forbidden,
}

/// Each item is cut down as soon as it is read: a large cluster's pods take gigabytes as a tree.
#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

impl Kubectl {
    fn command(&self, resource: &str, flags: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(["get", resource, "--all-namespaces", "-o", "json"]).args(flags);
        command.args(self.context.iter().map(|context| format!("--context={context}"))).stdin(Stdio::null());
        command
    }

    /// What `keep` makes of each object of that resource.
    pub fn list(
        &self,
        resource: &str,
        selector: Option<&str>,
        keep: impl FnMut(Value) -> Option<Value>,
    ) -> Result<Result<Vec<Value>, Refusal>, InputError> {
        let mut command = self.command(resource, &["--request-timeout=60s"]);
        let output =
            command.args(selector.map(|each| format!("--field-selector={each}"))).output().map_err(not_started)?;
        let said = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return refusal(&said).map(Err).ok_or_else(|| {
                let last =
                    said.lines().rfind(|line| !line.trim().is_empty()).map_or(output.status.to_string(), printable);
                InputError::new(format!("kubectl cannot read {resource} from the cluster: {last}"))
                    .fix("check that `kubectl get clusterqueues` works, or choose a cluster with --context")
            });
        }
        let items = serde_json::from_slice::<List>(&output.stdout).map_err(|error| {
            InputError::new(format!("what kubectl printed for {resource} is no list in JSON: {error}"))
                .fix("check that `kubectl` on the PATH is the real one, and prints nothing else")
        })?;
        let objects = items.items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok());
        Ok(Ok(objects.filter(Value::is_object).filter_map(keep).collect()))
    }

    /// Its output is every object as it is, then each change.
    pub fn watch(&self, resource: &str) -> Result<Child, InputError> {
        self.command(resource, &["--watch", "--output-watch-events"])
            .stdout(Stdio::piped())
            .spawn()
            .map_err(not_started)
    }
}

fn refusal(said: &str) -> Option<Refusal> {
    let has = |texts: [&str; 2]| texts.iter().any(|text| said.contains(text));
    // With no answer from the server, kubectl knows no resource type either.
    let is_unreached = has(["couldn't get current server API group list", "Unable to connect"]);
    match () {
        () if is_unreached => None,
        () if has(["(Forbidden)", " is forbidden"]) => Some(Refusal::Forbidden),
        () if has(["doesn't have a resource type", "(NotFound)"]) => Some(Refusal::Missing),
        () => None,
    }
}

fn not_started(error: io::Error) -> InputError {
    match error.kind() {
        io::ErrorKind::NotFound => InputError::new("there is no `kubectl` on the PATH")
            .fix("install it, or export the objects elsewhere and give them with -f and --trace"),
        _ => InputError::new(format!("`kubectl` cannot be started: {}", plainly(error))),
    }
}
