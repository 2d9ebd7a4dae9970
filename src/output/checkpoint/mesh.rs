//! The mesh that a checkpoint carries, and how its rows are matched with those of a model.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::source::{Refusal, Source};
use crate::model::Domain;
use crate::output::hdf::Sink;
use crate::tensor::{norm, sub};

/// Nodes are the same within this fraction of the mesh, since the last digits of a generator's sines differ between machines.
const SAME_PLACE: f64 = 1e-9;

/// Consecutive cells of one element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Block {
    shape: String,
    cells: usize,
    /// The number of integration points in each cell.
    points: usize,
    /// The number of functions that the volumetric strain is projected on.
    volumetric_modes: usize,
    #[serde(default)]
    is_limited: bool,
}

/// What the text of a checkpoint says of its mesh.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    nodes: usize,
    blocks: Vec<Block>,
    /// A checksum of the groups, with their members in the checkpoint's numbering.
    groups: u64,
}

/// For each node, cell and integration point of a model, the row that it has in a checkpoint.
pub struct Rows {
    pub nodes: Vec<usize>,
    pub cells: Vec<usize>,
    pub points: Vec<usize>,
}

fn blocks(domain: &Domain) -> Vec<Block> {
    let blocks = domain.blocks.iter().map(|block| Block {
        shape: block.element.shape.name(),
        cells: block.cells.len(),
        points: block.element.points(),
        volumetric_modes: block.element.modes,
        is_limited: block.element.is_limited,
    });
    blocks.collect()
}

/// Sums over the members of each group, so that their order does not count.
fn groups_checksum(domain: &Domain, cell_row: impl Fn(usize) -> usize, node_row: impl Fn(usize) -> usize) -> u64 {
    let hash = |value: u64| xxh3_64(&value.to_le_bytes());
    let side = |(_, nodes): (_, &[u32])| {
        hash(nodes.iter().map(|&node| hash(node_row(node as usize) as u64)).fold(0, u64::wrapping_add))
    };
    domain.mesh.groups.iter().fold(0, |sum, group| {
        let cells = group.cells().iter().map(|&cell| hash(cell_row(cell as usize) as u64));
        xxh3_64_with_seed(group.label().as_bytes(), cells.chain(group.sides().map(side)).fold(sum, u64::wrapping_add))
    })
}

impl Outline {
    pub fn new(domain: &Domain) -> Self {
        let groups = groups_checksum(domain, |cell| cell, |node| node);
        Self { nodes: domain.mesh.points.len(), blocks: blocks(domain), groups }
    }

    pub fn is_limited(&self) -> bool {
        self.blocks.iter().any(|block| block.is_limited)
    }

    /// Finds the model's nodes and cells among the stored ones. They may be numbered in any way.
    pub fn locate(&self, source: &Source, domain: &Domain) -> Result<Rows, Refusal> {
        let (mesh, count) = (&domain.mesh, domain.mesh.cells.len());
        if self.nodes != mesh.points.len() || self.blocks != blocks(domain) {
            return Err(Refusal::other_mesh());
        }
        let ids: Vec<u32> = source.array("mesh/cell_ids", count)?;
        let points: Vec<f64> = source.array("mesh/points", 3 * self.nodes)?;
        let connectivity: Vec<u32> = source.array("mesh/connectivity", mesh.cells.connectivity().len())?;
        let mut row_of_id = vec![usize::MAX; count];
        for (row, &id) in ids.iter().enumerate() {
            *row_of_id.get_mut(id as usize).ok_or_else(Refusal::other_mesh)? = row;
        }
        let by_id = mesh.cell_ids.iter().map(|&id| row_of_id[id as usize]).collect();
        // A file that lists the same cells in another order gives them other ids, but the same place in the model.
        let matched =
            [by_id, (0..count).collect()].into_iter().find_map(|cells| follow(domain, cells, &connectivity, &points));
        let is_same =
            |rows: &Rows| self.groups == groups_checksum(domain, |cell| rows.cells[cell], |node| rows.nodes[node]);
        matched.filter(is_same).ok_or_else(Refusal::other_mesh)
    }
}

/// Follows the rows of the `cells` to those of their nodes and points. Returns `None` unless the two meshes then agree.
fn follow(domain: &Domain, cells: Vec<usize>, connectivity: &[u32], points: &[f64]) -> Option<Rows> {
    let (mesh, stored) = (&domain.mesh, points.as_chunks::<3>().0);
    let (mut nodes, mut point_rows) = (vec![usize::MAX; mesh.points.len()], Vec::with_capacity(domain.points));
    for block in &domain.blocks {
        for cell in block.cells.clone() {
            let row = Some(cells[cell]).filter(|row| block.cells.contains(row))?;
            for (&node, &theirs) in mesh.cells.nodes(cell).iter().zip(&connectivity[mesh.cells.offset(row)..]) {
                let known = std::mem::replace(&mut nodes[node as usize], theirs as usize);
                (known == usize::MAX || known == theirs as usize).then_some(())?;
            }
            point_rows.extend(block.points(row));
        }
    }
    let near = SAME_PLACE * mesh.extent();
    let is_same = |(&point, &row): (&_, &usize)| {
        stored.get(row).is_some_and(|&theirs| norm(sub(point, theirs)) <= near + 4.0 * f64::EPSILON * norm(point))
    };
    mesh.points.par_iter().zip(&nodes).all(is_same).then_some(Rows { nodes, cells, points: point_rows })
}

pub fn write(sink: &mut Sink, domain: &Domain) -> hdf5::Result<()> {
    let mesh = &domain.mesh;
    sink.write_array("mesh/points", 3, mesh.points.as_flattened())?;
    sink.write_array("mesh/connectivity", 1, mesh.cells.connectivity())?;
    sink.write_array("mesh/cell_ids", 1, &mesh.cell_ids)
}
