//! The movement of a stage that an engineer would quote.
//!
//! Sand with no confinement, as beside the edge of a load, lets a few nodes run far ahead of the ground around them.
//! Strains there are no longer small, and those nodes say nothing of how the ground moves.

use super::equilibrium::Equilibrium;
use crate::backend::Backend;
use crate::error::Result;
use crate::material::plastic_width;
use crate::model::Stage;
use crate::tensor::{components, norm, padded};

/// Frictional ground is loose where its equivalent plastic strain has passed this, unless that comes of compaction.
const LOOSE: f64 = 0.05;
/// Loose nodes are left out only if they move this many times as far as any other.
const APART: f64 = 1.5;

/// Returns the furthest that any node but a loose one has moved in a completed load stage, given the `furthest` of all.
pub fn firm_movement<B: Backend>(problem: &mut Equilibrium<B>, stage: &Stage, furthest: f64) -> Result<f64> {
    let (backend, domain, dim) = (problem.backend, problem.domain, problem.domain.dim());
    let (plastic, width, column) = (&problem.solution.history.plastic, plastic_width(dim), components(dim));
    if backend.max_norm_of(plastic, width, column..column + 1, domain.at_points(width))? <= LOOSE {
        return Ok(furthest);
    }
    let records = backend.download(plastic)?;
    let has_flowed = |point: usize| {
        let record = &records[point * width..];
        record[column] > LOOSE && record[..3].iter().sum::<f64>() > -0.5 * record[column]
    };
    let is_loose = |&cell: &u32| {
        let traits = stage.active.law(domain, cell as usize).traits;
        (traits.is_frictional || traits.cracks) && domain.block_of(cell as usize).points(cell as usize).any(has_flowed)
    };
    problem.solution.moved_in_stage(&mut problem.direction)?;
    let moved = backend.download(&problem.direction)?;
    let firm = (0..domain.mesh.owned_nodes())
        .filter(|&node| stage.present[node] && !domain.topology.node_cells.row(node).iter().any(is_loose))
        .map(|node| norm(padded(&moved[node * dim..][..dim])));
    let (count, firm) = firm.fold((0, 0.0), |(count, most): (usize, f64), moved| (count + 1, most.max(moved)));
    let firm = stage.movement.iter().fold(firm, |most, &(_, prescribed)| most.max(norm(prescribed)));
    let (count, firm) = (domain.mesh.ranks().count(count), domain.mesh.ranks().max(firm));
    // Where most of the ground has flowed, as in a soil test, that flow is the result.
    let is_rare = 2 * dim * count > stage.unknowns;
    Ok(if is_rare && furthest > APART * firm { firm } else { furthest })
}
