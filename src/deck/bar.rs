//! `[anchor.NAME]`, `[bolt.NAME]` and `[pile.NAME]`: structures that lie between two points.

use std::f64::consts::{PI, TAU};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::analysis::Analysis;
use super::field::Field;
use super::node::Name;
use super::stage::StageSpec;
use super::structure::{Amount, Member, Positive, Structure, limit};
use super::values::{Placed, Vector};
use crate::error::Result;
use crate::structure::Plate;
use crate::tensor::{Vec3, add_scaled};
use crate::text::show;

const MAX_COPIES: usize = 10_000;
/// Poisson's ratio of a pile, which only its shear and its twist depend on.
const PILE_POISSON: f64 = 0.2;

#[derive(Deserialize, JsonSchema)]
struct RepeatKeys {
    /// How many there are, with the first.
    #[schemars(range(min = 1, max = MAX_COPIES))]
    count: usize,
    /// How far each lies from the one before.
    step: Vector,
}

#[derive(Deserialize, JsonSchema)]
pub struct AnchorKeys {
    /// Its head, on a plate or in the ground.
    from: Vector,
    /// Its far end: on a plate, at an end of a bolt or a pile, or in the ground.
    to: Vector,
    /// The axial stiffness of one.
    ea: Positive,
    /// The distance from one to the next, out of the plane: 1 by default.
    spacing: Option<Placed<Positive>>,
    /// The force at which one yields, in tension or compression.
    capacity: Option<Positive>,
    /// true holds the far end, wherever it is.
    #[serde(default)]
    fixed: bool,
    /// Copies of it. Each entry repeats all that the earlier ones have made.
    #[serde(default)]
    repeat: Vec<RepeatKeys>,
}

/// How an end is joined to a plate that it lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    Fixed,
    Pinned,
    Free,
}

#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct BoltKeys {
    /// Its head.
    from: Vector,
    /// Its far end.
    to: Vector,
    /// The axial stiffness of one.
    ea: Positive,
    /// The distance from one to the next, out of the plane: 1 by default.
    spacing: Option<Placed<Positive>>,
    /// The force on a unit of length for a unit of slip. By default it is stiff beside the ground.
    bond_stiffness: Option<Positive>,
    /// The force on a unit of length at which it slips; or that at the head and at the far end.
    bond_strength: Option<Along>,
    /// The force at which the bar yields.
    capacity: Option<Positive>,
    /// "pinned" ties its head to the ground where no plate is there, as a face plate does; "free" leaves it off any plate.
    head: Option<Head>,
    /// false keeps its bond in a strength reduction.
    #[serde_inline_default(true)]
    reduce: bool,
    /// Copies of it. Each entry repeats all that the earlier ones have made.
    #[serde(default)]
    repeat: Vec<RepeatKeys>,
}

#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct PileKeys {
    /// Its head.
    from: Vector,
    /// Its base.
    to: Vector,
    /// The diameter of its solid section.
    diameter: Positive,
    /// Young's modulus.
    young: Positive,
    /// The distance from one to the next, out of the plane: 1 by default.
    spacing: Option<Placed<Positive>>,
    /// The force on a unit of length at which it slips; or that at the head and at the base.
    skin: Option<Along>,
    /// The force at which its base plunges.
    base: Option<Amount>,
    /// The force across a unit of length at which the ground flows round it.
    lateral: Option<Positive>,
    /// The weight of a unit of its volume. The ground that it lies in keeps its own weight.
    unit_weight: Option<Amount>,
    /// The moment at which it yields.
    plastic_moment: Option<Positive>,
    /// The axial force at which it yields.
    capacity: Option<Positive>,
    /// How it joins a plate at its head: "fixed" by default. With no plate there, "pinned" ties it to the cell that it starts in.
    head: Option<Head>,
    /// false keeps its skin, base and lateral resistance in a strength reduction.
    #[serde_inline_default(true)]
    reduce: bool,
    /// Copies of it. Each entry repeats all that the earlier ones have made.
    #[serde(default)]
    repeat: Vec<RepeatKeys>,
}

