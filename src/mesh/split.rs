//! Parts a mesh along the faces that slip.
//!
//! At each node, the cells that still meet across other faces share one copy of it. So a tip stays whole, and a
//! crossing gets a copy for each quarter. A sheet on such faces has nodes of its own, but for those at a tip.

use std::collections::{BTreeMap, BTreeSet};

use super::topology::{Face, Topology};
use super::{Cells, Members, Mesh, Role};

/// Disjoint sets of items (union-find).
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// Returns the least member of an item's set.
    pub fn root(&self, item: usize) -> usize {
        if self.0[item] == item { item } else { self.root(self.0[item]) }
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}

/// Returns which of the cells at a node stay joined, with the sheets there as one last item, or `None` if all do.
fn sets_at(
    mesh: &Mesh,
    topology: &Topology,
    node: u32,
    [sliding, covered]: [&BTreeSet<Face>; 2],
) -> Option<DisjointSets> {
    let cells = topology.node_cells.row(node as usize);
    let (mut sets, sheet, mut across) = (DisjointSets::new(cells.len() + 1), cells.len(), Vec::new());
    for (own, &cell) in cells.iter().enumerate() {
        for face in Face::of_cell(mesh, cell as usize).filter(|face| face.side(mesh).1.contains(&node)) {
            let other = topology.neighbour(face).and_then(|other| cells.iter().position(|&own| own as usize == other));
            across.extend(covered.contains(&face).then_some((own, other)));
            match (sliding.contains(&face), covered.contains(&face), other) {
                (false, true, _) => sets.join(own, sheet),
                (false, false, Some(other)) => sets.join(own, other),
                _ => {}
            }
        }
    }
    let tips: Vec<_> =
        across.iter().filter(|(own, other)| other.is_some_and(|other| sets.root(other) == sets.root(*own))).collect();
    tips.into_iter().for_each(|&(own, _)| sets.join(own, sheet));
    // Where no sheet is, its item is put with the first cell, so that it gets no node.
    across.is_empty().then(|| sets.join(0, sheet));
    (0..=sheet).any(|item| sets.root(item) > 0).then_some(sets)
}

impl Mesh {
    /// Parts the cells from what lies beyond their `sliding` faces. The `covered` faces have a sheet on them.
    /// Returns the sheets' node for each old one that has been parted.
    pub fn split(
        &mut self,
        topology: &Topology,
        sliding: &BTreeSet<Face>,
        covered: &BTreeSet<Face>,
    ) -> BTreeMap<u32, u32> {
        let nodes: BTreeSet<u32> = sliding.iter().flat_map(|face| face.side(self).1).collect();
        let parted: Vec<_> = nodes
            .into_iter()
            .filter_map(|node| Some((node, sets_at(self, topology, node, [sliding, covered])?)))
            .collect();
        let (mut cells, mut of_sheets) = (self.cells.clone(), BTreeMap::new());
        for (node, sets) in parted {
            let (around, mut copies) = (topology.node_cells.row(node as usize), vec![node]);
            for item in 1..=around.len() {
                let role = if item < around.len() { Role::Ground } else { Role::Sheet };
                copies.push(if sets.root(item) < item { copies[sets.root(item)] } else { self.add_twin(role, node) });
            }
            for (&cell, &copy) in around.iter().zip(&copies) {
                cells.nodes_mut(cell as usize).iter_mut().filter(|own| **own == node).for_each(|own| *own = copy);
            }
            of_sheets.insert(node, copies[around.len()]);
        }
        // A side of a group stays one of each cell that had it.
        let mut groups = std::mem::take(&mut self.groups);
        for group in &mut groups {
            let Members::Sides(sides) = &mut group.members else { continue };
            let mut parted = Cells::default();
            for (shape, corners) in sides.iter() {
                let in_cell = |cell: u32| -> Vec<u32> {
                    let pairs = || self.cells.nodes(cell as usize).iter().zip(cells.nodes(cell as usize));
                    corners
                        .iter()
                        .filter_map(|corner| pairs().find(|pair| pair.0 == corner))
                        .map(|pair| *pair.1)
                        .collect()
                };
                let mut copies: BTreeSet<Vec<u32>> = topology.cells_with(self, corners).map(in_cell).collect();
                copies.is_empty().then(|| copies.insert(corners.to_vec()));
                copies.iter().for_each(|copy| parted.push(shape, copy));
            }
            *sides = parted;
        }
        (self.cells, self.groups) = (cells, groups);
        of_sheets
    }
}
