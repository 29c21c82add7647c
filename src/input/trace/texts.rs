//! Loads the files of one job history: one file, several, or a folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::json;
use super::spec::{Format, TraceSettings};
use crate::input::syntax::{limits, text};
use crate::input::{Code, Diagnostic, Place};
use crate::model::SharedSort;

pub struct Texts {
    /// The only file, or else the first path that was given.
    pub place: Place,
    pub format: Format,
    pub warnings: Vec<Diagnostic>,
    /// Each file and its text. Never empty.
    texts: Vec<(Place, String)>,
}

impl Texts {
    pub fn read(paths: &[PathBuf], spec: &TraceSettings) -> Result<Texts, Diagnostic> {
        let (mut texts, mut warnings) = (Vec::new(), Vec::new());
        for path in paths {
            let mut read = |path: &Path| Ok((Place::file(path), read(path, spec, &mut warnings)?));
            match path.is_dir() {
                true => texts.extend(of_one_history(path, members(path)?.iter().map(|file| read(file)), spec)?),
                false => texts.push(read(path)?),
            }
        }
        let place = paths.first().map(|path| Place::file(path));
        let place = place.ok_or_else(|| Diagnostic::error("the trace has no `path`").help("name its file"))?;
        Ok(Texts { warnings, ..Texts::of(place, texts, spec)? })
    }

    pub fn of(place: Place, texts: Vec<(Place, String)>, spec: &TraceSettings) -> Result<Texts, Diagnostic> {
        let mut formats = Vec::new();
        for (file, text) in &texts {
            if text::unfenced(text).trim_start().is_empty() {
                return Err(file.error("the file is empty").help("export the jobs again"));
            }
            check_row_lengths(file, text)?;
            formats.push(format_of(text, spec));
        }
        if let Some(other) = formats.iter().position(|&format| format != formats[0]) {
            let error = texts[other].0.error(format!("its format is not that of {}", texts[0].0));
            return Err(error.help("give files of one format; `kueue-sim import` turns any into a CSV"));
        }
        let place = if let [(only, _)] = &texts[..] { only.clone() } else { place };
        Ok(Texts { place, format: formats[0], warnings: Vec::new(), texts })
    }

    pub fn files(&self) -> Vec<(&Place, &str)> {
        self.texts.iter().map(|(file, text)| (file, text::unfenced(text))).collect()
    }
}

fn check_row_lengths(file: &Place, text: &str) -> Result<(), Diagnostic> {
    let text = text::unfenced(text);
    if json::is_shown_by(text) { Ok(()) } else { super::bounds::check_row_lengths(text, file) }
}

fn format_of(text: &str, spec: &TraceSettings) -> Format {
    spec.format.unwrap_or_else(|| Format::of(text::unfenced(text), spec))
}

/// Reads a file. A gzipped stream of Workloads that is cut off, as a stopped watch leaves it, is read up to the cut.
fn read(path: &Path, spec: &TraceSettings, warnings: &mut Vec<Diagnostic>) -> Result<String, Diagnostic> {
    text::read(path, limits::FILE_BYTES).or_else(|error| {
        if !path.is_file() || error.code != Code::Unreadable {
            return Err(error);
        }
        let mut bytes = Vec::new();
        let ending = text::open(path)?.read_to_end(&mut bytes).map_err(|error| error.kind());
        let text = String::from_utf8_lossy(&bytes);
        if ending != Err(std::io::ErrorKind::UnexpectedEof)
            || !json::is_shown_by(&text)
            || format_of(&text, spec) != Format::Workloads
        {
            return Err(error);
        }
        warnings.push(Place::file(path).warning("the packed file is cut off, and is read up to there"));
        Ok(text.into_owned())
    })
}

/// The folder's files, sorted by name. Hidden files and subfolders are skipped.
fn members(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(|error| text::unreadable(folder, &error))?;
    limits::FOLDER_FILES.check(entries.len()).map_err(|error| error.at(&Place::file(folder)))?;
    let shown = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = shown.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.shared_sort();
    Ok(files)
}

/// Drops empty files. If any file holds Workloads, keeps only such files: dumps often lie beside other manifests.
fn of_one_history(
    folder: &Path,
    files: impl Iterator<Item = Result<(Place, String), Diagnostic>>,
    spec: &TraceSettings,
) -> Result<Vec<(Place, String)>, Diagnostic> {
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    files.retain(|(_, text)| !text.trim().is_empty());
    let has_workloads = |(_, text): &(Place, String)| {
        let marks = ["\"SNAPSHOT\"", "\"Workload\"", "kind: Workload\n", "kind: Workload\r", "WorkloadList"];
        format_of(text, spec) == Format::Workloads && marks.iter().any(|mark| text.contains(mark))
    };
    if files.iter().any(has_workloads) {
        files.retain(has_workloads);
    }
    if files.is_empty() {
        return Err(Place::file(folder).error("the folder has no job history").help("put dumps or job logs into it"));
    }
    Ok(files)
}
