//! The same material in the settings that stages give it.

use super::law::{Flow, Pores, Setting};
use super::native::Material;

impl Material {
    /// Returns the material that has its final strength at once, if it `is_perfect`.
    pub fn perfect(&self, is_perfect: bool) -> Self {
        self.with(Setting { is_perfect, ..self.setting })
    }

    #[cfg(test)]
    pub fn with_datum(&self, datum: f64) -> Self {
        self.with(Setting { datum, ..self.setting })
    }

    /// The material that stands for the written one under a flow rule, with its strength divided by `reduction`.
    pub fn under(&self, flow: Flow, reduction: f64) -> Self {
        self.with(Setting { flow, reduction, ..self.setting })
    }

    /// Returns the material that has this one's yield surface, and flows along its normal.
    /// Sealed ground keeps its flow, since dilation would give it strength.
    pub fn with_normal_flow(&self) -> Self {
        self.with(Setting { is_normal: self.setting.pores != Pores::Sealed, ..self.setting })
    }

    /// Returns the material with its Poisson's ratio capped and its shear modulus kept, if it `is_compressible`.
    pub fn compressible(&self, is_compressible: bool) -> Self {
        self.with(Setting { is_compressible, ..self.setting })
    }

    /// Returns the material as undrained ground, whose points have a pressure of their own.
    pub fn undrained(&self, is_plane: bool) -> Self {
        self.with(Setting { pores: Pores::Open, is_plane, ..self.setting })
    }

    /// Returns undrained ground whose skeleton keeps its volume.
    pub fn sealed(&self, never_dilates: bool) -> Self {
        self.with(Setting { pores: Pores::Sealed, never_dilates, ..self.setting })
    }

    /// Gives the limiter the most that a unit of volume weighs.
    pub fn weighing(&self, weight: f64) -> Self {
        self.with(Setting { weight, ..self.setting })
    }
}
