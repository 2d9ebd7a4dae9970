//! What a group's name means to a structure, and in a mesh that structures have split.

use std::collections::BTreeSet;

use super::Groups;
use super::names::Selection;
use crate::deck::Name;
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::mesh::{Form, Role};
use crate::tensor::Vec3;

impl Groups<'_> {
    /// Returns the faces that a structure on the group lies on, from both sides. A region stands for its outline within the mesh.
    pub fn sheet(&self, name: &Name) -> Result<Vec<Face>> {
        let (mesh, topology) = (self.mesh, self.topology);
        let has_faces = matches!(self.names.find(name)?, Selection::Mesh(groups) if groups.iter().any(|own| own.dim + 1 == mesh.dim));
        let faces = match (self.cells(name).ok().filter(|_| !has_faces), self.names.find(name)?) {
            (Some(cells), _) => {
                let has = |cell: usize| cells.binary_search(&(cell as u32)).is_ok();
                // A slice of a tunnel is lined as a ring, with nothing across its ends.
                let whole = name.unsliced().and_then(|own| self.cells(&Name { text: own.into(), ..name.clone() }).ok());
                let is_within =
                    |cell: usize| whole.as_ref().is_some_and(|own| own.binary_search(&(cell as u32)).is_ok());
                let is_border = |own, behind| has(own) != has(behind) && !(is_within(own) && is_within(behind));
                topology.faces_where(mesh, |own, behind| behind.is_some_and(|behind| is_border(own, behind)))
            }
            (None, Selection::Box(corners)) => {
                let reaches = |cell: usize| mesh.cells.corners(cell).iter().any(|&node| self.inside(corners, &[node]));
                self.faces_inside(corners, &topology.faces_where(mesh, |own, _| reaches(own)))
            }
            _ => self.faces(name, &vec![true; mesh.cells.len()])?,
        };
        if faces.is_empty() { Err(self.names.lacks(name, "faces")) } else { Ok(faces) }
    }

    /// Yields each bolt or pile with the node at the head of each of its copies.
    pub(super) fn heads(&self) -> impl Iterator<Item = (usize, u32)> {
        let firsts = self.mesh.links.list.iter().filter(|link| matches!(link.form, Form::Facet { start: 0.0, .. }));
        firsts
            .map(|link| (link.structure, link.nodes[0]))
            .filter(|own| self.mesh.links.role(own.1 as usize) == Role::Bar)
    }

    /// Mends the ground's `nodes` in a box. One that ends at an interface leaves out the far side, and one that has none takes the heads of bars.
    pub(super) fn near_structures(&self, corners: &[Vec3; 2], mut nodes: Vec<u32>) -> Vec<u32> {
        let mesh = self.mesh;
        if mesh.links.are_absent() {
            return nodes;
        }
        if self.ranks.all(nodes.is_empty()) {
            return self
                .heads()
                .map(|own| own.1)
                .filter(|&head| self.is_within(corners, mesh.points[head as usize]))
                .collect();
        }
        let seams = mesh.links.list.iter().filter(|link| matches!(link.form, Form::Seam { .. }));
        let parted: BTreeSet<u32> = seams.flat_map(|link| &link.faces).flat_map(|face| face.side(mesh).1).collect();
        let is_reached = |node: &u32| {
            let mut around =
                self.topology.node_cells.row(*node as usize).iter().flat_map(|&cell| mesh.cells.nodes(cell as usize));
            around.any(|other| !parted.contains(other) && self.has_node(corners, *other))
        };
        let place = |node: &u32| mesh.points[*node as usize].map(f64::to_bits);
        let reached: BTreeSet<_> =
            nodes.iter().filter(|node| parted.contains(node) && is_reached(node)).map(place).collect();
        nodes.retain(|node| !reached.contains(&place(node)) || is_reached(node));
        nodes
    }
}