/// One value for a whole bar, or one for each end.
struct Along([f64; 2]);

super::reader::by_hand!(
    Along,
    |field: &Field| {
        let ends = field.spread(2, "numbers, one for each end")?;
        Ok(Self([ends[0].within(0.0..)?, ends[1].within(0.0..)?]))
    },
    |_| {
        let number = schemars::json_schema!({ "type": "number", "minimum": 0 });
        schemars::json_schema!({ "anyOf": [number, { "type": "array", "items": number, "minItems": 2, "maxItems": 2 }] })
    }
);

/// Where the copies of a bar lie.
#[derive(Clone, Debug)]
pub struct Row {
    pub ends: Vec<[Vec3; 2]>,
    pub spacing: Option<f64>,
    is_ring: bool,
}

impl Row {
    fn new(
        field: &Field,
        analysis: Analysis,
        [from, to]: [Vector; 2],
        spacing: Option<Placed<Positive>>,
        repeats: &[RepeatKeys],
    ) -> Result<Self> {
        if let Some(spacing) = spacing.as_ref().filter(|_| analysis == Analysis::Solid) {
            let remedy = "place each one, as in repeat = [{ count = 5, step = [0, 2, 0] }]";
            return Err(spacing.field.error("is for a row in a plane model").remedy(remedy));
        }
        if from.0 == to.0 {
            return Err(field.error("has no length").remedy("give `from` and `to` different places"));
        }
        if repeats.iter().map(|own| own.count as f64).product::<f64>() > MAX_COPIES as f64 {
            return Err(field.error(format!("is repeated over {MAX_COPIES} times")).remedy("lower a `count`"));
        }
        let mut ends = vec![[from.0, to.0]];
        for RepeatKeys { count, step } in repeats {
            let copy = |k: usize| ends.iter().map(move |own| own.map(|end| add_scaled(end, k as f64, step.0)));
            ends = (0..*count).flat_map(copy).collect();
        }
        let is_ring = analysis == Analysis::Axisymmetric;
        if is_ring && ends.iter().flatten().any(|end| end[0] < 0.0) {
            return Err(field.error("reaches a negative radius").remedy("keep both ends at x ≥ 0"));
        }
        Ok(Self { ends, spacing: spacing.map(|own| own.value.0), is_ring })
    }

    /// Says whether a copy is a single bar on the axis of symmetry.
    pub fn is_on_axis(&self, copy: usize) -> bool {
        self.is_ring && self.ends[copy].iter().all(|end| end[0] == 0.0)
    }

