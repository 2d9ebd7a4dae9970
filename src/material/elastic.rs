//! Isotropic elasticity. Twin of `kernels/elastic.cuh`.

use crate::tensor::{Vec3, Voigt};

/// Row `i` holds the derivatives of stress `i` by the strains.
pub type Stiffness = [Voigt; 6];

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Elasticity {
    pub lame: f64,
    pub shear: f64,
}

impl Elasticity {
    pub fn new(young: f64, poisson: f64) -> Self {
        let shear = young / (2.0 * (1.0 + poisson));
        Self { lame: 2.0 * shear * poisson / (1.0 - 2.0 * poisson), shear }
    }

    #[inline(always)]
    pub fn normal_stress(&self, strain: Vec3) -> Vec3 {
        let bulk = self.lame * (strain[0] + strain[1] + strain[2]);
        std::array::from_fn(|i| bulk + 2.0 * self.shear * strain[i])
    }

    /// The stress after `strain` is added to `old`.
    #[inline(always)]
    pub fn trial(&self, old: &Voigt, strain: &Voigt) -> Voigt {
        let normal = self.normal_stress([strain[0], strain[1], strain[2]]);
        std::array::from_fn(|i| old[i] + if i < 3 { normal[i] } else { self.shear * strain[i] })
    }

    pub fn strain(&self, stress: &Voigt) -> Voigt {
        let bulk = self.lame * (stress[0] + stress[1] + stress[2]) / (3.0 * self.lame + 2.0 * self.shear);
        std::array::from_fn(|i| if i < 3 { (stress[i] - bulk) / (2.0 * self.shear) } else { stress[i] / self.shear })
    }

    #[inline(always)]
    pub fn stiffness(&self) -> Stiffness {
        let mut stiffness = [[0.0; 6]; 6];
        for i in 0..3 {
            stiffness[i][..3].fill(self.lame);
            stiffness[i][i] += 2.0 * self.shear;
            stiffness[i + 3][i + 3] = self.shear;
        }
        stiffness
    }
}
