//! `[water]` and `[initial]`: the ground before the first stage.

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::field::Field;
use super::node::Name;
use super::reader::by_hand;
use super::schema::{curve, word_or};
use super::values::OrNone;
use crate::error::Result;
use crate::tensor::Voigt;

/// Heights along the first horizontal axis: straight between them, and level beyond the ends.
#[derive(Clone, Debug, PartialEq)]
pub struct WaterTable(Vec<[f64; 2]>);

impl WaterTable {
    fn read(field: &Field) -> Result<Self> {
        Ok(Self(if field.is_list() { field.curve("position")? } else { vec![[0.0, field.number()?]] }))
    }

    pub fn height(&self, along: f64) -> f64 {
        let after = self.0.partition_point(|point| point[0] < along);
        let (a, b) = (self.0[after.saturating_sub(1)], self.0[after.min(self.0.len() - 1)]);
        if a == b { a[1] } else { a[1] + (b[1] - a[1]) * (along - a[0]) / (b[0] - a[0]) }
    }
}

by_hand!(WaterTable, WaterTable::read, |_| json_schema!({ "anyOf": [{ "type": "number" }, curve()] }));

impl std::fmt::Display for WaterTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0[..] {
            [[_, height]] => write!(f, "{height}"),
            _ => write!(f, "{:?}", self.0),
        }
    }
}

/// The key `drainage`, which is known but always refused.
pub enum Drainage {}

by_hand!(Drainage, |field| Err(field.unwanted("is reserved: every analysis is drained")), |_| false.into());

#[derive(Deserialize, JsonSchema)]
pub struct WaterKeys {
    /// A height, a line of [position, height] pairs that stays level beyond its ends, or "none".
    table: Option<OrNone<WaterTable>>,
    /// The weight of a unit volume of water.
    #[schemars(extend("exclusiveMinimum" = 0))]
    unit_weight: f64,
    #[serde(rename = "drainage")]
    #[schemars(skip)]
    _drainage: Option<Drainage>,
}

#[derive(Clone, Debug)]
pub struct Water {
    pub table: Option<WaterTable>,
    pub unit_weight: f64,
}

impl From<WaterKeys> for Water {
    fn from(keys: WaterKeys) -> Self {
        Self { table: keys.table.and_then(|table| table.0), unit_weight: keys.unit_weight }
    }
}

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
    /// Regions that a later stage adds.
    pub inactive: Vec<Name>,
}
