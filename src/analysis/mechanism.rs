//! The size of the ground that moves at collapse.

use rayon::prelude::*;

use super::report::Mechanism;
use crate::material::{SOFTENING, plastic_width};
use crate::mesh::Role;
use crate::mesh::topology::Face;
use crate::model::{Domain, History, Model, Overburden, Site, Stage};
use crate::tensor::{Vec3, bounds, components, norm, padded, sub};

/// A cell belongs to the mechanism if it moves this share of the fastest cell's speed.
const MOVING: f64 = 0.1;
/// A mechanism within this many cells of the surface is a skin.
const SKIN_CELLS: usize = 2;
/// The depth is taken over about this many of the cells.
const SAMPLES: usize = 4000;
/// An effective pressure below this share of the pore pressure is none.
const SLACK: f64 = 0.02;

pub fn measure(domain: &Domain, stage: &Stage, increment: &[f64], stress: &[f64], heads: &[f64]) -> Option<Mechanism> {
    let (mesh, dim, ranks) = (&domain.mesh, domain.dim(), domain.mesh.ranks());
    let mut cells = vec![(0.0, 0.0); mesh.cells.len()];
    domain.for_cells(
        &mut cells,
        |_| 1,
        |cell, kinematics, own| {
            let nodes = mesh.cells.nodes(cell);
            let speed: f64 = nodes.iter().map(|&node| norm(padded(&increment[node as usize * dim..][..dim]))).sum();
            if stage.active[cell] {
                own[0] = (speed / nodes.len() as f64, kinematics.volume());
            }
        },
    );
    let fastest = ranks.max(cells.iter().fold(0.0, |fastest: f64, cell| fastest.max(cell.0)));
    let moving: Vec<usize> = mesh.own_cells().filter(|&cell| cells[cell].0 > MOVING * fastest).collect();

    let is_member = |node: &usize| matches!(mesh.links.role(*node), Role::Sheet | Role::Bar);
    let members = (0..mesh.owned_nodes()).filter(is_member).map(|node| norm(padded(&increment[node * dim..][..dim])));
    let leaves_ground = MOVING * ranks.max(members.fold(0.0, f64::max)) > fastest;

    let mut near = vec![false; mesh.points.len()];
    let sides = domain.topology.exposed(mesh, &stage.active).into_iter().map(|face| face.side(mesh));
    for (_, nodes) in sides.filter(|side| stage.constraints.is_open(mesh, side)) {
        nodes.iter().for_each(|&node| near[node as usize] = true);
    }
    mesh.exchange_flags(&mut near);
    let own = mesh.points[..mesh.owned_nodes()].iter().zip(&near).filter(|(_, near)| **near);
    let (surface, count): (Vec<Vec3>, _) =
        (ranks.concat(own.map(|(point, _)| *point).collect()), ranks.count(moving.len()));
    if count == 0 || surface.is_empty() {
        return None;
    }
    let uplift = !stage.water.is_dry() && lifted_share(domain, stage, increment, stress, heads) > 0.5;
    // A pile that plunges or a slab that slides takes no ground with it.
    if leaves_ground {
        return Some(Mechanism { uplift, ..Mechanism::default() });
    }
    let touches = |near: &[bool], cell: usize| mesh.cells.corners(cell).iter().any(|&node| near[node as usize]);
    for _ in 1..SKIN_CELLS {
        let layer: Vec<usize> = (0..cells.len()).filter(|&cell| stage.active[cell] && touches(&near, cell)).collect();
        layer.iter().flat_map(|&cell| mesh.cells.corners(cell)).for_each(|&node| near[node as usize] = true);
        mesh.exchange_flags(&mut near);
    }
    let depth_of = |&cell: &usize| {
        let centre = mesh.centre(cell);
        surface.iter().map(|&point| norm(sub(point, centre))).fold(f64::INFINITY, f64::min)
    };
    Some(Mechanism {
        volume: ranks.total(moving.iter().map(|&cell| cells[cell].1).sum()),
        depth: ranks.max(moving.par_iter().step_by(count.div_ceil(SAMPLES)).map(depth_of).reduce(|| 0.0, f64::max)),
        skin: ranks.all(moving.iter().all(|&cell| touches(&near, cell))),
        uplift,
    })
}

