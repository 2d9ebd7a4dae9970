//! Cohesion that grows with equivalent plastic strain. Twin of `kernels/hardening.cuh`.

use super::elastic::Elasticity;
use super::mohr_coulomb::{Return, Strength};
use crate::tensor::{Vec3, add_scaled, dot, norm, scaled, sub};

pub const MAX_HARDENING_ROWS: usize = 16;

/// Pairs of strain and gain in cohesion: linear from zero to the first, and level after the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Hardening {
    count: u64,
    rows: [[f64; 2]; MAX_HARDENING_ROWS],
}

impl Hardening {
    /// Strains must rise from above zero, and gains must not fall.
    pub fn new(rows: &[[f64; 2]]) -> Self {
        let mut table = Self { count: rows.len() as u64, ..Self::default() };
        table.rows[..rows.len()].copy_from_slice(rows);
        table
    }

    pub fn is_none(&self) -> bool {
        self.count == 0
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self { rows: self.rows.map(|[strain, gain]| [strain, gain * factor]), ..*self }
    }

    /// The gain and its slope.
    pub fn gain(&self, strain: f64) -> (f64, f64) {
        let mut from = [0.0; 2];
        for &to in &self.rows[..self.count as usize] {
            if strain < to[0] {
                let slope = (to[1] - from[1]) / (to[0] - from[0]);
                return (from[1] + slope * (strain - from[0]), slope);
            }
            from = to;
        }
        (from[1], 0.0)
    }

    /// The return whose cohesion is that of the plastic strain it ends with, by bracketed Newton steps.
    #[inline(always)]
    pub fn project(&self, strength: Strength, elasticity: &Elasticity, trial: Vec3, old_strain: f64) -> Option<Return> {
        if self.is_none() {
            return strength.project(elasticity, trial);
        }
        let (mut low, mut high) = (self.gain(old_strain).0, self.gain(f64::INFINITY).0);
        let tolerance = 1e-14 * (strength.cohesion + high + trial[0].abs() + trial[2].abs());
        let (mut gain, mut found) = (low, None);
        for _ in 0..100 {
            let Some(mut returned) =
                Strength { cohesion: strength.cohesion + gain, ..strength }.project(elasticity, trial)
            else {
                if found.is_none() {
                    break;
                }
                high = gain;
                gain = 0.5 * (low + high);
                continue;
            };
            let relaxed = sub(trial, returned.stress);
            let deviator = relaxed.map(|s| s - (relaxed[0] + relaxed[1] + relaxed[2]) / 3.0);
            let (size, strain_by_size) = (norm(deviator), (2.0f64 / 3.0).sqrt() / (2.0 * elasticity.shear));
            let (wanted, slope) = self.gain(old_strain + strain_by_size * size);
            let by_relaxed = scaled(deviator, if size > tolerance { slope * strain_by_size / size } else { 0.0 });
            let derivative = 1.0 + dot(by_relaxed, returned.by_cohesion);
            let through_stress =
                (0..3).fold(by_relaxed, |sum, k| add_scaled(sum, -by_relaxed[k], returned.by_trial[k]));
            for k in 0..3 {
                returned.by_trial[k] =
                    add_scaled(returned.by_trial[k], returned.by_cohesion[k] / derivative, through_stress);
            }
            found = Some(returned);
            if (wanted - gain).abs() <= tolerance || high - low <= tolerance {
                break;
            }
            *if wanted > gain { &mut low } else { &mut high } = gain;
            let next = gain + (wanted - gain) / derivative;
            gain = if next > low && next <= high { next } else { 0.5 * (low + high) };
        }
        found
    }
}
