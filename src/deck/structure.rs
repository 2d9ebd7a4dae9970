//! `[plate.NAME]`, `[geogrid.NAME]` and `[interface.NAME]`, and the list of all structures.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::bar::{Anchor, Bar};
use super::node::Name;
use super::values::{OrNone, Placed};
use crate::error::Result;
use crate::structure::Plate;
use crate::tensor::{AXES, AXIS_NAMES, Vec3, scaled};

/// A number above zero.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Positive(#[schemars(extend("exclusiveMinimum" = 0))] pub f64);

/// A number that is not below zero.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Amount(#[schemars(range(min = 0))] pub f64);

/// Returns a limit, which is endless if the deck gives none.
pub(super) fn limit(key: Option<Positive>) -> f64 {
    key.map_or(f64::INFINITY, |own| own.0)
}

fn or_own(groups: Vec<Name>, name: &Name) -> Vec<Name> {
    if groups.is_empty() { vec![name.clone()] } else { groups }
}

#[derive(Deserialize, JsonSchema)]
pub struct PlateKeys {
    /// The lines or faces that it lies on, or a region that it lines: by default the group of its own name.
    #[serde(default)]
    group: Vec<Name>,
    /// Young's modulus, with a `thickness`.
    young: Option<Positive>,
    /// Its thickness, with `young`.
    thickness: Option<Positive>,
    /// Its axial stiffness for a unit of width, with `ei`.
    ea: Option<Positive>,
    /// Its bending stiffness for a unit of width, with `ea`.
    ei: Option<Positive>,
    /// Poisson's ratio. Both stiffnesses are divided by one less its square.
    #[serde(default)]
    #[schemars(range(min = 0, max = 0.5))]
    poisson: f64,
    /// The weight of a unit of its volume. The ground that it lies in keeps its own weight.
    unit_weight: Option<Placed<Amount>>,
    /// The weight of a unit of its area, in place of `unit_weight`.
    weight: Option<Amount>,
    /// The moment at which it yields, for a unit of width.
    plastic_moment: Option<Positive>,
    /// The axial force at which it yields, for a unit of width.
    plastic_axial: Option<Positive>,
    /// Groups of points, or in 3D of lines, across which it carries no moment.
    #[serde(default)]
    hinges: Vec<Name>,
}

#[derive(Deserialize, JsonSchema)]
pub struct GeogridKeys {
    /// The lines or faces that it lies on: by default the group of its own name.
    #[serde(default)]
    group: Vec<Name>,
    /// Its stiffness for a unit of width.
    ea: Positive,
    /// The tension at which it yields, for a unit of width.
    strength: Option<Positive>,
}

#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct InterfaceKeys {
    /// The lines or faces that slip, or a region whose outline does: by default the group of its own name.
    #[serde(default)]
    group: Vec<Name>,
    /// The one side of a plate that slips: a region, or a direction such as "+x". By default both do.
    side: Option<Name>,
    /// Its cohesion and tan(friction) as a share of the ground's: 1 by default.
    #[schemars(range(min = 0, max = 1))]
    strength: Option<Placed<f64>>,
    /// Its own strength at no pressure.
    cohesion: Option<Amount>,
    /// Its own angle of friction, in degrees.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 90))]
    friction: Option<f64>,
    /// Its own angle of dilation, in degrees. By default it is to the friction as the ground's is.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 90))]
    dilation: Option<Placed<f64>>,
    /// The tension at which it opens: 0 by default, or "none".
    tension_cutoff: Option<OrNone<Amount>>,
    /// The normal stress for a unit of closing. By default it is stiff beside the ground's cells.
    normal_stiffness: Option<Positive>,
    /// The shear stress for a unit of movement before it slips. By default it is stiff beside the ground's cells.
    shear_stiffness: Option<Positive>,
    /// Whether water crosses it. By default it does, unless a plate is there.
    permeable: Option<bool>,
    /// false keeps its own cohesion and friction in a strength reduction.
    #[serde_inline_default(true)]
    reduce: bool,
}