/// The share of the increment's strain that opens wet ground with no effective pressure left in it.
fn lifted_share(domain: &Domain, stage: &Stage, increment: &[f64], stress: &[f64], heads: &[f64]) -> f64 {
    let (dim, mut cells) = (domain.dim(), vec![[0.0; 2]; stage.active.len()]);
    domain.for_cells(
        &mut cells,
        |_| 1,
        |cell, kinematics, own| {
            let nodes = domain.mesh.cells.nodes(cell).iter();
            let moves: Vec<Vec3> = nodes.map(|&node| padded(&increment[node as usize * dim..][..dim])).collect();
            let mut strains = vec![[0.0; 6]; kinematics.element.points()];
            kinematics.strains(&moves, &mut strains);
            for (q, point) in domain.block_of(cell).points(cell).enumerate().filter(|_| stage.active[cell]) {
                let amount = kinematics.weights[q] * strains[q].iter().map(|part| part * part).sum::<f64>().sqrt();
                let (normal, water) = (
                    &stress[point * components(dim)..][..3],
                    stage.water.at(domain, heads, Site::at_point(cell, kinematics, q)),
                );
                let is_open = strains[q][..3].iter().sum::<f64>() > 0.0;
                let is_lifted = water > 0.0 && is_open && normal.iter().sum::<f64>() / 3.0 > -SLACK * water;
                own[0] = [own[0][0] + if is_lifted { amount } else { 0.0 }, own[0][1] + amount];
            }
        },
    );
    let [lifted, all] =
        domain.mesh.ranks().sums([0, 1].map(|k| domain.mesh.own_cells().map(|cell| cells[cell][k]).sum()));
    lifted / all
}

/// Returns the centre of the cell where the pore pressure most exceeds the weight above, and has put the ground in
/// tension. It is collective.
pub fn heave(model: &Model, stage: &Stage, stress: &[f64], heads: &[f64]) -> Option<Vec3> {
    let (domain, mesh, mut pressures) = (&model.domain, &model.domain.mesh, vec![0.0; stage.active.len()]);
    domain.for_cells(
        &mut pressures,
        |_| 1,
        |cell, kinematics, own| {
            let (mut tension, mut water) = (0.0, 0.0);
            for (q, point) in domain.block_of(cell).points(cell).enumerate().filter(|_| stage.active[cell]) {
                tension += kinematics.weights[q] * stress[point * components(domain.dim()) + domain.up];
                water += kinematics.weights[q] * stage.water.at(domain, heads, Site::at_point(cell, kinematics, q));
            }
            own[0] = if tension > 0.0 { water / kinematics.volume() } else { 0.0 };
        },
    );
    let pulled: Vec<usize> = mesh.own_cells().filter(|&cell| pressures[cell] > 0.0).collect();
    let overburden =
        mesh.ranks().any(!pulled.is_empty()).then(|| Overburden::new(&model.deck, domain, &stage.active, None))?;
    // Each face that free water stands on, as its box and the water's pressure.
    let pool = |face: Face| {
        let positions = mesh.positions(&face.side(mesh).1);
        let pressure = positions.iter().copied().map(stage.water.pressure_on(domain, face)).fold(0.0, f64::max);
        (pressure > 0.0 && face.is_own(mesh)).then(|| (bounds(positions.iter().copied()), pressure))
    };
    let pools = mesh.ranks().gather_all(domain.topology.exposed(mesh, &stage.active).into_iter().filter_map(pool));
    let lift = |&cell: &usize| {
        let (centre, weight) = (mesh.centre(cell), overburden.at(mesh.centre(cell)));
        let is_above =
            |[low, high]: &[Vec3; 2]| (0..3).all(|k| centre[k] <= high[k] && (k == domain.up || low[k] <= centre[k]));
        let above = pools.iter().filter(|own| pressures[cell] > weight && is_above(&own.0));
        let weight = if weight > 0.0 { weight + above.fold(0.0, |most, own| own.1.max(most)) } else { 0.0 };
        (weight > 0.0 && pressures[cell] > weight).then(|| (pressures[cell] - weight, mesh.centre(cell)))
    };
    let greatest = |a: &(f64, Vec3), b: &(f64, Vec3)| a.0.total_cmp(&b.0);
    mesh.ranks()
        .gather_all(pulled.iter().filter_map(lift).max_by(greatest))
        .into_iter()
        .max_by(greatest)
        .map(|own| own.1)
}

/// Says whether softening has done more than a quarter of the last step's flow, weighed by stress and volume. It is collective.
pub fn softens(domain: &Domain, stage: &Stage, history: &History) -> bool {
    let (width, mut works) = (components(domain.dim()), vec![[0.0; 2]; stage.active.len()]);
    domain.for_cells(
        &mut works,
        |_| 1,
        |cell, kinematics, own| {
            for (point, volume) in domain.block_of(cell).points(cell).zip(kinematics.weights) {
                let record = &history.plastic[point * plastic_width(domain.dim())..];
                let stress =
                    history.stress[point * width..][..width].iter().map(|part| part * part).sum::<f64>().sqrt();
                own[0][usize::from(record[width + 2] as u8 == SOFTENING)] += volume * stress * record[width + 1];
            }
        },
    );
    let [other, softening] =
        domain.mesh.ranks().sums([0, 1].map(|k| domain.mesh.own_cells().map(|cell| works[cell][k]).sum()));
    3.0 * softening > other
}
