//! Numbers with no pattern, to start iterations from.

/// From -1 to 1, and the same in every run.
pub fn noise(len: usize) -> Vec<f64> {
    let scramble = |i: u64| (0..2).fold(i + 1, |bits, _| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..len as u64).map(|i| scramble(i) as i64 as f64 / i64::MAX as f64).collect()
}
