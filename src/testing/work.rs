//! Counts the work that the shortcuts are meant to save, so that a test notices a lost shortcut without a clock.

use std::cell::RefCell;

#[derive(Clone, Copy)]
pub enum Work {
    /// A scheduling cycle that is run in full.
    Cycle,
    /// A search for room for a ProvisioningRequest.
    RequestTry,
    /// A task of the event queue.
    Task,
}

thread_local! {
    static COUNTS: RefCell<[usize; 3]> = const { RefCell::new([0; 3]) };
}

pub fn count(work: Work) {
    COUNTS.with_borrow_mut(|counts| counts[work as usize] += 1);
}

/// How much of this work `run` does.
pub fn work_of(work: Work, run: impl FnOnce()) -> usize {
    COUNTS.take();
    run();
    COUNTS.take()[work as usize]
}
