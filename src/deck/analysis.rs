//! `analysis` and `up`: the space that a model lies in.

use super::field::Field;
use super::values::words;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analysis {
    PlaneStrain,
    Axisymmetric,
    Solid,
}

pub const ANALYSES: [(&str, Analysis); 3] =
    [("plane-strain", Analysis::PlaneStrain), ("axisymmetric", Analysis::Axisymmetric), ("3d", Analysis::Solid)];

words!(Analysis, ANALYSES);

pub const AXES: [(&str, usize); 3] = [("x", 0), ("y", 1), ("z", 2)];

impl Analysis {
    pub fn dim(self) -> usize {
        if self == Self::Solid { 3 } else { 2 }
    }

    /// The vertical axis: the one that `up` names, or else the last.
    pub(super) fn vertical(self, up: Option<Field>) -> Result<usize> {
        let axes = if self == Self::Axisymmetric { &AXES[1..2] } else { &AXES[..self.dim()] };
        up.map_or(Ok(self.dim() - 1), |up| up.choice(axes))
    }
}
