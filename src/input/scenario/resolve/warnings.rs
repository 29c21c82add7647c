//! Collects the warnings of one scenario, among them those of unknown keys in Kueue's objects.

use serde::de::DeserializeOwned;

use crate::input::syntax::document::{Node, UnknownKey};
use crate::input::syntax::suggest;
use crate::input::{Code, Diagnostic, Place, quoted};

/// The keys of a Kubernetes object, once its status is taken off.
const OBJECT_KEYS: &[&str] = &["apiVersion", "kind", "metadata", "spec"];

#[derive(Default)]
pub struct Warnings {
    /// The scenario's own file.
    pub home: Place,
    /// What goes before a key of this cluster in `--set`: `workers[NAME].`, or nothing.
    pub key_prefix: String,
    pub list: Vec<Diagnostic>,
    pub unknown_keys: Vec<UnknownKey>,
}

impl Warnings {
    /// Adds a warning, unless it repeats one of the last 64.
    pub fn add(&mut self, warning: Diagnostic) {
        if !self.list.iter().rev().take(64).any(|given| *given == warning) {
            self.list.push(warning);
        }
    }

    /// Reads one of Kueue's own types.
    pub fn read_kueue<T: DeserializeOwned>(&mut self, node: &Node) -> Result<T, Diagnostic> {
        let (value, unknown) = node.read_noting()?;
        unknown.into_iter().try_for_each(|key| self.add_unknown(key))?;
        Ok(value)
    }

    pub fn read_spec<Spec: Default + DeserializeOwned>(&mut self, object: &Node) -> Result<Spec, Diagnostic> {
        for (key, value) in object.entries().iter().filter(|(key, _)| !OBJECT_KEYS.contains(&&**key)) {
            self.add_unknown(UnknownKey { place: value.place.clone(), key: key.to_string(), known: OBJECT_KEYS })?;
        }
        object.get("spec").map_or_else(|| Ok(Spec::default()), |spec| self.read_kueue(spec))
    }

    /// Whether the place is in the scenario or a flag, and not in a manifest that may come from any cluster.
    pub fn is_users_own(&self, place: &Place) -> bool {
        place.file == self.home.file || place.line == 0
    }

    /// An unknown key may come from another release of Kueue, so in a manifest file the key is an error only if it
    /// looks like a misspelling. In the scenario or a flag it is always an error.
    fn add_unknown(&mut self, unknown: UnknownKey) -> Result<(), Diagnostic> {
        let (UnknownKey { place, key, .. }, known) = (&unknown, unknown.known.iter().copied());
        if self.is_users_own(place) || suggest::nearest(key, known.clone()).is_some() {
            return Err(suggest::unknown("key", key, known).at(place));
        }
        let message = format!("{} is not a field that is known here, so it is ignored", quoted(key));
        self.add(place.warning(message).code(Code::UnknownName));
        self.unknown_keys.push(unknown);
        Ok(())
    }
}
