//! The exact Mohr-Coulomb return in principal stresses. Twin of `kernels/mohr_coulomb.cuh`.
//!
//! With σ1 ≥ σ2 ≥ σ3 two planes bound the stress:
//!
//! ```text
//! shear:    (1 + sin φ) σ1 - (1 - sin φ) σ3 ≤ 2 c cos φ
//! cut-off:  σ1 ≤ t
//! ```
//!
//! On an edge two principal stresses are equal, and the flows of the planes that meet there sum
//! to the flow of one plane with those two components averaged. So every return is a projection
//! on one or both planes, after merging no pair, the upper pair or the lower pair.

use super::Mode;
use super::elastic::Elasticity;
use crate::tensor::{Vec3, Voigt, add_scaled, dot, scaled};

/// Region tests allow this share of the stress, so that rounding never leaves a gap between regions.
pub const SLACK: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Strength {
    pub cohesion: f64,
    pub sin_friction: f64,
    pub cos_friction: f64,
    pub sin_dilation: f64,
    /// Infinite when there is none.
    pub cutoff: f64,
}

/// The returned principal stresses.
pub struct Return {
    pub stress: Vec3,
    /// Row `i` holds the derivatives of stress `i` by the trial stresses.
    pub by_trial: [Vec3; 3],
    pub by_cohesion: Vec3,
    pub mode: Mode,
}

/// A yield plane `normal · σ ≤ limit`, and the direction in which its flow relaxes the stress.
#[derive(Clone, Copy)]
struct Plane {
    normal: Vec3,
    limit: f64,
    limit_by_cohesion: f64,
    relaxation: Vec3,
}

/// Averages components `edge - 1` and `edge`; edge 0 is the face, where nothing merges.
#[inline(always)]
fn merge(v: Vec3, edge: usize) -> Vec3 {
    match edge {
        0 => v,
        1 => [0.5 * (v[0] + v[1]), 0.5 * (v[0] + v[1]), v[2]],
        _ => [v[0], 0.5 * (v[1] + v[2]), 0.5 * (v[1] + v[2])],
    }
}

impl Strength {
    /// Angles are in degrees.
    pub fn new(cohesion: f64, friction: f64, dilation: f64, cutoff: Option<f64>) -> Self {
        let (sin_friction, cos_friction) = friction.to_radians().sin_cos();
        let sin_dilation = dilation.to_radians().sin();
        Self { cohesion, sin_friction, cos_friction, sin_dilation, cutoff: cutoff.unwrap_or(f64::INFINITY) }
    }

    /// Divides cohesion, tan φ, tan ψ and the cut-off by `factor`.
    pub fn reduced(&self, factor: f64) -> Self {
        let angle = |sin: f64| (sin / (1.0 - sin * sin).sqrt() / factor).atan().to_degrees();
        Self::new(
            self.cohesion / factor,
            angle(self.sin_friction),
            angle(self.sin_dilation),
            Some(self.cutoff / factor),
        )
    }

    /// What Davis' rule B leaves of cohesion and tan φ.
    pub fn davis_share(&self) -> f64 {
        let cos_dilation = (1.0 - self.sin_dilation * self.sin_dilation).sqrt();
        self.cos_friction * cos_dilation / (1.0 - self.sin_friction * self.sin_dilation)
    }

    /// A test on invariants that spares most elastic points their eigenvalues.
    #[inline(always)]
    pub fn surely_elastic(&self, stress: &Voigt) -> bool {
        let mean = (stress[0] + stress[1] + stress[2]) / 3.0;
        let j2: f64 = (0..3).map(|i| 0.5 * (stress[i] - mean).powi(2) + stress[i + 3].powi(2)).sum();
        let sin = self.sin_friction;
        (j2 * (1.0 + sin * sin / 3.0)).sqrt() + mean * sin < self.cohesion * self.cos_friction
            && mean + (j2 * (4.0 / 3.0)).sqrt() < self.cutoff
    }