    /// Returns how many members a copy stands for. A ring has its spacing at the head, or else at the far end.
    pub fn count(&self, copy: usize) -> f64 {
        let radius = self.ends[copy].iter().map(|end| end[0]).find(|&radius| radius > 0.0);
        match (self.is_ring, radius) {
            (true, None) => 1.0,
            (true, Some(radius)) => TAU * radius / self.spacing.unwrap_or(1.0),
            (false, _) => 1.0 / self.spacing.unwrap_or(1.0),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Anchor {
    pub row: Row,
    pub ea: f64,
    pub capacity: f64,
    pub is_fixed: bool,
}

/// A bolt or a pile. A limit that the deck leaves out is endless.
#[derive(Clone, Debug)]
pub struct Bar {
    pub row: Row,
    /// The section of one. A bolt has no stiffness against bending.
    pub section: Plate,
    /// Only a pile has this.
    pub diameter: Option<f64>,
    /// The weight of a unit of length.
    pub weight: f64,
    pub bond_stiffness: Option<f64>,
    /// The strength of a unit of length at each end.
    pub bond: [f64; 2],
    pub base: f64,
    pub lateral: f64,
    pub head: Option<Head>,
    pub reduce: bool,
}

impl Structure {
    pub(super) fn anchor((name, keys): (Name, Placed<AnchorKeys>), analysis: Analysis) -> Result<Self> {
        let AnchorKeys { from, to, ea, spacing, capacity, fixed, repeat } = keys.value;
        let row = Row::new(&keys.field, analysis, [from, to], spacing, &repeat)?;
        Ok(Self { name, member: Member::Anchor(Anchor { row, ea: ea.0, capacity: limit(capacity), is_fixed: fixed }) })
    }

    pub(super) fn bolt(
        (name, Placed { value: keys, field }): (Name, Placed<BoltKeys>),
        analysis: Analysis,
    ) -> Result<Self> {
        let bar = Bar {
            row: Row::new(&field, analysis, [keys.from, keys.to], keys.spacing, &keys.repeat)?,
            section: Plate { ea: keys.ea.0, ei: 0.0, poisson: 0.0, strength: [limit(keys.capacity), f64::INFINITY] },
            diameter: None,
            weight: 0.0,
            bond_stiffness: keys.bond_stiffness.map(|own| own.0),
            bond: keys.bond_strength.map_or([f64::INFINITY; 2], |own| own.0),
            base: 0.0,
            lateral: f64::INFINITY,
            head: keys.head,
            reduce: keys.reduce,
        };
        Ok(Self { name, member: Member::Bar(bar) })
    }

    pub(super) fn pile(
        (name, Placed { value: keys, field }): (Name, Placed<PileKeys>),
        analysis: Analysis,
    ) -> Result<Self> {
        let (Positive(diameter), Positive(young)) = (keys.diameter, keys.young);
        let (area, strength) = (0.25 * PI * diameter * diameter, [keys.capacity, keys.plastic_moment].map(limit));
        let bar = Bar {
            row: Row::new(&field, analysis, [keys.from, keys.to], keys.spacing, &keys.repeat)?,
            section: Plate {
                ea: young * area,
                ei: young * area * diameter * diameter / 16.0,
                poisson: PILE_POISSON,
                strength,
            },
            diameter: Some(diameter),
            weight: area * keys.unit_weight.unwrap_or_default().0,
            bond_stiffness: None,
            bond: keys.skin.map_or([f64::INFINITY; 2], |own| own.0),
            base: keys.base.map_or(f64::INFINITY, |own| own.0),
            lateral: limit(keys.lateral),
            head: keys.head,
            reduce: keys.reduce,
        };
        Ok(Self { name, member: Member::Bar(bar) })
    }

    /// Returns the place among `all` of the anchor that a stage prestresses to this `force`.
    pub fn jacked(all: &[Self], stage: &StageSpec, name: &Name, force: f64) -> Result<usize> {
        let anchors = || {
            all.iter().enumerate().filter_map(|(index, own)| match &own.member {
                Member::Anchor(anchor) => Some((index, own, anchor)),
                _ => None,
            })
        };
        let Some((index, _, anchor)) = anchors().find(|own| own.1.is_named(name)) else {
            let names: Vec<&str> = anchors().map(|own| own.1.name.text.as_str()).collect();
            let error = name.place.error(format!("there is no anchor `{}` to prestress", name.text));
            return Err(error.suggest(&name.text, &names).or_remedy("only an [anchor.NAME] can be prestressed"));
        };
        if force.abs() > anchor.capacity {
            let (force, capacity) = (show(force), show(anchor.capacity));
            let message =
                format!("the prestress of the anchor `{}` is {force}, beyond its capacity of {capacity}", name.text);
            return Err(name.place.error(message).remedy("lower it; both are the force in one anchor"));
        }
        if stage.seeks_collapse() {
            let error = name.place.error(format!("the anchor `{}` is prestressed in a search for collapse", name.text));
            return Err(error.remedy("prestress it in a load stage before this one"));
        }
        Ok(index)
    }
}
