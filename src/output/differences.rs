//! Builds the table of differences between two versions of a scenario.

use super::document::TextTable;
use crate::input::{ChangedCluster, Difference, DifferenceKind};

/// One row for each field.
pub fn table(differences: &[Difference], caption: String) -> TextTable {
    let value = |each: &Difference, value: &Option<String>| {
        value
            .as_deref()
            .unwrap_or(if matches!(each.action, DifferenceKind::Changed) { "not set" } else { "" })
            .to_owned()
    };
    let mut table = TextTable::of(differences);
    if differences.iter().any(|each| each.cluster != ChangedCluster::Only) {
        table.text("cluster", |each| each.cluster.worker().unwrap_or("(manager)").to_owned());
    }
    table.text("change", |each| match each.action {
        DifferenceKind::Added => "add",
        DifferenceKind::Removed => "remove",
        DifferenceKind::Changed => "change",
    });
    table.text("object", |each| each.subject.to_string());
    table.text("field", |each| each.field.clone());
    table.text("old", |each| value(each, &each.old));
    table.text("new", |each| value(each, &each.new));
    table.finish(caption)
}