    /// Returns sorted trial stresses to the surface; `None` if they lie within it.
    pub fn project(&self, elasticity: &Elasticity, trial: Vec3) -> Option<Return> {
        let (sin, dilation) = (self.sin_friction, self.sin_dilation);
        let shear = Plane {
            normal: [1.0 + sin, 0.0, sin - 1.0],
            limit: 2.0 * self.cohesion * self.cos_friction,
            limit_by_cohesion: 2.0 * self.cos_friction,
            relaxation: elasticity.normal_stress([1.0 + dilation, 0.0, dilation - 1.0]),
        };
        let tension = Plane {
            normal: [1.0, 0.0, 0.0],
            limit: self.cutoff,
            limit_by_cohesion: 0.0,
            relaxation: elasticity.normal_stress([1.0, 0.0, 0.0]),
        };
        let slack = SLACK * (trial[0].abs() + trial[2].abs() + self.cohesion);
        let outside = |stress: Vec3| dot(shear.normal, stress) - shear.limit > slack || stress[0] - self.cutoff > slack;
        if !outside(trial) {
            return None;
        }
        let cut = 2.0 * sin * self.cutoff < shear.limit || (sin == 0.0 && self.cutoff.is_finite());
        for (on_shear, on_tension) in [(true, false), (false, true), (true, true)] {
            for edge in 0..3 {
                if let Some(candidate) = return_to(trial, edge, [shear, tension], [on_shear, on_tension], slack)
                    && !outside(candidate.stress)
                {
                    return Some(candidate);
                }
            }
            if !cut {
                break;
            }
        }
        let (tip, mode) = if cut { (self.cutoff, Mode::Cutoff) } else { (shear.limit / (2.0 * sin), Mode::Apex) };
        let by_cohesion = if cut { 0.0 } else { self.cos_friction / sin };
        Some(Return { stress: [tip; 3], by_trial: [[0.0; 3]; 3], by_cohesion: [by_cohesion; 3], mode })
    }
}

/// The return to the `active` planes on `edge`, if its multipliers are positive and it keeps the order.
#[inline(always)]
fn return_to(trial: Vec3, edge: usize, planes: [Plane; 2], active: [bool; 2], slack: f64) -> Option<Return> {
    let normals = planes.map(|plane| merge(plane.normal, edge));
    let coupling = |i: usize, j: usize| dot(normals[i], planes[j].relaxation);
    let inverse = match active {
        [true, false] => [[1.0 / coupling(0, 0), 0.0], [0.0, 0.0]],
        [false, true] => [[0.0, 0.0], [0.0, 1.0 / coupling(1, 1)]],
        _ => {
            let scale = 1.0 / (coupling(0, 0) * coupling(1, 1) - coupling(0, 1) * coupling(1, 0));
            [[coupling(1, 1) * scale, -coupling(0, 1) * scale], [-coupling(1, 0) * scale, coupling(0, 0) * scale]]
        }
    };
    let excess = [0, 1].map(|i| if active[i] { dot(normals[i], trial) - planes[i].limit } else { 0.0 });
    let mut stress = trial;
    for i in 0..2 {
        let multiplier = inverse[i][0] * excess[0] + inverse[i][1] * excess[1];
        if multiplier * coupling(i, i) < -slack {
            return None;
        }
        stress = add_scaled(stress, -multiplier, planes[i].relaxation);
    }
    // An edge is right only where the flow alone would have carried its two stresses past each other.
    if edge > 0 && stress[edge - 1] - stress[edge] > slack {
        return None;
    }
    stress = merge(stress, edge);
    if stress[1] - stress[0] > slack || stress[2] - stress[1] > slack {
        return None;
    }
    let mut by_trial = [[1., 0., 0.], [0., 1., 0.], [0., 0., 1.]].map(|row| merge(row, edge));
    let mut by_cohesion = [0.0; 3];
    for i in 0..2 {
        let multiplier_by_trial = add_scaled(scaled(normals[0], inverse[i][0]), inverse[i][1], normals[1]);
        let relaxation = merge(planes[i].relaxation, edge);
        by_cohesion = add_scaled(by_cohesion, inverse[i][0] * planes[0].limit_by_cohesion, relaxation);
        for k in 0..3 {
            by_trial[k] = add_scaled(by_trial[k], -relaxation[k], multiplier_by_trial);
        }
    }
    let mode = match (active[1], edge) {
        (true, _) => Mode::Cutoff,
        (false, 0) => Mode::Face,
        (false, _) => Mode::Edge,
    };
    Some(Return { stress, by_trial, by_cohesion, mode })
}
