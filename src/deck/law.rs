//! The keys that the laws declare for themselves: how they are read, and their part of the schema.

use std::ops::Bound::{Excluded, Included, Unbounded};

use schemars::{Schema, json_schema};
use serde_json::{Map, Value, json};

use super::field::{Field, Table};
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
    let plain = Law::all().iter().filter(|law| variants(law).next() == Some(law));
    plain.map(|law| (law.name, law)).collect()
}

/// The laws that have the name of this one, the plainest first.
fn variants(law: &Law) -> impl Iterator<Item = &'static Law> {
    Law::all().iter().filter(|other| other.name == law.name)
}

by_hand!(Model, |field| field.choice(&models()).map(Self), |_| {
    json_schema!({ "type": "string", "enum": one_of(&models()), "default": Self::default().0.name })
});

fn all_keys() -> impl Iterator<Item = &'static Key> {
    Law::all().iter().flat_map(|law| &law.keys)
}

/// The name that a key has in the material's own table, which may be that of a table within it.
fn outer(key: &Key) -> &'static str {
    key.name.split_once('.').map_or(key.name, |(table, _)| table)
}

/// The keys of all laws. One that several laws declare is there several times.
pub fn key_names() -> Vec<&'static str> {
    all_keys().map(outer).collect()
}

/// Refuses the symbols of a site report that look like a key of another meaning.
pub fn refuse_symbols(material: &Field) -> Result<()> {
    const SYMBOLS: [(&[&str], &str); 4] = [
        (&["m"], "write `power` in Hardening Soil, `critical_slope` in Cam-Clay, or `mi` or `mb` in Hoek-Brown"),
        (&["lambda", "cc"], "write `lambda_star`, which is λ / (1 + e), or Cc / (2.3 (1 + e))"),
        (&["kappa", "cs", "cr"], "write `kappa_star`, which is κ / (1 + e), or about 2 Cs / (2.3 (1 + e))"),
        (&["e0", "void_ratio"], "Cam-Clay needs none, since `lambda_star` and `kappa_star` are over 1 + e"),
    ];
    for (name, field) in material.entries()? {
        if let Some((_, remedy)) = SYMBOLS.iter().find(|own| own.0.contains(&name.text.to_lowercase().as_str())) {
            return Err(name.place.error(format!("unknown key `{}`", field.path)).remedy(*remedy));
        }
    }
    Ok(())
}

/// The keys that only laws other than `law` have.
fn foreign_keys(law: &Law) -> Vec<&'static str> {
    key_names().into_iter().filter(|&name| law.keys.iter().all(|own| outer(own) != name)).collect()
}

/// Returns the variant of a law that a material's keys ask for, the value of each key, and any warning about them.
pub fn read_parameters(plain: &Law, table: &Table) -> Result<(&'static Law, Vec<Parameter>, Option<String>)> {
    let stranger = |law: &Law| foreign_keys(law).iter().find_map(|name| table.get(name));
    let fullest = || variants(plain).last().expect("it is its own variant");
    let law = variants(plain).find(|law| stranger(law).is_none()).unwrap_or_else(fullest);
    let is_given = |key: &&Key| table.get(outer(key)).is_some() || plain.keys.iter().any(|own| own.name == key.name);
    if let Some(field) = stranger(law) {
        // A key that is missing says more of what is wrong than one that is out of place.
        law.keys.iter().filter(is_given).try_for_each(|key| read_parameter(key, table).map(drop))?;
        let article = if law.name.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
        let mut own: Vec<&str> = law.keys.iter().map(outer).collect();
        own.dedup();
        let error = field.error(format!("has no meaning in {article} {} material", law.name));
        return Err(error.remedy(format!("remove the key; that model has {}", own.join(", "))));
    }
    let values = law.keys.iter().map(|key| read_parameter(key, table)).collect::<Result<Vec<_>>>()?;
    let Some(complaint) = law.check(&values) else { return Ok((law, values, None)) };
    let find = |key: &str| key.split('.').try_fold(table.field.clone(), |field, name| field.get(name).ok()?);
    let error = complaint.key.and_then(find).unwrap_or_else(|| table.field.clone()).error(complaint.text);
    match complaint.remedy {
        Some(remedy) => Err(error.remedy(remedy)),
        None => Ok((law, values, Some(error.message))),
    }
}

fn read_parameter(key: &Key, table: &Table) -> Result<Parameter> {
    if let Some((outer, name)) = key.name.split_once('.') {
        let field = table.need(outer)?;
        return read_parameter(&Key { name, ..key.clone() }, &field.table(&field.rules.keys())?);
    }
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
    let of_laws: Vec<_> = Law::all().iter().map(schemas).collect();
    for name in key_names() {
        // What laws differ about is left to the rule for each model.
        let namesakes: Vec<_> = of_laws.iter().filter_map(|own| own.get(name)).collect();
        let mut agreed = namesakes[0].as_object().cloned().unwrap_or_default();
        agreed.retain(|keyword, value| namesakes.iter().all(|other| other[keyword] == *value));
        properties.insert(name.into(), agreed.into());
    }
    material.insert("allOf".into(), models().into_iter().map(|(_, law)| model_rule(law)).collect());
    material
}

/// The schema of each key that a law has in the material's own table.
fn schemas(law: &Law) -> Map<String, Value> {
    let mut schemas = Map::new();
    for key in &law.keys {
        let Some((table, name)) = key.name.split_once('.') else {
            schemas.insert(key.name.into(), key_schema(key));
            continue;
        };
        let blank = || json!({ "description": format!("The material's {table}."), "type": "object", "additionalProperties": false, "required": [] });
        let schema = schemas.entry(table).or_insert_with(blank);
        schema["properties"][name] = key_schema(key);
        schema["required"].as_array_mut().expect("a list").extend((key.need == Need::Required).then(|| name.into()));
    }
    schemas
}

/// A material of this model needs its required keys, and takes none of another law.
fn model_rule(law: &Law) -> Value {
    let mut chosen = json!({ "properties": { "model": { "const": law.name } } });
    if law.name != Model::default().0.name {
        chosen["required"] = json!(["model"]);
    }
    let fullest = variants(law).last().expect("it is its own variant");
    let mut properties = schemas(fullest);
    properties.extend(foreign_keys(fullest).into_iter().map(|name| (name.into(), false.into())));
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
