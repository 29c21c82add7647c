//! Writes `pick.yaml`, the scenario that gives the figures which `tune` or `plan` promises.

use std::io;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::experiment::CommandLine;
use crate::experiment::tune::PairedRun;
use crate::input::SavedScenario;
use crate::model::Time;

pub const NAME: &str = "pick.yaml";

/// The text of the scenario, for a file in `folder`. `readings` are its runs, on the seeds from `first_seed` on.
pub fn scenario(saved: &SavedScenario, folder: &Path, first_seed: u64, readings: &[PairedRun]) -> io::Result<String> {
    let mut document = saved.document.clone();
    let folder = folder.canonicalize()?;
    let paths: Vec<_> = saved.trace_paths.iter().map(|path| json!(relative(path, &folder))).collect();
    match &paths[..] {
        [] => {}
        [only] => document["trace"]["path"] = only.clone(),
        _ => document["trace"]["path"] = paths.into(),
    }
    document["seed"] = first_seed.into();
    if readings.iter().any(PairedRun::needs_its_window) {
        let end = |reading: &PairedRun| Value::from((reading.window - Time::ZERO).to_string());
        let of_seed = |(offset, reading)| (first_seed.wrapping_add(offset).to_string(), end(reading));
        document["window"] = match readings {
            [only] => end(only),
            _ => Value::Object((0..).zip(readings).map(of_seed).collect()),
        };
    }
    if readings.len() > 1 {
        document["variants"] = json!({"pick": {}});
    }
    serde_saphyr::to_string(&document).map_err(io::Error::other)
}

/// The command that gives the figures again, in the file's folder.
pub fn command(seeds: usize) -> CommandLine {
    match seeds {
        1 => CommandLine::new("run").word(NAME),
        seeds => CommandLine::new("compare").word(NAME).option("--seeds", seeds),
    }
}

/// `path` relative to `folder`. Both must be absolute, with no symbolic links.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps: PathBuf = up.chain(path.components().skip(shared)).collect();
    if steps.as_os_str().is_empty() { ".".into() } else { steps }
}
