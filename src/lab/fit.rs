//! Fits parameters to a laboratory's tests, by the method of Levenberg and Marquardt.

use std::ops::RangeBounds;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Bench, Data};
use crate::error::{Error, Result};
use crate::material::{Material, Parameter};

/// The change of a parameter, as a share of its size, that shows its effect.
const DIFFERENCE: f64 = 1e-4;
const MAX_ITERATIONS: usize = 60;
/// A strain is measured against at least this, so that a column of noise about zero does not rule the fit.
const LEAST_STRAIN: f64 = 1e-3;

/// Returns the gap at each datum, scaled so that every column of every test weighs the same.
fn gaps(tests: &[(Bench, Data)], law: &Material) -> Result<DVector<f64>> {
    let mut gaps = Vec::new();
    for (bench, data) in tests {
        let rows = Bench { law, ..*bench }.follow(&data.columns[0].1)?;
        for (reading, values) in &data.columns[1..] {
            let known = || values.iter().zip(&rows).filter(|own| !own.0.is_nan());
            let least = if reading.is_strain() { LEAST_STRAIN } else { 0.01 * bench.pressure + f64::MIN_POSITIVE };
            let scale = known().fold(least, |most, own| own.0.abs().max(most)) * (known().count() as f64).sqrt();
            gaps.extend(known().map(|(value, row)| (row[*reading as usize] - value) / scale));
        }
    }
    let columns: usize = tests.iter().map(|own| own.1.columns.len() - 1).sum();
    Ok(DVector::from(gaps) / (columns as f64).sqrt())
}

/// Returns the root mean square of the gaps, as a share of the largest value in their columns.
pub fn misfit(tests: &[(Bench, Data)], law: &Material) -> Result<f64> {
    gaps(tests, law).map(|gaps| gaps.norm())
}

/// Returns the place among a law's keys of one that is to be fitted, and the value to start from.
fn start_of(law: &Material, name: &str) -> Result<(usize, f64)> {
    let names: Vec<&str> = law.law.keys.iter().map(|key| key.name).collect();
    let place = names.iter().position(|own| own.eq_ignore_ascii_case(name.trim()));
    let place =
        place.ok_or_else(|| Error::input(format!("the material has no parameter `{name}`")).suggest(name, &names))?;
    let derived = || law.derived().into_iter().find(|own| own.0 == names[place]).map(|own| own.1);
    let value = law.number(names[place]).or_else(derived);
    let none =
        || Error::input(format!("`{name}` has no number to start the fit from")).remedy("give it one in the deck");
    value.map(|value| (place, value)).ok_or_else(none)
}

/// Returns the material whose named parameters fit the tests best, and those of them that the tests do not determine.
pub fn fit<'n>(tests: &[(Bench, Data)], law: &Material, names: &'n [String]) -> Result<(Material, Vec<&'n str>)> {
    let starts = names.iter().map(|name| start_of(law, name)).collect::<Result<Vec<_>>>()?;
    // Each unknown is a parameter over its size. One that starts from zero is taken to be of a few degrees or kilopascals.
    let size = |k: usize| match starts[k] {
        (place, 0.0) if law.law.keys[place].name.contains("cohesion") => 0.1 * tests[0].0.pressure.max(1.0),
        (_, 0.0) => 1.0,
        (_, value) => value.abs(),
    };
    let keys = |k: usize| &law.law.keys[starts[k].0];
    let material = |unknowns: &DVector<f64>| {
        let mut parameters = law.parameters.to_vec();
        (0..starts.len()).for_each(|k| parameters[starts[k].0] = Parameter::Number(unknowns[k] * size(k)));
        let is_within = (0..starts.len()).all(|k| keys(k).range.contains(&(unknowns[k] * size(k))));
        (is_within && law.law.check(&parameters).is_none_or(|own| own.remedy.is_none()))
            .then(|| Material::new(law.law, parameters))
    };
    let try_at = |unknowns: &DVector<f64>| gaps(tests, &material(unknowns)?).ok();
    let mut unknowns = DVector::from_fn(starts.len(), |k, _| starts[k].1 / size(k));
    let start = material(&unknowns).ok_or_else(|| {
        Error::input("those parameters cannot be given beside the material's others")
            .remedy("fit keys that the deck gives")
    })?;
    let (mut left, mut damping, mut jacobian) = (gaps(tests, &start)?, 1e-3, DMatrix::zeros(0, 0));
    for _ in 0..MAX_ITERATIONS {
        let slope = |k: usize| {
            let toward = |step: f64| {
                let mut moved = unknowns.clone();
                moved[k] += step;
                Some((try_at(&moved)? - &left) / step)
            };
            toward(DIFFERENCE).or_else(|| toward(-DIFFERENCE)).unwrap_or_else(|| 0.0 * &left)
        };
        jacobian = DMatrix::from_columns(&(0..starts.len()).into_par_iter().map(slope).collect::<Vec<_>>());
        let mut tries = std::iter::successors(Some(0.1 * damping), |own| Some(4.0 * own)).take(16).filter_map(|own| {
            let gradient = jacobian.tr_mul(&left);
            let mut normal = jacobian.tr_mul(&jacobian) + DMatrix::identity(starts.len(), starts.len()) * own;
            // A parameter that is pressed against zero stays there, and the others go on.
            for k in (0..starts.len()).filter(|&k| unknowns[k] == 0.0 && gradient[k] > 0.0) {
                normal[(k, k)] += 1e30;
            }
            let mut moved = &unknowns - normal.cholesky()?.solve(&gradient);
            (0..starts.len()).filter(|&k| !keys(k).range.contains(&-1e-9)).for_each(|k| moved[k] = moved[k].max(0.0));
            try_at(&moved).map(|gaps| (moved, gaps, own))
        });
        let Some((moved, gaps, own)) = tries.find(|own| own.1.norm() < left.norm()) else { break };
        let is_done = (&moved - &unknowns).norm() < 1e-5 || gaps.norm() > (1.0 - 1e-5) * left.norm();
        (unknowns, left, damping) = (moved, gaps, own.max(1e-9));
        if is_done {
            break;
        }
    }
    // A parameter is loose if it could change by half, with the others free, for a misfit of 0.05%.
    let covariance = (jacobian.tr_mul(&jacobian) + DMatrix::identity(starts.len(), starts.len()) * 1e-12).try_inverse();
    let is_loose =
        |&k: &usize| covariance.as_ref().is_none_or(|own| 5e-4 * own[(k, k)].sqrt() > 0.5 * unknowns[k].abs().max(1.0));
    Ok((material(&unknowns).unwrap_or(start), (0..starts.len()).filter(is_loose).map(|k| names[k].as_str()).collect()))
}
