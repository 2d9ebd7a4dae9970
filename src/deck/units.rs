//! `[units]`: labels for the results, and a check that the materials suit them. Nothing is converted.

use std::f64::consts::FRAC_PI_4;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::field::Field;
use super::reader::by_hand;
use super::structure::PlateSpec;
use super::{Bar, Deck, Member};
use crate::error::Result;
use crate::text::show;

const LONGEST: usize = 20;

/// Lengths in metres, and forces in kilonewtons.
const LENGTHS: [(&str, f64); 5] = [("m", 1.0), ("cm", 0.01), ("mm", 1e-3), ("ft", 0.3048), ("in", 0.0254)];
const FORCES: [(&str, f64); 10] = [
    ("N", 1e-3),
    ("kN", 1.0),
    ("MN", 1e3),
    ("lb", 4.448222e-3),
    ("lbf", 4.448222e-3),
    ("kip", 4.448222),
    ("kips", 4.448222),
    ("kgf", 9.80665e-3),
    ("t", 9.80665),
    ("tf", 9.80665),
];
/// The stresses that have a name, in kilopascals.
const STRESSES: [(&str, f64); 8] = [
    ("Pa", 1e-3),
    ("kPa", 1.0),
    ("MPa", 1e3),
    ("GPa", 1e6),
    ("psf", 0.04788026),
    ("ksf", 47.88026),
    ("psi", 6.894757),
    ("ksi", 6894.757),
];

#[derive(Clone, Debug, Serialize)]
struct Label(String);

impl Label {
    fn read(field: &Field) -> Result<Self> {
        let text = field.text()?.trim();
        if (1..=LONGEST).contains(&text.chars().count()) && text.chars().all(|c| c.is_alphabetic() || " .-".contains(c))
        {
            return Ok(Self(text.into()));
        }
        Err(field
            .error(format!("must be a word of up to {LONGEST} letters"))
            .remedy("write a unit such as \"m\", \"kN\" or \"day\""))
    }

    fn size(&self, known: &[(&str, f64)]) -> Option<f64> {
        known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&self.0)).map(|known| known.1)
    }
}

by_hand!(Label, Label::read, String::json_schema);

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Units {
    /// Such as "m" or "ft".
    #[serde(skip_serializing_if = "Option::is_none")]
    length: Option<Label>,
    /// Such as "kN" or "lb".
    #[serde(skip_serializing_if = "Option::is_none")]
    force: Option<Label>,
    /// Such as "day".
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Label>,
}

/// What a number measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Length,
    Time,
    Stress,
    UnitWeight,
    /// In plane strain, these five are for a unit of length out of the plane.
    Force,
    Work,
    Area,
    Volume,
    /// A volume of water in a unit of time.
    Flow,
}

impl Quantity {
    /// Returns what the result at a dotted `path` measures, such as `probes.crest.stress.xx`.
    pub fn of_result(path: &str) -> Option<Self> {
        let parts: Vec<&str> = path.strip_prefix("associated.").unwrap_or(path).split('.').collect();
        match parts[..] {
            ["flows", ..] => Some(Self::Flow),
            ["exit_heights", ..] | [.., "head"] => Some(Self::Length),
            ["reactions", ..] | ["collapse_loads", "force", ..] => Some(Self::Force),
            ["collapse_loads", "pressure" | "surcharge" | "traction", ..] => Some(Self::Stress),
            [.., "stress", _] | [.., "pore_pressure" | "excess_pore_pressure"] => Some(Self::Stress),
            ["time"] => Some(Self::Time),
            [.., "displacement", _]
            | ["displacement" | "movement" | "distance" | "x" | "y" | "z"]
            | ["mechanism", "depth"] => Some(Self::Length),
            ["mechanism", "volume"] => Some(Self::Volume),
            ["work"] | ["collapse_loads", "moment", ..] => Some(Self::Work),
            _ => None,
        }
    }
}

impl Units {
    /// Returns the unit of stress in kilopascals, and that of length in metres.
    fn sizes(&self) -> Option<[f64; 2]> {
        let (length, force) = (self.length.as_ref()?.size(&LENGTHS)?, self.force.as_ref()?.size(&FORCES)?);
        Some([force / length.powi(2), length])
    }

    /// Returns a quantity's unit, if the deck gives what it is made of.
    pub fn of(&self, quantity: Quantity, is_plane: bool) -> Option<String> {
        let [length, force, time] =
            [&self.length, &self.force, &self.time].map(|own| own.as_ref().map(|own| own.0.as_str()));
        let whole = match quantity {
            Quantity::Length => return length.map(Into::into),
            Quantity::Time => return time.map(Into::into),
            Quantity::Flow => format!("{}³/{}", length?, time?),
            Quantity::Stress => {
                let is_it =
                    |named: &&(&str, f64)| self.sizes().is_some_and(|[own, _]| (own / named.1 - 1.0).abs() < 1e-5);
                return Some(
                    STRESSES.iter().find(is_it).map_or(format!("{}/{}²", force?, length?), |named| named.0.into()),
                );
            }
            Quantity::UnitWeight => return Some(format!("{}/{}³", force?, length?)),
            Quantity::Force => force?.into(),
            Quantity::Work => format!("{}·{}", force?, length?),
            Quantity::Area => format!("{}²", length?),
            Quantity::Volume => format!("{}³", length?),
        };
        Some(if is_plane { format!("{whole}/{}", length?) } else { whole })
    }
}

