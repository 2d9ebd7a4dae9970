//! The size of the ground that moves at collapse.

use rayon::prelude::*;

use super::report::Mechanism;
use crate::model::{Domain, Stage};
use crate::tensor::{Vec3, norm, padded, sub};

/// A cell belongs to the mechanism if it moves this share of the fastest cell's speed.
const MOVING: f64 = 0.1;
/// A mechanism within this many cells of the surface is a skin.
const SKIN_CELLS: usize = 2;
/// The depth is taken over about this many of the cells.
const SAMPLES: usize = 4000;

pub fn measure(domain: &Domain, stage: &Stage, increment: &[f64]) -> Option<Mechanism> {
    let (mesh, dim) = (&domain.mesh, domain.dim());
    let mut cells = vec![(0.0, 0.0); mesh.cells.len()];
    domain.for_cells(
        &mut cells,
        |_| 1,
        |cell, kinematics, own| {
            let nodes = mesh.cells.nodes(cell);
            let speed: f64 = nodes.iter().map(|&node| norm(padded(&increment[node as usize * dim..][..dim]))).sum();
            if stage.active[cell] {
                own[0] = (speed / nodes.len() as f64, kinematics.weights[..kinematics.element.points()].iter().sum());
            }
        },
    );
    let fastest = cells.iter().fold(0.0, |fastest: f64, cell| fastest.max(cell.0));
    let moving: Vec<usize> = (0..cells.len()).filter(|&cell| cells[cell].0 > MOVING * fastest).collect();

    let mut near = vec![false; mesh.points.len()];
    let sides = domain.topology.exposed(mesh, &stage.active).into_iter().map(|face| face.side(mesh));
    for (_, nodes) in sides.filter(|side| stage.freedom.is_open(mesh, side)) {
        nodes.iter().for_each(|&node| near[node as usize] = true);
    }
    let surface: Vec<Vec3> =
        mesh.points.iter().zip(&near).filter(|(_, near)| **near).map(|(point, _)| *point).collect();
    if moving.is_empty() || surface.is_empty() {
        return None;
    }
    let touches = |near: &[bool], cell: usize| mesh.cells.corners(cell).iter().any(|&node| near[node as usize]);
    for _ in 1..SKIN_CELLS {
        let layer: Vec<usize> = (0..cells.len()).filter(|&cell| stage.active[cell] && touches(&near, cell)).collect();
        layer.iter().flat_map(|&cell| mesh.cells.corners(cell)).for_each(|&node| near[node as usize] = true);
    }
    let depth_of = |&cell: &usize| {
        let centre = mesh.centre(cell);
        surface.iter().map(|&point| norm(sub(point, centre))).fold(f64::INFINITY, f64::min)
    };
    Some(Mechanism {
        volume: moving.iter().map(|&cell| cells[cell].1).sum(),
        depth: moving.par_iter().step_by(moving.len().div_ceil(SAMPLES)).map(depth_of).reduce(|| 0.0, f64::max),
        skin: moving.iter().all(|&cell| touches(&near, cell)),
    })
}
