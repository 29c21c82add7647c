//! Names figures, and formats their values with units.

use super::document::Cell;
use crate::experiment::estimate::{Confidence, Estimate};
use crate::model::{AsStr, Figure, FigureKind, Metric, OfResource, Unit};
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

pub fn show_metric(metric: Metric, value: f64) -> String {
    show_in(metric.unit(), "", value)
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

pub fn resource_title(figure: OfResource) -> &'static str {
    match figure {
        OfResource::UtilizationArrivals => "utilization",
        OfResource::HeldNotReady => "quota wasted",
        OfResource::HeldInTail => "in stalled tail",
        other => other.word(),
    }
}

/// A figure as the user names it.
impl From<&Figure> for Cell {
    fn from(figure: &Figure) -> Cell {
        let term = match figure.kind {
            FigureKind::Flat(metric) => metric.word(),
            FigureKind::Resource(figure, _) => figure.word(),
        };
        Cell { text: figure.to_string(), term: Some(term) }
    }
}

/// Formats a difference and its margin, as in `+4m10s ±35s`. A unit that both share is written once.
pub fn show_difference(difference: &Estimate, confidence: Confidence, show: &dyn Fn(f64) -> String) -> Cell {
    let Some(mean) = difference.mean() else { return "-".into() };
    if difference.is_nothing() {
        return "0".into();
    }
    let shown = format!("{}{}", if mean > 0.0 { "+" } else { "" }, show(mean));
    let Some(margin) = confidence.margin(difference).filter(|&by| by > 0.0).map(show) else { return shown.into() };
    let unit = margin.find(' ').map_or("", |gap| &margin[gap..]);
    Cell { text: format!("{} ±{margin}", shown.strip_suffix(unit).unwrap_or(&shown)), term: Some("±") }
}

/// `main` is the main resource.
pub fn show_figure(figure: &Figure, main: &str, value: f64) -> String {
    let resource = if let FigureKind::Resource(_, Some(name)) = &figure.kind { name } else { main };
    show_in(figure.unit(), resource, value)
}
