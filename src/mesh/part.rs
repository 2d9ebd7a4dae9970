//! One rank's part of a mesh: the nodes that it owns, every cell at one of them, and those cells' other nodes as ghosts.
//!
//! So whatever is summed over the cells at an owned node is whole. A cell, face or edge belongs to the owner of its first
//! node, and counts there alone. Cells stand in the same order on every rank that has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::Pod;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::partition::Partition;
use super::{Cells, DETACHED, Members, Mesh};
use crate::element::Shape;
use crate::ranks::{Halo, Ranks};
use crate::tensor::{Vec3, bounds};

/// A new node's last digit depends on which of its cells is split first. With this many layers of cells around a rank's
/// own, that is the same cell on every rank.
const MARGIN: usize = 2;

/// What a part knows of the whole mesh.
#[derive(Clone, Debug)]
pub struct Part {
    pub halo: Arc<Halo>,
    pub(super) bounds: [Vec3; 2],
    pub(super) tolerance: f64,
    shapes: BTreeMap<Shape, usize>,
}

impl Mesh {
    pub fn ranks(&self) -> Ranks {
        self.part.as_ref().map_or(Ranks::ALONE, |part| part.halo.ranks)
    }

    /// Returns how many nodes this rank owns. They come first.
    #[inline(always)]
    pub fn owned_nodes(&self) -> usize {
        self.part.as_ref().map_or(self.points.len(), |part| part.halo.owned.end)
    }

    /// Says whether the cell, face, edge or point with these nodes belongs to this rank.
    #[inline(always)]
    pub fn owns(&self, nodes: &[u32]) -> bool {
        (nodes[0] as usize) < self.owned_nodes()
    }

    #[inline(always)]
    pub fn owns_cell(&self, cell: usize) -> bool {
        self.owns(self.cells.nodes(cell))
    }

