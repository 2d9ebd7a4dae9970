//! Dirichlet conditions: which unknowns are held, and along which directions the others lie.

use crate::element::Shape;
use crate::element::geometry::face_normal;
use crate::mesh::Mesh;
use crate::tensor::{Vec3, dot, reject};

/// The direction of each of a node's unknowns. They are orthonormal, or zero where the unknown is held.
pub type Frame = [Vec3; 3];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    /// Each of the first eight frames holds the axes that the bits of its index name. The rest belong to rollers or ties.
    pub frames: Vec<Frame>,
    pub frame_of_node: Vec<u32>,
    /// Whether each unknown is held, by a support or because its ground is absent.
    pub is_held: Vec<bool>,
}

impl Constraints {
    pub const ALL_HELD: u32 = 7;

    pub fn new(frames: Vec<Frame>, frame_of_node: Vec<u32>, dim: usize) -> Self {
        let directions = frame_of_node.iter().flat_map(|&frame| &frames[frame as usize][..dim]);
        Self { is_held: directions.map(|&direction| direction == [0.0; 3]).collect(), frames, frame_of_node }
    }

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