#[derive(Clone, Debug)]
pub struct PlateSpec {
    pub groups: Vec<Name>,
    pub section: Plate,
    /// The weight of a unit of area.
    pub weight: f64,
    pub hinges: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Geogrid {
    pub groups: Vec<Name>,
    pub ea: f64,
    pub strength: f64,
}

#[derive(Clone, Debug)]
pub enum Side {
    Toward(Vec3),
    Region(Name),
}

#[derive(Clone, Copy, Debug)]
pub enum InterfaceStrength {
    Share(f64),
    /// The angles are in degrees.
    Own {
        cohesion: f64,
        friction: f64,
        dilation: Option<f64>,
    },
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub groups: Vec<Name>,
    pub side: Option<Side>,
    pub grip: InterfaceStrength,
    pub cutoff: f64,
    /// The normal and the shear stiffness, where they are given.
    pub stiffness: [Option<f64>; 2],
    pub is_permeable: Option<bool>,
    pub reduce: bool,
}

#[derive(Clone, Debug)]
pub enum Member {
    Plate(PlateSpec),
    Geogrid(Geogrid),
    Anchor(Anchor),
    /// A bolt or a pile.
    Bar(Bar),
    Interface(Interface),
}

impl Member {
    /// Returns the ends of each anchor, bolt or pile. Other members have none.
    pub fn bars(&self) -> &[[Vec3; 2]] {
        match self {
            Self::Anchor(Anchor { row, .. }) | Self::Bar(Bar { row, .. }) => &row.ends,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Structure {
    pub name: Name,
    pub member: Member,
}

impl Structure {
    /// Returns the name of its table.
    pub fn kind(&self) -> &'static str {
        match &self.member {
            Member::Plate(_) => "plate",
            Member::Geogrid(_) => "geogrid",
            Member::Anchor(_) => "anchor",
            Member::Bar(bar) if bar.diameter.is_some() => "pile",
            Member::Bar(_) => "bolt",
            Member::Interface(_) => "interface",
        }
    }

    /// Returns the groups that it lies on, and none if it lies between two points.
    pub fn groups(&self) -> &[Name] {
        match &self.member {
            Member::Plate(PlateSpec { groups, .. })
            | Member::Geogrid(Geogrid { groups, .. })
            | Member::Interface(Interface { groups, .. }) => groups,
            _ => &[],
        }
    }

    pub fn is_interface(&self) -> bool {
        matches!(self.member, Member::Interface(_))
    }

    pub fn is_plate(&self) -> bool {
        matches!(self.member, Member::Plate(_))
    }

    pub fn is_named(&self, name: &Name) -> bool {
        self.name.text.to_lowercase() == name.text.to_lowercase()
    }

    /// Makes an error that reads "the plate `wall` `complaint`".
    pub fn error(&self, complaint: impl std::fmt::Display) -> crate::error::Error {
        self.name.place.error(format!("the {} `{}` {complaint}", self.kind(), self.name.text))
    }

    /// Refuses a name that two structures have. Only an interface may have that of a plate or a geogrid.
    pub(super) fn check_names(all: &[Self]) -> Result<()> {
        let mut taken = std::collections::HashSet::new();
        for own in all {
            let name = own.name.text.to_lowercase();
            let lists: &[bool] = if own.groups().is_empty() { &[false, true] } else { &[own.is_interface()] };
            if !lists.iter().all(|&list| taken.insert((name.clone(), list))) {
                return Err(own.error("has the name of another structure").remedy("rename one"));
            }
        }
        Ok(())
    }

    pub(super) fn plate((name, Placed { value: keys, field }): (Name, Placed<PlateKeys>)) -> Result<Self> {
        let (ea, ei) = match (keys.young, keys.thickness, keys.ea, keys.ei) {
            (Some(Positive(young)), Some(Positive(t)), None, None) => (young * t, young * t.powi(3) / 12.0),
            (None, None, Some(Positive(ea)), Some(Positive(ei))) => (ea, ei),
            _ => {
                return Err(field
                    .error("needs `young` and `thickness`, or else `ea` and `ei`")
                    .remedy("give one of the two pairs, and no key of the other"));
            }
        };
        if keys.weight.is_some() {
            Placed::forbid(&keys.unit_weight, "says nothing beside `weight`")?;
        }
        let section =
            Plate { ea, ei, poisson: keys.poisson, strength: [keys.plastic_axial, keys.plastic_moment].map(limit) };
        let weight =
            keys.unit_weight.map_or(keys.weight.unwrap_or_default().0, |own| own.value.0 * section.thickness());
        let groups = or_own(keys.group, &name);
        Ok(Self { name, member: Member::Plate(PlateSpec { groups, section, weight, hinges: keys.hinges }) })
    }

    pub(super) fn geogrid((name, keys): (Name, GeogridKeys)) -> Result<Self> {
        let groups = or_own(keys.group, &name);
        Ok(Self { name, member: Member::Geogrid(Geogrid { groups, ea: keys.ea.0, strength: limit(keys.strength) }) })
    }

    pub(super) fn interface((name, keys): (Name, InterfaceKeys)) -> Result<Self> {
        let grip = if keys.cohesion.is_some() || keys.friction.is_some() {
            Placed::forbid(&keys.strength, "is a share of the ground's, but the interface has a strength of its own")?;
            let friction = keys.friction.unwrap_or(0.0);
            if let Some(dilation) = keys.dilation.as_ref().filter(|own| own.value > friction) {
                return Err(dilation.field.error("is above the friction").remedy("lower it to the friction or below"));
            }
            InterfaceStrength::Own {
                cohesion: keys.cohesion.unwrap_or_default().0,
                friction,
                dilation: keys.dilation.map(|own| own.value),
            }
        } else {
            Placed::forbid(&keys.dilation, "needs a `friction`, since with `strength` it follows the ground's")?;
            InterfaceStrength::Share(keys.strength.map_or(1.0, |own| own.value))
        };
        let side = |side: Name| {
            let ways = [("+", 1.0), ("-", -1.0)].into_iter().flat_map(|way| (0..3).map(move |axis| (way, axis)));
            let mut named = ways
                .filter(|((sign, _), axis)| side.text.eq_ignore_ascii_case(&format!("{sign}{}", AXIS_NAMES[*axis])));
            named.next().map_or(Side::Region(side.clone()), |((_, sign), axis)| Side::Toward(scaled(AXES[axis], sign)))
        };
        let interface = Interface {
            groups: or_own(keys.group, &name),
            side: keys.side.map(side),
            grip,
            cutoff: keys.tension_cutoff.map_or(0.0, |own| own.0.map_or(f64::INFINITY, |own| own.0)),
            stiffness: [keys.normal_stiffness, keys.shear_stiffness].map(|own| own.map(|own| own.0)),
            is_permeable: keys.permeable,
            reduce: keys.reduce,
        };
        Ok(Self { name, member: Member::Interface(interface) })
    }
}
