//! `[material.NAME]`: the keys that every material has, and those of its law.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::analysis::Analysis;
use super::field::{Field, Table};
use super::law::{self, Model};
use super::node::Name;
use super::reader::by_hand;
use super::values::{Placed, word};
use super::water::{DRAINAGES, Drainage, Permeability, Water};
use crate::error::{Error, Result};
use crate::material::{Key, Material, Parameter, Setting};
use crate::text::{show, to_twelve_digits};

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
    /// Whether the pore water is free to leave, builds up an excess pressure, or is not there at all.
    #[serde(default)]
    drainage: Drainage,
    /// A length over a time, or [horizontal, vertical].
    permeability: Option<Placed<Permeability>>,
    /// The share of its volume that holds water.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    porosity: Option<Placed<f64>>,
    /// Its pore pressure as a share of the total weight above, whatever the water is.
    #[schemars(range(min = 0, max = 1))]
    ru: Option<Placed<f64>>,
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
        law::refuse_symbols(field)?;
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
    /// Whether `k0` is the law's default.
    pub has_usual_k0: bool,
    /// Whether strength reduction acts on it.
    pub reduce: bool,
    pub drainage: Drainage,
    /// The horizontal and the vertical permeability.
    pub permeability: Option<[f64; 2]>,
    pub porosity: Option<f64>,
    /// The water that a unit of volume takes in under a unit of pressure, because the water shrinks: n / Kw.
    pub storage: f64,
    pub ru: Option<f64>,
    pub warnings: Vec<String>,
}

impl MaterialSpec {
    pub fn is_undrained(&self) -> bool {
        self.drainage == Drainage::Undrained
    }

    /// Returns the place among `all` of the one that has a name, in any letter case.
    pub fn find(all: &[Self], name: &str) -> Result<usize> {
        let names: Vec<&str> = all.iter().map(|own| own.name.text.as_str()).collect();
        let found = names
            .iter()
            .position(|own| *own == name)
            .or_else(|| names.iter().position(|own| own.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| Error::input(format!("there is no material `{name}`")).suggest(name, &names))
    }

    /// Says whether it has no ground until a stage gives it some.
    pub fn waits(&self) -> bool {
        self.regions.is_empty()
    }

    pub fn is_porous(&self) -> bool {
        self.drainage != Drainage::NonPorous
    }

    pub(super) fn new(
        (name, MaterialKeys { common, table }): (Name, MaterialKeys),
        (analysis, up): (Analysis, usize),
        water: Option<&Water>,
    ) -> Result<Self> {
        let CommonKeys { regions, model: Model(model), unit_weight, k0, datum, reduce, drainage, .. } = common;
        let CommonKeys { mut unit_weight_saturated, permeability, porosity, ru, .. } = common;
        let mut unused = None;
        if drainage == Drainage::NonPorous {
            let why = "has no meaning in a non-porous material";
            Placed::forbid(&permeability, why).and(Placed::forbid(&porosity, why)).and(Placed::forbid(&ru, why))?;
            unused = unit_weight_saturated.take().filter(|&own| own != unit_weight).map(|_| {
                format!(
                    "`{}` is non-porous, so its `unit_weight` of {} holds below the water too, and `unit_weight_saturated` is not used",
                    name.text,
                    show(unit_weight)
                )
            });
        }
        let (permeability, [porosity, ru]) =
            (permeability.map(|own| own.value.0), [porosity, ru].map(|own| own.map(|own| own.value)));
        let storage = porosity.zip(water.and_then(|own| own.bulk_modulus)).map_or(0.0, |(share, stiff)| share / stiff);
        let (model, values, warning) = law::read_parameters(model, &table)?;
        let law = Material::new(model, values);
        let law = law.with(Setting { up: up as u8, dim: analysis.dim() as u8, ..law.setting });
        if analysis.dim() == 2 && law.number("joint.direction").is_some_and(|own| own != 90.0 && own != 270.0) {
            return Err(table
                .need("joint")?
                .error("dips out of the plane of the model")
                .remedy("give it a `direction` of 90, toward +x, or of 270"));
        }
        let law = if drainage == Drainage::Undrained { law.undrained(analysis == Analysis::PlaneStrain) } else { law };
        let unit_weight_saturated = unit_weight_saturated.unwrap_or(unit_weight);
        Ok(Self {
            regions: regions.unwrap_or_else(|| vec![name.clone()]),
            name,
            k0: k0.unwrap_or(law.traits.k0),
            has_usual_k0: k0.is_none(),
            law,
            datum,
            unit_weight,
            unit_weight_saturated,
            reduce,
            drainage,
            permeability,
            porosity,
            storage,
            ru,
            warnings: warning.into_iter().chain(unused).collect(),
        })
    }

    /// Returns the material with another `law`, and with its unit weights multiplied by `weight`.
    pub(super) fn factored(&self, law: Material, weight: f64) -> Self {
        Self {
            // Undrained strength grows with the mean stress, so a higher K0 would give a part of its factor back.
            k0: if self.has_usual_k0 && !self.is_undrained() { law.traits.k0 } else { self.k0 },
            law,
            unit_weight: weight * self.unit_weight,
            unit_weight_saturated: weight * self.unit_weight_saturated,
            ..self.clone()
        }
    }

    /// Lists every key in effect but the datum, with its value as a deck would have it.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let Self { law, drainage, .. } = self;
        // What a law derives in place of a key is listed with its other constants.
        let is_listed = |(key, value): &(&Key, &Parameter)| {
            **value != Parameter::Absent || ["tension_cutoff", "hardening"].contains(&key.name)
        };
        let of_law = law.law.keys.iter().zip(law.parameters.iter()).filter(is_listed);
        let mut parameters = vec![("model", law.law.name.into())];
        parameters.extend(of_law.map(|(key, value)| (key.name, written(value))));
        parameters.extend([
            ("unit_weight", exact(self.unit_weight)),
            ("unit_weight_saturated", exact(self.unit_weight_saturated)),
            ("k0", show(self.k0)),
        ]);
        parameters.extend(law.traits.yields.then(|| ("reduce", self.reduce.to_string())));
        parameters.extend((*drainage != Drainage::Drained).then(|| ("drainage", word(&DRAINAGES, *drainage).into())));
        parameters.extend(self.permeability.map(|[level, upright]| {
            let both = || format!("[{}, {}]", exact(level), exact(upright));
            ("permeability", if level == upright { exact(level) } else { both() })
        }));
        let optional = [("porosity", self.porosity), ("ru", self.ru)];
        parameters.extend(optional.into_iter().filter_map(|(key, own)| Some((key, exact(own?)))));
        parameters
    }
}

/// Writes twelve digits, so that a Poisson's ratio of 0.4999999 does not print as 0.5.
pub fn exact(value: f64) -> String {
    let value = to_twelve_digits(value);
    Some(show(value)).filter(|short| short.parse() == Ok(value)).unwrap_or_else(|| format!("{value:?}"))
}

fn written(parameter: &Parameter) -> String {
    match parameter {
        Parameter::Number(value) => exact(*value),
        Parameter::Curve(rows) => format!("{rows:?}"),
        Parameter::Absent => "none".into(),
    }
}
