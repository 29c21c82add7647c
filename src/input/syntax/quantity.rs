//! Parses, prints and calculates with Kubernetes quantities, such as `500m`, `1.5`, `16Gi` and `1e3`.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use super::values::scalar;
use crate::input::{Diagnostic, quoted};
use crate::model::{Amount, ResourceId};

const NANOS: u128 = 1_000_000_000;
const DECIMAL: [(&str, i64); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
const BINARY: [(&str, u32); 6] = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50), ("Ei", 60)];

/// A quantity that is never negative, in billionths and rounded up, as Kubernetes keeps it. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(u128);

scalar!(Quantity, "a quantity such as 4, 500m or 16Gi", Serialize);

impl Quantity {
    pub const ZERO: Quantity = Quantity(0);
    /// The value at which arithmetic saturates. It is far more than an [`Amount`] holds.
    const MOST: Quantity = Quantity(10u128.pow(29));

    pub fn from_nanos(nanos: u128) -> Quantity {
        Quantity(nanos).min(Quantity::MOST)
    }

    pub fn whole(units: u64) -> Quantity {
        Quantity(u128::from(units) * NANOS)
    }

    pub fn nanos(self) -> u128 {
        self.0
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / NANOS as f64
    }

    pub fn times(self, factor: Quantity) -> Quantity {
        let fraction = (self.0 * (factor.0 % NANOS)).div_ceil(NANOS);
        Quantity::from_nanos(self.0.saturating_mul(factor.0 / NANOS).saturating_add(fraction))
    }

    /// `self * part / whole`, rounded down; `None` if `whole` is zero.
    pub fn share(self, part: Quantity, whole: Quantity) -> Option<Quantity> {
        let (mut common, mut rest) = (whole.0, part.0);
        while rest != 0 {
            (common, rest) = (rest, common % rest);
        }
        let (part, whole) = (part.0.checked_div(common)?, whole.0 / common);
        let fraction = match (self.0.checked_rem(whole)?).checked_mul(part) {
            Some(product) => product / whole,
            None => ((self.0 % whole) as f64 / whole as f64 * part as f64) as u128,
        };
        Some(Quantity::from_nanos((self.0 / whole).saturating_mul(part).saturating_add(fraction)))
    }

    /// Rounds down to what a person would write as a quota: whole cores or devices, and bytes in Gi or Mi.
    pub fn rounded_down(self, resource: &str) -> Quantity {
        const MI: u128 = NANOS << 20;
        const GI: u128 = NANOS << 30;
        let is_bytes = resource == "memory" || resource.ends_with("storage") || resource.starts_with("hugepages-");
        let step = match self.0 {
            ..NANOS if resource == "cpu" => NANOS / 1000,
            nanos if !is_bytes || nanos < MI || nanos.is_multiple_of(MI) || nanos.is_multiple_of(NANOS * NANOS) => {
                NANOS
            }
            nanos if nanos < 64 * GI => MI,
            _ => GI,
        };
        Quantity(self.0 / step * step)
    }

    /// Converts to the unit that Kueue counts in, rounding up: thousandths for CPU, whole units for the rest.
    pub fn amount(self, resource: ResourceId) -> Amount {
        let step = if resource == ResourceId::CPU { NANOS / 1000 } else { NANOS };
        i64::try_from(self.0.div_ceil(step)).map_or(Amount::UNLIMITED, Amount)
    }
}

impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        Quantity::from_nanos(self.0 + other.0)
    }
}

impl FromStr for Quantity {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Quantity, Diagnostic> {
        if let Some(quantity) = parse_whole(text) {
            return Ok(quantity);
        }
        let text = text.trim();
        parse(text.strip_prefix('+').unwrap_or(text)).ok_or_else(|| {
            let fault = if text.starts_with('-') { "is negative" } else { "is not a quantity" };
            Diagnostic::error(format!("{} {fault}", quoted(text)))
                .help("write it like 4, 0.5, 500m or 16Gi; the suffixes are m, k, M, G, T, P, E and Ki to Ei")
        })
    }
}

/// Parses the usual quantity, a whole number that may have a binary suffix, without the cost of [`decimal`].
fn parse_whole(text: &str) -> Option<Quantity> {
    let (number, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let twos = if suffix.is_empty() { 0 } else { BINARY.iter().find(|(name, _)| *name == suffix)?.1 };
    Some(Quantity::from_nanos(Quantity::whole(number.parse::<u32>().ok()?.into()).0 << twos))
}

fn parse(text: &str) -> Option<Quantity> {
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (tens, twos) = scale(suffix)?;
    let (digits, shift) = decimal(number, twos)?;
    let tens = shift + tens + 9;
    let power = 10u128.saturating_pow(u32::try_from(tens.unsigned_abs()).unwrap_or(u32::MAX));
    let scaled = digits << twos;
    Some(Quantity::from_nanos(if tens < 0 { scaled.div_ceil(power) } else { scaled.saturating_mul(power) }))
}

/// Splits a decimal number into digits and a power of ten. Only so many leading digits are kept that they can be
/// doubled `twos` times without overflow; the rest is rounded up.
fn decimal(number: &str, twos: u32) -> Option<(u128, i64)> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (mut digits, mut shift, mut inexact) = (0, -(fraction.len() as i64), false);
    for digit in whole.bytes().chain(fraction.bytes()).map(|byte| u128::from(byte - b'0')) {
        if digits < (u128::MAX >> twos) / 16 {
            digits = digits * 10 + digit;
        } else {
            shift += 1;
            inexact |= digit > 0;
        }
    }
    Some((digits + u128::from(inexact), shift))
}

