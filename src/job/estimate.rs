//! The limit of a sequence of refined meshes, and its error. `docs/accuracy.md` gives the reasons.

use crate::analysis::stations::{AXIAL, Extremes, MOMENT};
use crate::analysis::{Comparison, LEAST_LOAD, MeshPass, MeshResult, StageReport, Status};
use crate::deck::{Deck, Kind};
use crate::model::{Model, Stage};
use crate::tensor::{Vec3, norm, sub};

/// No estimate is made from fewer meshes.
const FEWEST: usize = 4;
/// Ground that yields is held to have no collapse only once this many meshes have been tried.
const FEWEST_WITHOUT_COLLAPSE: usize = 7;
/// The share of the extrapolation that is held to be in doubt, however steady it is.
const DOUBT: f64 = 0.6;
/// The error is taken to fall at least as this power of the unknowns, as a slip surface's does when a 3D mesh is refined evenly.
const SLOWEST_RATE: f64 = 1.0 / 3.0;
/// A movement is measured against at least this share of its stage's largest, and a reaction likewise.
const SMALL_IN_STAGE: f64 = 0.05;
/// Each is also measured against at least this share of the largest in any stage.
const SMALL_IN_RUN: f64 = 1e-3;

/// A skin is still one while two more meshes leave less than this share of its depth.
const THINNING: f64 = 0.85;

/// A result on one mesh, with the indicator of that mesh's error.
#[derive(Clone, Copy)]
struct Sample<T> {
    value: T,
    indicator: f64,
    unknowns: usize,
}

/// The most error that is left on the `fine` mesh, as a multiple of the change from the `coarse` one.
fn longest_reach<T>(coarse: &Sample<T>, fine: &Sample<T>) -> f64 {
    1.0 / ((fine.unknowns as f64 / coarse.unknowns as f64).powf(SLOWEST_RATE) - 1.0)
}

/// The error that is left, as such a multiple, if errors go with the indicator.
fn reach<T>(coarse: &Sample<T>, fine: &Sample<T>) -> f64 {
    let (fall, longest) = (coarse.indicator - fine.indicator, longest_reach(coarse, fine));
    if fine.indicator < longest * fall { fine.indicator / fall } else { longest }
}

/// Extrapolates factors to an endless mesh. Returns the limit, and its error as a share of it.
/// `level` is the share by which the last factor may fall short of its own mesh's.
fn limit_of_factors(samples: &[Sample<f64>], level: f64) -> Option<(f64, f64)> {
    let [first, second, third, last] = samples.last_chunk::<FEWEST>()?;
    let (earlier_fall, fall) = (first.value - third.value, second.value - last.value);
    // This is the share of the error that two more meshes leave, if the falls form a geometric series.
    let ratio = if earlier_fall > fall && fall > 0.0 { (fall / earlier_fall).powi(2) } else { 1.0 };
    let [one, other] =
        [reach(second, last), (ratio / (1.0 - ratio)).min(longest_reach(second, last))].map(|reach| reach * fall);
    // Refinement can only weaken the ground, so a rise is no trend to follow. Nor is a fall by more than half.
    let left = one.min(other).min(0.5 * last.value).max(0.0);
    let (value, error) = (last.value - left, (DOUBT * left).max((one - left).abs()).max((other - left).abs()));
    Some((value, error / value.max(LEAST_LOAD) + level))
}

/// Returns the error of the last of some movements or forces, as a share of it or of `floor`.
fn error_of_vectors(samples: &[Sample<Vec3>], floor: f64) -> Option<f64> {
    let [earlier @ .., last] = samples.last_chunk::<FEWEST>()?;
    let left = |coarse: &Sample<Vec3>| reach(coarse, last) * norm(sub(last.value, coarse.value));
    let error = earlier[1..].iter().map(left).fold(0.0, f64::max);
    Some(if error > 0.0 { (1.0 + DOUBT) * error / norm(last.value).max(floor) } else { 0.0 })
}

/// Returns what `read` finds in a stage on the latest meshes, as far back as it finds something.
fn samples<T>(trials: &[MeshPass], index: usize, read: impl Fn(&StageReport) -> Option<(T, f64)>) -> Vec<Sample<T>> {
    let sample = |trial: &MeshPass| {
        read(trial.stages.get(index)?).map(|(value, indicator)| Sample { value, indicator, unknowns: trial.unknowns })
    };
    let mut samples: Vec<_> = trials.iter().rev().map_while(sample).collect();
    samples.reverse();
    samples
}

