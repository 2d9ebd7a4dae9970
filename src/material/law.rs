//! What each law declares of itself. The structs that cross from C++ are twins of those in `kernels/law/law.cuh`.

use std::ops::{Bound, Range};

/// The most rows of a curve whose first number is above zero. It may have one more that is not.
pub const MAX_CURVE_ROWS: usize = 16;

/// How a stage treats dilation below friction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Flow {
    Davis,
    Associated,
    NonAssociated,
}

/// What a point does with its pore water, as `kernels/law/pores.cuh` describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Pores {
    /// It has no pressure of its own.
    Drained,
    /// It is undrained ground whose skeleton takes every change of volume.
    Open,
    /// It is undrained ground whose skeleton keeps its volume.
    Sealed,
}

/// What a stage and the mesh add to a material's parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Setting {
    /// The height below which gradients act.
    pub datum: f64,
    /// What strength is divided by.
    pub reduction: f64,
    /// The most that a unit of volume weighs. The limiter lets that much pressure pass.
    pub weight: f64,
    /// The order of size of the material's stresses, for a law that has no scale of its own.
    pub stress: f64,
    pub flow: Flow,
    /// The vertical axis, and the number of axes.
    pub up: u8,
    pub dim: u8,
    /// Whether the ground starts from an even stress on every side, and so has that history too.
    pub is_isotropic: bool,
    /// Whether a collapse is sought, so that a law that hardens may take its final strength at once.
    pub is_perfect: bool,
    /// Whether flow follows the normal of the yield surface that the rest gives, as in the closure of a step.
    pub is_normal: bool,
    /// Whether only a collapse load is wanted, so that nearly incompressible ground may be made compressible.
    pub is_compressible: bool,
    pub pores: Pores,
    /// Whether the model is in plane strain.
    pub is_plane: bool,
    /// Whether flow keeps the volume, whatever the dilation and the flow rule are.
    pub never_dilates: bool,
}

/// A Coulomb line that the strength stays near, which scales the limiter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Envelope {
    /// c cos φ at the datum, once the ground has hardened.
    pub strength: f64,
    /// Its gain for each unit of depth.
    pub gradient: f64,
    pub sin_friction: f64,
    pub sin_dilation: f64,
}

/// What the solver must know of a material.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Traits {
    /// Lamé's first constant, at the datum.
    pub lame: f64,
    /// The shear modulus, at the datum.
    pub shear: f64,
    /// The default ratio of horizontal to vertical stress at rest.
    pub k0: f64,
    /// The share of its strength that Davis' rule leaves it.
    pub davis_share: f64,
    pub envelope: Envelope,
    pub yields: bool,
    pub has_symmetric_tangent: bool,
    pub hardens: bool,
    /// If so, its cells are assembled again in every iteration, and not only while they yield.
    pub stiffness_depends_on_stress: bool,
    /// Whether its strength grows with pressure.
    pub is_frictional: bool,
    /// Whether it has a tension cut-off.
    pub cracks: bool,
    pub dilates: bool,
    /// Whether it dilates less than associated flow would, so that the flow rule of a stage matters.
    pub is_non_associated: bool,
    /// Whether its stress depends so much on the path of strain that the steps must follow each bend of that.
    pub depends_on_path: bool,
    /// Whether its strength depends on direction.
    pub is_anisotropic: bool,
    /// Whether its strength can fall as it flows.
    pub softens: bool,
}

/// The values of `plastic_state` for a fall of strength, and for flow short of the strength.
pub const SOFTENING: u8 = 7;
pub const HARDENING: u8 = 8;

/// A state variable that a law has of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: &'static str,
    /// Its place among a point's numbers. Results show only those of one number.
    pub columns: Range<usize>,
}

/// What it means to leave a key out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Required,
    Default(f64),
    /// The law then does without it.
    Optional,
}

/// A key of `[material.NAME]` that a law declares. With a dot in its name, it is a key of a table there.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub name: &'static str,
    pub meaning: &'static str,
    pub range: (Bound<f64>, Bound<f64>),
    pub need: Need,
    /// What to tell a user whose value is out of range.
    pub remedy: Option<&'static str>,
    /// If the value is a curve, this says what the first number of each row is.
    pub abscissa: Option<&'static str>,
}

/// The value of a [`Key`].
#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    Number(f64),
    /// Pairs whose first members rise, within [`MAX_CURVE_ROWS`].
    Curve(Vec<[f64; 2]>),
    /// An optional key was left out.
    Absent,
}

/// What is wrong with a set of parameters. Without a remedy it is a warning.
#[derive(Clone, Debug, PartialEq)]
pub struct Complaint {
    /// `None` if it concerns the material as a whole.
    pub key: Option<&'static str>,
    /// It follows the name of the key or the material.
    pub text: String,
    pub remedy: Option<&'static str>,
}
