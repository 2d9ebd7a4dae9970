//! One point of a material by itself, as a soil test has it.

use super::native::{Material, Points, plastic_width};
use crate::tensor::{Stiffness, Vec3, Voigt};

#[derive(Clone)]
pub struct Sample<'a> {
    law: &'a Material,
    position: [Vec3; 1],
    pub stress: Voigt,
    pub plastic: [f64; plastic_width(3)],
    pub internal: Vec<f64>,
}

impl<'a> Sample<'a> {
    /// Makes a sample that has no stress.
    pub fn new(law: &'a Material, position: Vec3) -> Self {
        Self {
            law,
            position: [position],
            stress: [0.0; 6],
            plastic: [0.0; _],
            internal: vec![0.0; law.internal_width()],
        }
    }

    fn shared(&self) -> Points<'_, &[f64]> {
        let Self { position, stress, plastic, internal, .. } = self;
        let (up, internal_width) = (self.law.setting.up.into(), internal.len());
        Points { dim: 3, up, positions: position, stress, plastic, internal, internal_width }
    }

    fn unique(&mut self) -> Points<'_, &mut [f64]> {
        let Self { position, stress, plastic, internal, law } = self;
        let (up, internal_width) = (law.setting.up.into(), internal.len());
        Points { dim: 3, up, positions: position, stress, plastic, internal, internal_width }
    }

    /// Gives it an initial stress, with the state that goes with that. Says whether it holds that stress.
    pub fn start_from(&mut self, stress: Voigt) -> bool {
        self.stress = stress;
        self.law.initialize(self.unique()) == 0
    }

    pub fn stress_after(&self, strain: Voigt, may_yield: bool) -> Voigt {
        let mut tensors = [strain];
        self.law.stresses(&self.shared(), may_yield, &mut tensors);
        tensors[0]
    }

    /// Returns the consistent tangent, with the share `blend` of the elastic stiffness where it yields.
    pub fn tangent(&self, strain: Voigt, blend: f64) -> Stiffness {
        let mut tangents = [[[0.0; 6]; 6]];
        self.law.tangents(&self.shared(), true, blend, None, &[strain], &mut tangents);
        tangents[0]
    }

    pub fn commit(&mut self, strain: Voigt) {
        self.law.commit(self.unique(), &[strain], false, &mut [0.0]);
    }
}
