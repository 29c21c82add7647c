//! The binary, used as a person would. One test binary, since each costs a link.

mod cloud;
mod compare;
mod deploy;
mod docs;
mod expectations;
mod explain;
mod findings;
mod flakes;
mod forecast;
mod frame;
mod gate;
mod gpu_logs;
mod history;
mod inputs_kept;
mod jobs;
mod limits;
mod live;
mod merge;
mod nodes;
mod out_folder;
mod perfetto;
mod policies;
mod recordings;
mod report;
mod rules;
mod run;
mod scenarios;
mod sizing;
#[cfg(unix)]
mod snapshot;
mod stored;
mod support;
mod topology;
mod traces;
mod tune;
mod verdicts;
