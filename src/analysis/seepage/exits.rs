//! What passes through each group, and how hard the water pushes where it leaves.

use super::surface::{Role, Surface};
use crate::analysis::report::{Exit, WaterReport};
use crate::backend::Backend;
use crate::element::geometry::{Jacobian, face_normal};
use crate::mesh::topology::Face;
use crate::model::{Boundary, Condition, Domain, Model, Stage};
use crate::tensor::{Vec3, add_scaled, dot, mean};

/// An upward gradient above this share of the critical one is warned of.
pub const PIPING: f64 = 0.5;
/// A flow is rounding if a head of this share of the model's size would drive it.
const STILL: f64 = 1e-13;

/// Says whether a corner is held by a boundary's condition, and not for want of water.
fn is_open<B: Backend>(surface: &Surface<B>, boundary: &Boundary, row: usize) -> bool {
    let node = &surface.nodes[row];
    match (&boundary.condition, surface.roles[row]) {
        (Condition::Head(level), Role::Fixed(head)) => (level - surface.datum).max(node.height) == head,
        (Condition::Head(_) | Condition::Outlet, Role::Outlet) => {
            node.free == 0.0 && node.head >= node.height && surface.residual[row] <= 0.0
        }
        _ => false,
    }
}

/// Returns for each owned corner the first of the stage's boundaries that holds it.
fn holders<B: Backend>(surface: &Surface<B>, stage: &Stage, owned: usize) -> Vec<Option<usize>> {
    let mut holders = vec![None; owned];
    for (index, boundary) in stage.flow.boundaries.iter().enumerate().rev() {
        let rows =
            boundary.rows.iter().map(|&row| row as usize).filter(|&row| row < owned && is_open(surface, boundary, row));
        rows.for_each(|row| holders[row] = Some(index));
    }
    holders
}

/// Returns the rate in through each boundary, and the share of the flow that is not accounted for, unless the water is still.
/// `delivered` has the rate that each inflow achieves.
pub fn flows<B: Backend>(
    surface: &Surface<B>,
    domain: &Domain,
    stage: &Stage,
    delivered: &[f64],
) -> (Vec<f64>, Option<f64>) {
    let (ranks, owned) = (domain.mesh.ranks(), domain.corners().owned_rows());
    let (mut rates, mut gross, mut rounding) = (vec![0.0; delivered.len()], 0.0, 0.0);
    for (row, holder) in
        holders(surface, stage, owned).into_iter().enumerate().filter_map(|(row, own)| Some((row, own?)))
    {
        rates[holder] += surface.residual[row];
        (gross, rounding) = (gross + surface.residual[row].abs(), rounding + surface.conductances[row]);
    }
    ranks.sum(&mut rates);
    rates.iter_mut().zip(delivered).for_each(|(rate, delivered)| *rate += delivered);
    let [gross, rounding] = ranks.sums([gross, STILL * domain.mesh.extent() * rounding]);
    let through = 0.5 * (gross + surface.stored.abs() + delivered.iter().map(|own| own.abs()).sum::<f64>());
    let lost = (rates.iter().sum::<f64>() - surface.stored).abs();
    (rates, (through > rounding).then(|| lost / through))
}

/// Returns the gradient of the head at the centre of a face, and the face's outward normal.
fn gradient_at<B: Backend>(surface: &Surface<B>, domain: &Domain, face: Face) -> [Vec3; 2] {
    let (mesh, cell) = (&domain.mesh, face.cell as usize);
    let (shape, corners) = (mesh.cells.shape(cell).linear(), mesh.cells.corners(cell));
    let slopes = shape.gradients(mean(shape.faces()[face.local as usize].iter().map(|&corner| shape.position(corner))));
    let [a, b, c] = Jacobian::new(shape.dim(), &slopes, &mesh.positions(corners)).inverse();
    let gradient = corners.iter().zip(&slopes).fold([0.0; 3], |sum, (&node, slope)| {
        let head = surface.nodes[domain.corners().row_of_node[node as usize] as usize].head;
        add_scaled(add_scaled(add_scaled(sum, head * slope[0], a), head * slope[1], b), head * slope[2], c)
    });
    let (side, nodes) = face.side(mesh);
    [gradient, face_normal(side, &mesh.positions(&nodes), side.centre())]
}

/// Notes where water leaves through each group, and how near it comes to lifting the ground there.
pub fn measure<B: Backend>(surface: &Surface<B>, model: &Model, stage: &Stage, report: &mut WaterReport) {
    let (domain, mesh, corners) = (&model.domain, &model.domain.mesh, model.domain.corners());
    let (ranks, holders) = (mesh.ranks(), holders(surface, stage, corners.owned_rows()));
    let least = STILL * mesh.extent();
    let leaves = |row: usize| surface.residual[row] < -least * surface.conductances[row];
    let mut is_leaving: Vec<u8> = (0..surface.nodes.len())
        .map(|row| holders.get(row).is_some_and(|own| own.is_some() && leaves(row)).into())
        .collect();
    corners.exchange(&mut is_leaving);
    let rows_of = |face: Face| {
        let (nodes, count) = face.corners(mesh);
        nodes.into_iter().take(count).map(|node| corners.row_of_node[node as usize])
    };
    let mut faces = domain.topology.exposed(mesh, &stage.active);
    faces.retain(|&face| {
        face.is_own(mesh)
            && stage.flow.cells[face.cell as usize]
            && rows_of(face).all(|row| is_leaving[row as usize] > 0)
    });

    let (water, mut piping) = (model.deck.water.as_ref().map_or(0.0, |water| water.unit_weight), None::<(f64, Vec3)>);
    report.exits.clear();
    for (name, _) in stage.flow.by_name(&vec![0.0; stage.flow.boundaries.len()]) {
        let own = || {
            stage
                .flow
                .boundaries
                .iter()
                .filter(|own| own.name == name && !matches!(own.condition, Condition::Inflow(..)))
        };
        let mut gradients = Vec::new();
        for &face in
            faces.iter().filter(|&&face| own().any(|own| rows_of(face).all(|row| own.rows.binary_search(&row).is_ok())))
        {
            let ([gradient, normal], cell) = (gradient_at(surface, domain, face), face.cell as usize);
            let critical = stage.active.spec(&model.deck, cell).unit_weight_saturated / water - 1.0;
            let share = -gradient[domain.up] / critical;
            if critical > 0.0
                && stage.constraints.is_open(mesh, &face.side(mesh))
                && piping.is_none_or(|own| share > own.0)
            {
                piping = Some((
                    share,
                    mean(rows_of(face).map(|row| mesh.points[corners.node_of_row[row as usize] as usize])),
                ));
            }
            gradients.push(-dot(gradient, normal));
        }
        let rows = own().flat_map(|own| &own.rows).filter(|&&row| is_leaving[row as usize] > 0);
        let height = ranks.largest(rows.map(|&row| surface.nodes[row as usize].height + surface.datum));
        report.exits.push(Exit { gradient: ranks.largest(gradients), height, name });
    }
    report.piping = ranks.gather_all(piping).into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|own| own.0 > 0.0);
}
