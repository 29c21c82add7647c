//! What all commands share.

use crate::support::Sandbox;

#[test]
fn the_version_names_the_kueue_release() {
    Sandbox::new().run("--version").exits(0).prints("Kueue v0.19.2");
}

#[test]
fn help_has_examples_and_the_exit_codes() {
    Sandbox::new().run("--help").exits(0).prints("kueue-sim compare -f").prints("results could not be written");
}

#[test]
fn bad_usage_exits_2() {
    Sandbox::new().run("--no-such-flag").exits(2).complains("--no-such-flag");
}
