//! Words the first screen of a plan's report.

use super::files::{CONFIGURATION, QUEUES};
use super::finding::total;
use crate::experiment::plan::Plan;
use crate::model::{Metric, SharedSort};
use crate::output::report::first_screen::{FirstScreen, Picture, PictureKind, PictureRow, Tone, who_is_hurt};
use crate::text::words;

impl Plan<'_> {
    pub fn first_screen(&self) -> FirstScreen {
        let (pick, is_met) = (self.pick(), self.missed().is_empty());
        let [new, old] = [pick, self.baseline()].map(|choice| total(Metric::DelayMean, &choice.readings));
        let against = match self.keeps_baseline() {
            true => String::new(),
            false => format!(", against {old} under {}", self.baseline_name()),
        };
        let but = if is_met { "" } else { ", but a requirement is missed" };
        FirstScreen {
            verdict: Some(match pick.design {
                _ if !is_met => (Tone::Bad, "misses a requirement"),
                None => (Tone::Neutral, "keep your queues"),
                Some(_) if pick.effect.harm.hurts_anybody() => (Tone::Mixed, "trade-off"),
                Some(_) => (Tone::Good, "hurts nobody"),
            }),
            sentence: pick.design.map(|_| format!("With the planned queues the mean delay is {new}{against}{but}.")),
            hurt: (!self.keeps_baseline()).then(|| who_is_hurt(&pick.effect.harm, &self.roster).into()),
            change: Some(pick.design.map_or("Nothing.".into(), |design| {
                format!("Apply {} and {}: {}.", CONFIGURATION.name, QUEUES.name, design.describe()).into()
            })),
            picture: self.quota_picture(),
        }
    }

    fn quota_picture(&self) -> Option<Picture> {
        let (unit, _) = words::resource_unit(&self.objective.resource);
        let mut rows = Vec::new();
        for (index, team) in self.teams.iter().enumerate() {
            let limit = self.quotas.get(index).copied();
            let quota = limit.map_or(String::new(), |quota| format!("quota {}, ", self.amount(quota)));
            let words = format!("{quota}mean {}, peak {}", self.amount(team.mean), self.amount(team.peak));
            let limit = limit.or(Some(self.capacity));
            let (name, value, high) = (team.title.clone(), Some(team.mean), Some(team.peak));
            rows.push(PictureRow { name, value, high, limit, words, ..PictureRow::default() });
        }
        rows.shared_sort_by(|a, b| b.value.unwrap_or(0.0).total_cmp(&a.value.unwrap_or(0.0)));
        let (what, limit) = match self.quotas.is_empty() {
            true => ("What each team asked for", "all nodes"),
            false => ("Each team's quota against what it asked for", "quota"),
        };
        let caption =
            format!("{what} in the earlier part of the log, in {unit}. The nodes hold {}.", self.amount(self.capacity));
        Picture::of_rows(caption, rows, &|rows| PictureKind::Bars { rows, legend: ["mean demand", "peak", limit] })
    }
}
