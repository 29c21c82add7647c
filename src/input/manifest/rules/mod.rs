//! Checks manifests against rules that a cluster enforces, but that a simulation does not need.
//!
//! A fault that makes a run impossible is an error where the object is resolved. For the faults found here, `validate`
//! refuses the manifest, and a run warns and goes on.

mod syntax;

use rustc_hash::FxHashSet;

use crate::input::syntax::document::{Node, Value};
use crate::input::syntax::suggest;
use crate::input::{Code, Diagnostic, Place, quoted};

pub use syntax::Syntax;

/// The most faults, and the most gaps, that are kept. More would only bury the first.
const MOST_REFUSALS: usize = 20;

/// Paths, each with the rules for the value that it leads to. Spaces separate the steps of a path, since a key may hold
/// dots. A step is a key, several keys separated by `|`, or `*` for every item or value.
pub type Rules = [(&'static str, &'static [Rule])];

#[derive(Clone, Copy)]
pub enum Rule {
    /// Text of that form.
    Is(Syntax),
    /// As `Is`, or empty.
    MayBe(Syntax),
    /// A scalar that YAML does not read as a number or a boolean.
    Text,
    /// A whole number in this inclusive range, without quotes.
    Whole(i64, i64),
    /// A number without quotes.
    Number,
    /// `true` or `false`, without quotes.
    Switch,
    /// A whole number, or text.
    Amount,
    /// One of these words. Here and in the rules below, spaces separate the words.
    OneOf(&'static str),
    /// At most this many characters, items or entries.
    Most(usize),
    List,
    /// No two items agree in all these keys; with none, no two are equal.
    Distinct(&'static str),
    /// A map with no other keys.
    Only(&'static str),
    Needs(&'static str),
    /// No key of the map is a misspelling of one of these. Kubernetes adds keys with every release, so other keys pass.
    Spelt(&'static str),
    /// The form of a map's keys.
    Keys(Syntax),
    /// More rules, with paths from here.
    Each(&'static Rules),
    Test(fn(&Node, &mut Refusals)),
}

use Rule::*;

pub const INT32: Rule = Whole(i32::MIN as i64, i32::MAX as i64);
pub const COUNT: Rule = Whole(0, i32::MAX as i64);
pub const LABELS: Rule = Each(&[("", &[Keys(Syntax::LabelKey)]), ("*", &[Is(Syntax::LabelValue)])]);

pub const METADATA: Rule = Each(&[
    ("name", &[MayBe(Syntax::Subdomain)]),
    ("namespace", &[MayBe(Syntax::DnsLabel)]),
    ("labels", &[LABELS]),
    ("annotations *", &[Text]),
]);

/// A test of one label, in a selector or an affinity.
pub const EXPRESSION: Rule = Each(&[("", &[Needs("key operator"), Test(operands)]), ("key", &[Is(Syntax::LabelKey)])]);

pub const SELECTOR: Rule = Each(&[
    ("matchLabels", &[LABELS]),
    ("matchExpressions *", &[EXPRESSION]),
    ("matchExpressions * operator", &[OneOf("In NotIn Exists DoesNotExist")]),
    ("matchExpressions * values *", &[Is(Syntax::LabelValue)]),
]);

pub const TOLERATION: Rule = Each(&[
    ("", &[Test(toleration_seconds)]),
    ("key", &[MayBe(Syntax::LabelKey)]),
    ("value", &[Is(Syntax::LabelValue)]),
    ("tolerationSeconds", &[Whole(i64::MIN, i64::MAX)]),
]);

fn operands(expression: &Node, found: &mut Refusals) {
    match (expression.text_at("operator").unwrap_or_default(), expression.items_at("values").len()) {
        (operator @ ("In" | "NotIn"), 0) => found.add(expression, format!("`{operator}` has no `values`"), "list some"),
        (operator @ ("Exists" | "DoesNotExist"), 1..) => {
            found.add(expression, format!("`{operator}` has `values`"), "take them out, or use In or NotIn");
        }
        (operator @ ("Gt" | "Lt"), 0 | 2..) => {
            found.add(expression, format!("`{operator}` needs one value"), "give one")
        }
        _ => {}
    }
}

fn toleration_seconds(toleration: &Node, found: &mut Refusals) {
    if toleration.get("tolerationSeconds").is_some() && toleration.text_at("effect") != Some("NoExecute") {
        found.add(toleration, "`tolerationSeconds` goes only with `effect: NoExecute`", "take it out");
    }
}

/// The error for what the API server or a webhook would not take.
pub fn cluster_refuses(place: &Place, why: impl std::fmt::Display) -> Diagnostic {
    place.error(format!("a cluster would refuse this: {why}")).code(Code::Refused)
}

/// The reasons for which a cluster would refuse the manifests, each message once.
#[derive(Clone, Debug, Default)]
pub struct Refusals {
    pub faults: Vec<Diagnostic>,
    /// Missing fields that a cluster requires, but that a manifest written only for a simulation may leave out.
    pub gaps: Vec<Diagnostic>,
}

impl Refusals {
    pub fn add(&mut self, node: &Node, why: impl std::fmt::Display, fix: impl Into<String>) {
        keep(&mut self.faults, cluster_refuses(&node.place, why).help(fix));
    }

    /// Adds the fault of a name that the release does not know, and that a run therefore ignores.
    pub fn add_unknown(&mut self, node: &Node, why: impl std::fmt::Display, fix: impl Into<String>) {
        keep(&mut self.faults, cluster_refuses(&node.place, why).help(fix).code(Code::UnknownName));
    }

    pub fn add_gap(&mut self, node: &Node, why: impl std::fmt::Display) {
        let error = cluster_refuses(&node.place, why);
        keep(&mut self.gaps, error.help("add it before you apply the file; a run does not need it"));
    }

    pub fn extend(&mut self, more: Refusals) {
        for error in more.faults {
            keep(&mut self.faults, error);
        }
        for error in more.gaps {
            keep(&mut self.gaps, error);
        }
    }

    /// The faults as the warnings that a run prints.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let message = |error: &Diagnostic| match error.code {
            Code::UnknownName => format!("{}; it is ignored", error.message),
            _ => format!("{}; it is simulated as written", error.message),
        };
        self.faults.iter().map(move |error| error.clone().with_message(message(error)).into_warning())
    }

    pub fn check(&mut self, node: &Node, rules: &Rules) {
        self.apply_all(node, "", rules);
    }

    fn apply_all(&mut self, node: &Node, key: &str, rules: &Rules) {
        for (path, rules) in rules.iter() {
            self.follow(node, key, path, rules);
        }
    }

    /// Applies `rules` to the values at `path` below `node`. `key` is the last key that led to `node`.
    fn follow(&mut self, node: &Node, key: &str, path: &str, rules: &[Rule]) {
        match path.split_once(' ').unwrap_or((path, "")) {
            _ if node.is_null() => {}
            ("", _) => rules.iter().for_each(|&rule| self.apply(node, key, rule)),
            ("*", rest) => {
                for item in node.items().iter() {
                    self.follow(item, key, rest, rules);
                }
                for (key, value) in node.entries().iter() {
                    self.follow(value, key, rest, rules);
                }
            }
            (keys, rest) => {
                for (key, value) in keys.split('|').filter_map(|key| Some((key, node.get(key)?))) {
                    self.follow(value, key, rest, rules);
                }
            }
        }
    }

    fn apply(&mut self, node: &Node, key: &str, rule: Rule) {
        let text = node.text().unwrap_or_default();
        let is = |what: &str| match node.text() {
            Some(text) => format!("{} in {} is {what}", quoted(text), quoted(key)),
            None => format!("{} is {what}", quoted(key)),
        };
        let is_whole = || number(node).is_some_and(|number| number.fract() == 0.0);
        match rule {
            Text | Is(_) | MayBe(_) if node.text().is_none() => self.add(node, is("not text"), "give one value"),
            Is(syntax) | MayBe(syntax) if !(syntax.allows(text) || text.is_empty() && matches!(rule, MayBe(_))) => {
                let (name, fix) = syntax.words();
                self.add(node, is(&format!("not a valid {name}")), fix);
            }
            Text | Is(_) | MayBe(_) if number(node).is_some() || is_switch(node) => {
                self.add(node, is("not text to YAML"), format!("put it in quotes: {text:?}"));
            }
            Whole(..) if !is_whole() => {
                self.add(node, is("not a whole number"), "write one, with no unit and no quotes")
            }
            Whole(least, most) if number(node).is_some_and(|number| number < least as f64 || number > most as f64) => {
                self.add(node, is("out of range"), format!("give {least} to {most}"));
            }
            Number if number(node).is_none() => self.add(node, is("not a number"), "write one, with no quotes"),
            Switch if !is_switch(node) => self.add(node, is("not a boolean"), "write true or false, with no quotes"),
            Amount if number(node).is_some() && !is_whole() => {
                self.add(node, is("a fraction without quotes"), format!("put it in quotes: {text:?}"));
            }
            OneOf(words) if !words.split(' ').any(|word| word == text) => {
                let fix = suggest::unknown("value", text, words.split(' ')).help.take();
                self.add(node, is("not one of its values"), fix.unwrap_or_default());
            }
            Most(most) if text.chars().count() > most => {
                self.add(node, is("too long"), format!("keep it to {most} characters"));
            }
            Most(most) if node.items().len() + node.entries().len() > most => {
                self.add(node, format!("{} has more than {most} entries", quoted(key)), format!("keep {most} at most"));
            }
            List if !node.is_list() => self.add(node, is("not a list"), "put the items in [brackets]"),
            Distinct(keys) => self.check_distinct(node, key, keys),
            Only(_) if !node.is_map() => self.add(node, is("not a map"), "give it keys and values"),
            Only(known) => {
                for (each, value) in node.entries().iter().filter(|(key, _)| !known.split(' ').any(|own| own == &**key))
                {
                    let fix = suggest::unknown("key", each, known.split(' ')).help.take();
                    self.add(value, format!("{} has no field {}", quoted(key), quoted(each)), fix.unwrap_or_default());
                }
            }
            Spelt(known) => {
                for (each, value) in node.entries() {
                    if let Some(meant) = suggest::nearest(each, known.split(' ')).filter(|&meant| meant != &**each) {
                        self.add(value, format!("unknown key {}", quoted(each)), format!("did you mean `{meant}`?"));
                    }
                }
            }
            Needs(keys) => {
                for needed in keys.split(' ').filter(|key| node.get(key).is_none_or(|value| value.text() == Some(""))) {
                    self.add_gap(node, format!("`{needed}` is missing"));
                }
            }
            Keys(syntax) => {
                for (each, value) in node.entries().iter().filter(|(key, _)| !syntax.allows(key)) {
                    let (name, fix) = syntax.words();
                    self.add(value, format!("{} in {} is not a valid {name}", quoted(each), quoted(key)), fix);
                }
            }
            Each(rules) => self.apply_all(node, key, rules),
            Test(test) => test(node, self),
            _ => {}
        }
    }

    fn check_distinct(&mut self, list: &Node, name: &str, keys: &str) {
        let mut seen = FxHashSet::default();
        for item in list.items() {
            let parts: Vec<_> = keys.split(' ').filter_map(|key| item.text_at(key).or(item.text())).collect();
            if !parts.is_empty() && !seen.insert(parts.clone()) {
                self.add(item, format!("{} has {} twice", quoted(name), quoted(&parts.join(" "))), "keep one");
            }
        }
    }
}

fn keep(kept: &mut Vec<Diagnostic>, error: Diagnostic) {
    if kept.len() < MOST_REFUSALS && kept.iter().all(|each| each.message != error.message) {
        kept.push(error);
    }
}

fn bare(node: &Node) -> Option<&str> {
    if let Value::Scalar { text, plain: true } = &node.value { Some(text) } else { None }
}

fn number(node: &Node) -> Option<f64> {
    bare(node)?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Whether the node is a boolean in YAML 1.1, which Kubernetes reads.
fn is_switch(node: &Node) -> bool {
    let words = ["true", "false", "yes", "no", "on", "off", "y", "n"];
    bare(node).is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text)))
}
