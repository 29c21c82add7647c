//! Parses text into nodes. JSON is a subset of YAML, so the YAML parser reads whatever `json.rs` leaves to it.

use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::IgnoredAny;

use super::{MapEntry, Node, Value, json};
use crate::input::syntax::{limits, text};
use crate::input::{Code, Diagnostic, Place, quoted};

/// Parses the documents of a text, and drops the empty ones. The text starts on the line after `origin`'s line.
pub fn parse(text: &str, origin: &Place) -> Result<Vec<Node>, Diagnostic> {
    let text = text::unfenced(text);
    if limits::VALUES.check(text.len()).is_err() {
        Builder::new(text, origin, true).count_values()?;
    }
    documents_of(text, origin, true)
        .or_else(|error| json_stream(text, origin).ok_or_else(|| likely_cause(text, origin, &error).unwrap_or(error)))
}

fn documents_of(text: &str, origin: &Place, counts_lines: bool) -> Result<Vec<Node>, Diagnostic> {
    match json::parse(text, origin, counts_lines) {
        Some(only) => Ok(vec![only]),
        None => Builder::new(text, origin, counts_lines).documents(),
    }
}

/// Receives a node, and whether the node is an item of a document's `items` and not a document.
type Receiver<'a> = &'a mut dyn FnMut(Node, bool) -> Result<(), Diagnostic>;

/// Hands over each item of a document's `items` as soon as it is parsed, and then the document without them. The tree
/// of a whole dump would take many times the dump's size.
pub fn stream(text: &str, origin: &Place, receiver: Receiver) -> Result<(), Diagnostic> {
    let builder = Builder { receiver: Some(receiver), ..Builder::new(text, origin, true) };
    builder.documents().map(drop).map_err(|error| match error.code {
        Code::Syntax | Code::BadValue => likely_cause(text, origin, &error).unwrap_or(error),
        _ => error,
    })
}

/// Parses JSON objects that follow one another, as `jq '.items[]'` prints them and kubectl reads them.
fn json_stream(text: &str, origin: &Place) -> Option<Vec<Node>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut documents, mut start, mut line) = (Vec::new(), 0, origin.line);
    while values.next().transpose().ok()?.is_some() {
        let part = &text[start..values.byte_offset()];
        documents.extend(documents_of(part, &origin.line(line), true).ok()?);
        (start, line) = (values.byte_offset(), line + part.matches('\n').count() as u32);
    }
    Some(documents)
}

/// Parses a single value, such as that of a flag or a cell. Every part of the value gets the same `place`.
pub fn parse_value(text: &str, place: &Place) -> Result<Node, Diagnostic> {
    match documents_of(text, place, false)?.as_slice() {
        [] => Ok(Node::null(place)),
        [only] => Ok(only.clone()),
        _ => Err(place.error("this holds several YAML documents").help("give one value")),
    }
}

