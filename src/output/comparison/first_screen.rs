//! Words the first screen of a comparison's report.

use super::finding::{changes, order};
use crate::experiment::compare::{Comparison, Verdict};
use crate::model::AsStr;
use crate::output::advice;
use crate::output::report::first_screen::{FirstScreen, Picture, Tone, who_is_hurt};

pub fn first_screen(comparison: &Comparison) -> FirstScreen {
    let (sweep, featured) = (comparison.sweep, comparison.featured());
    let (variant, mut screen) = (featured.unwrap_or(1), FirstScreen::default());
    if let Some(row) = comparison.rows.get(variant) {
        let (verdict, cheapest) = (comparison.verdict(variant), comparison.cheapest_harmless());
        let is_advised = cheapest.map_or(verdict == Verdict::Better, |cheapest| cheapest > 0);
        screen.verdict = Some(match verdict {
            _ if cheapest == Some(0) => (Tone::Neutral, "keep the baseline"),
            _ if is_advised && cheapest.is_some() => (Tone::Good, "cheaper"),
            Verdict::Better => (Tone::Good, verdict.word()),
            Verdict::TradeOff => (Tone::Mixed, verdict.word()),
            Verdict::Worse | Verdict::NothingFinishes => (Tone::Bad, verdict.word()),
            _ => (Tone::Neutral, verdict.word()),
        });
        screen.picture = Picture::of_teams(&row.harm, &sweep.roster, comparison.name(variant));
        screen.hurt = comparison.has_intervals().then(|| who_is_hurt(&row.harm, &sweep.roster).into());
        screen.change = Some(match verdict {
            _ if !comparison.has_intervals() => "Nothing yet: compare on more seeds first.".into(),
            _ if is_advised => format!("To get this, {}.", settings(comparison, variant)).into(),
            Verdict::TradeOff => format!("If the gain is worth that, {}.", settings(comparison, variant)).into(),
            _ => "Nothing.".into(),
        });
    }
    // A gate's result matters more than which variant is best.
    if sweep.is_gate() {
        let verdict = if comparison.passes_gate() { (Tone::Good, "passes") } else { (Tone::Bad, "fails") };
        (screen.verdict, screen.change) = (Some(verdict), None);
    }
    screen
}

/// The fields to edit, or the variant's name if it has a name of its own.
fn settings(comparison: &Comparison, variant: usize) -> String {
    match changes(comparison, variant) {
        changes if changes.is_empty() => order(comparison, variant),
        changes => advice::by_field(&changes),
    }
}
