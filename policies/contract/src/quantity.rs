//! Reads quantities such as `250m` and `1.5Gi` exactly, as Kubernetes does.

/// Amounts are counted in billionths, the finest that Kubernetes keeps.
pub const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// From 1024 upwards, in steps of 1024.
pub const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10⁻⁹ upwards, in steps of a thousand.
pub const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// A quantity's value, and the parts of its text.
pub struct Parsed<'a> {
    /// Rounded away from zero. It stops at 2⁶³ − 1 units with a binary suffix, and otherwise at `i128::MAX`.
    pub nanos: i128,
    /// The digits before the point.
    pub whole: &'a str,
    /// The digits after it.
    pub fraction: &'a str,
    /// What follows the digits.
    pub suffix: &'a str,
    /// The power of two that the suffix stands for.
    pub twos: u32,
    /// The power of ten that it stands for.
    pub tens: i64,
}

/// None if the text is not a quantity.
pub fn parse(text: &str) -> Option<Parsed<'_>> {
    let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (twos, tens) = powers(suffix)?;
    // Kubernetes reads a bare `Mi` or `.` as zero, but only on its 64-bit path.
    let has_digits = !whole.is_empty() || !fraction.is_empty();
    if text.is_empty() || (!has_digits && (twos >= 50 || tens < -9)) {
        return None;
    }
    let digits = whole.bytes().chain(fraction.bytes());
    let mut nanos = scale(digits, twos, tens + 9 - fraction.len() as i64);
    if twos > 0 {
        nanos = nanos.min(i128::from(i64::MAX) * NANOS_PER_UNIT);
    }
    if text.starts_with('-') {
        nanos = -nanos;
    }
    Some(Parsed {
        nanos,
        whole,
        fraction,
        suffix,
        twos,
        tens,
    })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(u32, i64)> {
    let position = |list: &[&str]| list.iter().position(|known| *known == suffix);
    if let Some(step) = position(&BINARY_SUFFIXES) {
        return Some((10 * (step as u32 + 1), 0));
    }
    if let Some(step) = position(&DECIMAL_SUFFIXES) {
        return Some((0, 3 * step as i64 - 9));
    }
    // Kubernetes parses 64 bits of exponent and keeps 32.
    let exponent: i64 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((0, i64::from(exponent as i32)))
}

/// `digits × 2^twos × 10^tens`, rounded up. Long multiplication, last digit
/// first, keeps it exact for any number of digits.
fn scale(digits: impl DoubleEndedIterator<Item = u8>, twos: u32, tens: i64) -> i128 {
    let (mut total, mut is_inexact, mut place) = (0_i128, false, tens);
    let mut digits = digits.rev().map(|digit| u64::from(digit - b'0'));
    let mut carry = 0;
    while let Some(digit) = digits.next().or((carry > 0).then_some(0)) {
        let product = (digit << twos) + carry;
        carry = product / 10;
        match (product % 10, u32::try_from(place)) {
            (0, _) => {}
            (_, Err(_)) if place < 0 => is_inexact = true,
            (digit, place) => {
                let unit = 10_i128.saturating_pow(place.unwrap_or(u32::MAX));
                total = total.saturating_add(unit.saturating_mul(digit.into()));
            }
        }
        place += 1;
    }
    total.saturating_add(is_inexact.into())
}