fn is_null_word(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Whether this text, without quotes, would unset a key.
pub fn is_unset_word(text: &str) -> bool {
    is_null_word(text) || text == "none"
}

/// Looks near a parse error for a common mistake, such as a tab or an unrendered template, that explains the error
/// better than the parser's message does.
fn likely_cause(text: &str, origin: &Place, error: &Diagnostic) -> Option<Diagnostic> {
    let failed_at = error.place.as_ref()?.line.saturating_sub(origin.line);
    let mut near = (1..).zip(text.lines()).skip(failed_at.saturating_sub(3) as usize).take(4);
    near.find_map(|(number, line)| Some(fault_in(line)?.code(Code::Syntax).at(&origin.line(origin.line + number))))
}

fn fault_in(line: &str) -> Option<Diagnostic> {
    let content = line.trim_start();
    let (cause, fix) = if content.starts_with('#') {
        return None;
    } else if ["{{", "{%", "%{", "${", "<%"].iter().any(|mark| line.contains(mark)) {
        return Some(unrendered());
    } else if line.contains('\u{a0}') {
        ("this line has a no-break space, as text copied from a web page does", "type an ordinary space in its place")
    } else if content.starts_with("//") || content.starts_with("/*") {
        ("neither YAML nor JSON has comments of this kind", "start it with #, or take it out")
    } else if line.starts_with('\t') && !content.starts_with(['"', '{', '}', '[', ']']) {
        ("this line is indented with a tab, which YAML does not allow", "indent with spaces")
    } else {
        return None;
    };
    Some(Diagnostic::error(cause).help(fix))
}

pub fn unrendered() -> Diagnostic {
    Diagnostic::error("this is a template that has not been rendered").help(
        "render it first (helm template, kustomize build, envsubst), or export the objects with kubectl get -o yaml",
    )
}

/// Builds nodes from the YAML parser's events.
struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    origin: &'a Place,
    counts_lines: bool,
    anchors: FxHashMap<usize, Node>,
    aliased: u64,
    keys: Keys,
    receiver: Option<Receiver<'a>>,
    /// How many nodes have been built since one was last handed to `receiver`.
    held: u64,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, origin: &'a Place, counts_lines: bool) -> Self {
        let events = Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
        let (anchors, aliased, keys, receiver, held) = Default::default();
        Builder { events, origin, counts_lines, anchors, aliased, keys, receiver, held }
    }

    fn documents(mut self) -> Result<Vec<Node>, Diagnostic> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                None => return Ok(documents),
                Some((Event::DocumentStart { .. }, _)) => {
                    if let Some(document) = self.node(0, false)?.filter(|node| !node.is_null()) {
                        documents.extend(self.hand_over(document, false)?);
                    }
                }
                Some(_) => {}
            }
        }
    }

    /// Gives the node to the receiver, or else back to the caller.
    fn hand_over(&mut self, node: Node, is_item: bool) -> Result<Option<Node>, Diagnostic> {
        let Some(receiver) = &mut self.receiver else { return Ok(Some(node)) };
        self.held = 0;
        receiver(node, is_item).map(|()| None)
    }

    /// Checks the limit on values without building nodes, since a document at the limit takes gigabytes. Syntax errors
    /// are left for `documents` to report.
    fn count_values(mut self) -> Result<(), Diagnostic> {
        let mut values = 0_u64;
        while let Ok(Some((event, place))) = self.next() {
            let is_value = matches!(
                event,
                Event::Scalar { .. } | Event::SequenceStart { .. } | Event::MappingStart { .. } | Event::Alias { .. }
            );
            values += u64::from(is_value);
            limits::VALUES.check(values).map_err(|error| error.at(&place))?;
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<(Event<'a>, Place)>, Diagnostic> {
        let event = self.events.next().transpose().map_err(|error| self.malformed(&error))?;
        Ok(event.map(|(event, span)| (event, self.place(&span.start))))
    }

    fn place(&self, marker: &Marker) -> Place {
        if self.counts_lines { place_in(self.origin, marker.line() as u32, marker.col()) } else { self.origin.clone() }
    }

    fn malformed(&self, error: &ScanError) -> Diagnostic {
        let place = self.place(error.marker());
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return limits::NESTING.passed().at(&place);
        }
        place
            .error(format!("this is not valid YAML or JSON: {}", error.info()))
            .help("check the indentation (spaces, no tabs), brackets and quotes here and just above")
            .code(Code::Syntax)
    }

    /// Builds the next node. `None` at the end of a list or a map. `is_items` says that it is a document's `items`.
    fn node(&mut self, depth: u64, is_items: bool) -> Result<Option<Node>, Diagnostic> {
        let Some((event, place)) = self.next()? else { return Ok(None) };
        limits::NESTING.check(depth).and(limits::VALUES.check(self.held)).map_err(|error| error.at(&place))?;
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. }) && tag.is_none();
                if plain && is_null_word(&value) { Value::Null } else { Value::Scalar { text: value.into(), plain } }
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.node(depth + 1, false)? {
                    items.extend(if is_items { self.hand_over(item, true)? } else { Some(item) });
                }
                Value::List(Arc::new(items))
            }
            Event::MappingStart { .. } => Value::Map(Arc::new(self.entries(depth + 1)?)),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, depth).map_err(|error| error.at(&place))?,
            _ => return Ok(None),
        };
        let node = Node { place, value };
        self.held += 1;
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        Ok(Some(node))
    }

    fn alias(&mut self, anchor: usize, depth: u64) -> Result<Value, Diagnostic> {
        let node = self.anchors.get(&anchor).ok_or_else(|| Diagnostic::error("an alias refers to what holds it"))?;
        count_repeated(node, depth, &mut self.aliased)?;
        Ok(node.value.clone())
    }

    fn entries(&mut self, depth: u64) -> Result<Vec<MapEntry>, Diagnostic> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        while let Some(key) = self.node(depth, false)? {
            let value =
                self.node(depth, depth == 1 && key.text() == Some("items"))?.map_or(Value::Null, |node| node.value);
            let value = Node { place: key.place.clone(), value };
            match key.value {
                Value::Scalar { text, plain: true } if &*text == "<<" => merged.push(value),
                Value::Scalar { text, .. } => entries.push((self.keys.shared(&text), value)),
                _ => return Err(key.error("a key must be text").help("put it in quotes")),
            }
        }
        if let Some((key, again)) = repeated_key(&entries) {
            return Err(again
                .error(format!("the key {} is given twice", quoted(key)))
                .help("keep one; if these are two objects, put a line with --- between them"));
        }
        if !merged.is_empty() {
            let mut seen: FxHashSet<_> = entries.iter().map(|(key, _)| key.clone()).collect();
            for source in merged.iter().flat_map(|node| std::iter::once(node).chain(node.items())) {
                entries.extend(source.entries().iter().filter(|(key, _)| seen.insert(key.clone())).cloned());
            }
        }
        entries.shrink_to_fit();
        Ok(entries)
    }
}

