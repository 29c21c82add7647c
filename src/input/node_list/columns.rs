//! What the columns of a table of nodes mean, by their names.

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
    /// With the bytes in its unit, if the column's name has one.
    Memory(Option<u64>),
    /// Named as in Kubernetes, such as `amd.com/gpu`.
    Resource,
    /// Named as in Kubernetes, such as `topology.kubernetes.io/zone`.
    Label,
}

/// Names are in lower case, with letters and digits alone.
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

/// Memory is sold in powers of two, so `GB` is read as `GiB`.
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

    pub fn is_size(self) -> bool {
        use NodeColumn::*;
        matches!(self, Gpus | Gres | Cpus | MilliCpus | CpusByState | Memory(_) | Resource)
    }
}

pub fn is_known(name: &str) -> bool {
    NodeColumn::named(name).is_some()
}

/// Whether the header tells of when jobs ran.
pub fn describe_jobs(header: &[String]) -> bool {
    const WORDS: [&str; 7] = ["submit", "runtime", "duration", "elapsed", "creationtime", "starttime", "jobid"];
    header.iter().any(|name| WORDS.iter().any(|word| letters(name).contains(word)))
}

/// Whether the header has a size, and mostly columns that nodes have.
pub fn describe_nodes(header: &[String]) -> bool {
    let known: Vec<_> = header.iter().filter_map(|name| NodeColumn::named(name)).collect();
    known.iter().any(|column| column.is_size()) && known.len() * 3 >= header.len() * 2 && !describe_jobs(header)
}
