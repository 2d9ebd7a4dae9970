//! `[water]` and `[initial]`: the ground before the first stage.

use super::field::Field;
use super::node::Name;
use crate::error::Result;
use crate::tensor::{VOIGT_NAMES, Voigt, components};

/// Heights along the first horizontal axis: straight between them, and level beyond the ends.
#[derive(Clone, Debug, PartialEq)]
pub struct WaterTable(Vec<[f64; 2]>);

impl WaterTable {
    /// `"none"` is dry ground.
    pub fn read(field: &Field) -> Result<Option<Self>> {
        if field.is("none") {
            return Ok(None);
        }
        Ok(Some(Self(if field.is_list() { field.curve("position")? } else { vec![[0.0, field.number()?]] })))
    }

    pub fn height(&self, along: f64) -> f64 {
        let after = self.0.partition_point(|point| point[0] < along);
        let (a, b) = (self.0[after.saturating_sub(1)], self.0[after.min(self.0.len() - 1)]);
        if a == b { a[1] } else { a[1] + (b[1] - a[1]) * (along - a[0]) / (b[0] - a[0]) }
    }
}

impl std::fmt::Display for WaterTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0[..] {
            [[_, height]] => write!(f, "{height}"),
            _ => write!(f, "{:?}", self.0),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Water {
    pub table: Option<WaterTable>,
    pub unit_weight: f64,
}

impl Water {
    pub fn read(field: &Field) -> Result<Self> {
        let table = field.table(&["table", "unit_weight", "drainage"])?;
        table.forbid(&["drainage"], "is reserved: every analysis is drained")?;
        Ok(Self {
            table: table.read("table", WaterTable::read)?.flatten(),
            unit_weight: table.need("unit_weight")?.positive()?,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InitialStress {
    #[default]
    None,
    K0,
    Uniform(Voigt),
}

#[derive(Clone, Debug, Default)]
pub struct Initial {
    pub stress: InitialStress,
    pub inactive: Vec<Name>,
}

impl Initial {
    pub fn read(field: &Field, dim: usize) -> Result<Self> {
        let table = field.table(&["stress", "inactive"])?;
        let read_stress = |field: &Field| {
            if !field.is_table() {
                return field.choice(&[("k0", InitialStress::K0), ("none", InitialStress::None)]);
            }
            let given = field.table(&VOIGT_NAMES[..components(dim)])?;
            let mut stress = [0.0; 6];
            for (component, name) in stress.iter_mut().zip(VOIGT_NAMES) {
                *component = given.read(name, Field::number)?.unwrap_or(0.0);
            }
            Ok(InitialStress::Uniform(stress))
        };
        Ok(Self {
            stress: table.read("stress", read_stress)?.unwrap_or_default(),
            inactive: table.read("inactive", Field::names)?.unwrap_or_default(),
        })
    }
}