/// Interns keys, to save memory: the items of a long list repeat the same few keys.
#[derive(Default)]
pub(super) struct Keys(FxHashSet<Arc<str>>);

impl Keys {
    pub fn shared(&mut self, key: &str) -> Arc<str> {
        if let Some(known) = self.0.get(key) {
            return known.clone();
        }
        let key = Arc::<str>::from(key);
        self.0.insert(key.clone());
        key
    }
}

/// The place that is `indent` characters into a line of a text. A text inside another file, such as the Configuration
/// in a ConfigMap, has lost its indentation and so its columns.
pub(super) fn place_in(origin: &Place, line: u32, indent: usize) -> Place {
    let column = if origin.line == 0 { indent as u32 + 1 } else { 0 };
    Place { column, ..origin.line(origin.line + line) }
}

/// The first entry whose key an earlier entry has.
pub(super) fn repeated_key(entries: &[MapEntry]) -> Option<&MapEntry> {
    // Comparing a few keys with one another costs less than hashing them.
    if entries.len() <= 12 {
        let is_repeat = |&index: &usize| entries[..index].iter().any(|(key, _)| *key == entries[index].0);
        return (1..entries.len()).find(is_repeat).map(|index| &entries[index]);
    }
    let mut seen = FxHashSet::default();
    entries.iter().find(|(key, _)| !seen.insert(key.clone()))
}

