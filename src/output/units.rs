//! Names figures, and formats their values with units.

use crate::model::{AsStr, Figure, FigureKind, Metric, Unit};
use crate::text::words;

/// Formats a value in its unit. `resource` is used only for an amount of resource time.
pub fn show_in(unit: Unit, resource: &str, value: f64) -> String {
    match unit {
        Unit::Share => words::percent(value),
        Unit::ResourceTime => words::resource_time(resource, value),
        Unit::Seconds => words::duration(value),
        Unit::Money => words::money(value),
        Unit::Count => words::number(value),
    }
}

/// The metric's name in tables and sentences.
pub fn title(metric: Metric) -> &'static str {
    match metric {
        Metric::WaitMean => "mean wait",
        Metric::WaitP95 => "p95 wait",
        Metric::WaitMax => "max wait",
        Metric::WaitMeanWeighted => "weighted wait",
        Metric::TimeToStartMean => "mean to start",
        Metric::DelayMean => "mean delay",
        Metric::DelayP95 => "p95 delay",
        Metric::DelayMeanWeighted => "weighted delay",
        Metric::DelayMeanByWork => "delay by work",
        Metric::NeverStarted => "never started",
        Metric::DeactivatedSound => "good jobs deactivated",
        Metric::CostIdle => "idle cost",
        other => other.word(),
    }
}

/// `main` is the main resource.
pub fn show_figure(figure: &Figure, main: &str, value: f64) -> String {
    let resource = if let FigureKind::Resource(_, Some(name)) = &figure.kind { name } else { main };
    show_in(figure.unit(), resource, value)
}
