//! `[material.NAME]`: the keys that every material has, and those of its law.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::field::{Field, Table};
use super::law::{self, Model};
use super::node::Name;
use super::reader::by_hand;
use crate::error::Result;
use crate::material::{Material, Parameter};
use crate::text::show;

/// A material. Its `model` decides which keys of stiffness and strength it takes.
#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
struct CommonKeys {
    /// The groups that it covers: by default the one of its own name.
    regions: Option<Vec<Name>>,
    /// The constitutive law.
    #[serde(default)]
    model: Model,
    /// The weight of a unit volume above the water table.
    #[serde(default)]
    #[schemars(range(min = 0))]
    unit_weight: f64,
    /// The weight of a unit volume below the water table: `unit_weight` by default.
    #[schemars(range(min = 0))]
    unit_weight_saturated: Option<f64>,
    /// Horizontal over vertical stress at rest. The law gives its default.
    #[schemars(range(min = 0))]
    k0: Option<f64>,
    /// The height below which the gradients act: by default the top of the material.
    datum: Option<f64>,
    /// false keeps its whole strength in a strength reduction.
    #[serde_inline_default(true)]
    reduce: bool,
}

pub struct MaterialKeys {
    common: CommonKeys,
    /// Every key, among them those of the law.
    table: Table,
}

impl MaterialKeys {
    fn read(field: &Field) -> Result<Self> {
        if !field.is_table() {
            return Err(field.error("is not a material").remedy("give each material a name, as in [material.clay]"));
        }
        let table = field.table(&field.rules.keys())?;
        Ok(Self { common: field.without(&law::key_names()).read()?, table })
    }
}

by_hand!(MaterialKeys, MaterialKeys::read, |generator| law::add_keys(CommonKeys::json_schema(generator)));

#[derive(Clone, Debug)]
pub struct MaterialSpec {
    pub name: Name,
    pub regions: Vec<Name>,
    /// Its datum is set once the mesh is known.
    pub law: Material,
    pub datum: Option<f64>,
    pub unit_weight: f64,
    pub unit_weight_saturated: f64,
    pub k0: f64,
    /// Whether strength reduction acts on it.
    pub reduce: bool,
    /// Every key in effect but the datum, with its value as a deck would have it.
    pub parameters: Vec<(&'static str, String)>,
    pub warning: Option<String>,
}

impl MaterialSpec {
    pub(super) fn new((name, MaterialKeys { common, table }): (Name, MaterialKeys)) -> Result<Self> {
        let CommonKeys { regions, model: Model(model), unit_weight, unit_weight_saturated, k0, datum, reduce } = common;
        let (values, warning) = law::read_parameters(model, &table)?;
        let mut parameters = vec![("model", model.name.into())];
        parameters.extend(model.keys.iter().zip(&values).map(|(key, value)| (key.name, written(value))));
        let law = Material::new(model, values);
        let unit_weight_saturated = unit_weight_saturated.unwrap_or(unit_weight);
        let k0 = k0.unwrap_or(law.traits.k0);
        parameters.extend([
            ("unit_weight", exact(unit_weight)),
            ("unit_weight_saturated", exact(unit_weight_saturated)),
            ("k0", show(k0)),
        ]);
        parameters.extend(law.traits.yields.then(|| ("reduce", reduce.to_string())));
        let regions = regions.unwrap_or_else(|| vec![name.clone()]);
        Ok(Self { name, regions, law, datum, unit_weight, unit_weight_saturated, k0, reduce, parameters, warning })
    }
}

/// Every digit that was written, so that a Poisson's ratio of 0.4999999 does not print as 0.5.
fn exact(value: f64) -> String {
    Some(show(value)).filter(|short| short.parse() == Ok(value)).unwrap_or_else(|| format!("{value:?}"))
}

fn written(parameter: &Parameter) -> String {
    match parameter {
        Parameter::Number(value) => exact(*value),
        Parameter::Curve(rows) => format!("{rows:?}"),
        Parameter::Absent => "none".into(),
    }
}
