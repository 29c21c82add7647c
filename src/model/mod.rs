//! The plain data types for what a scenario says and what a run reports. Imports no other module of this crate.

mod amount;
mod cloud;
mod condition;
mod expectation;
mod figure;
mod ids;
mod metric;
mod multikueue;
mod names;
mod node;
mod note;
mod provisioning;
mod purpose;
mod queue;
mod reaction;
mod release;
mod scenario;
mod script;
mod settings;
mod shared_sort;
mod state;
mod time;
mod timeline;
mod topology;
mod window;
mod workload;

pub use amount::*;
pub use cloud::*;
pub use condition::*;
pub use expectation::*;
pub use figure::*;
pub use ids::*;
pub use metric::*;
pub use multikueue::*;
pub use names::*;
pub use node::*;
pub use note::*;
pub use provisioning::*;
pub use purpose::*;
pub use queue::*;
pub use reaction::*;
pub use release::*;
pub use scenario::*;
pub use script::*;
pub use settings::*;
pub use shared_sort::*;
pub use state::*;
pub use time::*;
pub use timeline::*;
pub use topology::*;
pub use window::*;
pub use workload::*;

/// Declares an enum whose variants each have one fixed word in files.
macro_rules! worded {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant),+ }

        impl $crate::model::AsStr for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }
    };
}
pub(crate) use worded;

/// A closed set of values that files name by word.
pub trait AsStr: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|each| each.word() == word)
    }
}
