//! The probability of failure that some samples show, and the influence of each input.

use statrs::distribution::{Beta, ContinuousCDF};
use statrs::statistics::Statistics;

use super::{normal_quantile, ranks};

/// The interval misses the true probability on each side at most this often.
const TAIL: f64 = 0.025;

#[derive(Clone, Copy, Debug)]
pub struct Reliability {
    /// Samples with no verdict count as failures. If there are no failures at all, it is the top of the interval.
    pub probability: f64,
    pub is_bound: bool,
    /// The 95% interval of Clopper and Pearson. Its lower end counts only the failures that are certain.
    pub interval: [f64; 2],
}

impl Reliability {
    /// Of `count` samples, so many have `failed`, and so many more are `unknown`.
    pub fn new(count: usize, failed: usize, unknown: usize) -> Self {
        let quantile = |a: usize, b: usize, share| Beta::new(a as f64, b as f64).ok().map(|own| own.inverse_cdf(share));
        let most = failed + unknown;
        let interval = [
            quantile(failed, count - failed + 1, TAIL).unwrap_or(0.0),
            quantile(most + 1, count - most, 1.0 - TAIL).unwrap_or(1.0),
        ];
        Self {
            probability: if most == 0 { interval[1] } else { most as f64 / count as f64 },
            is_bound: most == 0,
            interval,
        }
    }

    /// Returns β = -Φ⁻¹(p). It has no value if every sample fails.
    pub fn index(&self) -> Option<f64> {
        Some(-normal_quantile(self.probability) + 0.0).filter(|own| own.is_finite())
    }
}

/// Returns the mean and the standard deviation, as far as there are values for them.
pub fn moments(values: &[f64]) -> [Option<f64>; 2] {
    [values.mean(), values.std_dev()].map(|own| own.is_finite().then_some(own))
}

/// Returns Spearman's coefficient, unless either list has only one value.
pub fn rank_correlation(first: &[f64], second: &[f64]) -> Option<f64> {
    let (first, second) = (ranks(first), ranks(second));
    let spread = first.iter().std_dev() * second.iter().std_dev();
    Some(first.iter().covariance(second.iter()) / spread).filter(|own| own.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the chance of at most so many failures in `count` trials.
    fn at_most(failures: i32, count: i32, chance: f64) -> f64 {
        let ways = |k: i32| (0..k).map(|i| f64::from(count - i) / f64::from(i + 1)).product::<f64>();
        (0..=failures).map(|k| ways(k) * chance.powi(k) * (1.0 - chance).powi(count - k)).sum()
    }

    #[test]
    fn the_ends_of_the_interval_leave_two_and_a_half_percent_each() {
        let Reliability { probability, interval: [low, high], is_bound } = Reliability::new(200, 7, 2);
        assert_eq!((probability, is_bound), (0.045, false));
        assert!((at_most(9, 200, high) - TAIL).abs() < 1e-6 && (1.0 - at_most(6, 200, low) - TAIL).abs() < 1e-6);
    }

    #[test]
    fn no_failure_gives_a_bound_and_nothing_but_failure_no_index() {
        for count in [2, 200, 100_000] {
            let none = Reliability::new(count, 0, 0);
            assert!(none.is_bound && (none.probability / (1.0 - TAIL.powf(1.0 / count as f64)) - 1.0).abs() < 1e-6);
        }
        let all = Reliability::new(10, 10, 0);
        assert_eq!((all.probability, all.interval[1], all.index()), (1.0, 1.0, None));
    }
}
