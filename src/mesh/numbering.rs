//! Numbers nodes and cells along a space-filling curve, so that neighbours share cache lines.

use rayon::prelude::*;

use super::{Cells, DETACHED, Members, Mesh};
use crate::tensor::{Vec3, bounds};

/// Spreads 21 bits out to every third bit.
fn spread(bits: u64) -> u64 {
    let steps = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    steps.iter().fold(bits, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

/// Returns the Morton (Z-order) code of `point` within a box, which interleaves the bits of its three coordinates.
fn morton(point: Vec3, [low, high]: [Vec3; 2]) -> u64 {
    let cell = |axis: usize| ((point[axis] - low[axis]) / (high[axis] - low[axis]) * f64::from((1 << 21) - 1)) as u64;
    spread(cell(0)) | spread(cell(1)) << 1 | spread(cell(2)) << 2
}

fn sorted_by<K: Ord + Send>(items: Vec<u32>, key: impl Fn(usize) -> K + Sync) -> Vec<u32> {
    let mut keyed: Vec<(K, u32)> = items.into_par_iter().map(|item| (key(item as usize), item)).collect();
    keyed.par_sort_unstable();
    keyed.into_iter().map(|(_, item)| item).collect()
}

pub(super) fn inverse(order: &[u32], len: usize) -> Vec<u32> {
    let mut new_of_old = vec![DETACHED; len];
    order.iter().enumerate().for_each(|(new, &old)| new_of_old[old as usize] = new as u32);
    new_of_old
}

impl Mesh {
    /// Sorts the nodes along Morton's curve, and the cells by shape and then along it. Drops the nodes that no cell
    /// uses.
    pub fn renumber(&mut self) {
        let used = self.used_nodes();
        self.cell_ids = self.sort(bounds(used.iter().map(|&node| self.points[node as usize])), |_, code| code);
    }

    fn used_nodes(&self) -> Vec<u32> {
        let mut used = vec![false; self.points.len()];
        self.cells.connectivity().iter().for_each(|&node| used[node as usize] = true);
        self.links.nodes().for_each(|node| used[node] = true);
        (0..self.points.len() as u32).filter(|&node| used[node as usize]).collect()
    }

    /// Sorts the nodes by a `key` of each node and its Morton code within `bounds`, and the cells by shape and code.
    /// Drops the unused nodes, and returns the cells' old places.
    pub(super) fn sort<K: Ord + Send>(&mut self, bounds: [Vec3; 2], key: impl Fn(usize, u64) -> K + Sync) -> Vec<u32> {
        let nodes = sorted_by(self.used_nodes(), |node| key(node, morton(self.points[node], bounds)));
        let cells = (0..self.cells.len() as u32).collect();
        let cells = sorted_by(cells, |cell| (self.cells.shape(cell), morton(self.centre(cell), bounds)));

        let (new_node, new_cell) = (inverse(&nodes, self.points.len()), inverse(&cells, cells.len()));
        self.tags = cells.iter().map(|&cell| self.tags[cell as usize]).collect();
        let shapes = cells.iter().map(|&cell| self.cells.shape(cell as usize)).collect();
        self.cells = Cells::from_fn(shapes, |cell, nodes| {
            nodes
                .iter_mut()
                .zip(self.cells.nodes(cells[cell] as usize))
                .for_each(|(new, &old)| *new = new_node[old as usize]);
        });
        self.take_nodes(&nodes, &new_node);
        self.links.renumber_cells(&new_cell);
        for group in self.groups.iter_mut().chain(&mut self.sections) {
            if let Members::Cells(cells) = &mut group.members {
                cells.iter_mut().for_each(|cell| *cell = new_cell[*cell as usize]);
                cells.par_sort_unstable();
            }
        }
        cells
    }

    /// Keeps these `nodes`, in this order, everywhere but in the cells.
    pub(super) fn take_nodes(&mut self, nodes: &[u32], new_of_old: &[u32]) {
        self.points = nodes.iter().map(|&node| self.points[node as usize]).collect();
        self.links.take_nodes(nodes, new_of_old);
        if let Some(lineage) = &mut self.lineage {
            lineage.births = nodes.iter().map(|&node| lineage.births[node as usize]).collect();
        }
        for group in self.groups.iter_mut().chain(&mut self.sections) {
            if let Members::Sides(sides) = &mut group.members {
                sides.renumber_nodes(new_of_old);
            }
        }
    }
}
