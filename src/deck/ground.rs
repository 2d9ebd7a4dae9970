//! `[initial]`: the ground before the first stage.

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::Field;
use super::node::Name;
use super::reader::by_hand;
use super::schema::word_or;
use crate::error::Result;
use crate::tensor::Voigt;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InitialStress {
    #[default]
    None,
    K0,
    Uniform(Voigt),
}

/// A uniform effective stress. Tension is positive.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct StressKeys {
    xx: f64,
    yy: f64,
    zz: f64,
    xy: f64,
    #[schemars(extend("x-only-3d" = true))]
    yz: f64,
    #[schemars(extend("x-only-3d" = true))]
    xz: f64,
}

impl InitialStress {
    fn read(field: &Field) -> Result<Self> {
        if field.is_table() {
            field.read().map(|StressKeys { xx, yy, zz, xy, yz, xz }| Self::Uniform([xx, yy, zz, xy, yz, xz]))
        } else {
            field.choice(&[("k0", Self::K0), ("none", Self::None)])
        }
    }
}

by_hand!(InitialStress, InitialStress::read, |generator| word_or::<StressKeys>(&["k0", "none"], generator));

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Initial {
    /// "k0" for ground at rest under its own weight, or the components of a uniform stress.
    pub stress: InitialStress,
    /// Regions and structures that a later stage adds.
    pub inactive: Vec<Name>,
    /// The structures among those, which are moved here.
    #[serde(skip)]
    pub unbuilt: Vec<Name>,
}
