//! Shows the progress of one long run on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::{Event, EventKind, Scenario, Sink};
use crate::text::words;

/// A run that takes less than this shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// The wall clock is read once in this many events.
const STRIDE: u32 = 256;

pub struct Progress {
    bar: ProgressBar,
    events: u32,
    done: u64,
}

impl Progress {
    /// `None` where no terminal would show it.
    pub fn new(scenario: &Scenario) -> Option<Progress> {
        let style = ProgressStyle::with_template("{bar:30} {human_pos} of {human_len} workloads done, {msg} simulated");
        let bar = ProgressBar::new(scenario.workloads.len() as u64).with_style(style.expect("a valid template"));
        (!bar.is_hidden()).then(|| Progress { bar: bar.with_finish(ProgressFinish::AndClear), events: 0, done: 0 })
    }
}

impl Sink for Progress {
    fn event(&mut self, event: &Event) {
        self.done += u64::from(matches!(event.kind, EventKind::Finished(_) | EventKind::Deleted));
        self.events = (self.events + 1) % STRIDE;
        if self.events == 0 && self.bar.elapsed() > PATIENCE {
            self.bar.set_message(words::duration(event.time.seconds()));
            self.bar.set_position(self.done);
        }
    }
}
