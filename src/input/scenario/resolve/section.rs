//! Decides whether a section of Kueue's Configuration is on.

use super::rejected;
use crate::input::Diagnostic;
use crate::input::manifest::Api;
use crate::input::syntax::document::At;

/// In v1beta1 a section counts only with `enable: true`; in v1beta2 it counts by being there.
pub fn is_enabled(enable: Option<&At<bool>>, api: Api) -> Result<bool, Diagnostic> {
    match (api, enable) {
        (Api::V1beta2, Some(enable)) => Err(rejected(&enable.place, "`enable` is a field of v1beta1, not of v1beta2")
            .help("take it out, or add `apiVersion: config.kueue.x-k8s.io/v1beta1`, whose defaults differ")),
        (Api::V1beta2, None) => Ok(true),
        (_, enable) => Ok(enable.is_some_and(|enable| enable.value)),
    }
}
