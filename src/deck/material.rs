//! `[material.NAME]`.

use super::field::{Field, Table};
use super::node::Name;
use crate::error::Result;
use crate::material::{Key, Law, MAX_CURVE_ROWS, Material, Need, Parameter, fits_curve};
use crate::text::show;

/// The keys that every material has, whatever its law.
const KEYS: [&str; 7] = ["regions", "model", "unit_weight", "unit_weight_saturated", "k0", "datum", "reduce"];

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
    pub fn read(name: Name, field: &Field) -> Result<Self> {
        if !field.is_table() {
            return Err(field.error("is not a material").remedy("give each material a name, as in [material.clay]"));
        }
        let mut known = KEYS.to_vec();
        for key in Law::all().iter().flat_map(|law| &law.keys) {
            known.extend((!known.contains(&key.name)).then_some(key.name));
        }
        let table = field.table(&known)?;
        let models: Vec<_> = Law::all().iter().map(|law| (law.name, law)).collect();
        let model = table.read("model", |model| model.choice(&models))?.unwrap_or(&Law::all()[0]);
        let values = model.keys.iter().map(|key| read_parameter(&table, key)).collect::<Result<Vec<_>>>()?;
        known.retain(|name| !KEYS.contains(name) && model.keys.iter().all(|key| key.name != *name));
        let article = if model.name.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
        table.forbid(&known, &format!("has no meaning in {article} {} material", model.name))?;
        let mut warning = None;
        if let Some(complaint) = model.check(&values) {
            let error = complaint.key.and_then(|key| table.get(key)).unwrap_or(field).error(complaint.text);
            match complaint.remedy {
                Some(remedy) => return Err(error.remedy(remedy)),
                None => warning = Some(error.message),
            }
        }
        let mut parameters = vec![("model", model.name.into())];
        parameters.extend(model.keys.iter().zip(&values).map(|(key, value)| (key.name, written(value))));
        let law = Material::new(model, values);
        let unit_weight = table.read("unit_weight", Field::not_negative)?.unwrap_or(0.0);
        let unit_weight_saturated = table.read("unit_weight_saturated", Field::not_negative)?.unwrap_or(unit_weight);
        let k0 = table.read("k0", Field::not_negative)?.unwrap_or(law.traits.k0);
        let reduce = table.read("reduce", Field::flag)?.unwrap_or(true);
        parameters.extend([
            ("unit_weight", exact(unit_weight)),
            ("unit_weight_saturated", exact(unit_weight_saturated)),
            ("k0", show(k0)),
        ]);
        parameters.extend(law.traits.yields.then(|| ("reduce", reduce.to_string())));
        Ok(Self {
            regions: table.read("regions", Field::names)?.unwrap_or_else(|| vec![name.clone()]),
            name,
            law,
            datum: table.read("datum", Field::number)?,
            unit_weight,
            unit_weight_saturated,
            k0,
            reduce,
            parameters,
            warning,
        })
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

fn read_parameter(table: &Table, key: &Key) -> Result<Parameter> {
    let field = match (table.get(key.name), key.need) {
        (None, Need::Default(value)) => return Ok(Parameter::Number(value)),
        (None, Need::Optional) => return Ok(Parameter::Absent),
        _ => table.need(key.name)?,
    };
    let Some(abscissa) = key.abscissa else {
        let advise = |error: crate::error::Error| key.remedy.into_iter().fold(error, |error, it| error.or_remedy(it));
        return field.within(key.range).map(Parameter::Number).map_err(advise);
    };
    let rows = field.curve(abscissa)?;
    if !fits_curve(&rows) {
        return Err(field.error(format!("has more than {MAX_CURVE_ROWS} rows")).remedy("thin the table out"));
    }
    Ok(Parameter::Curve(rows))
}
