//! Words the first screen of a comparison's report.

use super::finding::list_changes;
use crate::experiment::compare::{Comparison, Verdict};
use crate::model::{AsStr, Metric};
use crate::output::backtest;
use crate::output::report::first_screen::{FirstScreen, Picture, Tone, who_is_hurt};
use crate::text::words;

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
        screen.sentence = featured.and_then(|variant| sentence(comparison, variant));
        screen.picture = Picture::of_teams(&row.harm, &sweep.roster, comparison.name(variant));
        screen.hurt = comparison.has_intervals().then(|| who_is_hurt(&row.harm, &sweep.roster).into());
        screen.change = Some(match verdict {
            _ if !comparison.has_intervals() => "Nothing yet: compare on more seeds first.".into(),
            _ if is_advised => format!("To get this, {}.", settings(comparison, variant)).into(),
            Verdict::TradeOff => format!("If the gain is worth that, {}.", settings(comparison, variant)).into(),
            _ => "Nothing.".into(),
        });
    }
    // A gate's result, and a doubt about the model, matter more than which variant is best.
    if sweep.is_gate() {
        let verdict = if comparison.passes_gate() { (Tone::Good, "passes") } else { (Tone::Bad, "fails") };
        (screen.verdict, screen.sentence, screen.change) = (Some(verdict), None, None);
    }
    if !backtest::warning(comparison.backtest()).is_empty() {
        screen.sentence = None;
    }
    screen
}

/// The answer by its effects, without the names of settings.
fn sentence(comparison: &Comparison, variant: usize) -> Option<String> {
    let [gains, costs] = [true, false].map(|is_gain| list_changes(comparison, variant, is_gain));
    let gains = if gains.is_empty() { "gains for some queues".into() } else { gains };
    let subject = match comparison.rows.len() - 1 {
        1 => "the change".into(),
        changes => format!("the best of the {} changes", words::count(changes as u64)),
    };
    let sentence = match (comparison.cheapest_harmless(), comparison.verdict_on_changes(variant)) {
        (Some(0), _) => return None,
        (Some(_), _) => {
            let cost = |row: usize| words::or_dash(comparison.rows[row].mean(Metric::Cost), words::money);
            format!("the cost can fall from {} to {} without hurting anybody.", cost(0), cost(variant))
        }
        (_, Verdict::Better) => format!("{subject} gives {gains}."),
        (_, Verdict::TradeOff) if costs.is_empty() => format!("{subject} gives {gains}, but some jobs pay for it."),
        (_, Verdict::TradeOff) => format!("{subject} gives {gains}, but also {costs}."),
        (_, Verdict::Unclear) => format!("{subject} looks better, but that could be luck."),
        _ => "no change that was tried does better than the settings as they are.".into(),
    };
    Some(match comparison.has_intervals() {
        true => sentence[..1].to_uppercase() + &sentence[1..],
        false => format!("On this one seed, {sentence}"),
    })
}

/// The variant's varied keys that differ from the baseline's, or its name if it has a name of its own.
fn settings(comparison: &Comparison, variant: usize) -> String {
    let sweep = comparison.sweep;
    let (own, baseline) = (&sweep.variants[variant], &sweep.variants[0]);
    let (mut named, mut told) = (Vec::new(), Vec::new());
    for ((key, new), old) in sweep.keys.iter().zip(&own.values).zip(&baseline.values) {
        named.push(format!("{key}={new}"));
        told.extend((new != old).then(|| format!("{key} to {new}")));
    }
    if named.join(" ") == own.name && !told.is_empty() {
        format!("set {}", told.join(", and "))
    } else {
        format!("use “{}”", own.name)
    }
}