    pub fn own_cells(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.cells.len()).filter(|&cell| self.owns_cell(cell))
    }

    pub fn whole_nodes(&self) -> usize {
        self.part.as_ref().map_or(self.points.len(), |part| part.halo.whole())
    }

    /// Counts the cells of each shape in the whole mesh.
    pub fn whole_shapes(&self) -> BTreeMap<Shape, usize> {
        self.part.as_ref().map_or_else(|| self.shape_counts(), |part| part.shapes.clone())
    }

    pub fn whole_cells(&self) -> usize {
        self.part.as_ref().map_or(self.cells.len(), |part| part.shapes.values().sum())
    }

    /// Returns each node's number in the whole mesh. It is collective.
    pub fn node_numbers(&self) -> Vec<u32> {
        self.part.as_ref().map_or_else(|| (0..self.points.len() as u32).collect(), |part| part.halo.numbers())
    }

    /// Gives the ghost nodes their owners' values, of which each node has `width`. It is collective.
    pub fn exchange<T: Pod>(&self, values: &mut [T], width: usize) {
        self.part.iter().for_each(|part| part.halo.exchange(values, width));
    }

    /// Gives the ghost nodes their owners' flags. It is collective.
    pub fn exchange_flags(&self, flags: &mut [bool]) {
        if self.part.is_some() {
            let mut bytes: Vec<u8> = flags.iter().map(|&flag| flag.into()).collect();
            self.exchange(&mut bytes, 1);
            flags.iter_mut().zip(bytes).for_each(|(flag, byte)| *flag = byte > 0);
        }
    }

    /// Drops the cells that are far from this rank's box.
    pub fn keep_near(&mut self, partition: &Partition) {
        // The first cell is there for a rank that will own nothing.
        let is_near = |cell: usize| cell == 0 || partition.reaches(self.reach(cell));
        let mut kept: Vec<bool> = (0..self.cells.len()).into_par_iter().map(is_near).collect();
        for _ in 0..MARGIN {
            let used = self.nodes_of(&kept);
            kept = self.cells.iter().map(|(_, nodes)| nodes.iter().any(|&node| used[node as usize])).collect();
        }
        self.keep(&kept);
    }

    fn nodes_of(&self, cells: &[bool]) -> Vec<bool> {
        let mut used = vec![false; self.points.len()];
        let chosen = self.cells.iter().zip(cells).filter(|(_, is_chosen)| **is_chosen);
        chosen.flat_map(|((_, nodes), _)| nodes).for_each(|&node| used[node as usize] = true);
        used
    }

    /// Drops the cells that are not `kept`, with their nodes and their members of groups. The rest keep their order.
    fn keep(&mut self, kept: &[bool]) {
        let (node_cells, mut used) = (self.node_cells(), self.nodes_of(kept));
        let [new_cell, old_cells] = compact(kept);
        self.links.nodes().for_each(|node| used[node] = true);
        self.links.renumber_cells(&new_cell);
        for group in self.groups.iter_mut().chain(&mut self.sections) {
            match &mut group.members {
                Members::Cells(cells) => {
                    *cells =
                        cells.iter().map(|&cell| new_cell[cell as usize]).filter(|&cell| cell != DETACHED).collect();
                }
                Members::Sides(sides) => {
                    // A side that no cell has stays on every rank, to be refused if a deck uses it.
                    let stays = |(_, corners): &(Shape, &[u32])| {
                        let around = if corners[0] == DETACHED { &[] } else { node_cells.row(corners[0] as usize) };
                        let has_side = |cell: &usize| corners.iter().all(|node| self.cells.nodes(*cell).contains(node));
                        let holders = around.iter().map(|&cell| cell as usize).filter(has_side);
                        holders.map(|cell| kept[cell]).max().unwrap_or(true)
                    };
                    *sides = sides.iter().filter(stays).collect();
                    let attached = sides.connectivity().iter().filter(|&&node| node != DETACHED);
                    attached.for_each(|&node| used[node as usize] = true);
                }
            }
        }
        let [new_node, old_nodes] = compact(&used);
        if self.cell_ids.is_empty() {
            self.pyramid_ids = self.pyramids();
        }
        self.cell_ids = old_cells.iter().map(|&cell| *self.cell_ids.get(cell as usize).unwrap_or(&cell)).collect();
        self.tags = old_cells.iter().map(|&cell| self.tags[cell as usize]).collect();
        let cells = old_cells.iter().map(|&cell| (self.cells.shape(cell as usize), self.cells.nodes(cell as usize)));
        self.cells = Cells::from_iter(cells);
        self.cells.renumber_nodes(&new_node);
        self.take_nodes(&old_nodes, &new_node);
    }

    /// Becomes this rank's part, numbered for a solve. The mesh must have every cell at a node of the rank's box. It is
    /// collective.
    pub fn become_part(&mut self, partition: &Partition) {
        let (ranks, rank) = (partition.ranks, partition.ranks.rank());
        let owners = |mesh: &Self| -> Vec<usize> { mesh.points.par_iter().map(|&own| partition.owner(own)).collect() };
        let has = |mesh: &Self, owners: &[usize], is_owned: bool| -> Vec<bool> {
            mesh.cells
                .iter()
                .map(|(_, nodes)| nodes.iter().any(|&node| (owners[node as usize] == rank) == is_owned))
                .collect()
        };
        let first_owners = owners(self);
        let mut kept = has(self, &first_owners, true);
        self.links.list.retain(|link| link.nodes.iter().any(|&node| first_owners[node as usize] == rank));
        self.links.list.iter().flat_map(|link| link.cells()).for_each(|cell| kept[cell] = true);
        // A rank that owns nothing keeps one cell, so that no mesh is empty.
        let is_idle = !kept.contains(&true);
        kept[0] |= is_idle;
        self.keep(&kept);
        let spare_ids = ranks.gather_all(is_idle.then(|| self.cell_ids[0]));

        let (old_owners, whole) =
            (owners(self), bounds(self.cells.connectivity().iter().map(|&node| self.points[node as usize])));
        let whole = bounds(ranks.concat(whole.to_vec()));
        let mut is_border = self.nodes_of(&has(self, &old_owners, false));
        for link in
            self.links.list.iter().filter(|link| link.nodes.iter().any(|&node| old_owners[node as usize] != rank))
        {
            link.nodes.iter().for_each(|&node| is_border[node as usize] = true);
        }
        // The rows that need no ghost come first, so that a product can start on them while the ghosts travel.
        let class =
            |node: usize| if old_owners[node] == rank { usize::from(is_border[node]) } else { 2 + old_owners[node] };
        let order = self.sort(whole, |node, code| (class(node), code));
        self.cell_ids = order.iter().map(|&cell| self.cell_ids[cell as usize]).collect();

        let owners = owners(self);
        let owned = owners.partition_point(|&owner| owner == rank);
        let (mut ghosts, mut shared) = (vec![(0, [0; 2]); owners.len() - owned], FxHashMap::default());
        for ((_, nodes), &id) in self.cells.iter().zip(&self.cell_ids) {
            for (&node, a) in nodes.iter().zip(0..).filter(|(node, _)| **node as usize >= owned) {
                ghosts[node as usize - owned] = (owners[node as usize], [id, a]);
            }
            if spare_ids.contains(&id) || nodes.iter().any(|&node| node as usize >= owned) {
                shared.insert(id, nodes);
            }
        }
        let halo = Arc::new(if self.links.are_absent() {
            Halo::new(ranks, owned, &ghosts, |[id, a]| shared[&id][a as usize] as usize)
        } else {
            // Some nodes are in no cell, but all have a lasting number.
            let (ids, rows): (_, FxHashMap<u32, usize>) =
                (&self.links.node_ids, self.links.node_ids.iter().copied().zip(0..).collect());
            Halo::new(
                ranks,
                owned,
                &(owned..ids.len()).map(|node| (owners[node], ids[node])).collect::<Vec<_>>(),
                |id| rows[&id],
            )
        });
        let mut counts = [0.0; Shape::ALL.len()];
        let own = self.cells.iter().filter(|(_, nodes)| (nodes[0] as usize) < owned);
        own.for_each(|(shape, _)| counts[shape as usize] += 1.0);
        let counts = ranks.sums(counts).map(|count| count as usize);
        let shapes =
            Shape::ALL.map(|shape| (shape, counts[shape as usize])).into_iter().filter(|own| own.1 > 0).collect();
        self.part = Some(Part { halo, bounds: whole, tolerance: self.tolerance_within(whole, ranks), shapes });
    }
}

/// Returns the new number of each item, or `DETACHED` if it is not `kept`, and the old number of each that is.
fn compact(kept: &[bool]) -> [Vec<u32>; 2] {
    let old: Vec<u32> = (0..kept.len() as u32).filter(|&item| kept[item as usize]).collect();
    [super::numbering::inverse(&old, kept.len()), old]
}
