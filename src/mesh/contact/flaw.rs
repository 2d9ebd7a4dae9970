//! The ways in which cells can fail to be joined, and the distances that tell them apart.

use crate::tensor::Vec3;

/// Distances beyond a face, as shares of the way from its cell's centre to it.
/// Within the first, cells touch. The second is a narrow gap, and the third the most that parts a curve from its chord.
pub const TOUCHING: f64 = 1e-4;
pub const NARROW: f64 = 1e-2;
pub const SLIVER: f64 = 0.5;

/// The rounding of a cell's own coordinates.
pub const ROUNDING: f64 = 1e-9;
/// A point this far inside a cell, in its own coordinates, is not merely on its face.
pub const DEEP: f64 = 1e-2;

/// In the order in which they are reported: the first best explains the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Overlap,
    /// A node lies on the face or edge of a cell that does not have it.
    Hanging,
    /// Two nodes are in one place.
    Doubled,
    /// Faces lie against each other, but are not the same face.
    Unmatched,
    /// No fault for certain: the gap may be meant.
    NarrowGap,
}

pub struct Finding {
    pub flaw: Flaw,
    /// The cell that has the point, and the one that it touches.
    pub cells: [usize; 2],
    pub at: Vec3,
}
