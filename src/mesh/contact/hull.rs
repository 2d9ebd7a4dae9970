//! Finds where a point lies in a cell, and finds quickly that most points do not.

use rstar::{AABB, RTreeObject};

use super::flaw::TOUCHING;
use crate::element::MAX_FACES;
use crate::element::geometry::locate;
use crate::mesh::Mesh;
use crate::tensor::{Vec3, bounds, cross, dot, mean, norm, sub};

/// A box and some planes that a cell lies within.
pub struct Hull {
    pub cell: usize,
    bounds: [Vec3; 2],
    /// The normal of each face, and how far the cell reaches along it from its first node.
    planes: [(Vec3, f64); MAX_FACES],
}

impl RTreeObject for Hull {
    type Envelope = AABB<Vec3>;

    fn envelope(&self) -> AABB<Vec3> {
        AABB::from_corners(self.bounds[0], self.bounds[1])
    }
}

/// Returns a bound on how far a cell reaches beyond the convex hull of its corners.
fn margin(mesh: &Mesh, cell: usize, nodes: &[Vec3]) -> f64 {
    let shape = mesh.cells.shape(cell);
    let bulge = |a: usize| norm(sub(nodes[a], mean(shape.parents(a).iter().map(|&corner| nodes[corner]))));
    // The functions of the nodes between corners add up to 3 at most.
    3.0 * (shape.corners()..shape.nodes()).map(bulge).fold(0.0, f64::max) + TOUCHING * mesh.shortest_edge(cell)
}

impl Hull {
    pub fn new(mesh: &Mesh, cell: usize) -> Self {
        let (shape, listed) = (mesh.cells.shape(cell), mesh.cells.nodes(cell));
        let origin = mesh.points[listed[0] as usize];
        let nodes = mesh.positions_from(origin, listed);
        let (corners, margin) = (&nodes[..shape.corners()], margin(mesh, cell, &nodes));
        let mut planes = [([0.0; 3], 0.0); MAX_FACES];
        for (k, face) in shape.faces().iter().enumerate() {
            let from = |a: usize, b: usize| sub(nodes[face[b]], nodes[face[a]]);
            let normal = if mesh.dim == 2 {
                cross(from(0, 1), [0.0, 0.0, 1.0])
            } else {
                cross(from(0, 2), from(1, face.len() - 1))
            };
            let reach = corners.iter().map(|&corner| dot(corner, normal)).fold(f64::MIN, f64::max);
            planes[k] = (normal, reach + margin * norm(normal));
        }
        let [low, high] = bounds(corners.iter().copied());
        let bounds = [(low, -margin), (high, margin)].map(|(end, by)| [0, 1, 2].map(|i| origin[i] + (end[i] + by)));
        Self { cell, bounds, planes }
    }

    /// Returns how far the point at `offset` from `origin` lies outside the cell, in reference coordinates, or `None`
    /// if it is plainly outside.
    pub fn excess(&self, mesh: &Mesh, origin: Vec3, offset: Vec3) -> Option<f64> {
        if !(0..3).all(|i| (self.bounds[0][i]..=self.bounds[1][i]).contains(&(origin[i] + offset[i]))) {
            return None;
        }
        let (shape, nodes) = (mesh.cells.shape(self.cell), mesh.cells.nodes(self.cell));
        let local = sub(offset, sub(mesh.points[nodes[0] as usize], origin));
        if self.planes.iter().any(|&(normal, reach)| dot(local, normal) > reach) {
            return None;
        }
        locate(shape, &mesh.positions_from(origin, nodes), offset).map(|at| shape.excess(at))
    }
}
