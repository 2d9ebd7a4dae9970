//! Helpers that the unit tests share.

use proptest::sample::Index;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed};

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (i, (a, e)) in actual.iter().zip(expected).enumerate() {
        assert!((a - e).abs() <= tolerance, "entry {i}: {a} is not within {tolerance} of {e}");
    }
}

/// As [`assert_close`], relative to the largest expected value, which must not be zero.
#[track_caller]
pub fn assert_relative(actual: &[f64], expected: &[f64], tolerance: f64) {
    let largest = expected.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    assert!(largest > 0.0, "nothing to compare");
    assert_close(actual, expected, tolerance * largest);
}

/// A place, how many bytes to cut there, and what to put in.
pub type Edit = (Index, usize, &'static str);

pub fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let words =
        &["", "0", "-1", "4000000000", "1e308", "nan", "\n", " ", ",", "\"", "[", "]", "=", "*", "$", "é", "1d1", "\0"]
            [..];
    proptest::collection::vec((proptest::arbitrary::any::<Index>(), 0..12usize, proptest::sample::select(words)), 1..4)
}

pub fn damage(original: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for (place, cut, word) in edits {
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + cut), word.bytes());
    }
    bytes
}
