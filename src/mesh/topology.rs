//! Which cells meet at each node and across each face.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{DETACHED, Form, Mesh};
use crate::element::{MAX_FACES, Shape};
use crate::error::Result;
use crate::sparse::Pattern;

const NONE: u32 = u32::MAX;

/// A face, given by one of the cells that have it and its number within that cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Face {
    pub cell: u32,
    pub local: u8,
}

/// The adjacency of a mesh's nodes, cells and faces.
pub struct Topology {
    /// The cells at each node.
    pub node_cells: Pattern,
    neighbours: Vec<[u32; MAX_FACES]>,
    boundary: Vec<Face>,
}

impl Topology {
    /// Finds the neighbours of every cell, and refuses cells that overlap.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        let cells = &mesh.cells;
        let mut topology = Self { node_cells: mesh.node_cells(), neighbours: Vec::new(), boundary: Vec::new() };
        let mut neighbours = vec![[NONE; MAX_FACES]; cells.len()];
        let overlap = (neighbours.par_iter_mut().enumerate())
            .filter_map(|(cell, across)| Some((cell, topology.find_neighbours(mesh, cell, across).err()?)))
            .min();
        if let Some((cell, other)) = overlap {
            return Err(mesh.tangled(cell, &format!("overlaps element {}", mesh.tags[other as usize])));
        }
        // Cells that an interface parts are still neighbours.
        for link in mesh.links.list.iter().filter(|link| matches!(link.form, Form::Seam { .. })) {
            (0..2).for_each(|k| {
                neighbours[link.faces[k].cell as usize][link.faces[k].local as usize] = link.faces[1 - k].cell
            });
        }
        topology.neighbours = neighbours;
        topology.boundary = topology.faces_where(mesh, |_, neighbour| neighbour.is_none());
        Ok(topology)
    }

    /// Fills `across` with the cell behind each face. An `Err` holds a cell that lies on the same side of a shared
    /// face.
    fn find_neighbours(&self, mesh: &Mesh, cell: usize, across: &mut [u32]) -> std::result::Result<(), u32> {
        for local in 0..mesh.cells.shape(cell).faces().len() {
            let (corners, count) = Face { cell: cell as u32, local: local as u8 }.corners(mesh);
            let corners = &corners[..count];
            for other in self.faces_on(mesh, corners).filter(|other| other.cell != cell as u32) {
                let theirs = &other.corners(mesh).0[..count];
                let start = theirs.iter().position(|&node| node == corners[0]).unwrap_or(0);
                let same_winding = if count == 2 { start == 0 } else { theirs[(start + 1) % count] == corners[1] };
                if same_winding {
                    return Err(other.cell);
                }
                across[local] = other.cell;
            }
        }
        Ok(())
    }

    /// Yields the cells that have all of `nodes`.
    pub fn cells_with<'a>(&'a self, mesh: &'a Mesh, nodes: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
        let row = |node: u32| if node == DETACHED { &[][..] } else { self.node_cells.row(node as usize) };
        // Rows ascend, so one pass over two of them finds the few cells worth looking at.
        let mut second = row(nodes[nodes.len() - 1]).iter().peekable();
        row(nodes[0]).iter().copied().filter(move |&cell| {
            while second.next_if(|&&other| other < cell).is_some() {}
            second.peek() == Some(&&cell) && nodes.iter().all(|node| mesh.cells.nodes(cell as usize).contains(node))
        })
    }

    /// Yields the faces with exactly these corners. There is one on the boundary, and there are two inside.
    pub fn faces_on<'a>(&'a self, mesh: &'a Mesh, corners: &'a [u32]) -> impl Iterator<Item = Face> + 'a {
        self.cells_with(mesh, corners).filter_map(move |cell| {
            let nodes = mesh.cells.nodes(cell as usize);
            let matches =
                |face: &&[usize]| face.len() == corners.len() && face.iter().all(|&a| corners.contains(&nodes[a]));
            let local = mesh.cells.shape(cell as usize).faces().iter().position(matches)?;
            Some(Face { cell, local: local as u8 })
        })
    }

    /// Returns the faces of the whole mesh that have no cell behind them.
    pub fn boundary(&self) -> &[Face] {
        &self.boundary
    }

    /// Returns the faces for which `wanted` holds of their own cell and the one behind them. It leaves out those whose
    /// other cell may lie beyond this rank's part.
    pub fn faces_where(&self, mesh: &Mesh, wanted: impl Fn(usize, Option<usize>) -> bool + Sync) -> Vec<Face> {
        let faces = (0..mesh.cells.len()).into_par_iter().flat_map_iter(|cell| Face::of_cell(mesh, cell));
        let is_known = |&face: &Face| {
            mesh.part.is_none()
                || self.neighbour(face).is_some()
                || face.side(mesh).1.iter().any(|&node| mesh.owns(&[node]))
        };
        faces.filter(|&face| wanted(face.cell as usize, self.neighbour(face))).filter(is_known).collect()
    }

    /// Returns the faces of active cells that have no active cell behind them.
    pub fn exposed(&self, mesh: &Mesh, active: &[bool]) -> Vec<Face> {
        self.faces_where(mesh, |cell, behind| active[cell] && behind.is_none_or(|behind| !active[behind]))
    }

    /// Returns the connected components of the active cells, where cells connect through faces that are not `closed`.
    pub fn pieces(&self, mesh: &Mesh, active: &[bool], closed: &BTreeSet<Face>) -> Vec<Vec<usize>> {
        let mut waiting = active.to_vec();
        let mut pieces = Vec::new();
        for seed in 0..active.len() {
            if !std::mem::take(&mut waiting[seed]) {
                continue;
            }
            let (mut cells, mut next) = (vec![seed], 0);
            while let Some(&cell) = cells.get(next) {
                let neighbours = Face::of_cell(mesh, cell)
                    .filter(|face| !closed.contains(face))
                    .filter_map(|face| self.neighbour(face));
                cells.extend(neighbours.filter(|&other| std::mem::take(&mut waiting[other])));
                next += 1;
            }
            pieces.push(cells);
        }
        pieces
    }

    /// Returns the same face as the cell behind it has it.
    pub fn opposite(&self, mesh: &Mesh, face: Face) -> Option<Face> {
        Face::of_cell(mesh, self.neighbour(face)?).find(|&own| self.neighbour(own) == Some(face.cell as usize))
    }

    pub fn neighbour(&self, face: Face) -> Option<usize> {
        Some(self.neighbours[face.cell as usize][face.local as usize])
            .filter(|&cell| cell != NONE)
            .map(|cell| cell as usize)
    }
}

