//! The ways in which cells can fail to be joined, and the distances that tell them apart.

use crate::tensor::Vec3;

/// Cells within this distance of a face touch it. This and the next two are fractions of the way from the centre of the
/// face's cell to the face.
pub const TOUCHING: f64 = 1e-4;
/// A gap within this distance is narrow enough for a warning.
pub const NARROW: f64 = 1e-2;
/// A curve lies at most this far from its chord.
pub const SLIVER: f64 = 0.5;

/// The rounding error of a cell's reference coordinates.
pub const ROUNDING: f64 = 1e-9;
/// A point this far inside a cell, in reference coordinates, is not merely on its face.
pub const DEEP: f64 = 1e-2;

/// The kinds of flaw, in the order in which they are reported: the first best explains the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// One cell reaches into another.
    Overlap,
    /// A node lies on the face or edge of a cell that does not have it.
    Hanging,
    /// Two nodes are in one place.
    Doubled,
    /// Faces lie against each other, but are not the same face.
    Unmatched,
    /// Faces nearly touch. This is not certainly a fault, since the gap may be meant.
    NarrowGap,
}

/// A flaw at one point.
pub struct Finding {
    pub flaw: Flaw,
    /// The cell that has the point, and the one that it touches.
    pub cells: [usize; 2],
    pub at: Vec3,
}
