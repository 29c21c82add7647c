//! Detects a trace's format from its content. The file name is ignored, since people rename files.

use super::spec::{Format, TraceSettings};
use super::table::lines;
use super::{json, sacct, swf};

/// How many bytes at the start of the file are examined.
const TOP_BYTES: usize = 1 << 16;

impl Format {
    pub fn of(text: &str, spec: &TraceSettings) -> Format {
        let top = &text[..text.floor_char_boundary(TOP_BYTES)];
        let has_key = |key: &str| top.contains(&format!("\"{key}\""));
        let has_line = |starts: &[&str]| {
            starts.iter().any(|start| top.contains(start))
                && lines(top).any(|(_, line)| {
                    starts.iter().any(|start| line.trim_start_matches(['-', ' ', '{', '"']).starts_with(start))
                })
        };
        if json::is_shown_by(top) {
            match () {
                () if has_key("apiVersion") || has_key("metadata") && has_key("spec") => Format::Workloads,
                () if has_key("queuesSets") => Format::Generator,
                () => Format::Jsonl,
            }
        } else if has_line(&["apiVersion:", "apiVersion\":", "kind: Workload"]) {
            Format::Workloads
        } else if has_line(&["cohorts:", "cohorts\":"]) {
            Format::Generator
        } else if swf::is_shown_by(top) {
            Format::Swf
        } else if sacct::is_shown_by(top, spec) {
            Format::Sacct
        } else {
            Format::Csv
        }
    }
}
