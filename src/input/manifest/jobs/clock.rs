//! Decides when job manifests are submitted: on the trace's clock if it has dates, or else counting from the first job.

use super::job::{ExportedTimes, JobManifest};
use super::notes::Notes;
use crate::input::{Calendar, Code, Trace};
use crate::model::{Duration, Time};

pub struct Clock {
    calendar: Option<Calendar>,
    /// The submit time of a job with no creation time. `None` leaves that to `defaults.submit`.
    now: Option<Duration>,
    has_trace: bool,
    /// The last date that the jobs and the trace show.
    pub last: Option<Time>,
}

impl Clock {
    pub fn new(lives: &[ExportedTimes], trace: Option<&Trace>, has_default: bool) -> Clock {
        let dates = || lives.iter().flat_map(|life| [life.created, life.started, life.ended]).flatten();
        let own = dates().min().zip(dates().max()).map(|(zero, last)| Calendar { zero, last, load: 1.0 });
        let calendar = trace.and_then(|trace| trace.calendar).or(own);
        let last = calendar.map(|calendar| dates().fold(calendar.last, Time::max));
        let now = calendar.zip(last).map(|(calendar, last)| calendar.since_zero(last));
        Clock { calendar, last, now: now.filter(|_| !has_default), has_trace: trace.is_some() && !has_default }
    }

    pub fn submit(&self, job: &JobManifest, life: ExportedTimes, notes: &mut Notes) -> Option<Duration> {
        const FIX: &str = "choose another time with --set defaults.submit=2h";
        match (life.created.zip(self.calendar), self.now) {
            (Some((created, calendar)), _) if created < calendar.zero => {
                notes.add_with_code(
                    Code::SubmitTime,
                    job,
                    "jobs that are older than the trace, and so are submitted at its time zero",
                    "",
                );
                Some(Duration::ZERO)
            }
            (Some((created, calendar)), _) => Some(calendar.since_zero(created)),
            (None, Some(now)) => {
                let message = format!("jobs with no creationTimestamp, submitted where the history ends, at {now}");
                notes.add_with_code(Code::SubmitTime, job, &message, FIX);
                Some(now)
            }
            (None, None) => {
                if self.has_trace {
                    notes.add_with_code(
                        Code::SubmitTime,
                        job,
                        "jobs with no creationTimestamp, submitted at time zero, before the trace",
                        FIX,
                    );
                }
                None
            }
        }
    }
}
