//! Writes `forecast.csv`.

use std::io::{self, Write};

use super::tables::waits_for;
use crate::experiment::forecast::{Forecast, Phase};
use crate::model::AsStr;
use crate::output::csv_buffer::CsvBuffer;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile {
    name: "forecast.csv",
    mark: "variant,workload,queue,state,start_p10,start_p50,start_p90,finish_p50,eviction_chance",
};

const LATER_COLUMNS: [&str; 6] = [
    "start_chance",
    "waits_for",
    "nodes_back_p50",
    "start_if_nodes_back_now",
    "start_if_nodes_back_p50",
    "start_if_nodes_stay_down",
];

pub fn write(out: impl Write, forecast: &Forecast) -> io::Result<()> {
    let mut sheet = CsvBuffer::new(out, FILE.mark.split(',').chain(LATER_COLUMNS));
    for variant in &forecast.variants {
        for prospect in variant.prospects.values() {
            let is_waiting = prospect.phase != Phase::Running;
            sheet
                .word(variant.name)
                .text(variant.name_of(prospect))
                .text(variant.queue_of(prospect))
                .word(prospect.phase.word());
            prospect.start.into_iter().chain([prospect.finish]).for_each(|time| _ = sheet.time(time));
            sheet.decimal(Some(prospect.eviction_chance)).decimal(is_waiting.then_some(prospect.start_chance));
            sheet.text(&if is_waiting { waits_for(variant, prospect) } else { String::new() });
            let cases = prospect.nodes_back.map_or([None; 4], |back| {
                [Some(back.expected), back.start_if_now, back.start_if_expected, back.start_if_never]
            });
            for time in cases {
                sheet.time(time);
            }
            sheet.end_row();
        }
    }
    sheet.finish()
}
