//! Chooses the results folder when there is no `--out`. Two clusters never share one, even if their files share a name.

use std::fs;
use std::path::{Path, PathBuf};

use super::{WriteError, write_whole};

const RESULTS: &str = "results";
/// A folder in [`RESULTS`] with a file for each default folder, which lists the inputs whose results are there.
const OWNERS: &str = ".inputs";

pub struct DefaultFolder {
    name: String,
    inputs: String,
}

impl DefaultFolder {
    /// `results/NAME`, or the first of `NAME-2`, `NAME-3` and so on that does not hold the results of other inputs.
    pub fn choose(name: &str, inputs: &[PathBuf]) -> DefaultFolder {
        let inputs = inputs.iter().map(|path| format!("{}\n", resolved(path).display())).collect();
        let mut folder = DefaultFolder { name: name.to_owned(), inputs };
        for next in 2.. {
            if !folder.path().exists() || folder.owner().is_none_or(|owner| owner == folder.inputs) {
                break;
            }
            folder.name = format!("{name}-{next}");
        }
        folder
    }

    pub fn path(&self) -> PathBuf {
        Path::new(RESULTS).join(&self.name)
    }

    pub(super) fn record_inputs(&self) -> Result<(), WriteError> {
        write_whole(&self.record(), |file| file.write_all(self.inputs.as_bytes()))
    }

    fn owner(&self) -> Option<String> {
        fs::read_to_string(self.record()).ok()
    }

    fn record(&self) -> PathBuf {
        Path::new(RESULTS).join(OWNERS).join(&self.name)
    }
}

/// Relative to the working folder where it can be, so that a project keeps its folders when it is moved.
fn resolved(path: &Path) -> PathBuf {
    // A pipe, as of `<(kubectl get ...)`, has no lasting name.
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file() || path.is_dir()) else { return "-".into() };
    let here = Path::new(".").canonicalize().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(&path).to_owned()
}
