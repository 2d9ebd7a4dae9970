//! The material law, as a pure function of strain and old state. Twin of `kernels/material.cuh`.

mod elastic;
mod hardening;
mod mohr_coulomb;
mod spectral;

pub use elastic::{Elasticity, Stiffness};
pub use hardening::{Hardening, MAX_HARDENING_ROWS};
pub use mohr_coulomb::Strength;
use mohr_coulomb::{Return, SLACK};
use spectral::Spectrum;

use crate::tensor::Voigt;

/// Where on the yield surface a stress lies. The numbers are those of `plastic_state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Elastic = 0,
    Face = 1,
    Edge = 2,
    Apex = 3,
    Cutoff = 4,
}

/// How a collapse stage treats dilation below friction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Davis,
    Associated,
    NonAssociated,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Material {
    pub elasticity: Elasticity,
    /// An elastic material has infinite cohesion.
    pub strength: Strength,
    /// The height below which the two gradients act.
    pub datum: f64,
    /// The share of its stiffness that the material gains per unit of depth.
    pub stiffness_gradient: f64,
    pub cohesion_gradient: f64,
    pub hardening: Hardening,
}

/// An integration point at the start of a step.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Point {
    pub stress: Voigt,
    pub equivalent_plastic_strain: f64,
    pub height: f64,
}

/// The state at the end of a strain increment.
pub struct Update {
    pub stress: Voigt,
    elasticity: Elasticity,
    trial: Voigt,
    plastic: Option<(Spectrum, Return)>,
}

impl Material {
    pub fn new(elasticity: Elasticity, strength: Strength) -> Self {
        let hardening = Hardening::default();
        Self { elasticity, strength, datum: 0.0, stiffness_gradient: 0.0, cohesion_gradient: 0.0, hardening }
    }

    pub fn elastic(elasticity: Elasticity) -> Self {
        Self::new(elasticity, Strength::new(f64::INFINITY, 0.0, 0.0, None))
    }

    pub fn is_elastic(&self) -> bool {
        self.strength.cohesion.is_infinite()
    }

    pub fn has_symmetric_tangent(&self) -> bool {
        self.strength.sin_dilation == self.strength.sin_friction && self.hardening.is_none()
    }

    /// The material with its strength divided by `factor`.
    pub fn reduced(&self, factor: f64) -> Self {
        Self {
            strength: self.strength.reduced(factor),
            cohesion_gradient: self.cohesion_gradient / factor,
            hardening: self.hardening.scaled(1.0 / factor),
            ..*self
        }
    }

    /// The material that stands for this one under a flow rule.
    pub fn under(&self, flow: Flow) -> Self {
        let mut material = match flow {
            Flow::NonAssociated => return *self,
            Flow::Associated => *self,
            Flow::Davis => self.reduced(1.0 / self.strength.davis_share()),
        };
        material.strength.sin_dilation = material.strength.sin_friction;
        material.strength.cutoff = self.strength.cutoff;
        material
    }

    /// The response of `point` to `strain`. Unless it `may_yield`, it stays elastic.
    #[inline(always)]
    pub fn update(&self, point: &Point, strain: &Voigt, may_yield: bool) -> Update {
        let depth = (self.datum - point.height).max(0.0);
        let stiffening = 1.0 + self.stiffness_gradient * depth;
        let elasticity =
            Elasticity { lame: self.elasticity.lame * stiffening, shear: self.elasticity.shear * stiffening };
        let strength = Strength { cohesion: self.strength.cohesion + self.cohesion_gradient * depth, ..self.strength };
        let trial = elasticity.trial(&point.stress, strain);
        let mut update = Update { stress: trial, elasticity, trial, plastic: None };
        if may_yield && !strength.surely_elastic(&trial) {
            let spectrum = Spectrum::of(&trial);
            let old_strain = point.equivalent_plastic_strain;
            if let Some(returned) = self.hardening.project(strength, &elasticity, spectrum.values, old_strain) {
                update.stress = spectrum.compose(returned.stress);
                update.plastic = Some((spectrum, returned));
            }
        }
        update
    }
}

impl Update {
    pub fn mode(&self) -> Mode {
        self.plastic.as_ref().map_or(Mode::Elastic, |(_, returned)| returned.mode)
    }

    /// The increment of plastic strain.
    pub fn plastic_strain(&self) -> Voigt {
        self.elasticity.strain(&std::array::from_fn(|i| self.trial[i] - self.stress[i]))
    }

    /// The consistent tangent, with the share `blend` of the elastic stiffness mixed in.
    #[inline(always)]
    pub fn tangent(&self, blend: f64) -> Stiffness {
        let mut tangent = self.elasticity.stiffness();
        let Some((spectrum, Return { stress, by_trial, .. })) = &self.plastic else {
            return tangent;
        };
        for entry in tangent.as_flattened_mut().iter_mut() {
            *entry *= blend;
        }
        let trial = spectrum.values;
        for (p, q) in [(0, 1), (1, 2), (2, 0)] {
            let normal = spectrum.dyad(p, p);
            let normal_by_strain = spectrum.compose(self.elasticity.normal_stress(by_trial[p]));
            // A shear turns the principal axes; its stiffness is the share of their difference that survives.
            let gap = trial[p] - trial[q];
            let survives = if gap.abs() > SLACK * (trial[0].abs() + trial[2].abs()) {
                ((stress[p] - stress[q]) / gap).clamp(0.0, 1.0)
            } else {
                by_trial[p][p] - by_trial[p][q]
            };
            let (shear, modulus) = (spectrum.dyad(p, q), 4.0 * self.elasticity.shear * survives);
            for i in 0..6 {
                for j in 0..6 {
                    tangent[i][j] += (1.0 - blend) * (normal[i] * normal_by_strain[j] + modulus * shear[i] * shear[j]);
                }
            }
        }
        tangent
    }
}

/// sqrt(2/3 e:e) of the deviator e of `strain`.
pub fn equivalent_strain(strain: &Voigt) -> f64 {
    let mean = (strain[0] + strain[1] + strain[2]) / 3.0;
    let square: f64 = (0..3).map(|i| (strain[i] - mean).powi(2) + 0.5 * strain[i + 3].powi(2)).sum();
    (square * (2.0 / 3.0)).sqrt()
}

#[cfg(test)]
pub mod tests;
