//! Mutates the example traces. A reader may refuse the result, but never panics, and what it accepts
//! survives an import. Set `PROPTEST_CASES` and `PROPTEST_RNG_SEED` for a longer search.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::support::*;

const SPLINTERS: [&str; 44] = [
    "",
    " ",
    "\n",
    "\r",
    "\t",
    ",",
    ";",
    "|",
    "|#",
    "\"",
    "'",
    "=",
    "-",
    ".",
    ":",
    "+",
    "_[",
    "]",
    "{",
    "[",
    "0",
    "-1",
    "9",
    "1e308",
    "-1e308",
    "NaN",
    "inf",
    "never",
    "Unknown",
    "4294967295",
    "99999999999999999999",
    "9999-12-31T23:59:59",
    "0000-01-01",
    "31/12/99 1:00 PM",
    "1.234,5",
    "45352.37512",
    "99999-00:00:00",
    "é",
    "\u{a0}",
    "\0",
    "```",
    "------ ",
    "1E",
    "Total",
];
const SETTINGS: [&str; 7] = [
    "",
    "",
    "podSize: {cpu: 3}",
    "load: 0.001",
    "from: 1s, startAtZero: true",
    "decimal: comma, dateOrder: dayFirst",
    "columns: {runtime: off, wait: 3, end: 2, submit: {column: 2, unit: d}}",
];

#[derive(Clone, Debug)]
enum Edit {
    Splice(usize, &'static str),
    ReplaceWord(&'static str),
    DropLine,
    RepeatLine,
    CutShort,
}

fn edits() -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let edit = prop_oneof![
        4 => (0..4usize, select(&SPLINTERS[..])).prop_map(|(removed, text)| Edit::Splice(removed, text)),
        6 => select(&SPLINTERS[..]).prop_map(Edit::ReplaceWord),
        1 => select(vec![Edit::DropLine, Edit::RepeatLine, Edit::CutShort]),
    ];
    prop::collection::vec((any::<Index>(), edit), 1..5)
}

fn edited(sample: &str, edits: &[(Index, Edit)]) -> String {
    let mut text = sample.to_owned();
    for (place, edit) in edits {
        let at = text.floor_char_boundary(place.index(text.len() + 1));
        let around = |ends: &[char]| {
            text[..at].rfind(ends).map_or(0, |end| end + 1)..text[at..].find(ends).map_or(text.len(), |end| at + end)
        };
        let (range, new) = match *edit {
            Edit::Splice(removed, new) => (at..text.floor_char_boundary(at + removed), new.to_owned()),
            Edit::ReplaceWord(new) => (around(&['\n', ',', ';', '|', ' ', '=', '"']), new.to_owned()),
            Edit::DropLine => (around(&['\n']), String::new()),
            Edit::RepeatLine => (around(&['\n']), [&text[around(&['\n'])]; 2].join("\n")),
            Edit::CutShort => (at..text.len(), String::new()),
        };
        text.replace_range(range, &new);
    }
    text
}

fn survives(text: &str, settings: &str) -> Result<(), TestCaseError> {
    let Ok(trace) = read(text, settings) else { return Ok(()) };
    let raw = csv(&trace);
    let again = read(&raw, "").map_err(|error| TestCaseError::fail(format!("{error}\n{raw}")))?;
    prop_assert_eq!(again.rows.len(), trace.rows.len(), "{}", raw);
    for index in 0..trace.rows.len() {
        prop_assert!(trace.rows[index].submit.0 >= 0);
        prop_assert_eq!(again.workload(index), trace.workload(index), "{}", raw);
    }
    Ok(())
}

#[test]
fn a_stray_word_does_not_shift_the_fields_of_an_swf_job() {
    refuses(
        &SWF.replace("    2     60", "\u{a0}    2     60"),
        "",
        "t:5: a job of this log has 18 fields, and this line has 19",
    );
}

#[test]
fn a_name_that_is_only_a_no_break_space_is_no_name() {
    for text in [DUMP.replace("research", "\u{a0}"), DUMP.replace("job-waiting", "\u{a0}")] {
        assert!(!imported(&text, "").concat().contains('\u{a0}'));
    }
}

#[test]
fn a_job_called_total_is_kept() {
    let text = NATIVE.replace("preprocess", "Total");
    assert_eq!(imported(&text, "").len(), imported(NATIVE, "").len());
    warns(&text, "", "1 job: named like a row of totals");
}

#[test]
fn a_large_fractional_amount_reads_back() {
    survives("runtime,memory\n1,45352.37512Gi", "").unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn swf(edits in edits(), settings in select(&SETTINGS[..])) {
        survives(&edited(SWF, &edits), settings)?;
    }

    #[test]
    fn sacct(edits in edits(), settings in select(&SETTINGS[..]), has_header: bool) {
        survives(&edited(if has_header { SACCT } else { SACCT.split_once('\n').unwrap().1 }, &edits), settings)?;
    }

    #[test]
    fn native_csv(edits in edits(), settings in select(&SETTINGS[..])) {
        survives(&edited(NATIVE, &edits), settings)?;
    }

    #[test]
    fn mapped_csv(edits in edits()) {
        let columns = "{name: Job, submit: Submitted, runtime: {column: Minutes, unit: m}, queue: Account, cpu: GPUs}";
        survives(&edited(EXPORT, &edits), &format!("columns: {columns}, podSize: {{cpu: 8}}"))?;
    }

    #[test]
    fn json_lines_and_dumps(sample in select(vec![JSONL, DUMP]), edits in edits()) {
        survives(&edited(sample, &edits), "")?;
    }
}
