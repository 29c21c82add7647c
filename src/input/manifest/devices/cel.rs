//! Evaluates the usual CEL selectors of devices: comparisons of the driver, attributes and capacity, joined by `&&`,
//! `||` and `!`.

use std::cmp::Ordering;

use super::Device;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;

/// Bounds the depth of recursion.
const MOST_TOKENS: usize = 300;
/// The binary operators, from the loosest binding to the tightest.
const OPERATORS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">=", "in"]];
const FUNCTIONS: [&str; 3] = ["has", "quantity", "semver"];
const METHODS: [&str; 6] = ["compareTo", "isGreaterThan", "isLessThan", "startsWith", "endsWith", "contains"];

pub enum Selector<'a> {
    Literal(Value<'a>),
    /// An operator, a function or a method, with its operands. `.` stands for a field or an index, and `[` for a list.
    Call(&'a str, Vec<Selector<'a>>),
}

#[derive(Clone, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    Int(i64),
    Text(&'a str),
    Quantity(Quantity),
    Version(Vec<u64>),
    List(Vec<Value<'a>>),
    Device,
    /// The device's `attributes` or `capacity`: all of it, or the entries of one domain.
    Map(&'a str, Option<&'a str>),
}

/// `None` for a character that no known form has, or a string with an escape.
fn tokens(mut text: &str) -> Option<Vec<&str>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '\'' | '"' => text[1..].find(first)? + 2,
            _ if is_word(first) || first == '-' => text[1..].find(|c| !is_word(c)).map_or(text.len(), |end| end + 1),
            _ if OPERATORS.concat().iter().any(|each| each.len() == 2 && text.starts_with(each)) => 2,
            _ if "()[].,!<>".contains(first) => 1,
            _ => return None,
        };
        tokens.push(Some(&text[..length]).filter(|token| !token.contains('\\'))?);
        text = text[length..].trim_start();
    }
    Some(tokens).filter(|tokens| tokens.len() <= MOST_TOKENS)
}

struct Parser<'a>(std::iter::Peekable<std::vec::IntoIter<&'a str>>);

impl<'a> Parser<'a> {
    fn binary(&mut self, loosest: usize) -> Option<Selector<'a>> {
        let mut left = self.operand()?;
        while let Some(level) = self.0.peek().and_then(|next| OPERATORS.iter().position(|each| each.contains(next)))
            && level >= loosest
        {
            left = Selector::Call(self.0.next()?, vec![left, self.binary(level + 1)?]);
        }
        Some(left)
    }

    fn items(&mut self, mut items: Vec<Selector<'a>>, end: &str) -> Option<Vec<Selector<'a>>> {
        loop {
            items.push(self.binary(0)?);
            if self.0.next_if_eq(&",").is_none() {
                return (self.0.next()? == end).then_some(items);
            }
        }
    }

    fn operand(&mut self) -> Option<Selector<'a>> {
        let mut operand = match self.0.next()? {
            "!" => return Some(Selector::Call("!", vec![self.operand()?])),
            "(" => self.items(Vec::new(), ")").filter(|items| items.len() == 1)?.pop()?,
            "[" => Selector::Call("[", self.items(Vec::new(), "]")?),
            "device" => Selector::Literal(Value::Device),
            word @ ("true" | "false") => Selector::Literal(Value::Bool(word == "true")),
            name if FUNCTIONS.contains(&name) && self.0.next()? == "(" => {
                Selector::Call(name, self.items(Vec::new(), ")")?)
            }
            text if text.starts_with(['\'', '"']) => Selector::Literal(Value::Text(&text[1..text.len() - 1])),
            number => Selector::Literal(Value::Int(number.parse().ok()?)),
        };
        while let Some(mark) = self.0.next_if(|next| matches!(*next, "." | "[")) {
            if mark == "[" {
                operand = Selector::Call(".", self.items(vec![operand], "]")?);
                continue;
            }
            let name = self.0.next()?;
            operand = match self.0.next_if_eq(&"(") {
                None => Selector::Call(".", vec![operand, Selector::Literal(Value::Text(name))]),
                Some(_) if METHODS.contains(&name) => Selector::Call(name, self.items(vec![operand], ")")?),
                Some(_) => return None,
            };
        }
        Some(operand)
    }
}

