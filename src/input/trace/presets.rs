//! The layouts of public CSV traces.

use super::Format;
use super::columns::Layout;
use super::table::position;
use super::tally::Remark;
use crate::input::quantity::Quantity;

pub struct Preset {
    pub format: Format,
    /// A field, its column and its unit. A header that has all these columns shows the preset.
    columns: &'static [(&'static str, &'static str, Option<&'static str>)],
    gpus_per_node: Option<u64>,
    ends_at_cut: bool,
    /// What the trace says and Kueue cannot.
    pub caveats: &'static [Caveat],
}

pub struct Caveat {
    pub column: &'static str,
    pub applies: fn(&str) -> bool,
    pub remark: Remark,
}

const GPU: &str = "nvidia.com/gpu";

pub static PRESETS: [Preset; 2] = [
    Preset {
        format: Format::Philly,
        columns: &[
            ("submit", "timestamp", None),
            ("runtime", "duration", None),
            ("queue", "cluster", None),
            (GPU, "num_gpus", None),
        ],
        gpus_per_node: Some(8),
        ends_at_cut: false,
        caveats: &[],
    },
    Preset {
        format: Format::Alibaba,
        columns: &[
            ("name", "name", None),
            ("submit", "creation_time", None),
            ("observedStart", "scheduled_time", None),
            ("end", "deletion_time", None),
            ("cpu", "cpu_milli", Some("m")),
            ("memory", "memory_mib", Some("Mi")),
            (GPU, "num_gpu", None),
        ],
        gpus_per_node: None,
        ends_at_cut: true,
        caveats: &[
            Caveat {
                column: "gpu_milli",
                applies: |cell| cell.parse().is_ok_and(|share: f64| 0.0 < share && share < 1000.0),
                remark: Remark::kept("a share of a GPU is replayed as a whole one"),
            },
            Caveat {
                column: "gpu_spec",
                applies: |cell| !cell.is_empty(),
                remark: Remark::kept("the GPU models in `gpu_spec` are passed over")
                    .fix("to keep them, map that column's values to a `nodeSelector` or a `nodeAffinity`"),
            },
        ],
    },
];

impl Preset {
    pub fn column_names(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|&(_, column, _)| column)
    }

    pub fn missing_from(&self, header: &[String]) -> Vec<&'static str> {
        self.column_names().filter(|column| position(header, column).is_none()).collect()
    }

    pub fn layout(&self) -> Layout {
        let mut layout =
            Layout::of(&self.columns.iter().map(|&(field, column, _)| (field, column)).collect::<Vec<_>>());
        for ((_, mapping), &(.., unit)) in layout.mappings.iter_mut().zip(self.columns) {
            mapping.unit = unit.map(str::to_owned);
        }
        let pod_size = self.gpus_per_node.map(|gpus| [(GPU.to_owned(), Quantity::whole(gpus))].into());
        Layout { totals: true, pod_size, ends_at_cut: self.ends_at_cut, ..layout }
    }
}
