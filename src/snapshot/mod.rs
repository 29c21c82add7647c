//! Takes what a simulation needs from a cluster, through `kubectl` and read-only, and keeps it in a folder.

mod fleet;
mod fleet_folder;
mod folder;
mod history;
mod installation;
mod kinds;
mod kubectl;
mod pods;
mod preemptible;
mod slim;
mod take;
mod watch;

pub use self::fleet::{FleetSnapshot, in_context};
pub use self::fleet_folder::FleetFolder;
pub use self::folder::Folder;
pub use self::kubectl::Kubectl;
pub use self::take::ClusterSnapshot;
pub use self::watch::{Watched, watch};
