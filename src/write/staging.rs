//! Stages files in a hidden folder until they are moved into place. A signal that ends the process removes the folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// The staging folders to remove before a signal ends the process.
static OPEN: Mutex<Vec<Traces>> = Mutex::new(Vec::new());

static WATCH: Once = Once::new();
static LISTENER: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

/// For a command that Ctrl-C is meant to end: the next signal only calls `listener`, and a second one ends the process.
pub fn on_next_signal(listener: impl FnOnce() + Send + 'static) {
    WATCH.call_once(watch);
    *LISTENER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(listener));
}

#[derive(Clone, PartialEq)]
struct Traces {
    folder: PathBuf,
    /// The parent folders that were created to hold `folder`, innermost first.
    made: Vec<PathBuf>,
}

impl Traces {
    /// Errors are ignored: a failed cleanup harms no result, and a parent folder that holds results is meant to stay.
    fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
        let _ = self.made.iter().try_for_each(fs::remove_dir);
    }
}

/// A staging folder. It lies inside the destination folder, so that moving a file into place is a rename.
pub struct Staging(Traces);

impl Staging {
    pub fn inside(parent: &Path) -> io::Result<Staging> {
        WATCH.call_once(watch);
        let mut open = lock();
        let made = parent.ancestors().take_while(|each| !each.as_os_str().is_empty() && !each.exists());
        let made = made.map(Path::to_owned).collect();
        fs::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix(".kueue-sim-partial-").tempdir_in(parent)?.keep();
        let traces = Traces { folder, made };
        open.push(traces.clone());
        Ok(Staging(traces))
    }

    pub fn path(&self) -> &Path {
        &self.0.folder
    }

    pub fn fill<T>(&self, name: &str, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>) -> io::Result<T> {
        super::buffered(self.create(name)?, write)
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        self.uninterrupted(|| File::create(self.path().join(name)))
    }

    /// A signal that comes meanwhile waits until `work` is done.
    pub fn uninterrupted<T>(&self, work: impl FnOnce() -> T) -> T {
        let _held = lock();
        work()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut open = lock();
        self.0.remove();
        open.retain(|each| *each != self.0);
    }
}

fn lock() -> MutexGuard<'static, Vec<Traces>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() {
    watch_signals();
    // A panic that aborts runs no destructors, so it would leave the staging folders behind.
    if cfg!(panic = "abort") {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            if let Ok(open) = OPEN.try_lock() {
                open.iter().for_each(Traces::remove);
            }
        }));
    }
}

#[cfg(unix)]
fn watch_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

    let watched =
        [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain([SIGHUP, SIGQUIT].into_iter().filter(|&each| is_fatal(each)));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(watched) else { return };
    std::thread::spawn(move || {
        // With SIGXFSZ caught, a write past `ulimit -f` fails as on a full disk, and does not kill the process.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            if let Some(listener) = LISTENER.lock().unwrap_or_else(PoisonError::into_inner).take() {
                listener();
                continue;
            }
            let open = lock();
            open.iter().for_each(Traces::remove);
            // A shell loop stops only if the process dies of the signal, not if it exits.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

/// Whether the signal is known not to be ignored. Catching a signal that `nohup` ignores would end the run. Only Linux
/// shows this without `unsafe`.
#[cfg(unix)]
fn is_fatal(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored >> (signal - 1) & 1 == 0)
}

#[cfg(not(unix))]
fn watch_signals() {}
