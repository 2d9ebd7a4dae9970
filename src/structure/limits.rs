//! Perfect plasticity within flat limits, as a plastic moment, a capacity or a bond has it.

use nalgebra::{DMatrix, DVector};

use super::{SLACK, Section, YIELDING};

/// An excess below this share of its terms is rounding.
const ROUNDING: f64 = 1e-10;
/// The return ends after this many changes of its active limits, which only rounding could need.
const MOST_CHANGES: usize = 200;

/// The stresses must keep `normal · stress ≤ bound`.
#[derive(Clone)]
pub struct Limit {
    pub normal: DVector<f64>,
    pub bound: f64,
    /// Whether flow past it is slack, which must be taken up before the stress can leave the limit.
    pub is_slack: bool,
}

impl Limit {
    /// Limits one of so many stresses in the direction of `sign`. A bound of zero leaves slack, and an endless one is none.
    pub fn on(size: usize, stress: usize, sign: f64, bound: f64) -> Option<Self> {
        let normal = DVector::from_fn(size, |row, _| if row == stress { sign } else { 0.0 });
        bound.is_finite().then_some(Self { normal, bound, is_slack: bound == 0.0 })
    }

    /// Returns the sides of |N| / Np + |M| / Mp ≤ 1, given the rows that pick N and M out of the stresses.
    pub fn diamond([axial, moment]: [&DVector<f64>; 2], [most_axial, most_moment]: [f64; 2]) -> Vec<Self> {
        let signs = |most: f64| if most.is_finite() { &[1.0, -1.0][..] } else { &[0.0] };
        let pairs = signs(most_axial).iter().flat_map(|&n| signs(most_moment).iter().map(move |&m| (n, m)));
        let side = |(n, m): (f64, f64)| Self {
            normal: axial * (n / most_axial) + moment * (m / most_moment),
            bound: 1.0,
            is_slack: false,
        };
        pairs.filter(|&pair| pair != (0.0, 0.0)).map(side).collect()
    }
}

/// Returns the normals N of the `active` limits, and D N (Nᵀ D N)⁻¹.
fn basis(section: &Section, active: &[(usize, f64)]) -> [DMatrix<f64>; 2] {
    let entry = |row: usize, k: usize| section.limits[active[k].0].normal[row];
    let normals = DMatrix::from_fn(section.stiffness.nrows(), active.len(), entry);
    let stressed = &section.stiffness * &normals;
    let gram = normals.tr_mul(&stressed);
    let inverse = gram.clone().try_inverse().unwrap_or(gram * f64::NAN);
    [normals, stressed * inverse]
}

/// Moves the stress to the nearest in energy that is within the limits, by Goldfarb and Idnani's dual method.
/// Returns the limits that it ends on, each with its flow.
fn project(section: &Section, divisor: f64, stress: &mut DVector<f64>) -> Vec<(usize, f64)> {
    let (mut active, mut entering): (Vec<(usize, f64)>, _) = (Vec::new(), None);
    for _ in 0..MOST_CHANGES {
        let excess = |limit: &Limit| limit.normal.dot(stress) - limit.bound / divisor;
        let worst = || {
            let terms = |limit: &Limit| limit.normal.iter().zip(&*stress).map(|(a, b)| (a * b).abs()).sum::<f64>();
            let passed = section.limits.iter().enumerate().filter(|(index, limit)| {
                excess(limit) > ROUNDING * terms(limit) && active.iter().all(|own| own.0 != *index)
            });
            passed.max_by(|a, b| excess(a.1).total_cmp(&excess(b.1))).map(|(index, _)| (index, 0.0))
        };
        let Some((index, flow)) = entering.take().or_else(worst) else { break };
        let (limit, [normals, spread]) = (&section.limits[index], basis(section, &active));
        let stressed = &section.stiffness * &limit.normal;
        let (shares, direction) = (spread.tr_mul(&limit.normal), &stressed - &spread * normals.tr_mul(&stressed));
        let curvature = limit.normal.dot(&direction);
        let is_new = curvature > ROUNDING * limit.normal.dot(&stressed);
        let whole = if is_new { excess(limit) / curvature } else { f64::INFINITY };
        let unloading = (0..active.len()).filter(|&k| shares[k] > 0.0).map(|k| (active[k].1 / shares[k], k));
        let leaving = unloading.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|own| own.0 < whole);
        let step = leaving.map_or(whole, |own| own.0);
        if !step.is_finite() {
            break;
        }
        stress.axpy(if is_new { -step } else { 0.0 }, &direction, 1.0);
        active.iter_mut().zip(&shares).for_each(|(own, share)| own.1 -= step * share);
        match leaving {
            Some((_, k)) => (_, entering) = (active.remove(k), Some((index, flow + step))),
            None => active.push((index, flow + step)),
        }
    }
    active
}

/// Brings a trial stress within the section's limits. `slack` is the stress that its slack keeps it from having.
/// If it is not elastic, this returns its mode and the stiffness that its tangent lacks.
pub fn return_map(
    section: &Section,
    divisor: f64,
    stress: &mut [f64],
    slack: &mut [f64],
) -> Option<(f64, DMatrix<f64>)> {
    if section.limits.is_empty() {
        return None;
    }
    let mut trial = DVector::from_fn(stress.len(), |row, _| stress[row] + slack[row]);
    let (active, mut spared) = (project(section, divisor, &mut trial), DVector::zeros(stress.len()));
    for &(index, flow) in active.iter().filter(|own| section.limits[own.0].is_slack) {
        spared += &section.stiffness * &section.limits[index].normal * flow;
    }
    stress.copy_from_slice(trial.as_slice());
    slack.copy_from_slice(spared.as_slice());
    (!active.is_empty()).then(|| {
        let [normals, spread] = basis(section, &active);
        let mode = if active.iter().all(|own| section.limits[own.0].is_slack) { SLACK } else { YIELDING };
        (mode, spread * normals.tr_mul(&section.stiffness))
    })
}
