//! Works out a Slurm job's size: the larger of what it requested and what it was allocated.

use std::cell::Cell;

use crate::input::trace::placeholder;
use crate::input::trace::table::position;

/// The value of one name in a list such as `cpu=8,gres/gpu=2,mem=64G`.
pub fn tres<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    list.split(',').find_map(|entry| entry.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Parses an amount of memory into bytes. Slurm's suffixes are powers of 1024, and a bare number is megabytes.
pub fn memory(text: &str) -> Option<f64> {
    scaled(text, 1024.0 * 1024.0)
}

fn count(text: &str) -> Option<f64> {
    // A request for nodes may be a range.
    scaled(text.split('-').next()?, 1.0)
}

fn scaled(text: &str, bare: f64) -> Option<f64> {
    let suffix = ['K', 'M', 'G', 'T', 'P'].into_iter().zip(1..).find(|&(suffix, _)| text.ends_with(suffix));
    let (number, unit) =
        suffix.map_or((text, bare), |(_, power)| (&text[..text.len() - 1], (1u64 << (10 * power)) as f64));
    if placeholder::is_number(number) {
        return None;
    }
    number.parse().ok().filter(|&number: &f64| number > 0.0 && number < 1e18).map(|number| (number * unit).ceil())
}

/// The indexes of the columns that give a job's size, each list in order of preference.
pub struct Sources {
    pub lists: Vec<usize>,
    requested: Option<usize>,
    cpus: Vec<usize>,
    nodes: Vec<usize>,
    memory: Option<usize>,
    /// ReqGRES, in which Slurm before 20.11 gives the GPUs of each node.
    gres: Option<usize>,
}

/// A job's totals.
pub struct JobSize<'a> {
    pub nodes: Option<f64>,
    pub cpus: Option<f64>,
    pub memory: Option<f64>,
    pub gpus: Option<f64>,
    pub gpu_type: &'a str,
    /// The model of GPU that the job asked for. Empty if any would do.
    pub requested_type: &'a str,
    /// Whether the job was allocated more than it requested.
    pub was_given_more: bool,
}

impl Sources {
    pub fn of(header: &[String]) -> Sources {
        let all = |names: &[&str]| names.iter().filter_map(|name| position(header, name)).collect();
        Sources {
            lists: all(&["ReqTRES", "AllocTRES"]),
            requested: position(header, "ReqTRES"),
            cpus: all(&["ReqCPUS", "NCPUS", "AllocCPUS"]),
            nodes: all(&["NNodes", "AllocNodes", "ReqNodes"]),
            memory: position(header, "ReqMem"),
            gres: position(header, "ReqGRES"),
        }
    }

    pub fn exist(&self) -> bool {
        !self.lists.is_empty() || !self.cpus.is_empty()
    }

    pub fn size<'a>(&self, cells: &[&'a str]) -> JobSize<'a> {
        let lists = || self.lists.iter().map(|&index| cells[index]);
        let was_given_more = Cell::new(false);
        let most = |amounts: &mut dyn Iterator<Item = f64>| {
            amounts.reduce(|requested, given| {
                was_given_more.update(|was| was || given > requested);
                requested.max(given)
            })
        };
        let listed =
            |name, read: fn(&str) -> Option<f64>| most(&mut lists().filter_map(|list| read(tres(list, name)?)));
        let plain = |columns: &[usize]| columns.iter().find_map(|&index| count(cells[index]));
        // Slurm may spread a job over more nodes than it asked for, and its totals fit no fewer.
        let nodes = lists().rev().find_map(|list| count(tres(list, "node")?)).or_else(|| plain(&self.nodes));
        let listed_cpus = lists().filter_map(|list| count(tres(list, "cpu")?));
        let cpus = most(&mut self.cpus.iter().filter_map(|&index| count(cells[index])).chain(listed_cpus));
        let requested_memory = |text: &str| match (text.strip_suffix('n'), text.strip_suffix('c')) {
            (Some(each), _) => Some(memory(each)? * nodes.unwrap_or(1.0)),
            (_, Some(each)) => Some(memory(each)? * cpus?),
            _ => memory(text),
        };
        let typed =
            |list: &'a str| list.split(',').filter_map(|entry| entry.strip_prefix("gres/gpu:")?.split_once('='));
        let of_types = |list| typed(list).filter_map(|(_, gpus)| count(gpus)).reduce(|a, b| a + b);
        let of_nodes = |gres: &str| {
            gres.split(',')
                .find(|each| each.starts_with("gpu"))
                .map(|gpu| gpu.rsplit(':').next().and_then(count).unwrap_or(1.0))
        };
        JobSize {
            nodes,
            cpus,
            memory: listed("mem", memory).or_else(|| requested_memory(cells[self.memory?])),
            // A list that names the type has the same GPUs twice.
            gpus: most(
                &mut lists().filter_map(|list| tres(list, "gres/gpu").and_then(count).or_else(|| of_types(list))),
            )
            .or_else(|| Some(of_nodes(cells[self.gres?])? * nodes.unwrap_or(1.0))),
            gpu_type: lists().flat_map(typed).next().map_or("", |(model, _)| model),
            requested_type: self.requested.and_then(|list| typed(cells[list]).next()).map_or("", |(model, _)| model),
            was_given_more: was_given_more.get(),
        }
    }
}
