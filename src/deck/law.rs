//! The keys that the laws declare for themselves: how they are read, and their part of the schema.

use std::ops::Bound::{Excluded, Included, Unbounded};

use schemars::{Schema, json_schema};
use serde_json::{Map, Value, json};

use super::field::Table;
use super::reader::by_hand;
use super::schema::{curve, one_of};
use crate::error::{Error, Result};
use crate::material::{Key, Law, MAX_CURVE_ROWS, Need, Parameter, fits_curve};

/// The value of `model`.
pub struct Model(pub &'static Law);

impl Default for Model {
    fn default() -> Self {
        Self(&Law::all()[0])
    }
}

fn models() -> Vec<(&'static str, &'static Law)> {
    Law::all().iter().map(|law| (law.name, law)).collect()
}

by_hand!(Model, |field| field.choice(&models()).map(Self), |_| {
    json_schema!({ "type": "string", "enum": one_of(&models()), "default": Self::default().0.name })
});

fn all_keys() -> impl Iterator<Item = &'static Key> {
    Law::all().iter().flat_map(|law| &law.keys)
}

/// The keys of all laws. One that several laws declare is there several times.
pub fn key_names() -> Vec<&'static str> {
    all_keys().map(|key| key.name).collect()
}

/// The keys that only laws other than `law` have.
fn foreign_keys(law: &Law) -> Vec<&'static str> {
    all_keys().map(|key| key.name).filter(|&name| law.keys.iter().all(|own| own.name != name)).collect()
}

/// The value of each key of `law`, and any warning that the law has about them.
pub fn read_parameters(law: &Law, table: &Table) -> Result<(Vec<Parameter>, Option<String>)> {
    let values = law.keys.iter().map(|key| read_parameter(key, table)).collect::<Result<Vec<_>>>()?;
    if let Some(field) = foreign_keys(law).iter().find_map(|name| table.get(name)) {
        let article = if law.name.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
        return Err(field.unwanted(&format!("has no meaning in {article} {} material", law.name)));
    }
    let Some(complaint) = law.check(&values) else { return Ok((values, None)) };
    let error = complaint.key.and_then(|key| table.get(key)).unwrap_or(&table.field).error(complaint.text);
    match complaint.remedy {
        Some(remedy) => Err(error.remedy(remedy)),
        None => Ok((values, Some(error.message))),
    }
}

fn read_parameter(key: &Key, table: &Table) -> Result<Parameter> {
    let field = match (table.get(key.name), key.need) {
        (None, Need::Default(value)) => return Ok(Parameter::Number(value)),
        (None, Need::Optional) => return Ok(Parameter::Absent),
        _ => table.need(key.name)?,
    };
    let Some(abscissa) = key.abscissa else {
        let advise = |error| key.remedy.into_iter().fold(error, Error::or_remedy);
        return field.within(key.range).map(Parameter::Number).map_err(advise);
    };
    let rows = field.curve(abscissa)?;
    if !fits_curve(&rows) {
        return Err(field.error(format!("has more than {MAX_CURVE_ROWS} rows")).remedy("thin the table out"));
    }
    Ok(Parameter::Curve(rows))
}

/// Adds the keys of every law to the schema of a material.
pub fn add_keys(mut material: Schema) -> Schema {
    let properties = material.get_mut("properties").and_then(Value::as_object_mut).expect("a material is a table");
    for key in all_keys() {
        // What laws differ about is left to the rule for each model.
        let namesakes: Vec<_> = all_keys().filter(|other| other.name == key.name).map(key_schema).collect();
        let mut agreed = namesakes[0].as_object().cloned().unwrap_or_default();
        agreed.retain(|keyword, value| namesakes.iter().all(|other| other[keyword] == *value));
        properties.insert(key.name.into(), agreed.into());
    }
    material.insert("allOf".into(), Law::all().iter().map(model_rule).collect());
    material
}

/// A material of this model needs its required keys, and takes none of another law.
fn model_rule(law: &Law) -> Value {
    let mut chosen = json!({ "properties": { "model": { "const": law.name } } });
    if law.name != Model::default().0.name {
        chosen["required"] = json!(["model"]);
    }
    let own = law.keys.iter().map(|key| (key.name.into(), key_schema(key)));
    let properties: Map<_, _> =
        own.chain(foreign_keys(law).into_iter().map(|name| (name.into(), false.into()))).collect();
    let required: Vec<_> = law.keys.iter().filter(|key| key.need == Need::Required).map(|key| key.name).collect();
    json!({ "if": chosen, "then": { "properties": properties, "required": required } })
}

fn key_schema(key: &Key) -> Value {
    let mut schema = if key.abscissa.is_some() { curve().to_value() } else { json!({ "type": "number" }) };
    schema["description"] = key.meaning.into();
    let bounds = [(key.range.0, "minimum", "exclusiveMinimum"), (key.range.1, "maximum", "exclusiveMaximum")];
    for (bound, included, excluded) in bounds {
        match bound {
            Included(limit) => schema[included] = limit.into(),
            Excluded(limit) => schema[excluded] = limit.into(),
            Unbounded => {}
        }
    }
    if let Need::Default(value) = key.need {
        schema["default"] = value.into();
    }
    schema
}
