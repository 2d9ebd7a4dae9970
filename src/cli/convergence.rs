//! `--convergence`: results on refined meshes, and Richardson's extrapolation from them.

use serde_json::Value;

use super::print::row;
use crate::model::Model;
use crate::output::summary::{headlines, sound_number};
use crate::text::show;

/// Returns Richardson's limit and the observed order p for results on meshes that each halve the one before. With the
/// last three results, r = (f₂ - f₁) / (f₃ - f₂) = 2^p, and the limit is f₃ + (f₃ - f₂) / (r - 1). There is no order if
/// the relative changes are within `noise`. An `Err` says why the results support no limit.
fn extrapolate(values: &[f64], noise: f64) -> Result<(f64, Option<f64>), &'static str> {
    let &[.., coarse, medium, fine] = values else { return Err("three meshes are needed: use --convergence 2") };
    let (first, second) = (medium - coarse, fine - medium);
    if first.abs().max(second.abs()) <= noise * fine.abs() {
        return Ok((fine, None));
    }
    match first / second {
        ratio if ratio.is_nan() || ratio <= 0.0 => Err("the results do not move one way"),
        ratio if ratio < 1.3 => Err("the changes do not shrink"),
        ratio if ratio > 32.0 => Err("the coarsest mesh is too far from the others"),
        ratio => Ok((fine + second / (ratio - 1.0), Some(ratio.log2()))),
    }
}

/// Tabulates each main result on every mesh, with its extrapolation. `summaries` go from the coarsest to the finest.
pub fn rows(model: &Model, summaries: &[Value]) -> Vec<Vec<String>> {
    let sizes = summaries.iter().map(|summary| format!("{} unknowns", summary["unknowns"]));
    let mut rows =
        vec![[row!["stage", "value"], sizes.collect(), row!["extrapolated", "mesh error of the finest"]].concat()];
    for (index, stage) in model.stages.iter().enumerate() {
        for path in headlines(model, index) {
            let read = |summary: &Value| sound_number(&summary["stages"][index], &path);
            let results: Vec<Option<f64>> = summaries.iter().map(read).collect();
            let whole = results.iter().copied().collect::<Option<Vec<f64>>>().ok_or("a mesh gave no result");
            let verdict = match whole.and_then(|values| {
                Ok((extrapolate(&values, 10.0 * model.deck.solver.tolerance)?, values[values.len() - 1]))
            }) {
                Ok(((limit, None), _)) => row![show(limit), "none that the solver's tolerance can show"],
                Ok(((limit, Some(order)), finest)) => {
                    row![show(limit), format!("{:+.2}%, at order {order:.1}", 100.0 * (finest - limit) / limit.abs())]
                }
                Err(why) => row!["none", format!("no estimate: {why}")],
            };
            if results.iter().any(|result| *result != Some(0.0)) {
                rows.push(
                    [
                        row![stage.spec.name, path],
                        results.iter().map(|result| result.map_or("none".into(), show)).collect(),
                        verdict,
                    ]
                    .concat(),
                );
            }
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::extrapolate;

    #[test]
    fn a_sequence_of_known_order_gives_its_limit_and_others_give_none() {
        assert_eq!(extrapolate(&[9.0, 6.0, 3.0, 2.25], 1e-5), Ok((2.0, Some(2.0))));
        assert_eq!(extrapolate(&[1.0, 1.0, 1.0], 1e-5), Ok((1.0, None)));
        for values in [&[1.0, 2.0][..], &[1.0, 2.0, 1.5], &[1.0, 2.0, 3.0], &[1.0, 2.0, 2.001]] {
            assert!(extrapolate(values, 1e-5).is_err(), "{values:?}");
        }
    }
}
