//! Boundary conditions: what supports, loads and displacements do to a group.

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::field::Field;
use super::reader::by_hand;
use super::schema::word_or;
use crate::error::Result;
use crate::tensor::{AXIS_NAMES, Vec3, scaled};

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

/// What a group holds: its movement, and the rotations of any plate or pile there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support {
    pub hold: Hold,
    /// Whether the rotation about each axis is held.
    pub rotations: [bool; 3],
}

impl Support {
    fn read(field: &Field) -> Result<Self> {
        if field.text().is_ok_and(|text| !text.contains(['r', 'R'])) || field.is("normal") || field.is("free") {
            return Hold::read(field).map(Self::from);
        }
        let (dim, mut axes, mut rotations, mut is_normal) = (field.dim, [false; 3], [false; 3], false);
        let remedy = if dim == 3 {
            "name the held axes, with `r` for all rotations, as in \"xr\"; or list them, as in [\"x\", \"ry\", \"rz\"]"
        } else {
            "name the held axes, with `r` for the rotation, as in \"xy\" or \"xr\""
        };
        for item in field.items() {
            let text = item.text().map_err(|error| error.remedy(remedy))?.to_ascii_lowercase();
            let single = (0..3).find(|&axis| text == format!("r{}", AXIS_NAMES[axis]) && (dim == 3 || axis == 2));
            let (named, turns) =
                ([0, 1, 2].map(|axis| axis < dim && text.contains(AXIS_NAMES[axis])), text.contains('r'));
            let is_word = named.iter().filter(|&&held| held).count() + usize::from(turns) == text.len();
            match single {
                Some(axis) => rotations[axis] = true,
                None if text == "normal" => is_normal = true,
                // In 2D, "rx" would read as x and the rotation to one user, and as a rotation about x to another.
                None if is_word && !(text.len() == 2 && text.starts_with('r')) => {
                    (0..3).for_each(|k| (axes[k], rotations[k]) = (axes[k] | named[k], rotations[k] | turns));
                }
                None => return Err(item.error(format!("cannot be \"{text}\"")).remedy(remedy)),
            }
        }
        if is_normal && axes.contains(&true) {
            return Err(field.error("has both \"normal\" and axes").remedy("keep one of the two"));
        }
        Ok(Self { hold: if is_normal { Hold::Normal } else { Hold::Axes(axes) }, rotations })
    }
}

impl From<Hold> for Support {
    fn from(hold: Hold) -> Self {
        Self { hold, rotations: [false; 3] }
    }
}

by_hand!(Support, Support::read, |_| json_schema!({
    "description": "The held axes, with r for the rotations of a plate; \"normal\"; \"free\"; or a list such as [\"x\", \"ry\", \"rz\"].",
    "type": "array",
    "items": { "type": "string", "pattern": "^([xyzr]{0,4}|normal|free)$" },
}));

/// A moment about each axis. In 2D it is one number, which is anticlockwise.
pub struct Moment(pub Vec3);

by_hand!(
    Moment,
    |field| if field.dim == 2 { field.number().map(|own| Self([0.0, 0.0, own])) } else { field.vector(3).map(Self) },
    |_| json_schema!({ "type": "array", "items": { "type": "number" } })
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// `None` takes the pressure away, and leaves the face to any free water.
    Pressure(Option<f64>),
    /// A pressure on top of any free water.
    Surcharge(f64),
    Traction(Vec3),
    Force(Vec3),
    Moment(Vec3),
}

impl Load {
    /// The stage's key for this kind of load.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Pressure(_) => "pressure",
            Self::Surcharge(_) => "surcharge",
            Self::Traction(_) => "traction",
            Self::Force(_) => "force",
            Self::Moment(_) => "moment",
        }
    }

    pub fn times(self, factor: f64) -> Self {
        match self {
            Self::Pressure(pressure) => Self::Pressure(pressure.map(|own| factor * own)),
            Self::Surcharge(pressure) => Self::Surcharge(factor * pressure),
            Self::Traction(vector) => Self::Traction(scaled(vector, factor)),
            Self::Force(vector) => Self::Force(scaled(vector, factor)),
            Self::Moment(vector) => Self::Moment(scaled(vector, factor)),
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(
            self,
            Self::Pressure(None | Some(0.0))
                | Self::Surcharge(0.0)
                | Self::Traction([0.0, 0.0, 0.0])
                | Self::Force([0.0, 0.0, 0.0])
                | Self::Moment([0.0, 0.0, 0.0])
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
