//! The binary, used as a person would. One test binary, since each costs a link.

mod cloud;
mod compare;
mod deploy;
mod docs;
mod expectations;
mod explain;
mod findings;
mod flakes;
mod frame;
mod gate;
mod merge;
mod perfetto;
mod policies;
mod recordings;
mod report;
mod rules;
mod run;
mod scenarios;
mod sizing;
mod stored;
mod support;
mod topology;
mod traces;
mod tune;
mod verdicts;
