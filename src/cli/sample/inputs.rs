//! `--vary` and `--correlate`, and the samples that they give.

use nalgebra::DMatrix;

use crate::error::{Error, Result};
use crate::study::{Distribution, hypercube};
use crate::text::{coordinate, to_twelve_digits};

const MAX_KEYS: usize = 100;

pub struct Inputs {
    pub keys: Vec<String>,
    pub distributions: Vec<Distribution>,
    /// The places of two keys, and their correlation.
    pub correlations: Vec<([usize; 2], f64)>,
    /// The value of each key in each sample.
    pub samples: Vec<Vec<f64>>,
}

/// Adds to an error in the deck that it arose with the median of each distribution.
pub fn blame(error: Error) -> Error {
    Error { message: format!("with the median of each --vary, {}", error.message), ..error }
}

fn place_of(keys: &[String], key: &str) -> Option<usize> {
    keys.iter().position(|own| own.eq_ignore_ascii_case(key.trim()))
}

fn correlation(keys: &[String], text: &str) -> Result<([usize; 2], f64)> {
    let refuse = |remedy: &str| Error::input(format!("cannot read `--correlate {text}`")).remedy(remedy);
    let form = || refuse("write KEY,KEY=R, with two keys of --vary and a number between -1 and 1");
    let (pair, value) = text.rsplit_once('=').ok_or_else(form)?;
    let value = coordinate(value.trim()).ok_or_else(form)?;
    let (first, second) = pair.split_once(',').ok_or_else(form)?;
    let find = |key: &str| {
        place_of(keys, key)
            .ok_or_else(|| Error::input(format!("`--correlate` names `{key}`, which no --vary has")).suggest(key, keys))
    };
    let mut places = [find(first)?, find(second)?];
    places.sort_unstable();
    match places[0] == places[1] {
        true => Err(form()),
        false if value.abs() >= 1.0 => Err(refuse(
            "give a number between -1 and 1; for keys that move as one, vary a parameter that both are written in",
        )),
        false => Ok((places, value)),
    }
}

impl Inputs {
    pub fn new(vary: &[String], correlate: &[String], count: usize, seed: u64) -> Result<Self> {
        if vary.len() > MAX_KEYS {
            return Err(Error::input(format!("over {MAX_KEYS} keys are varied")).remedy("vary fewer"));
        }
        let (mut keys, mut distributions) = (Vec::new(), Vec::new());
        for text in vary {
            let refuse = |remedy| Error::input(format!("cannot read `--vary {text}`")).remedy(remedy);
            let (key, rest) =
                text.split_once('=').ok_or_else(|| refuse("write KEY=lognormal(MEAN,DEVIATION), in quotes"))?;
            if place_of(&keys, key).is_some() {
                return Err(refuse("vary each key once"));
            }
            if key.trim().to_lowercase().starts_with("design.") {
                return Err(refuse("a sample solves no design case, so vary a key of the characteristic run"));
            }
            keys.push(key.trim().to_string());
            distributions.push(Distribution::parse(rest).map_err(refuse)?);
        }
        let (mut matrix, mut correlations) = (DMatrix::identity(keys.len(), keys.len()), Vec::new());
        for text in correlate {
            let own @ ([i, j], value) = correlation(&keys, text)?;
            if correlations.iter().any(|(places, _)| *places == own.0) {
                return Err(
                    Error::input(format!("`{}` and `{}` are correlated twice", keys[i], keys[j])).remedy("keep one")
                );
            }
            (matrix[(i, j)], matrix[(j, i)]) = (value, value);
            correlations.push(own);
        }
        let cube = hypercube(count, &matrix, seed).ok_or_else(|| {
            Error::input("no values can have all of these correlations at once")
                .remedy("weaken some; two keys that both follow a third closely must be correlated too")
        })?;
        // Twelve digits are the same on any machine, whatever its library of functions.
        let value = |(own, &probability): (&Distribution, &f64)| to_twelve_digits(own.quantile(probability));
        let samples = cube.row_iter().map(|row| distributions.iter().zip(row.iter()).map(value).collect()).collect();
        Ok(Self { keys, distributions, correlations, samples })
    }

    fn as_settings(&self, values: impl IntoIterator<Item = f64>) -> Vec<String> {
        self.keys.iter().zip(values).map(|(key, value)| format!("{key}={value:?}")).collect()
    }

    /// Returns what `--set` would take to make a sample.
    pub fn settings(&self, index: usize) -> Vec<String> {
        self.as_settings(self.samples[index].iter().copied())
    }

    pub fn medians(&self) -> Vec<String> {
        self.as_settings(self.distributions.iter().map(|own| own.quantile(0.5)))
    }
}
