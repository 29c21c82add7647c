//! Writes test cases as JUnit XML.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::analysis::expect::ExpectationOutcome;
use crate::text::words::printable;

pub struct JunitCase {
    pub name: String,
    pub outcome: ExpectationOutcome,
    /// The reason for the outcome, on one line.
    pub why: String,
    pub evidence: Vec<String>,
}

/// A case that was not reached is an error, so that no gate takes it for a pass.
pub fn write(out: &mut dyn Write, suite: &str, cases: &[JunitCase]) -> io::Result<()> {
    let suite = allowed(&printable(suite));
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let [tests, failures, errors] =
        [cases.len(), count(ExpectationOutcome::Failed), count(ExpectationOutcome::NotReached)]
            .map(|count| count.to_string());
    let totals = [("name", suite.as_str()), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attribute(("name", "kueue-sim")).write_inner_content(|xml| {
        let cases = |xml: &mut Writer<_>| cases.iter().try_for_each(|case| case.write(xml, &suite));
        xml.create_element("testsuite").with_attributes(totals).write_inner_content(cases).map(drop)
    })?;
    writeln!(xml.get_mut())
}

/// Escapes U+FFFE and U+FFFF, which XML cannot hold.
fn allowed(text: &str) -> String {
    text.replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}

impl JunitCase {
    /// A case that passes if `faults` is empty.
    pub fn failing_on(name: &str, faults: impl IntoIterator<Item = String>) -> JunitCase {
        let faults: Vec<_> = faults.into_iter().map(|fault| printable(&fault)).collect();
        JunitCase {
            name: printable(name),
            outcome: if faults.is_empty() { ExpectationOutcome::Passed } else { ExpectationOutcome::Failed },
            why: faults.first().cloned().unwrap_or_default(),
            evidence: faults,
        }
    }

    fn write(&self, xml: &mut Writer<impl Write>, suite: &str) -> io::Result<()> {
        let [name, why, evidence] = [&self.name, &self.why, &self.evidence.join("\n")].map(|text| allowed(text));
        let case = xml.create_element("testcase").with_attributes([("classname", suite), ("name", &name)]);
        let (tag, kind) = match self.outcome {
            ExpectationOutcome::Passed => return case.write_empty().map(drop),
            ExpectationOutcome::Failed => ("failure", "failed"),
            ExpectationOutcome::NotReached => ("error", "not reached"),
        };
        let problem = |xml: &mut Writer<_>| {
            let problem = xml.create_element(tag).with_attributes([("type", kind), ("message", &why)]);
            problem.write_text_content(BytesText::new(&evidence)).map(drop)
        };
        case.write_inner_content(problem).map(drop)
    }
}
