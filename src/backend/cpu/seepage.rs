//! The flow of water with a free surface, between each pair of corners. Twin of `seep` in `kernels/flow.cuh`.
//!
//! It follows Alt's form on a fixed mesh, with the wet share of each edge taken from upstream. Written in heads, it is
//! Darcy's law exactly where both ends are wet, and leaves still water at rest on any mesh.

use rayon::prelude::*;

use crate::backend::SeepNode;
use crate::sparse::{BlockMatrix, split_by};

/// The share of its conductance that an edge has as it begins to wet. With it, the mean over all levels is a half.
const DAMP: f64 = 0.25;
/// This share of a corner's conductance keeps the Jacobian regular in a pocket that nothing drains.
const LEAK: f64 = 1e-14;
/// The rows of one task.
const ROWS: usize = 512;

/// A flow from one corner to another for a unit conductance, and its derivatives by their heads.
type Flow = (f64, [f64; 2]);

fn along_edge(ends: [&SeepNode; 2]) -> Flow {
    let (floor, rise) = (ends[0].height.min(ends[1].height), (ends[0].height - ends[1].height).abs());
    let fall = ends[0].head.max(floor) - ends[1].head.max(floor);
    let upstream = usize::from(ends[1].head > ends[0].head);
    let depth = (ends[upstream].head - floor).max(0.0);
    let (share, gain) = if depth < rise {
        (DAMP + (1.0 - DAMP) * (depth / rise).powi(2), 2.0 * (1.0 - DAMP) * depth / (rise * rise))
    } else {
        (1.0, 0.0)
    };
    let mut slopes = [0, 1].map(|end| if ends[end].head >= floor { share * [1.0, -1.0][end] } else { 0.0 });
    slopes[upstream] += gain * fall;
    (share * fall, slopes)
}

/// An obtuse angle gives an edge a negative conductance. That fades as either end dries, or it would draw on no water.
fn faded((flow, slopes): Flow, ends: [&SeepNode; 2]) -> Flow {
    let [a, b] = ends.map(|node| match node.height - node.head {
        depth if depth <= 0.0 => (1.0, 0.0),
        depth if depth < node.drop => (1.0 - depth / node.drop, 1.0 / node.drop),
        _ => (0.0, 0.0),
    });
    (a.0 * b.0 * flow, [b.0 * (a.0 * slopes[0] + a.1 * flow), a.0 * (b.0 * slopes[1] + b.1 * flow)])
}

fn seep_row(conductance: &BlockMatrix, nodes: &[SeepNode], row: usize, jacobian: &mut [f64]) -> [f64; 2] {
    let (own, pattern) = (&nodes[row], &conductance.pattern);
    let (mut outflow, mut bearing, mut diagonal, mut whole, mut place) = (0.0, 0.0, 0.0, 0.0, None);
    for (k, entry) in pattern.range(row).enumerate() {
        let (column, edge) = (pattern.columns[entry] as usize, -conductance.values[entry]);
        if column == row {
            (whole, place) = (-edge, Some(k));
            continue;
        }
        let ends = [own, &nodes[column]];
        let (flow, slopes) = if edge < 0.0 { faded(along_edge(ends), ends) } else { along_edge(ends) };
        outflow += edge * flow;
        diagonal += edge * slopes[0];
        bearing += (edge * slopes[0].min(-slopes[1])).max(0.0);
        jacobian[k] = edge * slopes[1] * own.free * ends[1].free;
    }
    diagonal += own.storing;
    let is_live = own.free > 0.0 && diagonal > 0.0;
    place.into_iter().for_each(|k| {
        jacobian[k] = if is_live {
            diagonal + LEAK * whole
        } else if whole > 0.0 {
            whole
        } else {
            1.0
        }
    });
    [outflow, bearing]
}

pub fn seep(conductance: &BlockMatrix, nodes: &[SeepNode], flows: &mut [[f64; 2]], jacobian: &mut [f64]) {
    let (pattern, rows) = (&conductance.pattern, conductance.pattern.rows());
    let start = |row: usize| pattern.offsets[row.min(rows)] as usize;
    let parts = split_by(jacobian, (0..rows).step_by(ROWS).map(|row| start(row + ROWS) - start(row)));
    parts.into_par_iter().zip(flows.par_chunks_mut(ROWS)).enumerate().for_each(|(task, (mut rest, flows))| {
        for (row, flow) in (task * ROWS..).zip(flows) {
            let own = rest.split_off_mut(..pattern.range(row).len()).expect("the rows fit");
            *flow = seep_row(conductance, nodes, row, own);
        }
    });
}