/// A suffix as a power of ten and a power of two.
fn scale(suffix: &str) -> Option<(i64, u32)> {
    let decimal = DECIMAL.iter().find(|(name, _)| *name == suffix).map(|&(_, tens)| (tens, 0));
    decimal
        .or_else(|| BINARY.iter().find(|(name, _)| *name == suffix).map(|&(_, twos)| (0, twos)))
        .or_else(|| Some((suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(), 0)))
}

/// Prints a suffix where that is exact and usual: `16Gi`, `500G`, `500m`, `4`, `2140.36`.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 > 10 * NANOS && !self.0.is_multiple_of(NANOS) {
            return f.write_str(format!("{}.{:09}", self.0 / NANOS, self.0 % NANOS).trim_end_matches('0'));
        }
        // From the largest down: Ei, E, Pi, P and so on to Mi, M and Ki.
        let binary = BINARY.iter().rev().map(|&(suffix, twos)| (suffix, NANOS << twos));
        let decimal = DECIMAL[5..].iter().rev().map(|&(suffix, tens)| (suffix, NANOS * 10u128.pow(tens as u32)));
        let large = binary.zip(decimal).flat_map(|(binary, decimal)| [binary, decimal]).chain([("Ki", NANOS << 10)]);
        let (suffix, size) = (large.take_while(|_| self.0 >= 1_000_000 * NANOS))
            .chain([("", NANOS), ("m", 1_000_000), ("u", 1000)])
            .find(|&(_, size)| self.0.is_multiple_of(size))
            .unwrap_or(("n", 1));
        f.write_str(itoa::Buffer::new().format(self.0 / size))?;
        f.write_str(suffix)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn amount(text: &str, resource: ResourceId) -> i64 {
        text.parse::<Quantity>().unwrap().amount(resource).0
    }

    #[test]
    fn cpu_counts_thousandths_and_the_rest_rounds_up() {
        assert_eq!(["1.5", "250m", "1u", "1e3"].map(|text| amount(text, ResourceId::CPU)), [1500, 250, 1, 1_000_000]);
        assert_eq!(["1.5Ki", "1500m", "2G"].map(|text| amount(text, ResourceId::MEMORY)), [1536, 2, 2_000_000_000]);
    }

    #[test]
    fn a_quantity_too_large_to_hold_is_unlimited() {
        for text in ["1000000000Ti", "9Ei", "1e2147483647", &"9".repeat(400)] {
            assert_eq!(amount(text, ResourceId::MEMORY), i64::MAX, "{text}");
        }
        assert_eq!(amount("0e2147483647", ResourceId::MEMORY), 0);
        assert_eq!(amount("1e-2147483648", ResourceId::MEMORY), 1);
    }

    #[test]
    fn what_is_no_quantity_is_refused() {
        for text in ["", ".", "Gi", "16GB", "1K", "1.2.3", "-1", "1e", "1e1.5", "1 Gi", "1,5"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_quantity_is_printed_as_people_write_it() {
        for text in ["2140.36", "1500m", "500m", "64", "4096", "500G", "16Gi", "1536Mi", "1056561088Ki", "0"] {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_quota_is_rounded_down_to_what_people_write() {
        let cases = [
            ("cpu", "2140360m", "2140"),
            ("cpu", "0.3333", "333m"),
            ("nvidia.com/gpu", "7.9", "7"),
            ("memory", "2457.6Gi", "2457Gi"),
            ("memory", "1.3Gi", "1331Mi"),
            ("memory", "125.5Gi", "128512Mi"),
            ("ephemeral-storage", "250G", "250G"),
        ];
        for (resource, exact, rounded) in cases {
            assert_eq!(exact.parse::<Quantity>().unwrap().rounded_down(resource).to_string(), rounded);
        }
    }

    proptest! {
        #[test]
        fn a_printed_quantity_reads_back(digits in any::<u64>(), suffix in "(n|u|m||Mi|Gi)") {
            let quantity: Quantity = format!("{}{suffix}", digits >> (digits % 64)).parse().unwrap();
            prop_assert_eq!(quantity.to_string().parse(), Ok(quantity));
        }

        #[test]
        fn a_quantity_agrees_with_floating_point(text in "[0-9]{1,25}\\.[0-9]{0,25}e-?[0-9]") {
            let (exact, near) = (text.parse::<Quantity>().unwrap().as_f64(), text.parse::<f64>().unwrap().min(1e20));
            prop_assert!((exact - near).abs() <= 1.001e-9 + near * 1e-12);
        }

        #[test]
        fn any_text_is_refused_or_can_be_squared(text in "[-+0-9.eEKMGimnu]{0,45}|\\PC{0,8}") {
            if let Ok(quantity) = text.parse::<Quantity>() {
                prop_assert!(quantity.times(quantity) <= Quantity::MOST);
            }
        }
    }
}
