//! Groups strongly coupled nodes into aggregates.

use rayon::prelude::*;

use super::hierarchy::NearNullSpace;
use crate::sparse::{BlockMatrix, Pattern};
use crate::tensor::{dot, sub};

pub const NONE: u32 = u32::MAX;
/// A coupling is weak below this share of the diagonal, or beyond this many times the nearest neighbour's distance.
const WEAK: f64 = 0.01;
const FAR: f64 = 3.0;

/// The neighbours that each live node is strongly coupled to, and itself.
///
/// The matrix shows a weak coupling between soft and stiff parts. It hides the one along a flattened
/// cell, which distance shows. With `all`, every coupling counts.
pub fn strong_couplings(matrix: &BlockMatrix, nodes: &NearNullSpace, all: bool) -> Pattern {
    let (count, rows) = (nodes.positions.len(), nodes.rows);
    let (weak, far) = if all { (0.0, f64::INFINITY) } else { (WEAK, FAR) };
    // Between aggregates, the first block couples their translations.
    let size = |entry: usize| matrix.block(entry).iter().map(|value| value * value).sum::<f64>().sqrt();
    let couplings = |node: usize| {
        let entries = matrix.pattern.range(node * rows).map(|entry| (matrix.pattern.columns[entry] as usize, entry));
        entries
            .filter(|(column, _)| column % rows == 0)
            .map(|(column, entry)| (column / rows, size(entry)))
            .filter(|(_, size)| *size > 0.0)
    };
    let apart = |a: usize, b: usize| {
        let offset = sub(nodes.positions[a], nodes.positions[b]);
        dot(offset, offset)
    };
    let measures = |node: usize| {
        couplings(node).fold((0.0, f64::INFINITY), |(own, nearest), (other, size)| {
            // Nodes may share a place, as across an interface.
            let square = Some(apart(node, other)).filter(|&square| square > 0.0).unwrap_or(nearest);
            (if other == node { size } else { own }, nearest.min(square))
        })
    };
    let mut of_rows: Vec<[f64; 2]> = (0..count * rows).into_par_iter().map(|row| measures(row / rows).into()).collect();
    matrix.pattern.halo.iter().for_each(|halo| halo.exchange(&mut of_rows, 1));
    let (own, nearest): (Vec<f64>, Vec<f64>) = of_rows.into_iter().step_by(rows).map(<(f64, f64)>::from).unzip();
    Pattern::from_rows(count, count, |node, set| {
        for (other, size) in couplings(node) {
            let is_near = apart(node, other) <= far * far * nearest[node].max(nearest[other]);
            if other == node || all || (is_near && size >= weak * (own[node] * own[other]).sqrt()) {
                set.insert(other as u32);
            }
        }
    })
}

/// The aggregate of each node, `NONE` for a dead one, and how many there are. Only the `owned` nodes take part.
pub fn aggregate(strong: &Pattern, owned: usize) -> (Vec<u32>, usize) {
    let mut of_node = vec![NONE; strong.rows()];
    let mut sizes: Vec<u32> = Vec::new();
    for node in 0..strong.rows() {
        let group = &strong.row(node)[..strong.row(node).partition_point(|&other| (other as usize) < owned)];
        if group.len() > 1 && group.iter().all(|&other| of_node[other as usize] == NONE) {
            group.iter().for_each(|&other| of_node[other as usize] = sizes.len() as u32);
            sizes.push(group.len() as u32);
        }
    }
    // A node that is left joins the aggregate that has most of its neighbours.
    let seeded = of_node.clone();
    for node in (0..strong.rows()).filter(|&node| seeded[node] == NONE && !strong.row(node).is_empty()) {
        let around =
            || strong.row(node).iter().map(|&other| seeded[other as usize]).filter(|&aggregate| aggregate != NONE);
        let rank = |&aggregate: &u32| {
            (around().filter(|&other| other == aggregate).count(), std::cmp::Reverse(sizes[aggregate as usize]))
        };
        of_node[node] = around().max_by_key(rank).unwrap_or_else(|| {
            sizes.push(0);
            sizes.len() as u32 - 1
        });
        sizes[of_node[node] as usize] += 1;
    }
    (of_node, sizes.len())
}