/// Returns the largest error among a load stage's probes and displaced groups, or else that of its largest movement.
/// Those of a seepage stage's flows count too.
fn movement_error(deck: &Deck, stage: &Stage, trials: &[MeshPass], index: usize, largest: [f64; 2]) -> Option<f64> {
    let last = &trials.last()?.stages[index].last;
    let error = |floor: f64, read: &dyn Fn(&StageReport) -> Option<Vec3>| {
        // A stage at rest has no indicator, and only passes on the error of the stages before it.
        let read = |report: &StageReport| {
            Some((read(report)?, report.indicator.into_iter().chain(report.water.indicator).sum()))
        };
        error_of_vectors(&samples(trials, index, |own| read(own).filter(|_| own.status == Status::Completed)), floor)
    };
    let floor = (SMALL_IN_STAGE * last.displacement).max(SMALL_IN_RUN * largest[0]);
    let probes = (0..last.probes.len()).filter(|&probe| last.probes[probe].is_some());
    let mut errors: Vec<_> =
        probes.map(|probe| error(floor, &|own| Some(own.last.probes[probe]?.displacement))).collect();
    let displaced = || last.reactions.iter().enumerate().filter(|(_, (name, _))| stage.spec.displaces(name));
    let floor = displaced().fold(SMALL_IN_RUN * largest[1], |floor, (_, own)| floor.max(SMALL_IN_STAGE * norm(own.1)));
    errors.extend(displaced().map(|(group, _)| error(floor, &|own| Some(own.last.reactions.get(group)?.1))));
    if errors.is_empty() {
        errors.push(error(SMALL_IN_RUN * largest[0], &|own| Some([own.movement?, 0.0, 0.0])));
    }
    // The greatest moment of each plate counts too, and the greatest force of any other member. In 3D a moment has no limit where an anchor or a pile meets a plate.
    for (member, extremes) in trials[trials.len() - 1].stages[index].structures.iter().enumerate() {
        let is_counted = |&k: &usize| {
            !deck.structures[extremes.structure].is_interface() && (k == AXIAL || deck.analysis.dim() == 2)
        };
        let peak = |own: &Extremes, k: usize| own.spans[k][1].max(-own.spans[k][0]);
        let k = if deck.structures[extremes.structure].is_plate() { MOMENT } else { AXIAL };
        let all = trials[trials.len() - 1]
            .stages
            .iter()
            .flat_map(|own| &own.structures)
            .filter(|own| own.structure == extremes.structure);
        let floor = all.fold(0.0, |most, own| peak(own, k).max(most));
        errors.extend(
            is_counted(&k).then(|| error(floor, &|own| Some([peak(own.structures.get(member)?, k), 0.0, 0.0]))),
        );
    }
    let floor = last.flows.iter().fold(0.0, |floor, own| (SMALL_IN_STAGE * own.1.abs()).max(floor));
    let flows = (0..last.flows.len()).filter(|_| trials[trials.len() - 1].stages[index].water.is_flowing);
    errors.extend(flows.map(|group| {
        let read = |own: &StageReport| Some(([own.last.flows.get(group)?.1, 0.0, 0.0], own.water.indicator?));
        error_of_vectors(&samples(trials, index, read), floor)
    }));
    errors.into_iter().try_fold(0.0, |worst: f64, error| Some(worst.max(error?)))
}

/// Says whether a stage's mechanism is a skin. On fine meshes that is more than two cells deep, but still thins with them.
fn is_skin(trials: &[MeshPass], index: usize) -> bool {
    let meshes = samples(trials, index, |own| Some((own.mechanism?, 0.0)));
    (0..meshes.len()).fold(false, |was_skin, k| {
        let own = meshes[k].value;
        own.skin || (was_skin && own.has_ground() && own.depth < THINNING * meshes[k.saturating_sub(2)].value.depth)
    })
}

/// The results of the last mesh, with what all the meshes say of them.
pub struct Estimate {
    pub stages: Vec<StageReport>,
    /// The error of each result that `accuracy` applies to, or `None` while too few meshes have given it.
    errors: Vec<Option<f64>>,
}