impl<'a> Selector<'a> {
    /// `None` for an expression that has a form which is not known here.
    pub fn parse(text: &'a str) -> Option<Selector<'a>> {
        let mut parser = Parser(tokens(text.trim())?.into_iter().peekable());
        parser.binary(0).filter(|_| parser.0.next().is_none())
    }

    /// `None` where CEL gives an error, as for an attribute that the device lacks.
    pub fn matches(&self, device: &Device<'a>) -> Option<bool> {
        if let Value::Bool(holds) = self.value(device)? { Some(holds) } else { None }
    }

    fn value(&self, device: &Device<'a>) -> Option<Value<'a>> {
        let (name, operands) = match self {
            Selector::Literal(value) => return Some(value.clone()),
            Selector::Call(name, operands) => (*name, operands),
        };
        match (name, &operands[..]) {
            ("has", [field]) => Some(Value::Bool(field.value(device).is_some())),
            // In CEL, an operand that decides the result hides an error in the other operand.
            ("&&" | "||", [left, right]) => {
                let (deciding, both) = (name == "||", [left.matches(device), right.matches(device)]);
                if both.contains(&Some(deciding)) { Some(deciding) } else { both[0].and(both[1]) }.map(Value::Bool)
            }
            _ => call(name, &operands.iter().map(|each| each.value(device)).collect::<Option<Vec<_>>>()?, device),
        }
    }
}

fn call<'a>(name: &str, operands: &[Value<'a>], device: &Device<'a>) -> Option<Value<'a>> {
    use Value::{Bool, Int, List, Map, Text};
    Some(match (name, operands) {
        ("[", items) => List(items.to_vec()),
        ("!", [Bool(holds)]) => Bool(!holds),
        ("quantity", [Text(text)]) => Value::Quantity(text.parse().ok()?),
        ("semver", [Text(text)]) => version(text)?,
        (".", [Value::Device, Text("driver")]) => Text(device.driver),
        (".", [Value::Device, Text("allowMultipleAllocations")]) => Bool(device.is_shared()),
        (".", [Value::Device, Text(map @ ("attributes" | "capacity"))]) => Map(map, None),
        (".", [Map(map, None), Text(domain)]) => Map(map, Some(domain)),
        (".", [Map(map, Some(domain)), Text(key)]) => typed(device.entry(map, domain, key)?)?,
        ("in", [Text(key), Map(map, Some(domain))]) => Bool(device.entry(map, domain, key).is_some()),
        ("in", [Text(domain), Map(map, None)]) => Bool(device.entries(map).any(|(each, ..)| each == *domain)),
        ("in", [item, List(items)]) => Bool(items.contains(item)),
        ("==", [left, right]) => Bool(left == right),
        ("!=", [left, right]) => Bool(left != right),
        ("<" | "isLessThan", [left, right]) => Bool(order(left, right)?.is_lt()),
        (">" | "isGreaterThan", [left, right]) => Bool(order(left, right)?.is_gt()),
        ("<=", [left, right]) => Bool(order(left, right)?.is_le()),
        (">=", [left, right]) => Bool(order(left, right)?.is_ge()),
        ("compareTo", [left, right]) => Int(order(left, right)? as i64),
        ("startsWith", [Text(text), Text(part)]) => Bool(text.starts_with(part)),
        ("endsWith", [Text(text), Text(part)]) => Bool(text.ends_with(part)),
        ("contains", [Text(text), Text(part)]) => Bool(text.contains(part)),
        _ => return None,
    })
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        (Value::Quantity(left), Value::Quantity(right)) => Some(left.cmp(right)),
        (Value::Version(left), Value::Version(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

/// The numbers of a version, without its pre-release or build.
fn version(text: &str) -> Option<Value<'static>> {
    let numbers = text.split(['-', '+']).next()?.split('.').map(|number| number.parse().ok());
    numbers.collect::<Option<_>>().map(Value::Version)
}

/// The value of an attribute, such as `{int: 4}`, or of a capacity.
fn typed(entry: &Node) -> Option<Value<'_>> {
    entry.entries().iter().find_map(|(kind, value)| match (&**kind, value.text()?) {
        ("string", text) => Some(Value::Text(text)),
        ("int", text) => text.parse().ok().map(Value::Int),
        ("bool", text) => Some(Value::Bool(text == "true")),
        ("version", text) => version(text),
        ("value", text) => text.parse().ok().map(Value::Quantity),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::Place;

    #[test]
    fn the_usual_forms_are_evaluated_as_cel_does() {
        let attributes = json!({"model": {"string": "A100"}, "x.io/numa": {"int": 1}, "cuda": {"version": "8.10.0"}});
        let fields = json!({"attributes": attributes, "capacity": {"memory": {"value": "40Gi"}}});
        let fields = &Node::from_json(&fields, &Place::default());
        let device = Device { driver: "d", node: None, fields, is_current: true, is_in_whole_pool: true };
        for (text, expected) in [
            ("device.driver == 'd' && device.attributes[\"d\"].model in ['A100', 'H100']", Some(true)),
            ("device.attributes['x.io'].numa > 1 || !device.attributes['d']['model'].startsWith('A')", Some(false)),
            ("device.capacity['d'].memory.compareTo(quantity('41Gi')) == -1", Some(true)),
            ("device.attributes['d'].cuda.isGreaterThan(semver('8.9.0'))", Some(true)),
            ("true || false && false", Some(true)),
            ("(true || false) && false", Some(false)),
            ("device.attributes['d'].numa == 1", None),
            ("device.attributes['d'].numa == 1 && device.driver != 'd'", Some(false)),
            ("has(device.attributes['d'].numa) || 'numa' in device.attributes['d']", Some(false)),
        ] {
            assert_eq!(Selector::parse(text).unwrap().matches(&device), expected, "{text}");
        }
    }

    #[test]
    fn other_forms_are_not_guessed_at() {
        for text in ["", "device.driver.matches('a+')", "1 + 1 == 2", "'é", "é", "true true", &"(".repeat(9999)] {
            assert!(Selector::parse(text).is_none(), "{text}");
        }
    }
}