impl Face {
    pub fn of_cell(mesh: &Mesh, cell: usize) -> impl Iterator<Item = Face> + use<> {
        (0..mesh.cells.shape(cell).faces().len() as u8).map(move |local| Face { cell: cell as u32, local })
    }

    fn local_corners(self, mesh: &Mesh) -> &'static [usize] {
        mesh.cells.shape(self.cell as usize).faces()[self.local as usize]
    }

    /// Returns the corner nodes, and how many there are.
    pub fn corners(self, mesh: &Mesh) -> ([u32; 4], usize) {
        let (nodes, local) = (mesh.cells.nodes(self.cell as usize), self.local_corners(mesh));
        (std::array::from_fn(|k| local.get(k).map_or(NONE, |&a| nodes[a])), local.len())
    }

    /// Says whether the face belongs to this rank.
    pub fn is_own(self, mesh: &Mesh) -> bool {
        mesh.owns(&self.corners(mesh).0)
    }

    /// Returns the face's shape and all its nodes, wound out of the cell.
    pub fn side(self, mesh: &Mesh) -> (Shape, Vec<u32>) {
        let cell = self.cell as usize;
        let (shape, local) = mesh.cells.shape(cell).side(self.local_corners(mesh)).expect("a face is a side");
        (shape, local.iter().map(|&a| mesh.cells.nodes(cell)[a]).collect())
    }
}
