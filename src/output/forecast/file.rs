//! Writes `forecast.csv`.

use std::io::{self, Write};

use super::tables::{plain_cause, waits_for};
use crate::experiment::forecast::Forecast;
use crate::model::AsStr;
use crate::output::csv_buffer::CsvBuffer;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "forecast.csv", mark: "variant,workload,queue,state,start_p10," };

const COLUMNS: &str = "variant,workload,queue,state,start_p10,start_p50,start_p90,finish_p50,eviction_chance,\
    start_chance,waits_for,nodes_back_p50,start_if_nodes_back_now,start_if_nodes_back_p50,start_if_nodes_stay_down,\
    cause";

pub fn write(out: &mut dyn Write, forecast: &Forecast) -> io::Result<()> {
    let is_fleet = !forecast.last().scenario.workers.is_empty();
    let of_fleet = ["cluster", "cluster_chance"].into_iter().filter(|_| is_fleet);
    let mut sheet = CsvBuffer::new(out, COLUMNS.split(',').chain(of_fleet));
    for variant in &forecast.variants {
        for prediction in variant.predictions.values() {
            let is_waiting = prediction.waits();
            sheet
                .word(variant.name)
                .text(variant.name_of(prediction))
                .text(variant.queue_of(prediction))
                .word(prediction.phase.word());
            prediction.start.into_iter().chain([prediction.finish]).for_each(|time| _ = sheet.time(time));
            sheet.decimal(Some(prediction.eviction_chance)).decimal(is_waiting.then_some(prediction.start_chance));
            sheet.text(&if is_waiting { waits_for(variant, prediction) } else { String::new() });
            let cases = prediction.nodes_back.map_or([None; 4], |back| {
                [Some(back.expected), back.start_if_now, back.start_if_expected, back.start_if_never]
            });
            for time in cases {
                sheet.time(time);
            }
            sheet.word(if is_waiting { plain_cause(prediction.waits_for).0.code() } else { "" });
            if is_fleet {
                let (worker, chance) = variant.worker_of(prediction).unzip();
                sheet.text(worker.unwrap_or_default()).decimal(chance);
            }
            sheet.end_row();
        }
    }
    sheet.finish()
}
