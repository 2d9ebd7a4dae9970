//! The free water of seepage: where it stands, what a stage may not do with it, and what its author should know.

use super::constraints::Constraints;
use super::flow::{FlowPlan, Ground};
use super::structures::Carriers;
use super::water::{Pool, PorePressure, Site};
use crate::deck::{Drainage, Kind, MaterialSpec, StageSpec};
use crate::element::geometry::face_normal;
use crate::error::Result;
use crate::mesh::Form;
use crate::mesh::topology::Face;
use crate::tensor::{Vec3, mean};

/// Lets a pool stand against the plates and the non-porous faces that adjoin it below its level too.
pub fn spread(ground: &Ground, constraints: &Constraints, pool: Pool) -> Pool {
    let (domain, mesh) = (ground.domain, &ground.domain.mesh);
    if ground.deck.materials.iter().all(MaterialSpec::is_porous) && mesh.links.are_absent() {
        return pool;
    }
    let mut walls = domain.topology.exposed(mesh, ground.active);
    walls
        .retain(|face| !ground.material(face.cell as usize).is_porous() && constraints.is_open(mesh, &face.side(mesh)));
    let mut walls: Vec<[Face; 2]> = walls.into_iter().map(|face| [face; 2]).collect();
    // Water reaches a plate through the absent cell in front of it, and presses on the face behind it.
    let (carriers, seams) = (
        Carriers::new(domain, ground.active),
        mesh.links.list.iter().filter(|own| matches!(own.form, Form::Seam { .. })),
    );
    let is_covered = |face: &Face| face.side(mesh).1.iter().all(|&node| carriers.twin(node).is_some());
    let pairs = seams.flat_map(|link| [[link.faces[0], link.faces[1]], [link.faces[1], link.faces[0]]]);
    walls.extend(pairs.filter(|[front, _]| !ground.active[front.cell as usize] && is_covered(front)));
    let mut is_wet = vec![false; mesh.points.len()];
    let mut is_pressed = is_wet.clone();
    pool.nodes.iter().for_each(|&node| is_wet[node as usize] = true);
    let reaches = |[face, _]: &[Face; 2], is_wet: &[bool]| {
        let (corners, count) = face.corners(mesh);
        corners[..count].iter().any(|&node| is_wet[node as usize] && mesh.points[node as usize][domain.up] < pool.level)
    };
    while mesh.ranks().any(walls.iter().any(|face| reaches(face, &is_wet))) {
        let reached: Vec<[Face; 2]> = walls.extract_if(.., |face| reaches(face, &is_wet)).collect();
        for (side, marks) in [&mut is_wet, &mut is_pressed].into_iter().enumerate() {
            for (corners, count) in reached.iter().map(|faces| faces[side].corners(mesh)) {
                corners[..count].iter().for_each(|&node| marks[node as usize] = true);
            }
            mesh.exchange_flags(marks);
        }
    }
    Pool {
        nodes: (0..is_wet.len() as u32).filter(|&node| is_wet[node as usize] || is_pressed[node as usize]).collect(),
        ..pool
    }
}

/// Returns where some face of the ground that is there `is_wanted`, if any is.
fn locate_face(ground: &Ground, is_wanted: impl Fn(Face, Vec3) -> bool) -> Option<String> {
    let mesh = &ground.domain.mesh;
    let centre = |face: &Face| mean(mesh.positions(&face.side(mesh).1).iter().copied());
    let faces =
        ground.domain.topology.exposed(mesh, ground.active).into_iter().filter(|face| is_wanted(*face, centre(face)));
    let cells: Vec<usize> = faces.map(|face| face.cell as usize).collect();
    mesh.ranks().any(!cells.is_empty()).then(|| ground.locate(&cells))
}

/// Warns where a seepage stage takes the free water of a table off a face that it does not name, and that `is_open` to that water.
pub fn warn_lost(
    ground: &Ground,
    spec: &StageSpec,
    flow: &FlowPlan,
    [before, after]: [&PorePressure; 2],
    is_open: impl Fn(Face) -> bool,
) -> Option<String> {
    let (domain, mesh) = (ground.domain, &ground.domain.mesh);
    let is_named = |node: &u32| {
        flow.boundaries.iter().any(|own| own.rows.binary_search(&domain.corners().row_of_node[*node as usize]).is_ok())
    };
    // A wall is meant to be closed.
    let carriers = Carriers::new(domain, ground.active);
    let is_lost = |face: Face, centre: Vec3| {
        let (corners, count) = face.corners(mesh);
        !before.is_seeping()
            && ground.material(face.cell as usize).is_porous()
            && before.depth_on(domain, face)(centre) > 0.0
            && after.depth_on(domain, face)(centre) <= 0.0
            && !corners[..count].iter().all(is_named)
            && !corners[..count].iter().all(|&node| carriers.twin(node).is_some())
            && is_open(face)
    };
    locate_face(ground, is_lost).map(|place| {
        format!("in `{}`, the free water is gone from {place}, and that face is closed; if the water is still there, give the face a `head`", spec.name)
    })
}

