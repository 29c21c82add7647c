//! Generates a synthetic trace from a seed.

use std::io::{self, Write};
use std::str::FromStr;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::weighted::WeightedIndex;
use rand_distr::{Distribution, Exp1, StandardNormal};

use super::native::{instant, io_error, seconds};
use super::target::ColumnTarget;
use crate::input::syntax::document::parse_value;
use crate::input::syntax::duration::Timing;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::{duration, limits};
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{Dist, Duration, RngKey, Time};
use crate::text::cell;

/// The standard normal's 95th percentile.
const Z95: f64 = 1.644_853_626_951_472_2;

type DrawCell<'a> = Box<dyn FnMut(&mut ChaCha8Rng) -> String + 'a>;

pub struct Recipe {
    pub seed: u64,
    pub count: u32,
    pub rate: Rate,
    pub runtime: Timing,
    pub queues: Option<Choice<String>>,
    pub priorities: Option<Choice<i32>>,
    pub pods: Choice<u32>,
    pub requests: Vec<RequestRecipe>,
}

/// Poisson arrivals, by their mean gap in milliseconds. With none, all come at time zero.
#[derive(Clone, Copy, Debug)]
pub struct Rate(f64);

/// Values with their weights: `1:80,8:20`.
#[derive(Clone, Debug)]
pub struct Choice<T> {
    pub values: Vec<T>,
    weights: WeightedIndex<f64>,
}

/// What each pod asks for of one resource: `cpu=1,2,4` or `memory=1Gi..64Gi`.
#[derive(Clone, Debug)]
pub struct RequestRecipe {
    pub resource: String,
    amounts: Amounts,
}

#[derive(Clone, Debug)]
enum Amounts {
    Listed(Choice<Quantity>),
    /// A uniform range. `least` and `most` count steps of `step` billionths, the smallest amount that Kueue counts.
    Between {
        least: u128,
        most: u128,
        step: u128,
    },
}

impl Recipe {
    /// Refuses a trace that could not be read back.
    pub fn check(&self) -> Result<(), Diagnostic> {
        limits::WORKLOADS.check(self.count)?;
        self.pods.values.iter().try_for_each(|&pods| limits::PODS.check(pods))?;
        if self.pods.values.contains(&0) {
            return Err(Diagnostic::error("--pods: a job has at least one pod"));
        }
        let mut earlier = self.requests.iter().enumerate();
        if let Some((_, again)) =
            earlier.find(|&(at, one)| self.requests[..at].iter().any(|other| other.resource == one.resource))
        {
            return Err(
                Diagnostic::error(format!("--request: {} is given twice", quoted(&again.resource))).help("keep one")
            );
        }
        let days = self.rate.0 * f64::from(self.count) / Duration::DAY.0 as f64;
        limits::DAYS.check(days as u64).map_err(|error| error.help("raise --rate, or lower --count"))
    }

    /// Writes the trace as CSV. Each column has its own random stream, so changing one flag leaves the other columns
    /// alone.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let stream = |column: &str| {
            let mut stream = ChaCha8Rng::seed_from_u64(self.seed);
            stream.set_stream(RngKey::of(column).0);
            stream
        };
        let mut clock = 0.0;
        let mut columns: Vec<(&str, DrawCell)> = Vec::new();
        let submit = move |stream: &mut ChaCha8Rng| {
            clock += self.rate.0 * stream.sample::<f64, _>(Exp1);
            instant(Time(clock.round() as i64))
        };
        columns.push(("submit", Box::new(submit)));
        columns.push(("runtime", Box::new(|stream| seconds(draw(self.runtime.0, stream)))));
        if let Some(queues) = &self.queues {
            columns.push(("queue", Box::new(|stream| cell::guard(queues.draw(stream)).into_owned())));
        }
        if let Some(priorities) = &self.priorities {
            columns.push(("priority", Box::new(|stream| priorities.draw(stream).to_string())));
        }
        columns.push(("pods", Box::new(|stream| self.pods.draw(stream).to_string())));
        for request in &self.requests {
            columns.push((&request.resource, Box::new(|stream| request.amounts.draw(stream).to_string())));
        }

        let mut streams: Vec<ChaCha8Rng> = columns.iter().map(|(name, _)| stream(name)).collect();
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(["name"].into_iter().chain(columns.iter().map(|(name, _)| *name)))?;
        for number in 1..=self.count {
            let cells = columns.iter_mut().zip(&mut streams).map(|((_, draw), stream)| draw(stream));
            csv.write_record([format!("job-{number}")].into_iter().chain(cells)).map_err(io_error)?;
        }
        csv.flush()
    }
}

