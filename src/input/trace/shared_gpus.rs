//! Counts the GPUs that are added by rounding fractional requests up, since Kubernetes gives out whole GPUs.

use crate::input::{Diagnostic, Place};
use crate::model::Duration;
use crate::text::words::{counted, number, percent};

pub fn is_gpu(resource: &str) -> bool {
    resource.ends_with("/gpu")
}

/// The GPUs of all a job's pods.
#[derive(Clone, Copy, Default)]
pub struct Gpus {
    pub asked: f64,
    /// The GPUs added by rounding fractions up.
    pub added: f64,
}

#[derive(Default)]
pub struct SharedGpus {
    jobs: usize,
    first_line: u32,
    gpus: Gpus,
    gpu_hours: Gpus,
}

impl SharedGpus {
    #[inline]
    pub fn count(&mut self, line: u32, job: Gpus, runtime: Option<Duration>) {
        let hours = runtime.filter(|&span| span != Duration::NEVER).map_or(0.0, |span| span.seconds() / 3600.0);
        for (sum, weight) in [(&mut self.gpus, 1.0), (&mut self.gpu_hours, hours)] {
            sum.asked += job.asked * weight;
            sum.added += job.added * weight;
        }
        if job.added > 0.0 {
            if self.jobs == 0 {
                self.first_line = line;
            }
            self.jobs += 1;
        }
    }

    pub fn warning(&self, file: &Place) -> Option<Diagnostic> {
        if self.jobs == 0 {
            return None;
        }
        let (Gpus { asked, added }, unit) =
            if self.gpu_hours.added > 0.0 { (self.gpu_hours, "GPU-hours") } else { (self.gpus, "GPUs") };
        Some(file.line(self.first_line).warning(format!(
            "{}: a share of a GPU is rounded up to a whole one, since Kubernetes gives out whole GPUs; \
             that adds {} {unit} ({}) to the {} that the trace asks for",
            counted(self.jobs, "job"),
            number(added),
            percent(added / asked),
            number(asked),
        )))
    }
}
