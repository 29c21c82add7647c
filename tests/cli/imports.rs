//! Imports point one way between the folders of `src/`, so each folder can be read without the ones that use it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// From the lowest. A folder may import only from earlier rows, so those that share a row know nothing of each other.
const CRATE: &[&[&str]] = &[
    &["model"],
    &["engine", "text"],
    &["input", "runtime"],
    &["kueue", "cluster", "write"],
    &["sim", "snapshot"],
    &["analysis"],
    &["experiment"],
    &["output"],
    &["cli", "api"],
];

const INPUT: &[&[&str]] =
    &[&["syntax"], &["fields"], &["trace"], &["manifest", "timeline"], &["live", "node_list"], &["scenario"]];

const SCENARIO: &[&[&str]] = &[
    &["job_list", "lookup"],
    &["resolve"],
    &["files", "overrides", "swap"],
    &["workers"],
    &["assemble"],
    &["difference", "source"],
    &["branch", "check", "edits", "present"],
    &["redesign"],
];

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.contains("test") || name.contains("properties") {
            continue;
        }
        files.extend(if path.is_dir() { source_files(&path) } else { vec![path] });
    }
    files
}

/// The names that follow `prefix` in some code: one for `prefix::a::b`, and several for `prefix::{a, b}`.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let first_word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => names.extend(list.split(';').next().unwrap().split(',').map(first_word)),
            None => names.push(first_word(rest)),
        }
    }
    names
}

/// The imports that point the wrong way in one file, whose module path below the parent of the rows is `module`.
fn wrong_imports(rows: &[&[&str]], parent: &str, exports: &str, module: &[&str], code: &str) -> Vec<String> {
    let row_of = |name: &str| rows.iter().position(|row| row.contains(&name));
    let own_row = row_of(module[0]).unwrap_or_else(|| panic!("`{}` has no row", module[0]));
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut wrong = Vec::new();
    for name in [names_after(code, parent), names_after(code, &format!(" {}", "super::".repeat(module.len())))].concat()
    {
        // A name that the parent exports stands for the folder that it comes from.
        let is_export =
            |line: &&str| line.split(|c: char| !c.is_alphanumeric() && c != '_').skip(1).any(|word| word == name);
        let export =
            exports.split("pub use self::").skip(1).map(|rest| rest.split(';').next().unwrap()).find(is_export);
        let folder =
            if row_of(name).is_some() { name } else { export.map_or(name, |line| line.split("::").next().unwrap()) };
        if folder != module[0] && row_of(folder).is_some_and(|row| row >= own_row) {
            wrong.push(format!("{} imports {folder}", module.join("/")));
        }
    }
    wrong
}

#[test]
fn no_import_points_up() {
    let mut wrong = Vec::new();
    let read = |path| fs::read_to_string(repository(path)).unwrap();
    let of_input = read("src/input/mod.rs");
    for (rows, parent, root, exports) in [
        (CRATE, "crate::", "src/lib.rs", read("src/lib.rs")),
        (INPUT, "crate::input::", "src/input/mod.rs", of_input.clone()),
        (SCENARIO, "crate::input::scenario::", "src/input/scenario/mod.rs", String::new()),
        // The files of `scenario` can also reach each other through what `input` exports.
        (SCENARIO, "crate::input::", "src/input/scenario/mod.rs", of_input.replace("self::scenario::", "self::")),
    ] {
        let root = repository(root);
        let folder = root.parent().unwrap();
        for path in source_files(folder).into_iter().filter(|path| *path != root && !path.ends_with("main.rs")) {
            let relative = path.strip_prefix(folder).unwrap().with_extension("");
            let module: Vec<_> =
                relative.iter().filter_map(|part| part.to_str()).filter(|&part| part != "mod").collect();
            wrong.extend(wrong_imports(rows, parent, &exports, &module, &fs::read_to_string(&path).unwrap()));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn an_import_that_points_up_is_found_however_it_is_written() {
    let exports = "pub use self::scenario::source::{Request, Source};";
    let find = |code| wrong_imports(INPUT, "crate::input::", exports, &["trace", "csv"], code).len();
    let codes = ["use crate::input::manifest::Kind;", "use super::super::{fields, live};", "use crate::input::Source;"];
    assert_eq!(codes.map(find), [1, 1, 1]);
    assert_eq!(find("use crate::input::fields::pod; use super::live;"), 0);
}

#[test]
fn kueue_reads_neither_the_trace_nor_the_cluster_s_side_of_the_run() {
    for path in source_files(&repository("src/kueue")) {
        let code = fs::read_to_string(&path).unwrap();
        for forbidden in ["scenario.workloads", "scenario.shape_of", "scenario.behaviour_of", "rt.shared"] {
            assert!(!code.contains(forbidden), "{} has {forbidden}", path.display());
        }
    }
}
