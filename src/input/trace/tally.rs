//! Counts the rows that were left out, and those about which something was assumed.

use crate::input::{Code, Diagnostic, Place};
use crate::text::words::counted;

/// A warning about rows, which is given once with the number of rows that it concerns.
#[derive(Debug, PartialEq)]
pub struct Remark {
    left_out: bool,
    code: Code,
    text: &'static str,
    fix: Option<&'static str>,
}

impl Remark {
    pub const fn left_out(reason: &'static str) -> Remark {
        Remark { left_out: true, code: Code::LeftOut, text: reason, fix: None }
    }

    pub const fn kept(text: &'static str) -> Remark {
        Remark { left_out: false, code: Code::Assumed, text, fix: None }
    }

    pub const fn code(self, code: Code) -> Remark {
        Remark { code, ..self }
    }

    pub const fn help(self, fix: &'static str) -> Remark {
        Remark { fix: Some(fix), ..self }
    }
}

pub const STILL_RUNNING: Remark = Remark::kept("still running when the log was cut, so the run time is a lower bound");
pub const NO_SIZE: Remark = Remark::left_out("unknown size");

struct RemarkCount {
    remark: &'static Remark,
    rows: usize,
    first_line: u32,
}

#[derive(Default)]
pub struct Remarks(Vec<RemarkCount>);

impl Remarks {
    pub fn count(&mut self, remark: &'static Remark, line: u32) {
        match self.0.iter_mut().find(|count| count.remark == remark) {
            Some(count) => count.rows += 1,
            None => self.0.push(RemarkCount { remark, rows: 1, first_line: line }),
        }
    }

    /// One warning for each remark, placed at the first row that it concerns.
    pub fn warnings(&self, file: &Place) -> impl Iterator<Item = Diagnostic> {
        self.0.iter().map(|count| {
            let warning = file.line(count.first_line).warning(count.to_string());
            warning.help(count.remark.fix.unwrap_or_default()).code(count.remark.code)
        })
    }

    /// The error for a trace with no jobs left, which lists why rows were left out.
    pub fn nothing_left(&self) -> Diagnostic {
        let left_out = || self.0.iter().filter(|count| count.remark.left_out);
        let reasons: Vec<String> = left_out().map(RemarkCount::to_string).collect();
        if reasons.is_empty() {
            return Diagnostic::error("the trace has no jobs")
                .help("export it again, over a time in which jobs ran")
                .code(Code::LeftOut);
        }
        let fix = left_out().find_map(|count| count.remark.fix).unwrap_or("export the jobs with what is missing");
        Diagnostic::error(format!("no job can be replayed; {}", reasons.join("; "))).help(fix).code(Code::LeftOut)
    }
}

impl std::fmt::Display for RemarkCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.remark.left_out {
            write!(f, "{} left out: {}", counted(self.rows, "row"), self.remark.text)
        } else {
            write!(f, "{}: {}", counted(self.rows, "job"), self.remark.text)
        }
    }
}
