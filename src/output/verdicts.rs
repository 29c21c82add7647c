//! The verdicts on a run's expectations: for a terminal, and as JUnit XML.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::rows::excerpt;
use crate::analysis::expect::{Judgement, Outcome, Witness};
use crate::analysis::metrics::Measured;
use crate::text::words::printable;

pub struct Verdicts(Vec<Verdict>);

struct Verdict {
    expectation: String,
    judgement: Judgement,
    /// The part of the timeline that matters; empty for a pass or a metric.
    evidence: String,
}

impl Verdicts {
    pub fn new(witness: &Witness, measured: &Measured, baseline: Option<&Measured>) -> Verdicts {
        let scenario = measured.scenario;
        let verdicts =
            scenario.expectations.iter().zip(witness.judge(measured, baseline)).map(|(expectation, mut judgement)| {
                let rows = match judgement.outcome {
                    Outcome::Passed => Vec::new(),
                    _ => witness.evidence(&expectation.rule, &judgement, &scenario.names),
                };
                judgement.why = printable(&judgement.why);
                let evidence = if rows.is_empty() { String::new() } else { excerpt(&rows) };
                Verdict { expectation: printable(&expectation.text), judgement, evidence }
            });
        Verdicts(verdicts.collect())
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.0.iter().filter(|verdict| verdict.judgement.outcome == outcome).count()
    }

    pub fn all_passed(&self) -> bool {
        self.count(Outcome::Passed) == self.0.len()
    }

    /// `None` for a scenario with no expectations.
    pub fn paragraph(&self) -> Option<String> {
        let [passed, failed, not_reached] =
            [Outcome::Passed, Outcome::Failed, Outcome::NotReached].map(|outcome| self.count(outcome));
        let mut text = format!("Expectations: {passed} passed, {failed} failed, {not_reached} not reached\n");
        for Verdict { expectation, judgement, evidence } in &self.0 {
            let word = match judgement.outcome {
                Outcome::Passed => "passed",
                Outcome::Failed => "FAILED",
                Outcome::NotReached => "NOT REACHED",
            };
            text += &format!("  {word:<11}  {expectation}\n");
            for line in judgement.why.lines().chain(evidence.lines()) {
                text += &format!("{:15}{line}\n", "");
            }
        }
        (!self.0.is_empty()).then_some(text)
    }

    /// An expectation that was not reached is an error, so that no gate takes it for a pass.
    pub fn write_junit(&self, out: impl Write, suite: &str) -> io::Result<()> {
        let suite = printable(suite);
        let [tests, failures, errors] =
            [self.0.len(), self.count(Outcome::Failed), self.count(Outcome::NotReached)].map(|count| count.to_string());
        let totals = [("name", suite.as_str()), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
        let mut xml = Writer::new_with_indent(out, ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").with_attribute(("name", "kueue-sim")).write_inner_content(|xml| {
            let cases = |xml: &mut Writer<_>| self.0.iter().try_for_each(|verdict| verdict.write_case(xml, &suite));
            xml.create_element("testsuite").with_attributes(totals).write_inner_content(cases).map(drop)
        })?;
        writeln!(xml.get_mut())
    }
}

impl Verdict {
    fn write_case(&self, xml: &mut Writer<impl Write>, suite: &str) -> io::Result<()> {
        let case = xml.create_element("testcase").with_attributes([("classname", suite), ("name", &self.expectation)]);
        let (tag, kind) = match self.judgement.outcome {
            Outcome::Passed => return case.write_empty().map(drop),
            Outcome::Failed => ("failure", "failed"),
            Outcome::NotReached => ("error", "not reached"),
        };
        let problem = |xml: &mut Writer<_>| {
            let problem = xml.create_element(tag).with_attributes([("type", kind), ("message", &self.judgement.why)]);
            problem.write_text_content(BytesText::new(&self.evidence)).map(drop)
        };
        case.write_inner_content(problem).map(drop)
    }
}
