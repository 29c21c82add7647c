//! A figure in words, with its unit.

use crate::model::{Figure, FigureKind, Unit};
use crate::text::words;

/// `resource` is the one that it is of, if of any.
pub fn show_in(unit: Unit, resource: &str, value: f64) -> String {
    match unit {
        Unit::Share => words::percent(value),
        Unit::ResourceTime => words::resource_time(resource, value),
        Unit::Seconds => words::duration(value),
        Unit::Money => words::money(value),
        Unit::Count => words::number(value),
    }
}

/// `main` is the main resource.
pub fn show_figure(figure: &Figure, main: &str, value: f64) -> String {
    let resource = if let FigureKind::Resource(_, Some(name)) = &figure.kind { name } else { main };
    show_in(figure.unit(), resource, value)
}
