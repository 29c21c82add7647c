//! `--tolerance`: how much a group may lose before it counts as hurt.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::input::syntax::{duration, figure};
use crate::model::Duration;

/// A wait or a delay may grow by this share or by this much, whichever is more, before anyone counts as hurt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub share: f64,
    pub wait: Duration,
}

impl Default for Tolerance {
    fn default() -> Tolerance {
        Tolerance { share: 0.1, wait: Duration::MINUTE }
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Tolerance, Self::Err> {
        let (mut share, mut wait) = (None, None);
        for part in text.split(',').map(str::trim) {
            let has_unit = part.ends_with(char::is_alphabetic);
            match (figure::percent(part), duration::parse(part)) {
                _ if text.trim() == "0" => (share, wait) = (Some(0.0), Some(Duration::ZERO)),
                (Some(part @ 0.0..), _) if share.is_none() => share = Some(part),
                (_, Ok(span)) if wait.is_none() && has_unit && span != Duration::NEVER => wait = Some(span),
                _ => return Err("write a share, a duration or both, such as 20%, 5m or 20%,5m; or 0 for none"),
            }
        }
        let usual = Tolerance::default();
        Ok(Tolerance { share: share.unwrap_or(usual.share), wait: wait.unwrap_or(usual.wait) })
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%,{}", (self.share * 1e8).round() / 1e6, self.wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tolerance_reads_back_and_a_bare_number_is_refused() {
        let tolerance: Tolerance = "90s,7%".parse().unwrap();
        assert_eq!(tolerance.to_string().parse(), Ok(tolerance));
        assert!(["10", "0.1", "-5%", "5%,6%", "never", ""].iter().all(|text| text.parse::<Tolerance>().is_err()));
    }
}
