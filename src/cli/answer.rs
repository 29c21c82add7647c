//! Gives a command's answer as text, or for `-o json` collects it into one object that is printed when the command ends.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::console;
use crate::output::document::{self, Document};
use crate::output::{json, summary};
use crate::write::{OutDir, WriteError};

/// The object so far, or `None` if the answer is text. Warnings come from all over a command, so it is not passed around.
static OBJECT: Mutex<Option<Value>> = Mutex::new(None);

#[derive(Args, Clone, Debug)]
pub struct OutputFlag {
    /// How to print the answer: json is one object, with the warnings and errors
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl OutputFlag {
    /// To be called before the command can warn or fail.
    pub fn begin(&self, command: &str) {
        if self.output == Format::Json {
            *object() = Some(json!({
                "format": "kueue-sim answer",
                "format_version": 1,
                "version": env!("CARGO_PKG_VERSION"),
                "command": command,
                "exit_status": 0,
                "answer": [],
                "warnings": [],
                "errors": [],
            }));
        }
    }
}

fn object() -> MutexGuard<'static, Option<Value>> {
    OBJECT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_json() -> bool {
    object().is_some()
}

/// Sets a key of the JSON. For an answer in text the value is not built.
pub fn set(key: &str, value: &dyn Fn() -> Value) {
    if let Some(object) = &mut *object() {
        object[key] = value();
    }
}

/// As [`set`], but adds to a list.
pub fn push(key: &str, item: &dyn Fn() -> Value) {
    if let Some(object) = &mut *object() {
        match &mut object[key] {
            Value::Array(list) => list.push(item()),
            unset => *unset = json!([item()]),
        }
    }
}

pub fn print(document: &Document) -> Result<(), WriteError> {
    set("answer", &|| document::json::answer(document));
    set("text", &|| document::json::parts(document));
    console::print(document)
}

/// Puts the results in place and gives the answer. `varied` are the keys that have a column in the results.
pub fn publish(out: OutDir, document: &Document, varied: &[String]) -> Result<(), WriteError> {
    let results = if is_json() { results(&out, varied) } else { Ok(Map::new()) };
    let results = results.map_err(|error| WriteError::io(out.folder(), error))?;
    console::publish(out, document)?;
    set("answer", &|| document::json::answer(document));
    if let Some(Value::Object(object)) = &mut *object() {
        object.extend(results);
    }
    set("text", &|| document::json::parts(document));
    Ok(())
}

/// The figures are read from the results themselves, so that the two cannot differ.
fn results(out: &OutDir, varied: &[String]) -> io::Result<Map<String, Value>> {
    let mut results = Map::new();
    for name in out.written() {
        if name == summary::FILE.name {
            results.insert("summary".into(), serde_json::from_str(&out.read(name)?)?);
        } else if let Some(&(_, key)) = json::TABLES.iter().find(|(file, _)| file == name) {
            results.insert(key.into(), json::rows(out.read(name)?.as_bytes(), varied)?.into());
        }
    }
    results.insert("files".into(), out.written().iter().map(|name| out.path(name).display().to_string()).collect());
    Ok(results)
}

/// Prints the JSON, if it was asked for.
pub fn end(exit_status: u8) -> Result<(), WriteError> {
    let Some(mut object) = object().take() else { return Ok(()) };
    object["exit_status"] = exit_status.into();
    console::stream(|out| writeln!(out, "{object:#}"))
}
