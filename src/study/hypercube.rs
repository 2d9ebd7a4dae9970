//! Latin hypercube samples, paired for their correlations by the method of Iman and Conover (1982).

use nalgebra::DMatrix;

use super::{normal_quantile, ranks};

/// Returns `count` rows of probabilities, of which each column has one in each of `count` equal strata.
/// Their normal scores have nearly these `correlations`. Returns `None` if no variables could have them all.
pub fn hypercube(count: usize, correlations: &DMatrix<f64>, seed: u64) -> Option<DMatrix<f64>> {
    let (wanted, mut random) = (correlations.clone().cholesky()?, fastrand::Rng::with_seed(seed));
    let mut scores =
        DMatrix::from_fn(count, correlations.ncols(), |row, _| normal_quantile((row as f64 + 0.5) / count as f64));
    scores.as_mut_slice().chunks_mut(count).for_each(|column| random.shuffle(column));
    // The correlation that the shuffle has left by chance is taken out, if there are rows enough to show it.
    let chance = scores.tr_mul(&scores).cholesky().filter(|_| count > 2 * correlations.ncols());
    let plain =
        chance.and_then(|own| own.l().solve_lower_triangular(&scores.transpose())).unwrap_or(scores.transpose());
    let mut paired = (wanted.l() * plain).transpose();
    for column in paired.as_mut_slice().chunks_mut(count) {
        // The hair that is added parts equal scores, which would share a stratum.
        let strata = ranks(&column.iter().zip(0..).map(|(score, k)| score + 1e-13 * f64::from(k)).collect::<Vec<_>>());
        for (value, stratum) in column.iter_mut().zip(strata) {
            *value = (stratum + random.f64().clamp(1e-9, 1.0 - 1e-9)) / count as f64;
        }
    }
    Some(paired)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::rank_correlation;

    #[test]
    fn each_stratum_has_one_sample_and_the_columns_have_their_correlations() {
        let wanted = DMatrix::from_row_slice(3, 3, &[1.0, -0.6, 0.0, -0.6, 1.0, 0.3, 0.0, 0.3, 1.0]);
        for (count, seed) in [(2, 1), (3, 2), (7, 3), (500, 4), (500, 5)] {
            let samples = hypercube(count, &wanted, seed).unwrap();
            let columns: Vec<&[f64]> = samples.as_slice().chunks(count).collect();
            for column in &columns {
                let mut strata: Vec<usize> = column.iter().map(|own| (own * count as f64) as usize).collect();
                strata.sort_unstable();
                assert!(strata.into_iter().eq(0..count));
            }
            for (i, j) in [(0, 1), (0, 2), (1, 2)].into_iter().filter(|_| count == 500) {
                // This is Pearson's relation for normal variables.
                let expected = 6.0 / std::f64::consts::PI * (0.5 * wanted[(i, j)]).asin();
                assert!((rank_correlation(columns[i], columns[j]).unwrap() - expected).abs() < 0.04);
            }
        }
    }

    #[test]
    fn correlations_that_contradict_each_other_are_refused() {
        let wanted = DMatrix::from_row_slice(3, 3, &[1.0, 0.9, 0.9, 0.9, 1.0, -0.9, 0.9, -0.9, 1.0]);
        assert!(hypercube(10, &wanted, 1).is_none());
    }
}
