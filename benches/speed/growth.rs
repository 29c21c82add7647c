//! Times each shape at two sizes, to show that its cost grows as its input does.

use crate::shapes::{SHAPES, Shape};
use crate::stopwatch::{Outcome, Reading, Stopwatch};

/// Ten times the size may take this many times as long, or else under a second.
const MOST_RATIO: f64 = 20.0;
const MOST_MEGABYTES: u64 = 500;

fn measure(shape: &Shape, size: u32) -> Outcome<Reading> {
    let watch = Stopwatch::new()?;
    (shape.load)(size).write(&watch)?;
    watch.best(shape.command)
}

pub fn print_table(word: &str) -> Outcome<()> {
    println!("| Shape | Load | Size | Seconds | At ten times the size | Ratio | MB at each size |");
    println!("|---|---|---|---|---|---|---|");
    let mut over = Vec::new();
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(word)) {
        let Shape { name, about, size: (size, unit), .. } = *shape;
        let (cells, is_within) = match measure(shape, size).and_then(|small| Ok((small, measure(shape, 10 * size)?))) {
            Ok((small, Reading { seconds, megabytes })) => {
                let ratio = seconds / small.seconds;
                let cells =
                    format!("{:.3} | {seconds:.2} | {ratio:.1} | {}, {megabytes}", small.seconds, small.megabytes);
                (cells, (ratio <= MOST_RATIO || seconds < 1.0) && megabytes < MOST_MEGABYTES)
            }
            Err(error) => (format!("not measured: {error} | | |"), false),
        };
        println!("| `{name}` | {about} | {size} {unit} | {cells} |");
        if !is_within {
            over.push(name);
        }
    }
    crate::check(&over, &format!("over {MOST_RATIO} times as long or {MOST_MEGABYTES} MB"))
}
