//! The binary, used as a person would. One test binary, since each costs a link.

mod compare;
mod explain;
mod findings;
mod frame;
mod merge;
mod policies;
mod report;
mod run;
mod scenarios;
mod support;
mod traces;
mod tune;
