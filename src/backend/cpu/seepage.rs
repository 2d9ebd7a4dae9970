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

/// Returns the share of its conductance that an edge has when it is wet to this share of its rise, and the derivative.
fn conducting(wet: f64) -> (f64, f64) {
    if wet < 1.0 { (DAMP + (1.0 - DAMP) * wet * wet, 2.0 * (1.0 - DAMP) * wet) } else { (1.0, 0.0) }
}

/// Returns the flow down an edge that has this `rise`. `upper` and `lower` are the heads at its ends, above its foot.
fn downward(upper: f64, lower: f64, rise: f64) -> Flow {
    if upper >= rise {
        return (upper - lower, [1.0, -1.0]);
    }
    let (wet, fall) = (upper / rise, (upper - lower) / rise);
    if fall <= 0.0 {
        // This is the integral of the share between the two heads.
        let (end, beyond) = ((lower / rise).min(1.0), (lower - rise).max(0.0));
        let mean = DAMP + (1.0 - DAMP) * (wet * wet + wet * end + end * end) / 3.0;
        return (mean * (upper - lower.min(rise)) - beyond, [conducting(wet).0, -conducting(end).0]);
    }
    // The surface falls toward the lower end, so it crosses the edge below the upper end's head.
    let (share, gain) = conducting((wet - fall * (1.0 - wet)).max(0.0));
    let by_lower = gain * fall * (1.0 - wet);
    (share * (upper - lower), [share + gain * fall * (1.0 + fall) - by_lower, by_lower - share])
}

fn along_edge(ends: [&SeepNode; 2]) -> Flow {
    let (floor, rise) = (ends[0].height.min(ends[1].height), (ends[0].height - ends[1].height).abs());
    let [own, other] = ends.map(|node| (node.head - floor).max(0.0));
    let (flow, slopes) = if ends[0].height > floor {
        downward(own, other, rise)
    } else {
        let (flow, [by_other, by_own]) = downward(other, own, rise);
        (-flow, [-by_own, -by_other])
    };
    (flow, [0, 1].map(|end| if ends[end].head >= floor { slopes[end] } else { 0.0 }))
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
        // An obtuse angle gives an edge a negative conductance, which would draw water from a dry corner.
        let edge = if edge < 0.0 { edge * own.wet * ends[1].wet } else { edge };
        let (flow, slopes) = along_edge(ends);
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
