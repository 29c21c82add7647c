//! Parses the names of Kueue's releases, and reads a scenario's release before the scenario is resolved.

use std::str::FromStr;

use crate::input::syntax::document::Node;
use crate::input::syntax::values::scalar;
use crate::input::{Diagnostic, quoted};
use crate::model::{AsStr, Quirk, Quirks, Release};

const FIRST_MINOR: u32 = 4;
/// The last patch of each minor release, from `FIRST_MINOR` on.
const LAST_PATCHES: [u32; 17] = [2, 3, 3, 1, 4, 5, 6, 9, 10, 10, 8, 8, 9, 8, 6, 3, 0];

/// The release of an assembled scenario. A name that cannot be read is reported when the scenario is resolved.
pub fn of(scenario: &Node) -> Release {
    scenario.read_at("release").ok().flatten().map_or(Release::RECORDED, |ReleaseName(release)| release)
}

pub fn has_quirk(scenario: &Node, quirk: Quirk) -> bool {
    let chosen = scenario.get("quirks").and_then(|all| all.get(quirk.word())?.read().ok());
    chosen.unwrap_or_else(|| Quirks::of(of(scenario)).has(quirk))
}

/// A release as the user writes it: `0.6.1`, or `0.6` for the last 0.6.x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReleaseName(pub Release);

scalar!(ReleaseName, "a Kueue release such as \"0.19.2\" or \"0.6\"");

impl FromStr for ReleaseName {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<ReleaseName, Diagnostic> {
        let unknown = || Diagnostic::error(format!("{} is not a Kueue release that is known here", quoted(text)));
        let any = || unknown().help(format!("name one from \"0.{FIRST_MINOR}\" to \"{}\", in quotes", Release::NEWEST));
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("0.").ok_or_else(any)?;
        let (minor, patch) = rest.split_once('.').map_or((rest, None), |(minor, patch)| (minor, Some(patch)));
        let minor: u32 = minor.parse().map_err(|_| any())?;
        let last = *minor.checked_sub(FIRST_MINOR).and_then(|row| LAST_PATCHES.get(row as usize)).ok_or_else(any)?;
        match patch.map_or(Ok(last), str::parse) {
            Ok(patch) if patch <= last => Ok(ReleaseName(Release::new(minor, patch))),
            _ => Err(unknown().help(format!("the last one known of that line is {}", Release::new(minor, last)))),
        }
    }
}
