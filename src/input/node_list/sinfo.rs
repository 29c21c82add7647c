//! Reads the output of Slurm's `sinfo`. Its columns mean the same as those of a CSV of nodes.

use super::NodeList;
use super::columns::{self, NodeColumn};
use super::csv::NodeCsvLayout;
use super::host_list::split_outside_brackets;
use super::pools::PoolsBuilder;
use crate::input::trace::table::{TITLE_LINES, lines, trim};
use crate::input::trace::{NumberAndDateStyle, Spelling};
use crate::input::{Diagnostic, Place, quoted};

pub const FIX: &str = "list the nodes with: sinfo -N -o '%N %c %m %G %T'";

pub struct Header {
    line: u32,
    /// `None` if the columns are separated by spaces.
    separator: Option<char>,
    names: Vec<String>,
}

pub fn is_header(names: &[String]) -> bool {
    let is_slurms =
        |name: &String| ["nodelist", "hostnames", "gres"].iter().any(|each| name.eq_ignore_ascii_case(each));
    names.iter().any(is_slurms) || names.iter().any(|name| name == "PARTITION")
}

/// Finds `sinfo`'s header line. `None` for a job log, and for a CSV with quotes, which `sinfo` never prints.
pub fn header(text: &str) -> Option<Header> {
    lines(text).take(TITLE_LINES).find_map(|(line, content)| {
        let separator = ['|', ';', ','].into_iter().find(|&each| content.contains(each));
        let names: Vec<String> = split(content, separator).into_iter().map(Into::into).collect();
        let is_quoted = separator.is_some() && text.contains('"');
        let is_title = names.iter().filter(|name| columns::is_known(name)).count() * 3 < names.len().min(6);
        let is_ours = is_header(&names) && !is_quoted && !is_title && !columns::describe_jobs(&names);
        is_ours.then_some(Header { line, separator, names })
    })
}

fn split(line: &str, separator: Option<char>) -> Vec<&str> {
    let mut cells: Vec<_> = match separator {
        Some(separator) => split_outside_brackets(line, separator).map(trim).collect(),
        None => line.split_whitespace().collect(),
    };
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

pub fn read(text: &str, Header { line, separator, names }: Header, file: &Place) -> Result<NodeList, Diagnostic> {
    let (place, spelling) = (file.line(line), Spelling::new(NumberAndDateStyle::default(), None));
    let layout = NodeCsvLayout::new(&names, &place, &spelling)?;
    // A last column that is not read, such as REASON, may be empty or hold spaces.
    let has_free_text = names.last().is_some_and(|last| NodeColumn::named(last).is_none());
    let mut pools = PoolsBuilder::default();
    for (line, content) in lines(text).skip(line as usize) {
        let cells = split(content, separator);
        if cells.is_empty() || cells == names || cells[0] == "CLUSTER:" {
            continue;
        }
        let is_whole = cells.len() == names.len()
            || has_free_text && cells.len() + 1 >= names.len()
            || separator.is_some() && cells.len() < names.len();
        if !is_whole {
            let message = format!("this row has {} fields, but the header has {}", cells.len(), names.len());
            return Err(file.line(line).error(message).help(FIX));
        }
        layout.add_row(&mut pools, line, &cells).map_err(|error| error.at(&file.line(line)))?;
    }
    Ok(layout.finish(pools))
}

/// The number of GPUs in a GRES such as `gpu:a100:4(S:0-1),mps:400`, and their type if all have the same type.
pub fn gpus(gres: &str) -> Result<(u64, Option<&str>), Diagnostic> {
    let (mut total, mut types) = (0u64, Vec::new());
    for entry in split_outside_brackets(gres, ',') {
        let entry = entry.split('(').next().unwrap_or_default().trim();
        let entry = entry.trim_start_matches("gres:").trim_start_matches("gres/");
        let parts: Vec<_> = entry.split([':', '=']).filter(|&part| part != "no_consume").collect();
        if !parts[0].eq_ignore_ascii_case("gpu") {
            continue;
        }
        let count: u64 = parts[parts.len() - 1].parse().map_err(|_| {
            Diagnostic::error(format!("{} ends with no count of GPUs, so it may be cut short", quoted(entry))).help(FIX)
        })?;
        total = total.saturating_add(count);
        types.push(if let [_, model, _] = parts[..] { Some(model) } else { None });
    }
    types.dedup();
    Ok((total, if let [only] = types[..] { only } else { None }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_found_in_every_form_of_gres() {
        for (gres, expected) in [
            ("(null)", (0, None)),
            ("gpu:8", (8, None)),
            ("gpu:a100:4(S:0,1),mps:400,shard:a100:16", (4, Some("a100"))),
            ("gpu:2080:2(S:0),gpu:2080:2(S:1)", (4, Some("2080"))),
            ("gpu:a100:2,gpu:v100:no_consume:1", (3, None)),
        ] {
            assert_eq!(gpus(gres).unwrap(), expected, "{gres}");
        }
        assert!(gpus("gpu:nvidia_a100-sxm4").is_err());
    }
}
