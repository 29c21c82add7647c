//! Defines the `--out` flag, and opens the results folder.

use std::path::PathBuf;

use clap::Args;

use crate::write::{DefaultFolder, OutDir, ResultFile, WriteError};

#[derive(Args, Clone, Debug)]
pub struct OutFlag {
    /// The folder for the results [default: results/NAME, after the scenario; a forecast adds -forecast, a plan -plan]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl OutFlag {
    /// `inputs` are the paths that distinguish these results from those of another scenario with this name.
    pub fn open<'a>(
        &self,
        name: &str,
        inputs: &[PathBuf],
        family: &'a [ResultFile<'a>],
    ) -> Result<OutDir<'a>, WriteError> {
        self.open_with(name, inputs, |folder| OutDir::open(folder, family))
    }

    pub fn open_with<'a>(
        &self,
        name: &str,
        inputs: &[PathBuf],
        open: impl FnOnce(&std::path::Path) -> Result<OutDir<'a>, WriteError>,
    ) -> Result<OutDir<'a>, WriteError> {
        if let Some(folder) = &self.out {
            return open(folder);
        }
        let default = DefaultFolder::choose(name, inputs);
        Ok(open(&default.path())?.in_default_folder(default))
    }
}
