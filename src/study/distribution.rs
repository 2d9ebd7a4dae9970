//! The distribution of one input.

use super::normal_quantile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// A normal or lognormal distribution has the mean and the standard deviation of the value, not of its logarithm.
    Normal([f64; 2]),
    Lognormal([f64; 2]),
    Uniform([f64; 2]),
}

impl Distribution {
    /// Reads the likes of `lognormal(10, 3)`. An error is its remedy.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const FORMS: &str =
            "write normal(MEAN,DEVIATION), lognormal(MEAN,DEVIATION) or uniform(LOW,HIGH), with points for decimals";
        let (name, rest) = text.split_once('(').ok_or(FORMS)?;
        let numbers =
            rest.trim_end().strip_suffix(')').ok_or(FORMS)?.split(',').map(|own| crate::text::coordinate(own.trim()));
        let pair @ [first, second] =
            numbers.collect::<Option<Vec<_>>>().and_then(|own| own.try_into().ok()).ok_or(FORMS)?;
        match name.trim().to_lowercase().as_str() {
            "normal" | "lognormal" if second <= 0.0 => Err("give a standard deviation above zero"),
            "lognormal" if first <= 0.0 => Err("a lognormal value has a mean above zero"),
            "uniform" if first >= second => Err("give the lower limit first"),
            "normal" => Ok(Self::Normal(pair)),
            "lognormal" => Ok(Self::Lognormal(pair)),
            "uniform" => Ok(Self::Uniform(pair)),
            _ => Err(FORMS),
        }
    }

    /// Returns the value that it stays below with this `probability`.
    pub fn quantile(self, probability: f64) -> f64 {
        match self {
            Self::Normal([mean, deviation]) => mean + deviation * normal_quantile(probability),
            Self::Lognormal([mean, deviation]) => {
                let variance = (deviation / mean).powi(2).ln_1p();
                mean * (variance.sqrt() * normal_quantile(probability) - 0.5 * variance).exp()
            }
            Self::Uniform([low, high]) => low + probability * (high - low),
        }
    }
}

impl std::fmt::Display for Distribution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Normal([mean, deviation]) => write!(f, "normal({mean}, {deviation})"),
            Self::Lognormal([mean, deviation]) => write!(f, "lognormal({mean}, {deviation})"),
            Self::Uniform([low, high]) => write!(f, "uniform({low}, {high})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::moments;

    #[test]
    fn each_has_the_mean_and_the_deviation_that_were_written() {
        let all = [
            ("lognormal(10,3)", [10.0, 3.0]),
            (" Normal( -4, 2e0 ) ", [-4.0, 2.0]),
            ("uniform(1,13)", [7.0, 12f64.sqrt()]),
        ];
        for (text, expected) in all {
            let own = Distribution::parse(text).unwrap();
            let values: Vec<f64> = (0..100_000).map(|k| own.quantile((f64::from(k) + 0.5) / 1e5)).collect();
            let found = moments(&values).map(Option::unwrap);
            assert!((0..2).all(|k| (found[k] - expected[k]).abs() < 1e-3), "{text}: {found:?}");
        }
    }

    #[test]
    fn what_is_no_distribution_is_refused() {
        for text in [
            "10",
            "normal(1)",
            "normal(1,5,0,3)",
            "normal(1,0)",
            "lognormal(0,1)",
            "uniform(2,1)",
            "beta(1,2)",
            "normal(nan,1)",
        ] {
            assert!(Distribution::parse(text).is_err(), "{text}");
        }
    }
}
