//! The binary, used as a person would. One test binary, since each costs a link.

mod frame;
mod support;
mod traces;
