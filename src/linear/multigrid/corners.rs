//! The transfer from the corners of a quadratic mesh to all its nodes.

use crate::model::{Domain, Freedom, Space};
use crate::sparse::{BlockMatrix, Pattern};
use crate::tensor::dot;

pub fn prolongator(domain: &Domain, corners: &Space, freedom: &Freedom) -> BlockMatrix {
    let (cells, size) = (&domain.mesh.cells, domain.dim());
    let pattern = Pattern::from_rows(domain.mesh.points.len(), corners.node_of_row.len(), |node, set| {
        let cell = domain.topology.node_cells.row(node)[0] as usize;
        let local = domain.incidence.row(node)[0] as usize - cells.offset(cell);
        for &parent in cells.shape(cell).parents(local) {
            set.insert(corners.row_of_node[cells.nodes(cell)[parent] as usize]);
        }
    });
    let shares: Vec<f64> = (0..pattern.rows()).map(|node| 1.0 / pattern.range(node).len() as f64).collect();
    BlockMatrix::from_fn(pattern, size, |node, corner, block| {
        let (own, theirs) = (freedom.frame(node), freedom.frame(corners.node_of_row[corner] as usize));
        (0..size * size).for_each(|k| block[k] = shares[node] * dot(own[k % size], theirs[k / size]));
    })
}
