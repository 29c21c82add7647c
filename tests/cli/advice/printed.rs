//! Reads the tables of the terminal as a person would.

use crate::support::Row;

fn cells(line: &str) -> Vec<&str> {
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

/// The rows of the table under a title that starts with these words. A last column with no heading is `label`.
pub fn table(stdout: &str, title: &str) -> Vec<Row> {
    let lines = stdout.lines().skip_while(|line| !line.starts_with(title)).take_while(|line| !line.is_empty());
    let mut rows = lines.map(cells).filter(|cells| cells.len() > 1);
    let Some(mut header) = rows.next() else { return Vec::new() };
    header.push("label");
    rows.map(|row| header.iter().zip(row).map(|(name, cell)| (name.to_string(), cell.to_owned())).collect()).collect()
}

/// What `-1h14m`, `1,352`, `44.1%` or `29.2` says, in the unit of the files, and how far rounding may have moved it.
fn number(text: &str) -> (f64, f64) {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = text.trim_start_matches(['+', '-']).replace(',', "");
    let (digits, unit) = text.strip_suffix('%').map_or((&*text, 1.0), |digits| (digits, 0.01));
    if let Ok(value) = digits.parse::<f64>() {
        return (sign * value * unit, (value * 0.005 + 0.0051) * unit);
    }
    let mut seconds = 0.0;
    for part in text.replace("ms", "l").split_inclusive(char::is_alphabetic) {
        let (digits, unit) = part.split_at(part.len() - 1);
        let units = [("d", 86400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0), ("l", 0.001)];
        let unit = units.iter().find(|(name, _)| *name == unit).unwrap_or_else(|| panic!("cannot read {text}")).1;
        seconds += digits.parse::<f64>().unwrap() * unit;
    }
    let step = [(86400.0, 3600.0), (3600.0, 60.0)].iter().find(|(from, _)| seconds >= *from).map_or(1.0, |each| each.1);
    (sign * seconds, step)
}

/// Checks a cell such as `+1h14m ±20m` or `-16.5 ±24.1 gpu-h` against a value and half the width of its interval.
#[track_caller]
pub fn assert_shows(cell: &str, value: f64, margin: f64) {
    let unit_of = |text: &str| {
        let units = [("gpu-h", 3600.0), ("gpu-m", 60.0), ("gpu-s", 1.0)];
        units.into_iter().find(|(name, _)| text.ends_with(name)).map(|(_, unit)| unit)
    };
    let (shown_value, shown_margin) = cell.split_once(" ±").unwrap_or((cell, "0"));
    for (text, exact) in [(shown_value, value), (shown_margin, margin)] {
        let unit = unit_of(text).or(unit_of(cell)).unwrap_or(1.0);
        let (shown, rounding) = number(text.split(' ').next().unwrap());
        assert!((shown - exact / unit).abs() <= rounding, "{cell:?} does not show {value} ±{margin}");
    }
}
