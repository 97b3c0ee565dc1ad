//! Resource quantities such as `250m` and `1.5Gi`, read exactly.
//!
//! ```
//! use usher_sdk::quantity::Quantity;
//!
//! let [small, large] = ["1G", "1Gi"].map(|text| text.parse::<Quantity>().unwrap());
//! assert!(small < large);
//! assert_eq!("0.25".parse::<Quantity>(), "250m".parse());
//! ```

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::str::FromStr;

use usher_contract::quantity::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, NANOS_PER_UNIT, parse};

use crate::Node;

/// An amount, ordered by value however it was written. The default is zero.
///
/// As in Kubernetes, anything finer than `1n` is rounded away from zero, and an
/// amount with a binary suffix stops at 2⁶³ − 1. Others stop at about 10²⁹.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    nanos: i128,
}

/// The text or value is not a quantity. The message says how to write one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidQuantity;

impl fmt::Display for InvalidQuantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "write a number with an optional suffix (m, k, M, G, T, Ki, Mi, Gi, Ti), \
             such as 250m or 512Mi",
        )
    }
}

impl std::error::Error for InvalidQuantity {}

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self { nanos: 0 };

    /// Reads a string or a number. An absent node is an error too.
    pub fn from_node(node: Node) -> Result<Self, InvalidQuantity> {
        match node.as_str() {
            Some(text) => text.parse(),
            // A number's digits as JSON has them, not its binary approximation.
            None if node.as_f64().is_some() => node.to_string().parse(),
            None => Err(InvalidQuantity),
        }
    }

    /// The amount in billionths.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// The amount rounded away from zero to thousandths, as the API server
    /// stores a container's requests and limits.
    pub fn round_to_milli(self) -> Self {
        let millis = self.nanos / 1_000_000 + (self.nanos % 1_000_000).signum();
        let nanos = millis.saturating_mul(1_000_000);
        Self { nanos }
    }

    /// Whether it is a whole number.
    pub fn is_integer(self) -> bool {
        self.nanos % NANOS_PER_UNIT == 0
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        let nanos = i128::from(units) * NANOS_PER_UNIT;
        Self { nanos }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let nanos = self.nanos.saturating_add(other.nanos);
        Self { nanos }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Writes the exact amount with the largest suffix that keeps it whole.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let decimal = (0..).map(|step| 1000_i128.pow(step));
        let binary = (1..).map(|step| NANOS_PER_UNIT << (10 * step));
        let (suffix, unit) = (DECIMAL_SUFFIXES.into_iter().zip(decimal))
            .chain(BINARY_SUFFIXES.into_iter().zip(binary))
            .filter(|(_, unit)| self.nanos % unit == 0)
            .max_by_key(|(_, unit)| *unit)
            .unwrap_or(("n", 1));
        write!(f, "{}{suffix}", self.nanos / unit)
    }
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, InvalidQuantity> {
        let nanos = parse(text.trim()).ok_or(InvalidQuantity)?.nanos;
        Ok(Self { nanos })
    }
}

/// Checks a setting that names a resource of containers, such as `memory`.
pub fn check_resource_name(resource: &str) -> Result<(), String> {
    let is_standard = ["cpu", "memory", "ephemeral-storage"].contains(&resource);
    if is_standard || resource.starts_with("hugepages-") || resource.contains('/') {
        return Ok(());
    }
    Err(format!(
        "{resource:?} is not a resource: use cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;

    fn parse(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn every_spelling_has_its_exact_value() {
        for (text, nanos) in [
            ("0", 0),
            ("Mi", 0),
            ("0e2000000000", 0),
            ("1n", 1),
            ("+1.5u", 1_500),
            ("-250m", -250_000_000),
            (".5", 500_000_000),
            (" 005. ", 5 * NANOS_PER_UNIT),
            ("12e-1", 1_200_000_000),
            ("1E+3", 1000 * NANOS_PER_UNIT),
            ("1E", 10_i128.pow(27)),
            ("1.5Ki", 1536 * NANOS_PER_UNIT),
            ("7Ei", (7 * NANOS_PER_UNIT) << 60),
            ("9007199254740993", 9_007_199_254_740_993 * NANOS_PER_UNIT),
        ] {
            assert_eq!(parse(text).nanos(), nanos, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in [
            "", "1K", "1ki", "1MB", "1 Gi", "1e", "1e1.5", "1e3Mi", "1.2.3", "--1", "0x10", "Ei",
            "é",
        ] {
            assert_eq!(text.parse::<Quantity>(), Err(InvalidQuantity), "{text}");
        }
    }

    #[test]
    fn rounding_is_away_from_zero() {
        assert_eq!(parse("0.1n"), parse("1n"));
        assert_eq!(parse("-1e-2000000000"), parse("-1n"));
        assert_eq!(
            parse(&format!("1.{}1", "0".repeat(99))),
            parse("1000000001n")
        );
        assert_eq!(parse("0.0000000001Ki"), parse("103n"));
        assert_eq!(parse("1001u").round_to_milli(), parse("2m"));
        assert_eq!(parse("-1n").round_to_milli(), parse("-1m"));
    }

    #[test]
    fn huge_amounts_stop_and_never_wrap() {
        assert_eq!(parse("99Ei"), Quantity::from(i64::MAX));
        let huge = parse("1e2000000000");
        assert!(huge > parse("1000E"));
        assert_eq!(huge + huge, huge);
    }

    #[test]
    fn it_is_written_as_people_write_it() {
        for text in ["0", "1n", "-1500m", "2", "1k", "512Mi", "3G", "1Ei"] {
            assert_eq!(parse(text).to_string(), text);
        }
    }

    #[test]
    fn numbers_are_read_by_their_digits() {
        let document = Document::parse(r#"[0.1, 2, "1k", 1e21, true, null]"#.to_owned()).unwrap();
        let list = Node::root(&document, Document::ROOT, &crate::node::WHOLE);
        let read: Vec<_> = list.items().map(Quantity::from_node).collect();
        assert_eq!(read, ["100m", "2", "1000", "1000E", "", ""].map(str::parse));
    }
}
