//! `[water]`, and what materials and stages say of water.

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::field::Field;
use super::node::Name;
use super::reader::by_hand;
use super::schema::{curve, word_or};
use super::values::{OrNone, words};
use crate::error::Result;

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

/// The key `drainage` where it does not belong.
pub enum Misplaced {}

by_hand!(Misplaced, |field| Err(field.unwanted("belongs to a material or a stage")), |_| false.into());

#[derive(Deserialize, JsonSchema)]
pub struct WaterKeys {
    /// A height, a line of [position, height] pairs that stays level beyond its ends, or "none".
    table: Option<OrNone<WaterTable>>,
    /// The weight of a unit volume of water.
    #[schemars(extend("exclusiveMinimum" = 0))]
    unit_weight: f64,
    /// The stiffness of the water in materials that have a porosity. Without it, water is incompressible.
    #[schemars(extend("exclusiveMinimum" = 0))]
    bulk_modulus: Option<f64>,
    #[serde(rename = "drainage")]
    #[schemars(skip)]
    _drainage: Option<Misplaced>,
}

#[derive(Clone, Debug)]
pub struct Water {
    pub table: Option<WaterTable>,
    pub unit_weight: f64,
    pub bulk_modulus: Option<f64>,
}

impl From<WaterKeys> for Water {
    fn from(WaterKeys { table, unit_weight, bulk_modulus, .. }: WaterKeys) -> Self {
        Self { table: table.and_then(|table| table.0), unit_weight, bulk_modulus }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Drainage {
    #[default]
    Drained,
    Undrained,
    NonPorous,
}

pub const DRAINAGES: [(&str, Drainage); 3] =
    [("drained", Drainage::Drained), ("undrained", Drainage::Undrained), ("non-porous", Drainage::NonPorous)];

words!(Drainage, DRAINAGES);

/// Whether excess pore pressure builds up in a stage.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StageDrainage {
    Drained,
    Undrained,
}

/// The horizontal and the vertical permeability, as a length over a time.
#[derive(Clone, Copy, Debug)]
pub struct Permeability(pub [f64; 2]);

impl Permeability {
    /// Beyond these, products of permeabilities leave the range of numbers.
    const RANGE: std::ops::RangeInclusive<f64> = 1e-30..=1e30;

    fn read(field: &Field) -> Result<Self> {
        let value = |field: &Field| match field.number()? {
            0.0 => Err(field
                .error("cannot be zero")
                .remedy("for ground that no water enters, write drainage = \"non-porous\"")),
            _ => field.within(Self::RANGE),
        };
        let both = field.spread(2, "numbers, the horizontal and the vertical")?;
        Ok(Self([value(&both[0])?, value(&both[1])?]))
    }
}

by_hand!(Permeability, Permeability::read, |_| {
    let number = json_schema!({ "type": "number", "exclusiveMinimum": 0 });
    json_schema!({ "anyOf": [number, { "type": "array", "items": number, "minItems": 2, "maxItems": 2 }] })
});

/// What a stage says of the water in one region.
#[derive(Clone, Debug, PartialEq)]
pub enum RegionWater {
    /// The region has the water of the rest again.
    Shared,
    Dry,
    Table(WaterTable),
}

impl RegionWater {
    fn read(field: &Field) -> Result<Self> {
        match (field.is("none"), field.is("dry")) {
            (true, _) => Ok(Self::Shared),
            (_, true) => Ok(Self::Dry),
            _ => field.read().map(Self::Table),
        }
    }
}

by_hand!(RegionWater, RegionWater::read, |generator| word_or::<WaterTable>(&["dry", "none"], generator));

/// What a stage changes of the water.
#[derive(Clone, Debug, Default)]
pub struct StageWater {
    /// `Some(None)` drains the ground.
    pub table: Option<Option<WaterTable>>,
    pub regions: Vec<(Name, RegionWater)>,
    /// `None` closes the group again.
    pub heads: Vec<(Name, Option<f64>)>,
    pub inflows: Vec<(Name, Option<f64>)>,
    /// Each of these lists replaces the one before.
    pub seepage_faces: Option<Vec<Name>>,
    pub drains: Option<Vec<Name>>,
    /// Whether undrained materials gain no excess pore pressure.
    pub is_drained: bool,
    pub time: Option<f64>,
    pub until_pressure: Option<f64>,
}
