//! The manual's commands run, and its checked-in results are current.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, repository};

fn copy(sandbox: &Sandbox, folder: &str) {
    for entry in fs::read_dir(repository(folder)).unwrap().map(Result::unwrap) {
        let name = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() { copy(sandbox, &name) } else { sandbox.write(&name, fs::read(entry.path()).unwrap()) }
    }
}

fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    ["scenarios", "traces", "tests/recordings/lifecycle/limit-two"].iter().for_each(|folder| copy(&sandbox, folder));
    sandbox
}

/// The lines of a page's fenced blocks in that language.
fn fenced<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks =
        page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    blocks.flat_map(str::lines).collect()
}

fn pages() -> Vec<std::path::PathBuf> {
    let folders = ["docs", "docs/guides", "docs/reference"].into_iter();
    let docs = folders.flat_map(|folder| fs::read_dir(repository(folder)).unwrap()).map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain([repository("README.md")]).collect()
}

#[test]
fn every_command_in_the_docs_runs() {
    let mut commands = 0;
    for path in pages() {
        let (page, sandbox) = (fs::read_to_string(&path).unwrap(), checkout());
        let mut printed = String::new();
        for line in fenced(&page, "sh") {
            let arguments = line.strip_prefix("kueue-sim ").or_else(|| line.strip_prefix("cargo run --release -- "));
            let Some(arguments) = arguments else {
                assert!(line.starts_with("cargo "), "{}: cannot run `{line}`", path.display());
                continue;
            };
            let output = sandbox.run(arguments);
            assert_eq!(
                output.code,
                Some(line.ends_with("# exits 1").into()),
                "{}: {line}\n{}",
                path.display(),
                output.stderr
            );
            commands += 1;
            printed += &output.stdout;
        }
        for line in fenced(&page, "console") {
            assert!(printed.contains(line), "{} shows `{line}`, and its commands print:\n{printed}", path.display());
        }
    }
    assert!(commands > 20);
}

#[test]
fn every_link_in_the_docs_leads_to_a_file() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.starts_with("http")) {
            assert!(path.parent().unwrap_or(Path::new(".")).join(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_readme_s_example_and_its_results_are_current() {
    let sandbox = checkout();
    let output = sandbox.run("compare scenarios/stock-out.yaml").exits(0);
    for line in fenced(&fs::read_to_string(repository("README.md")).unwrap(), "console") {
        assert!(output.stdout.contains(line), "the README shows `{line}`, and the command prints:\n{}", output.stdout);
    }
    for (name, fresh) in sandbox.files("results/stock-out") {
        let kept = fs::read_to_string(repository(&format!("results/stock-out/{name}"))).unwrap_or_default();
        assert!(kept == fresh, "{name} is out of date: run `cargo run -- compare scenarios/stock-out.yaml`");
    }
}

#[test]
fn the_forecasts_in_the_guide_are_current() {
    let (page, sandbox) = (fs::read_to_string(repository("docs/guides/forecasting.md")).unwrap(), checkout());
    let commands = fenced(&page, "sh").into_iter().take(3).filter_map(|line| line.strip_prefix("kueue-sim "));
    let printed: String = commands.map(|command| sandbox.run(command).exits(0).stdout).collect();
    for line in fenced(&page, "console") {
        assert!(printed.contains(line), "the guide shows `{line}`, and the commands print:\n{printed}");
    }
}
