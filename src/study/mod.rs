//! The statistics of a study: random inputs, their Latin hypercube, and what the results show.

mod distribution;
mod hypercube;
mod reliability;

pub use distribution::Distribution;
pub use hypercube::hypercube;
pub use reliability::{Reliability, moments, rank_correlation};

/// Returns the value that a standard normal variable stays below with this `probability`.
fn normal_quantile(probability: f64) -> f64 {
    statrs::distribution::ContinuousCDF::inverse_cdf(&statrs::distribution::Normal::standard(), probability)
}

/// Returns the place of each value in ascending order, from 0. Equal values share the mean of their places.
fn ranks(values: &[f64]) -> Vec<f64> {
    use statrs::statistics::{Data, OrderStatistics, RankTieBreaker};
    Data::new(values.to_vec()).ranks(RankTieBreaker::Average).into_iter().map(|rank| rank - 1.0).collect()
}