/// Checks an aliased node against the limits, as if it were written out. Each 64 bytes of text count as one more value.
fn count_repeated(node: &Node, depth: u64, count: &mut u64) -> Result<(), Diagnostic> {
    let key_bytes: usize = node.entries().iter().map(|(key, _)| key.len()).sum();
    *count += 1 + (node.text().map_or(key_bytes, str::len) / 64) as u64;
    limits::ALIASED_VALUES.check(*count)?;
    limits::NESTING.check(depth)?;
    let mut children = node.items().iter().chain(node.entries().iter().map(|(_, value)| value));
    children.try_for_each(|child| count_repeated(child, depth + 1, count))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn documents(text: &str) -> Result<Vec<Node>, Diagnostic> {
        parse(text, &Place::named("file"))
    }

    fn fault(text: &str) -> String {
        documents(text).unwrap_err().to_string()
    }

    #[test]
    fn text_that_looks_like_a_number_is_written_back_unchanged() {
        let node = &documents("[6214e9, 103959, 0.10, 007, 1.5, '2', no, true, ~]").unwrap()[0];
        assert_eq!(node.to_json(), json!(["6214e9", 103959, "0.10", "007", 1.5, "2", "no", true, null]));
    }

    #[test]
    fn aliases_and_merge_keys_are_followed() {
        let node = &documents("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}").unwrap()[0];
        assert_eq!(node.get("b").unwrap().to_json(), json!({"y": 3, "x": 1}));
    }

    #[test]
    fn a_repeated_key_is_refused_at_its_line() {
        assert!(fault("a: 1\nb: 2\na: 3").starts_with("file:3: the key `a` is given twice"));
    }

    #[test]
    fn an_alias_bomb_and_deep_nesting_meet_their_limits() {
        let levels: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
        assert!(fault(&format!("a0: &a0 [x]\n{levels}")).contains("YAML aliases"));
        assert!(fault(&"[".repeat(100_000)).contains("levels of nesting"));
        assert!(fault("&a [*a]").contains("refers to what holds it"));
    }

    #[test]
    fn templates_are_named_as_such() {
        for text in
            ["a: 1\nname: {{ .Values.name }}", "a: 1\n{{- if .Values.on }}\nb: 2", "a: 1\n%{ for x in y }\nb: 2"]
        {
            assert!(fault(text).starts_with("file:2: this is a template"), "{}", fault(text));
        }
    }

    #[test]
    fn what_pasting_leaves_is_dropped_or_named() {
        assert_eq!(documents("```yaml\na: 1\n```\n").unwrap()[0].get("a").unwrap().place.line, 2);
        assert!(fault("a: 1\nb:\u{a0}2\nc: 3").starts_with("file:2: this line has a no-break space"));
        assert!(fault("a:\n\tb: 2").starts_with("file:2: this line is indented with a tab"));
        assert!(fault("// note\n{\n\"a\": 1}").starts_with("file:1: neither YAML nor JSON has comments"));
    }

    #[test]
    fn json_objects_may_follow_one_another() {
        let lines: Vec<_> =
            documents("{\n\"a\": 1\n}\n{\"a\": 2}\n").unwrap().iter().map(|each| each.place_of("a").line).collect();
        assert_eq!(lines, [2, 4]);
    }

    fn any_json() -> impl Strategy<Value = String> {
        let scalar = r#"null|true|-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,2})?([eE][-+]?[0-9])?|"([a :,#\]}~]|\\[nt"\\/]|\\u003c|null){0,4}""#;
        let gap = "( |\n|\r\n|\r){0,2}";
        let lists_and_maps = move |inner: BoxedStrategy<String>| {
            let parts = prop::collection::vec((gap, "<<|[a-c]?", gap, inner, gap), 0..4);
            (parts, any::<bool>()).prop_map(|(parts, is_map)| {
                let part = |(index, (a, key, b, value, c))| match is_map {
                    true => format!("{a}\"{key}{index}\":{b}{value}{c}"),
                    false => format!("{a}{value}{c}"),
                };
                let parts = parts.into_iter().enumerate().map(part).collect::<Vec<_>>().join(",");
                if is_map { format!("{{{parts}}}") } else { format!("[{parts}]") }
            })
        };
        lists_and_maps(scalar.prop_recursive(3, 20, 4, lists_and_maps).boxed())
    }

    proptest! {
        #[test]
        fn both_parsers_give_the_same_nodes_and_places(text in any_json(), line in 0..2_u32, counts_lines: bool) {
            let origin = Place::named("file").line(line);
            let of_yaml = Builder::new(&text, &origin, counts_lines).documents().unwrap().pop();
            prop_assert_eq!(format!("{:?}", json::parse(&text, &origin, counts_lines)), format!("{of_yaml:?}"));
        }

        #[test]
        fn a_value_on_one_line_reads_back(text in "[-a-c0-9 ,:#\"'\\[\\]{}&*!|%~.\n]{0,30}") {
            let place = Place::named("flag");
            if let Ok(node) = parse_value(&text, &place) {
                prop_assert_eq!(parse_value(&node.flow(), &place).map(|again| again.flow()), Ok(node.flow()));
            }
        }
    }
}
