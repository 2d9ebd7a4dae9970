//! Pseudo-random vectors, to start iterations from.

/// Returns `len` numbers that are uniform between -1 and 1. The seed is fixed, so every run gets the same ones.
pub fn noise(len: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..len).map(|_| 2.0 * random.f64() - 1.0).collect()
}
