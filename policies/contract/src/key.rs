//! Comparing the keys of objects, which is much of what a policy does.

/// Whether two keys are equal. In WebAssembly `==` is a call that goes byte by
/// byte, and checks the deadline at each.
#[doc(hidden)]
#[inline(always)]
pub fn same_key(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len()
        && match one.len() {
            0 => true,
            1..2 => same_ends::<1>(one, other),
            2..4 => same_ends::<2>(one, other),
            4..8 => same_ends::<4>(one, other),
            8..=16 => same_ends::<8>(one, other),
            _ => same_long(one, other),
        }
}

/// Whether the first `N` bytes are equal, and the last `N`.
#[inline(always)]
fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
    one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
}

fn same_long(one: &[u8], other: &[u8]) -> bool {
    let mut words = one.as_chunks::<8>().0.iter().zip(other.as_chunks().0);
    words.all(|(one, other)| one == other) && same_ends::<8>(one, other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_anywhere_is_seen() {
        for length in 0..40 {
            let key = vec![b'a'; length];
            assert!(same_key(&key, &key.clone()));
            assert!(!same_key(&key, &vec![b'a'; length + 1]));
            for at in 0..length {
                let mut other = key.clone();
                other[at] = b'b';
                assert!(!same_key(&key, &other), "{at} of {length}");
            }
        }
    }
}
