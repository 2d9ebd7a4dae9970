//! What the owner of a matrix tells multigrid about it.

use crate::sparse::BlockMatrix;
use crate::tensor::{Vec3, scaled, sub};

/// The vectors that the matrix nearly annuls, such as the motions of a rigid body. Coarse levels must keep them.
///
/// There are twice as many as a block has rows. Each node gives their values about its own position, since those
/// about one distant origin would be nearly dependent.
pub struct NearNullSpace {
    pub positions: Vec<Vec3>,
    /// The number of block rows of each node.
    pub rows: usize,
    /// The value of each unknown in each mode. They are all zero for a held unknown.
    pub modes: Vec<[f64; 6]>,
    /// Given the size of a block and an unknown's values, returns those about a point that lies an arm behind its node.
    pub shift: fn(usize, [f64; 6], Vec3) -> [f64; 6],
    /// The length that arms are measured in.
    pub extent: f64,
}

impl NearNullSpace {
    /// Returns the modes of an unknown of `node`, about `centre`.
    pub(super) fn modes_about(&self, size: usize, node: usize, unknown: usize, centre: Vec3) -> [f64; 6] {
        let arm = scaled(sub(self.positions[node], centre), 1.0 / self.extent);
        (self.shift)(size, self.modes[node * self.rows * size + unknown], arm)
    }
}

pub struct Hierarchy<'a> {
    /// The position of each block row of the finest matrix.
    pub positions: &'a [Vec3],
    /// Makes the transfer to each assembled matrix from the next.
    pub prolongators: Box<dyn FnOnce() -> Vec<BlockMatrix> + Send + 'a>,
    /// The near null space of the last assembled matrix, where aggregation starts.
    pub null_space: NearNullSpace,
    /// Whether the matrices will come close to singular, so that a few soft modes decide each solve.
    pub is_nearly_singular: bool,
    /// Whether all rows are movements, so that the matrix annuls a translation of every one.
    pub has_translations: bool,
}
