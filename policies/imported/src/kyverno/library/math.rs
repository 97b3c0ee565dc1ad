//! `math`, from CEL's extensions.

use std::cmp::Ordering;

use usher_cel::Value::{self, Double, Int, List, Uint};
use usher_cel::library::Library;
use usher_cel::{Outcome, overloads};

pub const LIBRARY: Library = overloads! {
    fn "math.greatest" (List(numbers)) => extreme(numbers, Ordering::Greater)?,
    fn "math.greatest" (number @ (Int(_) | Uint(_) | Double(_))) => number,
    fn "math.least" (List(numbers)) => extreme(numbers, Ordering::Less)?,
    fn "math.least" (number @ (Int(_) | Uint(_) | Double(_))) => number,
    fn "math.ceil" (Double(number)) => number.ceil(),
    fn "math.floor" (Double(number)) => number.floor(),
    fn "math.trunc" (Double(number)) => number.trunc(),
    fn "math.round" (Double(number)) => number.round(),
    fn "math.round" (Double(number), Int(places)) => {
        let scale = 10_f64.powf(*places as f64);
        (number * scale).round() / scale
    },
    fn "math.isInf" (Double(number)) => number.is_infinite(),
    fn "math.isNaN" (Double(number)) => number.is_nan(),
    fn "math.isFinite" (Double(number)) => number.is_finite(),
    fn "math.abs" (Double(number)) => number.abs(),
    fn "math.abs" (Int(number)) => number.checked_abs().ok_or("integer overflow")?,
    fn "math.abs" (Uint(number)) => *number,
    fn "math.sign" (Double(number)) => if *number == 0.0 { 0.0 } else { number.signum() },
    fn "math.sign" (Int(number)) => number.signum(),
    fn "math.sign" (Uint(number)) => u64::from(*number > 0),
    fn "math.sqrt" (Double(number)) => number.sqrt(),
    fn "math.sqrt" (Int(number)) => (*number as f64).sqrt(),
    fn "math.sqrt" (Uint(number)) => (*number as f64).sqrt(),
    fn "math.bitAnd" (Int(one), Int(other)) => one & other,
    fn "math.bitAnd" (Uint(one), Uint(other)) => one & other,
    fn "math.bitOr" (Int(one), Int(other)) => one | other,
    fn "math.bitOr" (Uint(one), Uint(other)) => one | other,
    fn "math.bitXor" (Int(one), Int(other)) => one ^ other,
    fn "math.bitXor" (Uint(one), Uint(other)) => one ^ other,
    fn "math.bitNot" (Int(bits)) => !bits,
    fn "math.bitNot" (Uint(bits)) => !bits,
    fn "math.bitShiftLeft" (Int(bits), Int(by)) => bits.unbounded_shl(places(*by)?),
    fn "math.bitShiftLeft" (Uint(bits), Int(by)) => bits.unbounded_shl(places(*by)?),
    fn "math.bitShiftRight" (Int(bits), Int(by)) => bits.cast_unsigned().unbounded_shr(places(*by)?).cast_signed(),
    fn "math.bitShiftRight" (Uint(bits), Int(by)) => bits.unbounded_shr(places(*by)?),
};

fn places(count: i64) -> Outcome<u32> {
    Ok(count
        .min(64)
        .try_into()
        .or(Err("a shift cannot be negative"))?)
}

fn extreme(numbers: &[Value], wanted: Ordering) -> Outcome {
    let mut best = numbers.first().ok_or("the list is empty")?;
    for number in numbers {
        let order = number
            .order(best)
            .filter(|_| matches!(number, Int(_) | Uint(_) | Double(_)));
        if order.ok_or("only numbers can be compared")? == wanted {
            best = number;
        }
    }
    Ok(best.clone())
}
