//! `[material.NAME]`.

use std::ops::Bound::Excluded;

use super::field::{Field, Table};
use super::node::Name;
use crate::error::Result;
use crate::material::{Elasticity, Hardening, MAX_HARDENING_ROWS, Material, Strength};
use crate::text::show;

const KEYS: [&str; 10] = [
    "regions",
    "model",
    "young",
    "poisson",
    "unit_weight",
    "unit_weight_saturated",
    "k0",
    "young_gradient",
    "datum",
    "reduce",
];
const STRENGTH_KEYS: [&str; 6] =
    ["cohesion", "friction", "dilation", "tension_cutoff", "cohesion_gradient", "hardening"];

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
        let table = field.table(&[&KEYS[..], &STRENGTH_KEYS].concat())?;
        let young = table.need("young")?.positive()?;
        let poisson = (table.need("poisson")?.within((Excluded(-1.0), Excluded(0.5))))
            .map_err(|error| error.or_remedy("for nearly incompressible ground, use 0.49"))?;
        let elasticity = Elasticity::new(young, poisson);
        let mut warning = None;
        let elastic =
            table.read("model", |model| model.choice(&[("mohr-coulomb", false), ("elastic", true)]))? == Some(true);
        let model = if elastic { "elastic" } else { "mohr-coulomb" };
        let mut parameters = vec![("model", model.into()), ("young", exact(young)), ("poisson", exact(poisson))];
        let (mut law, k0) = if elastic {
            table.forbid(&STRENGTH_KEYS, "has no meaning in an elastic material")?;
            (Material::elastic(elasticity), poisson / (1.0 - poisson))
        } else {
            let (law, [cohesion, friction, dilation]) = read_strength(&table, elasticity)?;
            let cutoff = Some(law.strength.cutoff).filter(|cutoff| cutoff.is_finite());
            let rows = table.read("hardening", |rows| rows.curve("plastic strain"))?;
            parameters.extend([
                ("cohesion", exact(cohesion)),
                ("friction", exact(friction)),
                ("dilation", exact(dilation)),
                ("tension_cutoff", cutoff.map_or("none".into(), exact)),
                ("hardening", rows.map_or("none".into(), |rows| format!("{rows:?}"))),
                ("cohesion_gradient", exact(law.cohesion_gradient)),
            ]);
            if friction > 0.0 && friction < std::f64::consts::FRAC_PI_2 {
                warning = Some(format!(
                    "`{}.friction` is {} degrees; if that is radians, write {:.1}",
                    field.path,
                    show(friction),
                    friction.to_degrees()
                ));
            }
            (law, 1.0 - law.strength.sin_friction)
        };
        let young_gradient = table.read("young_gradient", Field::not_negative)?.unwrap_or(0.0);
        law.stiffness_gradient = young_gradient / young;
        let unit_weight = table.read("unit_weight", Field::not_negative)?.unwrap_or(0.0);
        let unit_weight_saturated = table.read("unit_weight_saturated", Field::not_negative)?.unwrap_or(unit_weight);
        let k0 = table.read("k0", Field::not_negative)?.unwrap_or(k0);
        let reduce = table.read("reduce", Field::flag)?.unwrap_or(true);
        parameters.extend([
            ("young_gradient", exact(young_gradient)),
            ("unit_weight", exact(unit_weight)),
            ("unit_weight_saturated", exact(unit_weight_saturated)),
            ("k0", show(k0)),
        ]);
        parameters.extend((!elastic).then(|| ("reduce", reduce.to_string())));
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

/// Also returns cohesion, friction and dilation as they were written.
fn read_strength(table: &Table, elasticity: Elasticity) -> Result<(Material, [f64; 3])> {
    let cohesion = table.need("cohesion")?.not_negative()?;
    let friction = table.need("friction")?.within(0.0..90.0)?;
    let dilation = table.read("dilation", Field::not_negative)?.unwrap_or(0.0);
    if dilation > friction {
        let complaint = format!("is {}, which is above the friction of {}", show(dilation), show(friction));
        return Err(table.need("dilation")?.error(complaint).remedy("lower the dilation to the friction or below"));
    }
    let cohesion_gradient = table.read("cohesion_gradient", Field::not_negative)?.unwrap_or(0.0);
    if cohesion + friction + cohesion_gradient == 0.0 {
        return Err(table.field.error("has no strength").remedy("give it cohesion or friction"));
    }
    let strength = Strength::new(cohesion, friction, dilation, table.read("tension_cutoff", Field::not_negative)?);
    let hardening = table.read("hardening", |rows| read_hardening(rows, cohesion))?.unwrap_or_default();
    Ok((
        Material { cohesion_gradient, hardening, ..Material::new(elasticity, strength) },
        [cohesion, friction, dilation],
    ))
}

fn read_hardening(field: &Field, cohesion: f64) -> Result<Hardening> {
    let mut rows = field.curve("plastic strain")?;
    if rows[0] == [0.0, cohesion] {
        rows.remove(0);
    }
    if rows.first().is_some_and(|first| first[0] <= 0.0) {
        return Err(field
            .error("must start above zero plastic strain")
            .remedy("at zero, the cohesion is that of the key `cohesion`"));
    }
    rows.iter_mut().for_each(|row| row[1] -= cohesion);
    if !std::iter::once(0.0).chain(rows.iter().map(|row| row[1])).is_sorted() {
        return Err(field
            .error("lets the cohesion fall")
            .remedy("softening would make the answer depend on the mesh; list cohesions that rise"));
    }
    if rows.len() > MAX_HARDENING_ROWS {
        return Err(field.error(format!("has more than {MAX_HARDENING_ROWS} rows")).remedy("thin the table out"));
    }
    Ok(Hardening::new(&rows))
}
