//! Finds the smallest changes to some settings with which a job starts in time.

use std::sync::Arc;

use super::edit::Edit;
use crate::model::WorkerId;

/// Up to this step every value is tried in turn.
const SCANNED: u64 = 8;

/// A setting and the values that it may take. Step 0 is no change, and each further step is a larger change.
#[derive(Clone)]
pub struct SearchedSetting {
    /// The step that is tried first.
    first: u64,
    last: u64,
    edit: Arc<dyn Fn(u64) -> Edit + Send + Sync>,
}

impl SearchedSetting {
    pub fn new(first: u64, last: u64, edit: impl Fn(u64) -> Edit + Send + Sync + 'static) -> SearchedSetting {
        SearchedSetting { first: first.max(1), last, edit: Arc::new(edit) }
    }

    pub fn among(edits: Vec<Edit>) -> SearchedSetting {
        SearchedSetting::new(1, edits.len() as u64, move |step| edits[step as usize - 1].clone())
    }

    /// The setting, whose edits have the ids of that worker, as a setting of the fleet.
    pub fn on_worker(self, worker: WorkerId) -> SearchedSetting {
        SearchedSetting::new(self.first, self.last, move |step| (self.edit)(step).on_worker(worker))
    }

    pub fn has_values(&self) -> bool {
        self.last > 0
    }
}

/// Edits that work, and that stop working if any one setting goes one step back. More of a setting does not always
/// help, so that is checked and never inferred.
pub fn least(settings: &[SearchedSetting], mut works: impl FnMut(&[Edit]) -> bool) -> Option<Vec<Edit>> {
    let edits = |steps: &[u64]| -> Vec<Edit> {
        settings.iter().zip(steps).filter(|(_, step)| **step > 0).map(|(setting, &step)| (setting.edit)(step)).collect()
    };
    let mut steps: Vec<u64> = settings.iter().map(|setting| setting.first.min(setting.last)).collect();
    while !works(&edits(&steps)) {
        let grown = settings.iter().zip(&steps).map(|(setting, &step)| match setting.last {
            ..=SCANNED => (step + 1).min(setting.last),
            last => step.saturating_mul(4).min(last),
        });
        let grown: Vec<u64> = grown.collect();
        if grown == steps {
            return None;
        }
        steps = grown;
    }
    let mut is_first_pass = true;
    loop {
        let before = steps.clone();
        for index in 0..steps.len() {
            let mut tried = steps.clone();
            let mut works_at = |step| {
                tried[index] = step;
                works(&edits(&tried))
            };
            match steps[index] {
                0 => {}
                step if is_first_pass => steps[index] = lowest(step, works_at),
                step if works_at(step - 1) => steps[index] = lowest(step - 1, works_at),
                _ => {}
            }
        }
        if steps == before {
            return Some(edits(&steps));
        }
        is_first_pass = false;
    }
}

/// Finds a step up to `working` that works while the step before it does not, or 0 if no change is needed.
fn lowest(mut working: u64, mut works: impl FnMut(u64) -> bool) -> u64 {
    if works(0) {
        return 0;
    }
    let mut failing = 0;
    while working - failing > 1 {
        let step = if working <= SCANNED { failing + 1 } else { failing.midpoint(working) };
        if works(step) {
            working = step;
        } else {
            failing = step;
        }
    }
    working
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::mix;

    #[test]
    fn one_step_back_never_works_however_the_outcome_jumps() {
        let settings =
            [0, 1].map(|set| SearchedSetting::new(3, 200, move |step| Edit::Pods { set, pods: step as u32 }));
        let steps = |edits: &[Edit]| {
            let mut steps = [0; 2];
            for edit in edits {
                let &Edit::Pods { set, pods } = edit else { unreachable!() };
                steps[set] = u64::from(pods);
            }
            steps
        };
        for seed in 0..200 {
            let works = |[a, b]: [u64; 2]| a + b == 400 || a + b > 20 && !mix(seed, a * 1000 + b).is_multiple_of(3);
            let [a, b] = steps(&least(&settings, |edits| works(steps(edits))).unwrap());
            assert!(works([a, b]) && (a == 0 || !works([a - 1, b])) && (b == 0 || !works([a, b - 1])), "{seed}");
        }
    }
}
