//! Defines what a report shows first: a verdict, one sentence, one picture, who is hurt and what to change.

use serde::Serialize;

use crate::experiment::compare::Measure;
use crate::experiment::{Harm, JUDGED, WHOLE_CLUSTER, WorkloadGroups};
use crate::model::{Metric, SharedSort};
use crate::output::document::{Block, Document, Medium};
use crate::output::losses;
use crate::output::units::{show_difference, show_metric, title};
use crate::text::Prose;

/// The most rows of a picture, since a browser is slow to lay out many more.
const MOST_ROWS: usize = 500;

#[derive(Default)]
pub struct FirstScreen {
    pub verdict: Option<(Tone, &'static str)>,
    /// The heading. Without one, the heading is the first line of the document's headline.
    pub sentence: Option<String>,
    pub hurt: Option<Prose>,
    pub change: Option<Prose>,
    pub picture: Option<Picture>,
}

impl FirstScreen {
    /// Leads with the first thing that went wrong. The page makes the picture from the data of its charts.
    pub fn of_run(document: &Document) -> FirstScreen {
        for part in document.parts(Medium::Report) {
            if let Block::Finding { cases, advice, .. } = &part.block {
                let (hurt, change) = (cases.first().cloned(), Some(advice.clone()).filter(|it| !it.0.is_empty()));
                return FirstScreen {
                    verdict: Some((Tone::Mixed, "something went wrong")),
                    hurt,
                    change,
                    ..Self::default()
                };
            }
        }
        FirstScreen { verdict: Some((Tone::Neutral, "no problem found")), ..Self::default() }
    }
}

/// Each has its own colour and its own shape.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Mixed,
    Bad,
    Neutral,
}

/// A value on an axis, and its label.
pub type Tick = (f64, String);