fn draw(dist: Dist, stream: &mut ChaCha8Rng) -> Duration {
    let drawn = match dist {
        Dist::Fixed(span) => return span,
        Dist::Uniform(least, most) => Duration(stream.random_range(least.0..=most.0)),
        Dist::Exponential { mean } => mean.scaled(stream.sample(Exp1)),
        Dist::LogNormal { median, p95 } => {
            let sigma = libm::log(p95.seconds() / median.seconds()) / Z95;
            median.scaled(libm::exp(sigma * stream.sample::<f64, _>(StandardNormal)))
        }
    };
    drawn.min(Duration::DAY.times(limits::DAYS.most as i64))
}

/// Reads `10m`, `exponential:10m`, `uniform:1m,1h`, `lognormal:10m,2h`, or a scenario's form.
pub fn timing(text: &str) -> Result<Timing, Diagnostic> {
    let short = text.split_once(':').filter(|_| !text.starts_with('{'));
    let long = match short.map(|(name, rest)| (name, rest, rest.split_once(','))) {
        None => text.to_owned(),
        Some(("lognormal", _, Some((median, p95)))) => format!("{{lognormal: {{median: {median}, p95: {p95}}}}}"),
        Some((name, both, Some(_))) => format!("{{{name}: [{both}]}}"),
        Some((name, one, None)) => format!("{{{name}: {one}}}"),
    };
    let timing = parse_value(&long, &Place::named("")).and_then(|node| node.read());
    let forms = "write 10m, exponential:MEAN, uniform:LEAST,MOST or lognormal:MEDIAN,P95";
    timing.map_err(|error| Diagnostic::error(&error.message).help(forms))
}

impl FromStr for Rate {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Rate, Diagnostic> {
        if text == "all" {
            return Ok(Rate(0.0));
        }
        let (jobs, period) = text.split_once('/').unwrap_or((text, "s"));
        let period =
            duration::parse(&format!("{}{period}", if period.starts_with(char::is_alphabetic) { "1" } else { "" }));
        match (jobs.trim().parse::<f64>(), period) {
            (Ok(jobs), Ok(period)) if jobs > 0.0 => Ok(Rate(period.0 as f64 / jobs)),
            _ => Err(Diagnostic::error("this is not a rate")
                .help("write it like 0.5/s, 30/h or 1/10m, or `all` for all at once")),
        }
    }
}

impl<T> Choice<T> {
    fn draw(&self, stream: &mut ChaCha8Rng) -> &T {
        &self.values[self.weights.sample(stream)]
    }
}

impl<T: FromStr<Err: 'static>> FromStr for Choice<T> {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Choice<T>, Diagnostic> {
        let items = || text.split(',').map(|item| item.split_once(':').unwrap_or((item, "1")));
        // A quantity says what is wrong with it. Of the other values, only a whole number can fail.
        let why = |error: &dyn std::any::Any| match error.downcast_ref::<Diagnostic>() {
            Some(error) => error.clone(),
            None => Diagnostic::error("expected a whole number"),
        };
        let value = |text: &str| text.trim().parse().map_err(|error| why(&error).about(&quoted(text)));
        let weights =
            items().map(|(_, weight)| weight.trim().parse().ok().filter(|weight| *weight < 1e100).unwrap_or(f64::NAN));
        Ok(Choice {
            values: items().map(|(text, _)| value(text)).collect::<Result<_, _>>()?,
            weights: WeightedIndex::new(weights)
                .map_err(|_| Diagnostic::error("a weight is a number above zero").help("write it like 1:80,8:20"))?,
        })
    }
}

impl Amounts {
    fn draw(&self, stream: &mut ChaCha8Rng) -> Quantity {
        match *self {
            Amounts::Listed(ref choice) => *choice.draw(stream),
            Amounts::Between { least, most, step } => Quantity::from_nanos(stream.random_range(least..=most) * step),
        }
    }
}

impl FromStr for RequestRecipe {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<RequestRecipe, Diagnostic> {
        let (name, amounts) = text.split_once('=').unwrap_or(("", text));
        let Some(ColumnTarget::Resource(resource)) = ColumnTarget::named(name.trim()) else {
            return Err(Diagnostic::error("this names no resource")
                .help("write it like cpu=4, memory=1Gi..8Gi or nvidia.com/gpu=1,8"));
        };
        let Some((least, most)) = amounts.split_once("..") else {
            return Ok(RequestRecipe { resource, amounts: Amounts::Listed(amounts.parse()?) });
        };
        let step = super::template::step(&resource);
        let [least, most] = [least.parse::<Quantity>()?, most.parse()?].map(|amount| amount.nanos().div_ceil(step));
        if least > most {
            return Err(Diagnostic::error("the range runs backwards").help("swap its ends"));
        }
        Ok(RequestRecipe { resource, amounts: Amounts::Between { least, most, step } })
    }
}
