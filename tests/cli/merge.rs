//! `compare --shard` and `merge`.

use crate::support::{Sandbox, flaky_backlog};

fn shard(sandbox: &Sandbox, shard: &str, flags: &str) {
    sandbox.run(&format!("compare s.yaml --seeds 2 --shard {shard} {flags}")).exits(0);
}

#[test]
fn merged_shards_are_byte_for_byte_one_machines_results() {
    let sandbox = flaky_backlog();
    // Broken workloads make some runs stall, so that the common window is at stake too.
    let flags = "--set defaults.brokenRate=0.05";
    let whole = sandbox.run(&format!("compare s.yaml --seeds 2 {flags} --out whole")).exits(0).prints("stalled");
    for count in [1, 5, 13] {
        (0..count).for_each(|index| shard(&sandbox, &format!("{index}/{count}"), &format!("{flags} --out of-{count}")));
        let merged = sandbox.run(&format!("merge of-{count} --out merged")).exits(0);
        assert_eq!(merged.stdout, whole.stdout);
        assert_eq!(sandbox.files("merged"), sandbox.files("whole"));
    }
}

#[test]
fn missing_and_repeated_shards_are_refused() {
    let sandbox = flaky_backlog();
    shard(&sandbox, "1/3", "--out a");
    sandbox.run("merge a").exits(2).complains("missing shards: 0/3 and 2/3");
    sandbox.run("merge a a/shard-1-of-3.jsonl").exits(2).complains("shard 1/3 is repeated");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn shards_of_other_flags_or_files_are_refused() {
    let sandbox = flaky_backlog();
    shard(&sandbox, "0/2", "--out first");
    shard(&sandbox, "1/3", "--out count");
    shard(&sandbox, "1/2", "--out seed --seed 9");
    shard(&sandbox, "1/2", "--out set --set timeout=9m");
    sandbox.write("jobs.csv", sandbox.read("jobs.csv").replace("job-3,270", "job-3,271"));
    shard(&sandbox, "1/2", "--out trace");
    for other in ["count", "seed", "set", "trace"] {
        sandbox.run(&format!("merge first {other}")).exits(2).complains("mismatched shards");
    }
}

#[test]
fn a_damaged_shard_is_refused() {
    let sandbox = flaky_backlog();
    shard(&sandbox, "0/1", "--out a");
    let whole = sandbox.read("a/shard-0-of-1.jsonl");
    let without_last = &whole[..=whole.trim_end().rfind('\n').unwrap()];
    for damaged in [without_last, &whole[..whole.len() / 2], &whole.replace("\"seeds\":2", "\"seeds\":1")] {
        sandbox.write("damaged.jsonl", damaged);
        sandbox.run("merge damaged.jsonl").exits(2).complains("cut short or damaged");
    }
    sandbox.run("merge s.yaml").exits(2).complains("not a shard");
}

#[test]
fn shards_are_counted_from_zero() {
    flaky_backlog().run("compare s.yaml --shard 2/2").exits(2).complains("counted from 0");
}

#[test]
fn the_fingerprint_is_the_one_that_the_manual_lays_down() {
    let sandbox = flaky_backlog();
    sandbox.write("s.yaml", "{workloads: [{name: a, requests: {cpu: 1}, runtime: 1m}]}");
    shard(&sandbox, "0/2", "--vary timeout=1m --set blockAdmission=true --out a");
    let sum = |text: &str| {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
    };
    let flags =
        r#"[[],[],null,["blockAdmission=true"],[],null],["baseline","timeout=1m"],[0,2],[false,false,"10%,1m",[]]"#;
    let fingerprint = sum(&format!(r#"[["{}"],{flags}]"#, sum(&sandbox.read("s.yaml"))));
    assert!(sandbox.read("a/shard-0-of-2.jsonl").contains(&fingerprint));
}

#[test]
fn shards_of_two_versions_merge_with_a_warning() {
    let sandbox = flaky_backlog();
    shard(&sandbox, "0/2", "--out a");
    shard(&sandbox, "1/2", "--out a");
    let (path, version) = ("a/shard-1-of-2.jsonl", format!(r#""version":"{}""#, env!("CARGO_PKG_VERSION")));
    sandbox.write(path, sandbox.read(path).replacen(&version, r#""version":"99.0.0""#, 1));
    sandbox.run("merge a --out merged").exits(0).complains("and 99.0.0, which may simulate differently");
}