/// The `Picture` of `web/shapes.d.ts`.
#[derive(Serialize)]
pub struct Picture {
    pub caption: String,
    #[serde(flatten)]
    pub drawing: PictureKind,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum PictureKind {
    /// Ranges about a line at zero.
    Differences {
        rows: Vec<PictureRow>,
        ticks: [Tick; 3],
    },
    /// Ranges in milliseconds from now. `now` is in milliseconds from 1970, if the date is known.
    Clock {
        rows: Vec<PictureRow>,
        now: Option<i64>,
    },
    /// Bars from zero to the value, with a line on to `high` and a mark at `limit`.
    Bars {
        rows: Vec<PictureRow>,
        legend: [&'static str; 3],
    },
    Curve {
        points: Vec<CurvePoint>,
        titles: [String; 2],
        across: Vec<Tick>,
        top: Tick,
        goal: Tick,
        is_one_line: bool,
    },
}

#[derive(Default, Serialize)]
pub struct PictureRow {
    pub name: String,
    pub low: Option<f64>,
    pub value: Option<f64>,
    pub high: Option<f64>,
    pub limit: Option<f64>,
    pub tone: Option<Tone>,
    /// The row's figures, which stand beside it.
    pub words: String,
}

#[derive(Serialize)]
pub struct CurvePoint {
    pub across: f64,
    pub up: f64,
    pub meets: bool,
    pub is_pick: bool,
    pub words: String,
}

impl Picture {
    /// `None` without rows. Says so in the caption if there are too many to draw.
    pub fn of_rows(
        mut caption: String,
        mut rows: Vec<PictureRow>,
        kind: &dyn Fn(Vec<PictureRow>) -> PictureKind,
    ) -> Option<Picture> {
        if rows.len() > MOST_ROWS {
            caption += &format!(" The first {MOST_ROWS} of {}.", rows.len());
            rows.truncate(MOST_ROWS);
        }
        (!rows.is_empty()).then(|| Picture { caption, drawing: kind(rows) })
    }

    /// Each team's difference from the baseline under `subject`, in the figure that hurts most or else decides.
    pub fn of_teams(harm: &Harm, roster: &WorkloadGroups, subject: &str) -> Option<Picture> {
        harm.groups.get(WHOLE_CLUSTER)?;
        let hurt = losses::hurt(harm, roster);
        let changes = harm.changes(WHOLE_CLUSTER);
        let mut metrics = [Metric::Lost, Metric::DelayMean].into_iter().chain(JUDGED);
        let deciding = metrics.find(|&metric| changes.iter().any(|change| change.measure == Measure::Flat(metric)));
        // To deactivate a job that could never have run is no loss.
        let deciding = deciding.filter(|&metric| metric != Metric::Deactivated);
        let metric = hurt.first().map(|loss| loss.metric).or(deciding).unwrap_or(Metric::DelayMean);
        let mut groups = Vec::from_iter(roster.queue_groups().map(|queue| queue.index));
        if groups.len() == 1 {
            groups.extend(roster.ranges().iter().filter(|all| all.len() > 1).cloned().flatten());
        }
        groups.extend(hurt.iter().map(|loss| loss.group));
        groups.shared_sort();
        groups.dedup();
        let show = |value| show_metric(metric, value);
        let row = |&group: &usize| {
            let (difference, confidence) = (harm.groups.get(group)?[metric].difference, harm.confidence(group));
            let (low, high) = confidence.interval(&difference).unzip();
            let change = harm.changes(group).into_iter().find(|change| change.measure == Measure::Flat(metric));
            let tone = match change {
                _ if harm.hurts(group) => Tone::Bad,
                Some(change) if change.is_gain => Tone::Good,
                Some(_) => Tone::Mixed,
                None => Tone::Neutral,
            };
            let (name, shown) = (losses::who(roster.group(group)), show_difference(&difference, confidence, &show));
            let loss = harm.clear_losses().filter(|loss| loss.group == group).min_by_key(|loss| loss.metric != metric);
            let words = match loss {
                None => shown.text,
                Some(loss) if loss.metric == metric => format!("{}, hurt", shown.text),
                Some(loss) => format!("{}, hurt in {}", shown.text, title(loss.metric)),
            };
            Some(PictureRow { name, low, value: Some(difference.mean()?), high, limit: None, tone: Some(tone), words })
        };
        let mut rows = Vec::from_iter(groups.iter().filter_map(row));
        let size = |row: &PictureRow| row.value.unwrap_or(0.0).abs();
        let is_spared = |row: &PictureRow| row.tone != Some(Tone::Bad);
        rows.shared_sort_by(|a, b| is_spared(a).cmp(&is_spared(b)).then(size(b).total_cmp(&size(a))));
        let ends = rows.iter().flat_map(|row| [row.low, row.value, row.high]).flatten();
        let reach = ends.fold(0.0, |most: f64, end| most.max(end.abs()));
        let end = |sign| if reach > 0.0 { format!("{sign}{}", show(reach)) } else { String::new() };
        let intervals = if rows.iter().any(|row| row.low < row.high) { " A line is a 95% interval." } else { "" };
        let caption = format!("The change in “{}” under {subject}.{intervals}", title(metric));
        let ticks = [(-reach, end('-')), (0.0, "no change".into()), (reach, end('+'))];
        Picture::of_rows(caption, rows, &|rows| PictureKind::Differences { rows, ticks: ticks.clone() })
    }
}

/// Who is clearly hurt, or else who may be.
pub fn who_is_hurt(harm: &Harm, roster: &WorkloadGroups) -> String {
    match [losses::hurt(harm, roster), losses::perhaps_hurt(harm, roster)].map(|each| losses::list(&each, roster)) {
        [clearly, perhaps] if clearly.is_empty() && perhaps.is_empty() => "Nobody.".into(),
        [clearly, perhaps] if clearly.is_empty() => format!("Nobody clearly, but perhaps {perhaps}."),
        [clearly, _] => format!("It hurts {clearly}."),
    }
}
