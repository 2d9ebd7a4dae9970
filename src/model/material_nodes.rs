//! The nodes of the active cells, each once for each material at it, so that stress is never averaged across materials.

use super::domain::Domain;
use super::makeup::Makeup;
use crate::ranks::Halo;

pub struct MaterialNodes {
    /// The node and material of each point.
    pub points: Vec<(u32, u32)>,
    /// The points of ghost nodes are ghosts.
    pub halo: Halo,
    /// The first point of each node.
    first_points: Vec<u32>,
}

impl MaterialNodes {
    /// Lists the pairs of node and material in the `active` cells. It is collective.
    pub fn new(domain: &Domain, active: &Makeup) -> Self {
        let mesh = &domain.mesh;
        let (mut points, mut first_points) = (Vec::new(), Vec::with_capacity(mesh.points.len()));
        for node in 0..mesh.points.len() as u32 {
            let first = points.len();
            first_points.push(first as u32);
            for &cell in domain.topology.node_cells.row(node as usize).iter().filter(|&&cell| active[cell as usize]) {
                let point = (node, active.materials[cell as usize]);
                if !points[first..].contains(&point) {
                    points.push(point);
                }
            }
        }
        let own = Self { halo: Halo::alone(points.len()), points, first_points };
        let Some(part) = &mesh.part else { return own };
        let (owned, numbers) = (own.points.partition_point(|point| mesh.owns(&[point.0])), part.halo.numbers());
        let ghost = |&(node, material): &(u32, u32)| {
            let (owner, theirs) = part.halo.locate(numbers[node as usize] as usize);
            (owner, [theirs as u32, material])
        };
        let ghosts: Vec<_> = own.points[owned..].iter().map(ghost).collect();
        Self { halo: Halo::new(mesh.ranks(), owned, &ghosts, |[node, material]| own.point(node, material)), ..own }
    }

    /// Returns the point of a node in an active cell of this material.
    pub fn point(&self, node: u32, material: u32) -> usize {
        let first = self.first_points[node as usize] as usize;
        first + self.points[first..].iter().position(|point| point.1 == material).expect("an active cell's node")
    }
}