/// Refuses ground that is added or removed under a pool, if that leaves new faces with no head.
/// `was_there` has the cells of the stage before.
pub fn refuse_buried(
    ground: &Ground,
    spec: &StageSpec,
    was_there: &[bool],
    water: &PorePressure,
    constraints: &Constraints,
) -> Result<()> {
    let (domain, mesh) = (ground.domain, &ground.domain.mesh);
    let changed = (0..was_there.len()).filter(|&cell| was_there[cell] != ground.active[cell]);
    let Some(level) = mesh.ranks().largest(changed.filter_map(|cell| water.pool_at(domain, cell))) else {
        return Ok(());
    };
    let is_left_dry = |face: Face, centre: Vec3| {
        let behind = domain.topology.neighbour(face);
        (!was_there[face.cell as usize] || behind.is_some_and(|cell| was_there[cell]))
            && centre[domain.up] < level
            && water.depth_on(domain, face)(centre) <= 0.0
            && !behind.is_some_and(|cell| water.has_own(cell))
            && constraints.is_open(mesh, &face.side(mesh))
    };
    let Some(place) = locate_face(ground, is_left_dry) else { return Ok(()) };
    let message = format!(
        "the stage `{}` changes the ground under the free water of a `head`, which leaves that off the new faces of {place}",
        spec.name
    );
    Err(spec
        .place
        .error(message)
        .remedy("make it a seepage stage that gives those faces a `head`, or give it a `water_table`"))
}

/// Warns where free water rises or falls faster than a seepage stage of this `time` lets the ground under it follow.
///
/// The change of load would pass to the pore water at once, but seepage alone leaves that out.
pub fn warn_sudden(ground: &Ground, spec: &StageSpec, [before, after]: [&PorePressure; 2]) -> Option<String> {
    let (domain, mesh) = (ground.domain, &ground.domain.mesh);
    let time = spec.water.time.filter(|_| spec.kind == Kind::Seepage)?;
    let lags = |face: Face, centre: Vec3| {
        let (material, (side, nodes)) = (ground.material(face.cell as usize), face.side(mesh));
        let (positions, traits) = (mesh.positions(&nodes), ground.active.law(domain, face.cell as usize).traits);
        let [from, to] = [before, after].map(|water| water.depth_on(domain, face)(centre).max(0.0));
        // Water that is stiffer than the skeleton takes the load, and passes it on through this depth in the time.
        let compliance = 1.0 / (traits.lame + 2.0 * traits.shear);
        let reach = (material.permeability.unwrap_or_default()[1] * time / (after.unit_weight * compliance)).sqrt();
        material.is_porous()
            && (spec.water.is_drained || !material.is_undrained())
            && material.storage < compliance
            && face_normal(side, &positions, side.centre())[domain.up] > 0.5
            && reach < (to - from).abs()
    };
    locate_face(ground, lags).map(|place| {
        format!(
            "in `{}`, the free water on {place} changes faster than that ground drains, and seepage alone leaves the change of \
             load out of its pore pressure; write drainage = \"undrained\" in that material and in the stage",
            spec.name
        )
    })
}

/// Warns where clay drains into other water than its own steady pore pressure stands for.
/// Consolidation takes away only the excess, so that jump would stay for ever.
pub fn warn_jump(
    ground: &Ground,
    spec: &StageSpec,
    flow: &FlowPlan,
    water: &PorePressure,
    constraints: &Constraints,
) -> Option<String> {
    let (domain, mesh) = (ground.domain, &ground.domain.mesh);
    if spec.kind != Kind::Consolidation || water.is_seeping() || !water.is_uneven() {
        return None;
    }
    let [low, high] = mesh.bounds().map(|own| own[domain.up]);
    let jumps = |face: &Face| {
        let ((corners, count), side) = (face.corners(mesh), face.side(mesh));
        let position = mean(mesh.positions(&side.1).iter().copied());
        let head = |cell: usize| water.pressure_head(domain, &[], Site { cell, position, corner_values: &[] }).max(0.0);
        let beyond = match domain.topology.neighbour(*face).filter(|&cell| ground.active[cell]) {
            Some(cell) => (ground.material(cell).drainage == Drainage::Drained).then(|| head(cell)),
            None => constraints.is_open(mesh, &side).then(|| water.depth_on(domain, *face)(position).max(0.0)),
        };
        corners[..count].iter().all(|&node| flow.is_drained[domain.corners().row_of_node[node as usize] as usize])
            && beyond.is_some_and(|beyond| (beyond - head(face.cell as usize)).abs() > 0.02 * (high - low))
    };
    let cells: Vec<usize> = mesh
        .own_cells()
        .filter(|&cell| flow.cells[cell] && Face::of_cell(mesh, cell).any(|face| jumps(&face)))
        .collect();
    mesh.ranks().any(!cells.is_empty()).then(|| {
        format!(
            "in `{}`, {} drains into water of another pressure than its own, and consolidation leaves that difference as it is; \
             to have the clay follow it, first find the new pressures in a seepage stage with drainage = \"undrained\"",
            spec.name,
            ground.locate(&cells)
        )
    })
}