impl Deck {
    pub fn unit(&self, quantity: Quantity) -> Option<String> {
        self.units.of(quantity, self.analysis == super::Analysis::PlaneStrain)
    }

    /// Writes a value with its unit.
    pub fn with_unit(&self, value: impl std::fmt::Display, quantity: Quantity) -> String {
        self.unit(quantity).map_or(value.to_string(), |unit| format!("{value} {unit}"))
    }

    /// Writes the heading of a column or an axis with its unit.
    pub fn heading(&self, name: &str, quantity: impl Into<Option<Quantity>>) -> String {
        quantity.into().and_then(|own| self.unit(own)).map_or(name.into(), |unit| format!("{name} [{unit}]"))
    }

    /// Writes the heading of the result at a dotted `path`.
    pub fn result_heading(&self, path: &str) -> String {
        self.heading(path, Quantity::of_result(path))
    }

    /// Warns of unit weights and moduli that nothing has in the stated units.
    pub fn absurd_values(&self) -> Vec<String> {
        let Some([stress, length]) = self.units.sizes() else { return Vec::new() };
        let check = |key: String, value: f64, quantity, [least, most]: [f64; 2], (what, usual): (&str, f64)| {
            let unit = match quantity {
                Quantity::Stress => stress,
                Quantity::Length => length,
                _ => stress / length,
            };
            (value != 0.0 && !(least..=most).contains(&(value * unit))).then(|| {
                let usual: f64 = format!("{:.2e}", usual / unit).parse().unwrap_or(usual);
                let [value, usual] = [value, usual].map(|own| self.with_unit(show(own), quantity));
                format!("`{key}` is {value}, where {what} has about {usual}; check it against [units], since nothing is converted")
            })
        };
        let mut warnings = Vec::new();
        for material in &self.materials {
            let (key, traits) = (|key: &str| format!("material.{}.{key}", material.name.text), &material.law.traits);
            // Foam and steel are the extremes of structures, and a rigid body may be given any modulus.
            let (weights, moduli) =
                if traits.yields { ([3.0, 60.0], [200.0, 2.5e8]) } else { ([0.1, 120.0], [200.0, f64::INFINITY]) };
            let saturated = if material.unit_weight_saturated == material.unit_weight {
                0.0
            } else {
                material.unit_weight_saturated
            };
            let given =
                ["young", "young_intact", "e50"].into_iter().find_map(|key| Some((key, material.law.number(key)?)));
            let (modulus, young) = given.unwrap_or_default();
            let pressure = material.law.number("reference_pressure").unwrap_or_default();
            warnings.push(check(
                key("reference_pressure"),
                pressure,
                Quantity::Stress,
                [5.0, 1e4],
                ("a soil test", 100.0),
            ));
            warnings.extend([
                check(key("unit_weight"), material.unit_weight, Quantity::UnitWeight, weights, ("soil", 20.0)),
                check(key("unit_weight_saturated"), saturated, Quantity::UnitWeight, weights, ("soil", 20.0)),
                check(key(modulus), young, Quantity::Stress, moduli, ("firm soil", 2e4)),
            ]);
        }
        for structure in &self.structures {
            let (name, size, modulus) = match &structure.member {
                Member::Plate(PlateSpec { section, .. }) => {
                    ("thickness", section.thickness(), section.ea / section.thickness())
                }
                Member::Bar(Bar { diameter: Some(own), section, .. }) => {
                    ("diameter", *own, section.ea / (FRAC_PI_4 * own * own))
                }
                _ => continue,
            };
            let key = |key: &str| format!("{}.{}.{key}", structure.kind(), structure.name.text);
            warnings.push(check(key(name), size, Quantity::Length, [0.002, 15.0], ("a wall or a pile", 0.6)));
            warnings.push(check(key("young"), modulus, Quantity::Stress, [1e5, f64::INFINITY], ("concrete", 3e7)));
        }
        let water = self.water.as_ref().map_or(0.0, |water| water.unit_weight);
        warnings.push(check("water.unit_weight".into(), water, Quantity::UnitWeight, [8.0, 14.0], ("water", 9.81)));
        let modulus = self.water.as_ref().and_then(|water| water.bulk_modulus).unwrap_or(0.0);
        warnings.push(check(
            "water.bulk_modulus".into(),
            modulus,
            Quantity::Stress,
            [1e3, f64::INFINITY],
            ("water", 2.2e6),
        ));
        warnings.into_iter().flatten().collect()
    }
}
