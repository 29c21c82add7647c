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
    pub fn new(all_times: &[ExportedTimes], trace: Option<&Trace>, has_default: bool) -> Clock {
        let dates = || all_times.iter().flat_map(|times| [times.created, times.started, times.ended]).flatten();
        let own = dates().min().zip(dates().max()).map(|(zero, last)| Calendar { zero, last, load: 1.0 });
        let calendar = trace.and_then(|trace| trace.calendar).or(own);
        let last = calendar.map(|calendar| dates().fold(calendar.last, Time::max));
        let now = calendar.zip(last).map(|(calendar, last)| calendar.since_zero(last));
        Clock { calendar, last, now: now.filter(|_| !has_default), has_trace: trace.is_some() && !has_default }
    }

    pub fn submit(&self, job: &JobManifest, times: ExportedTimes, notes: &mut Notes) -> Option<Duration> {
        const FIX: &str = "choose another time with --set defaults.submit=2h";
        let mut note = |message: &str, fix| notes.add_with_code(Code::SubmitTime, job, message, fix);
        if let Some((created, calendar)) = times.created.zip(self.calendar) {
            if created < calendar.zero {
                note("jobs that are older than the trace, and so are submitted at its time zero", "");
            }
            return Some(calendar.since_zero(created.max(calendar.zero)));
        }
        if let Some(now) = self.now {
            note(&format!("jobs with no creationTimestamp, submitted where the history ends, at {now}"), FIX);
        } else if self.has_trace {
            note("jobs with no creationTimestamp, submitted at time zero, before the trace", FIX);
        }
        self.now
    }
}
