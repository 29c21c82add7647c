//! Recognises the columns of a table of nodes by their names.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeColumn {
    Name,
    Pool,
    Count,
    State,
    Partition,
    Gpus,
    GpuModel,
    Gres,
    Cpus,
    MilliCpus,
    /// `sinfo`'s `%C`: the allocated, idle, other and total CPUs of all the row's nodes together.
    CpusByState,
    /// Memory, with the number of bytes in its unit if the column's name gives a unit.
    Memory(Option<u64>),
    /// A resource under its Kubernetes name, such as `amd.com/gpu`.
    Resource,
    /// A node label under its Kubernetes name, such as `topology.kubernetes.io/zone`.
    Label,
}

/// The names of each column, separated by spaces. A name is in lower case, with only letters and digits.
const NAMES: [(NodeColumn, &str); 12] = [
    (NodeColumn::Name, "name node nodename nodelist host hostname hostnames machine sn"),
    (NodeColumn::Pool, "pool nodepool nodegroup"),
    (NodeColumn::Count, "count nodes nodecount numnodes"),
    (NodeColumn::State, "state status statecomplete"),
    (NodeColumn::Partition, "partition"),
    (NodeColumn::Gpus, "gpu gpus numgpu numgpus gpunum gpucount gpuspernode capgpu gpucapacitynum nvidiacomgpu"),
    (NodeColumn::GpuModel, "model gpumodel gputype gpuproduct nvidiacomgpuproduct"),
    (NodeColumn::Gres, "gres"),
    (NodeColumn::Cpus, "cpu cpus cores cpucores vcpu vcpus numcpu numcpus cpunum cpucount capcpu"),
    (NodeColumn::CpusByState, "cpusaiot"),
    (NodeColumn::MilliCpus, "cpumilli millicpu millicores"),
    (NodeColumn::Memory(Some(1 << 30)), "capmem"),
];

/// The bytes in a unit of memory. Memory is sold in powers of two, so `GB` is read as `GiB`.
pub fn bytes_in(unit: &str) -> Option<u64> {
    let power = match unit.to_lowercase().as_str() {
        "b" | "bytes" => 0,
        "k" | "kb" | "ki" | "kib" => 1,
        "m" | "mb" | "mi" | "mib" => 2,
        "g" | "gb" | "gi" | "gib" => 3,
        "t" | "tb" | "ti" | "tib" => 4,
        _ => return None,
    };
    Some(1 << (10 * power))
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|each| each.to_ascii_lowercase()).collect()
}

impl NodeColumn {
    pub fn named(name: &str) -> Option<NodeColumn> {
        let letters = letters(name);
        if let Some((column, _)) = NAMES.iter().find(|(_, names)| names.split(' ').any(|each| each == letters)) {
            return Some(*column);
        }
        match ["memory", "mem", "ram"].into_iter().find_map(|word| letters.strip_prefix(word)) {
            Some("") => return Some(NodeColumn::Memory(None)),
            Some(unit) if let Some(bytes) = bytes_in(unit) => return Some(NodeColumn::Memory(Some(bytes))),
            _ => {}
        }
        let (domain, last) = name.split_once('/').filter(|_| !name.contains([' ', ',', ';', '\t', '|']))?;
        domain.contains('.').then_some(if matches!(last, "gpu" | "tpu") {
            NodeColumn::Resource
        } else {
            NodeColumn::Label
        })
    }

    /// Whether the column gives an amount of some resource.
    pub fn is_size(self) -> bool {
        use NodeColumn::*;
        matches!(self, Gpus | Gres | Cpus | MilliCpus | CpusByState | Memory(_) | Resource)
    }
}

pub fn is_known(name: &str) -> bool {
    NodeColumn::named(name).is_some()
}

/// Whether the header has a column that only a job history would have, such as a submit time.
pub fn describe_jobs(header: &[String]) -> bool {
    const WORDS: [&str; 7] = ["submit", "runtime", "duration", "elapsed", "creationtime", "starttime", "jobid"];
    header.iter().any(|name| WORDS.iter().any(|word| letters(name).contains(word)))
}

/// Whether the header is that of a table of nodes: it has a resource column and no job column, and at least two thirds
/// of its columns are recognised.
pub fn describe_nodes(header: &[String]) -> bool {
    let known: Vec<_> = header.iter().filter_map(|name| NodeColumn::named(name)).collect();
    known.iter().any(|column| column.is_size()) && known.len() * 3 >= header.len() * 2 && !describe_jobs(header)
}
