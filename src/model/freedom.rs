//! The directions in which each node is free to move.

use crate::element::Shape;
use crate::element::geometry::face_normal;
use crate::mesh::Mesh;
use crate::tensor::{Vec3, dot, reject};

/// The direction of each of a node's unknowns. They are orthonormal, or zero where the unknown is dead.
pub type Frame = [Vec3; 3];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Freedom {
    /// The first eight hold the axes named by their bits; the rest belong to rollers.
    pub frames: Vec<Frame>,
    pub frame_of_node: Vec<u32>,
}

impl Freedom {
    pub const ALL_HELD: u32 = 7;

    #[inline(always)]
    pub fn frame(&self, node: usize) -> &Frame {
        &self.frames[self.frame_of_node[node] as usize]
    }

    /// The part of `vector` in which the node is not free.
    pub fn held_part(&self, node: usize, vector: Vec3) -> Vec3 {
        reject(vector, self.frame(node))
    }

    /// Whether some node of a face can move along its normal.
    pub fn is_open(&self, mesh: &Mesh, (shape, nodes): &(Shape, Vec<u32>)) -> bool {
        let normal = face_normal(*shape, &mesh.positions(nodes), shape.centre());
        nodes.iter().any(|&node| dot(self.held_part(node as usize, normal), normal) < 0.9)
    }
}