impl Estimate {
    /// `level` is that of the last mesh's searches.
    pub fn new(model: &Model, trials: &[MeshPass], level: f64) -> Self {
        let (mut stages, mut errors) = (trials.last().map_or(Vec::new(), |last| last.stages.clone()), Vec::new());
        let largest = stages.iter().fold([0.0; 2], |[movement, force]: [f64; 2], report| {
            let forces = report.last.reactions.iter().map(|(_, force)| norm(*force));
            [movement.max(report.last.displacement), forces.fold(force, f64::max)]
        });
        for (index, (report, stage)) in stages.iter_mut().zip(&model.stages).enumerate() {
            let kind = stage.spec.kind;
            let result = |trial: &MeshPass| {
                let own = trial.stages.get(index)?;
                Some(MeshResult { unknowns: trial.unknowns, factor: own.collapse_factor(kind), seconds: own.seconds })
            };
            report.meshes = trials.iter().filter_map(result).collect();
            report.seconds = report.meshes.iter().map(|mesh| mesh.seconds).sum();
            report.mechanism.iter_mut().for_each(|mechanism| mechanism.skin = is_skin(trials, index));
            // Extrapolates one search, and returns what it finds in place of its result.
            let mut improve = |search: &dyn Fn(&StageReport) -> Option<Comparison>| {
                let read = |own: &StageReport| search(own).and_then(|own| own.collapse_factor(kind).zip(own.indicator));
                let (samples, mut found) = (samples(trials, index, read), search(report)?);
                let limit = limit_of_factors(&samples, level);
                errors.extend(samples.last().map(|_| limit.map(|limit| limit.1)));
                let is_open = kind.seeks_collapse() && samples.is_empty() && found.indicator.is_some();
                errors.extend((is_open && trials.len() < FEWEST_WITHOUT_COLLAPSE).then_some(None));
                let factor =
                    if kind == Kind::StrengthReduction { &mut found.factor_of_safety } else { &mut found.load_factor };
                (*factor, found.mesh_error) = (limit.map(|limit| limit.0).or(*factor), limit.map(|limit| limit.1));
                Some(found)
            };
            let (own, associated) =
                (improve(&|own| Some(Comparison::of(own, own.status))), improve(&|own| own.associated));
            if let Some(own) = own {
                (report.load_factor, report.factor_of_safety) = (own.load_factor, own.factor_of_safety);
                (report.mesh_error, report.associated) = (own.mesh_error, associated);
            }
            if report.status == Status::Completed && !model.deck.seeks_collapse() {
                report.mesh_error = movement_error(&model.deck, stage, trials, index, largest);
                errors.push(report.mesh_error);
            }
        }
        Self { stages, errors }
    }

    /// Returns the largest error, or `None` if some result has no estimate yet.
    pub fn worst(&self) -> Option<f64> {
        self.errors.iter().try_fold(0.0, |worst: f64, &error| Some(worst.max(error?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(pairs: &[(f64, f64)]) -> Option<(f64, f64)> {
        let sample = |(&(value, indicator), unknowns)| Sample { value, indicator, unknowns };
        limit_of_factors(&pairs.iter().zip([1000, 1700, 2890, 4913]).map(sample).collect::<Vec<_>>(), 0.0)
    }

    #[test]
    fn an_error_that_halves_with_the_indicator_is_removed_and_still_doubted() {
        let pairs = [0.8, 0.4, 0.2, 0.1].map(|error| (2.0 + error, error));
        let (value, error) = limit(&pairs).unwrap();
        assert!((value - 2.0).abs() < 1e-12 && (error - 0.03).abs() < 1e-12 && limit(&pairs[1..]).is_none());
    }

    #[test]
    fn an_indicator_that_does_not_fall_widens_the_error_and_leaves_the_factor_near() {
        // These are the first meshes of a strip whose factor is Prandtl's 1.4835.
        let (value, error) = limit(&[(2.0348, 0.176), (1.8300, 0.132), (1.6744, 0.175), (1.5965, 0.103)]).unwrap();
        assert!((value / 1.4835 - 1.0).abs() < error.min(0.05));
    }

    #[test]
    fn an_indicator_that_levels_off_does_not_hold_the_error_up() {
        // These are tetrahedra in a vertical cut, whose factor is 3.776.
        let (value, error) = limit(&[(3.9305, 0.1081), (3.8879, 0.0967), (3.8603, 0.0889), (3.843, 0.0819)]).unwrap();
        assert!((1.0 - 3.776 / value).abs() < error && error < 0.021);
    }

    #[test]
    fn a_rise_is_not_followed_but_counts_as_error() {
        let (value, error) = limit(&[(1.0, 0.8), (1.1, 0.4), (1.15, 0.2), (1.2, 0.1)]).unwrap();
        assert!(value == 1.2 && error > 0.1);
    }

    #[test]
    fn a_fall_that_quickens_is_not_taken_for_a_limit() {
        assert!(limit(&[(3.53, 0.4), (3.45, 0.2), (3.27, 0.1), (3.07, 0.05)]).unwrap().1 > 0.2);
    }
}
