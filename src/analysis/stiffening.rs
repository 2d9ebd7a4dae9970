//! Keeps enough elastic stiffness in the tangent for multigrid, which slows as the stiffness varies more from cell to cell.

use crate::linear::SolveStats;

/// A solve is hard if it takes more iterations than this for each digit.
const HARD_PACE: f64 = 50.0;
/// Multigrid copes with any tangent that has this share of the elastic stiffness.
const ENOUGH: f64 = 0.03;
/// A solve whose residual has grown by this factor gives no direction.
const DIVERGED: f64 = 100.0;

/// The least share of elastic stiffness in the tangent. It rises after a hard solve, and falls away after easy ones.
#[derive(Default)]
pub struct Stiffening {
    pub least_blend: f64,
}

impl Stiffening {
    /// Takes in a solve to a relative `tolerance`, of a tangent with the share `blend`. Says whether to solve again.
    pub fn update(&mut self, blend: f64, tolerance: f64, outcome: SolveStats) -> bool {
        let is_lost = blend < 0.01 && !(0.0..DIVERGED).contains(&outcome.residual);
        let hardness = outcome.iterations as f64 / -tolerance.log10() / HARD_PACE;
        self.least_blend = if is_lost {
            (100.0 * blend).clamp(1e-4, ENOUGH)
        } else if hardness > 1.0 {
            (3.0 * blend.max(1e-6) * hardness.powi(2)).min(ENOUGH)
        } else {
            0.5 * self.least_blend
        };
        is_lost
    }
}
