//! Boundary conditions: what supports, loads and displacements do to a group.

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::field::Field;
use super::reader::by_hand;
use super::schema::word_or;
use crate::error::Result;
use crate::tensor::{AXIS_NAMES, Vec3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Axes([bool; 3]),
    /// A roller: held along the normal of its faces.
    Normal,
}

impl Hold {
    pub const FREE: Self = Self::Axes([false; 3]);

    fn read(field: &Field) -> Result<Self> {
        let dim = field.dim;
        let remedy =
            format!("name the held axes, as in \"x\" or \"{}\"; or write \"normal\" or \"free\"", &"xyz"[..dim]);
        let text = field.text().map_err(|error| error.remedy(&remedy))?.to_ascii_lowercase();
        let axes = [0, 1, 2].map(|axis| axis < dim && text.contains(AXIS_NAMES[axis]));
        match text.as_str() {
            "normal" => Ok(Self::Normal),
            "free" | "" => Ok(Self::FREE),
            _ if axes.iter().filter(|&&held| held).count() == text.len() => Ok(Self::Axes(axes)),
            _ => Err(field.error(format!("cannot be \"{text}\"")).remedy(remedy)),
        }
    }
}

by_hand!(Hold, Hold::read, |_| json_schema!({
    "description": "The held axes, \"normal\" or \"free\".",
    "type": "string",
    "pattern": "^([xyz]{0,3}|normal|free)$",
}));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// `None` takes the pressure away, and leaves the face to any free water.
    Pressure(Option<f64>),
    /// A pressure on top of any free water.
    Surcharge(f64),
    Traction(Vec3),
    Force(Vec3),
}

impl Load {
    /// The stage's key for this kind of load.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Pressure(_) => "pressure",
            Self::Surcharge(_) => "surcharge",
            Self::Traction(_) => "traction",
            Self::Force(_) => "force",
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(
            self,
            Self::Pressure(None | Some(0.0))
                | Self::Surcharge(0.0)
                | Self::Traction([0.0, 0.0, 0.0])
                | Self::Force([0.0, 0.0, 0.0])
        )
    }
}

/// What a stage says about one component of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Motion {
    #[default]
    Unchanged,
    Free,
    By(f64),
}

by_hand!(Motion, |field| if field.is("free") { Ok(Self::Free) } else { field.number().map(Self::By) }, |generator| {
    word_or::<f64>(&["free"], generator)
});

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct MotionKeys {
    x: Motion,
    y: Motion,
    #[schemars(extend("x-only-3d" = true))]
    z: Motion,
}

/// What a stage says about every component of a group.
pub struct Displacement(pub [Motion; 3]);

impl Displacement {
    fn read(field: &Field) -> Result<Self> {
        if field.is("free") {
            return Ok(Self([Motion::Free; 3]));
        }
        field.entries().map_err(|error| error.or_remedy("write it as { y = -0.1 }, or as \"free\""))?;
        field.read().map(|MotionKeys { x, y, z }| Self([x, y, z]))
    }
}

by_hand!(Displacement, Displacement::read, |generator| word_or::<MotionKeys>(&["free"], generator));
