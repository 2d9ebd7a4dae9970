//! A set of shape functions: the pattern of its matrix, and where each cell adds to it.

use std::sync::Arc;

use bytemuck::Pod;
use rayon::prelude::*;

use super::block::ElementBlock;
use crate::error::Result;
use crate::mesh::topology::Topology;
use crate::mesh::{DETACHED, Mesh};
use crate::sparse::Pattern;

pub struct Space {
    pub pattern: Arc<Pattern>,
    pub node_of_row: Vec<u32>,
    /// The row of each node, or `DETACHED` if the node is not in the space.
    pub row_of_node: Vec<u32>,
    /// For each block, `[cell][a][b]` is the place of node `b` in the row of node `a`.
    pub slots: Vec<Vec<u16>>,
}

impl Space {
    pub fn new(mesh: &Mesh, topology: &Topology, blocks: &[ElementBlock], corners_only: bool) -> Result<Self> {
        let nodes = |cell: usize| if corners_only { mesh.cells.corners(cell) } else { mesh.cells.nodes(cell) };
        let cells_at = |node: u32| topology.node_cells.row(node as usize).iter().map(|&cell| cell as usize);
        let links = &mesh.links.list;
        let pairs =
            links.iter().zip(0..).flat_map(|(link, index)| link.nodes_in(corners_only).map(move |node| (node, index)));
        let node_links = Pattern::from_pairs(mesh.links.roles.len(), links.len(), pairs);
        let links_at = |node: u32| if links.is_empty() { &[] } else { node_links.row(node as usize) };
        let belongs =
            |node: &u32| cells_at(*node).any(|cell| nodes(cell).contains(node)) || !links_at(*node).is_empty();
        let node_of_row: Vec<u32> = (0..mesh.points.len() as u32).into_par_iter().filter(belongs).collect();
        let mut row_of_node = vec![DETACHED; mesh.points.len()];
        node_of_row.iter().enumerate().for_each(|(row, &node)| row_of_node[node as usize] = row as u32);

        let pattern = Pattern::from_rows(node_of_row.len(), node_of_row.len(), |row, set| {
            if mesh.owns(&node_of_row[row..]) {
                cells_at(node_of_row[row]).flat_map(nodes).for_each(|&node| set.insert(row_of_node[node as usize]));
                let linked =
                    links_at(node_of_row[row]).iter().flat_map(|&link| links[link as usize].nodes_in(corners_only));
                linked.for_each(|node| set.insert(row_of_node[node as usize]));
            }
        });
        if (0..pattern.rows()).any(|row| pattern.range(row).len() > usize::from(u16::MAX)) {
            return Err(mesh.error("a node has more than 65,535 neighbours").remedy("mesh that part again"));
        }
        let slots_of = |block: &ElementBlock| {
            let count = nodes(block.cells.start).len();
            let mut slots = vec![0; block.cells.len() * count * count];
            slots.par_chunks_mut(count * count).zip(block.cells.clone()).for_each(|(slots, cell)| {
                for (slots, &a) in slots.chunks_exact_mut(count).zip(nodes(cell)) {
                    let row = pattern.row(row_of_node[a as usize] as usize);
                    for (slot, &b) in slots.iter_mut().zip(nodes(cell)) {
                        let column = row_of_node[b as usize];
                        *slot = row.partition_point(|&other| other < column) as u16;
                    }
                }
            });
            slots
        };
        let slots = blocks.iter().map(slots_of).collect();
        Ok(Self { pattern: Arc::new(pattern), node_of_row, row_of_node, slots })
    }

    /// Returns how many of its rows this rank owns. They come first.
    pub fn owned_rows(&self) -> usize {
        self.pattern.owned(1).len
    }

    /// Gives the ghost rows their owners' values. It is collective.
    pub fn exchange<T: Pod>(&self, values: &mut [T]) {
        self.pattern.halo.iter().for_each(|halo| halo.exchange(values, 1));
    }

    /// Tells the pattern which of its columns are ghosts. It is collective.
    pub fn connect(&mut self, mesh: &Mesh) {
        let halo = mesh.part.as_ref().map(|part| Arc::new(part.halo.subset(&self.node_of_row)));
        Arc::make_mut(&mut self.pattern).set_halo(halo);
    }
}
