//! Draws the jobs of a GPU cluster. The same arguments give the same jobs.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

pub struct Job {
    pub name: String,
    /// In seconds, as is `runtime`.
    pub submit: u64,
    pub runtime: u64,
    pub queue: u32,
    pub priority: u32,
    pub pods: u32,
    /// What one pod requests.
    pub gpus: u32,
    pub cores: u32,
    pub mebibytes: u32,
}

/// What kinds of job are drawn.
#[derive(Clone, Copy)]
pub struct Mix {
    pub queues: u32,
    /// Whether low-numbered queues get more jobs than the others.
    pub is_skewed: bool,
    /// Whether nearly every job has requests of its own. Otherwise they follow from its GPUs.
    pub is_varied: bool,
    pub priorities: u32,
    /// The sizes of jobs whose pods take whole nodes, each with its weight.
    pub gangs: &'static [(u32, u32)],
    /// The GPUs that the arrivals would keep busy. With `None`, all jobs are submitted at once.
    pub demand: Option<f64>,
}

pub const FEW_SIZES: Mix = Mix {
    queues: 1,
    is_skewed: false,
    is_varied: false,
    priorities: 1,
    gangs: &[(1, 2), (2, 1), (4, 1)],
    demand: None,
};
pub const VARIED: Mix = Mix { is_varied: true, ..FEW_SIZES };

impl Mix {
    pub fn queues(self, queues: u32) -> Mix {
        Mix { queues, ..self }
    }

    pub fn priorities(self, priorities: u32) -> Mix {
        Mix { priorities, ..self }
    }

    /// Arrivals that ask for `load` times that many GPUs.
    pub fn arriving(self, gpus: u32, load: f64) -> Mix {
        Mix { demand: Some(f64::from(gpus) * load), ..self }
    }

    /// Larger gangs, and more of them, as in training.
    pub fn training(self) -> Mix {
        Mix { gangs: &[(1, 1), (2, 1), (4, 1), (8, 2)], ..self }
    }

    /// Jobs named `j0`, `j1` and so on, which run for two hours on average.
    pub fn draw(self, count: u32) -> Vec<Job> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut jobs: Vec<_> = (0..count).map(|number| self.job(number, &mut rng)).collect();
        if let Some(demand) = self.demand {
            let work: u64 = jobs.iter().map(|job| u64::from(job.pods * job.gpus) * job.runtime).sum();
            let (gap, mut now) = (work as f64 / f64::from(count) / demand, 0.0);
            for job in &mut jobs {
                now += gap * rng.sample::<f64, _>(Exp1);
                job.submit = now as u64;
            }
        }
        jobs
    }

    fn job(&self, number: u32, rng: &mut ChaCha8Rng) -> Job {
        let mut pick = |choices: &[(u32, u32)]| choices.choose_weighted(rng, |each| each.1).expect("weights").0;
        let gpus = pick(&[(1, 9), (2, 3), (4, 3), (8, 5)]);
        let pods = if gpus == 8 { pick(self.gangs) } else { 1 };
        let place = rng.random::<f64>().powi(if self.is_skewed { 2 } else { 1 });
        Job {
            name: format!("j{number}"),
            submit: 0,
            runtime: 60 + (7200.0 * rng.sample::<f64, _>(Exp1)) as u64,
            queue: (place * f64::from(self.queues)) as u32,
            priority: 100 * rng.random_range(0..self.priorities),
            pods,
            gpus,
            cores: gpus * if self.is_varied { rng.random_range(2..=12) } else { 8 },
            mebibytes: gpus * if self.is_varied { rng.random_range(8192..=131_072) } else { 65_536 },
        }
    }
}
