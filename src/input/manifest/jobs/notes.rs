//! Collects warnings about jobs: each message once, with the number of jobs and the place of the first.

use super::job::JobManifest;
use crate::input::{Code, Diagnostic};

#[derive(Default)]
pub struct Notes(Vec<(Diagnostic, usize)>);

impl Notes {
    /// Counts `job` under `message`. An empty `fix` means that there is no fix.
    pub fn add(&mut self, job: &JobManifest, message: &str, fix: &str) {
        self.add_with_code(Code::Assumed, job, message, fix);
    }

    pub fn not_modelled(&mut self, job: &JobManifest, message: &str, fix: &str) {
        self.add_with_code(Code::NotModelled, job, message, fix);
    }

    pub fn add_with_code(&mut self, code: Code, job: &JobManifest, message: &str, fix: &str) {
        match self.0.iter_mut().find(|(each, _)| each.message == message) {
            Some((_, count)) => *count += 1,
            None => self.0.push((job.object.place.warning(message).help(fix).code(code), 1)),
        }
    }

    pub fn leave_out(&mut self, job: &JobManifest, reason: &str, fix: &str) {
        self.add_with_code(Code::LeftOut, job, &format!("jobs left out because {reason}"), fix);
    }

    pub fn into_warnings(self) -> impl Iterator<Item = Diagnostic> {
        self.0.into_iter().map(|(note, count)| note.clone().with_message(format!("{}: {count}", note.message)))
    }
}
