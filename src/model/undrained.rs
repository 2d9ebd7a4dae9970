//! What a deck may not ask of undrained ground, and what its author should know.

use super::constraints::Constraints;
use super::flow::{FlowPlan, Ground};
use super::pieces;
use crate::deck::{Deck, InitialStress, Kind, MaterialSpec, StageSpec};
use crate::error::Result;
use crate::tensor::{Vec3, add_scaled, dot, norm, sub};

/// A sum below this share of its terms is rounding.
const ROUNDING: f64 = 1e-8;

pub fn warnings(deck: &Deck) -> Vec<String> {
    let mut warnings = Vec::new();
    let has_modulus = deck.water.as_ref().is_some_and(|water| water.bulk_modulus.is_some());
    let water = deck.water.as_ref().map_or(0.0, |water| water.unit_weight);
    let floats =
        |own: &&MaterialSpec| own.law.traits.yields && own.unit_weight > 0.0 && own.unit_weight_saturated < water;
    warnings.extend(deck.materials.iter().filter(floats).map(|own| {
        format!(
            "`{}` is lighter than water when it is saturated; give its whole weight there, and not the buoyant one",
            own.name.text
        )
    }));
    for material in deck.materials.iter().filter(|material| material.is_undrained()) {
        let name = &material.name.text;
        if material.law.traits.dilates && material.law.traits.is_frictional {
            warnings.push(format!(
                "`{name}` is undrained and dilates, so under load its suction, and with it its strength, grows without \
                 limit; set its dilation to 0, as collapse stages do"
            ));
        }
        if has_modulus && material.porosity.is_none() {
            warnings.push(format!("`{name}` has no `porosity`, so its water is incompressible despite `bulk_modulus`"));
        }
        let searches = deck
            .stages
            .iter()
            .skip_while(|stage| stage.remove.is_empty())
            .skip_while(|stage| stage.kind != Kind::Consolidation);
        let searches: Vec<&StageSpec> = searches.filter(|stage| stage.seeks_collapse()).collect();
        if let Some(last) = searches
            .last()
            .filter(|_| material.law.traits.is_frictional && searches.iter().all(|own| !own.water.is_drained))
        {
            warnings.push(format!(
                "`{}` takes `{name}` as undrained, but ground that was dug is usually weaker when it fails drained; \
                 for the long term, add a search with drainage = \"drained\"",
                last.name
            ));
        }
        let first = &deck.stages[0];
        let is_heavy = material.unit_weight_saturated > 0.0 && first.gravity != Some(0.0);
        if is_heavy
            && deck.initial.stress == InitialStress::None
            && !first.water.is_drained
            && material.law.traits.is_frictional
        {
            warnings.push(format!(
                "the water of `{name}` carries its weight in the first stage, which leaves it almost no effective stress; \
                 write drainage = \"drained\" in that stage, or stress = \"k0\" under [initial]"
            ));
        }
    }
    warnings
}

/// Refuses a prescribed movement that changes the volume of ground whose water can neither shrink nor leave.
pub fn refuse_sealed(
    ground: &Ground,
    spec: &StageSpec,
    flow: &FlowPlan,
    constraints: &Constraints,
    movement: &[(u32, Vec3)],
) -> Result<()> {
    let (domain, mesh, ranks) = (ground.domain, &ground.domain.mesh, ground.groups.ranks);
    if spec.water.is_drained || !ground.deck.has_undrained_ground() || ranks.all(movement.is_empty()) {
        return Ok(());
    }
    let cells = ground.cells(MaterialSpec::is_undrained);
    // The gain in each cell's volume as each of its nodes moves.
    let mut gains = vec![[0.0; 3]; mesh.cells.connectivity().len()];
    domain.for_cells(
        &mut gains,
        |element| element.shape.nodes(),
        |_, kinematics, gains| {
            for (q, &weight) in kinematics.weights[..kinematics.element.points()].iter().enumerate() {
                for (gain, gradient) in gains.iter_mut().zip(kinematics.gradients(q)) {
                    *gain = add_scaled(*gain, weight, gradient.force(&[1.0, 1.0, 1.0, 0.0, 0.0, 0.0]));
                }
            }
        },
    );
    let can_give = |&cell: &usize| {
        let is_drained =
            |&node: &u32| flow.is_drained.get(domain.corners().row_of_node[node as usize] as usize) == Some(&true);
        ground.material(cell).storage > 0.0 || mesh.cells.corners(cell).iter().any(is_drained)
    };
    for piece in pieces::find(domain, &cells, &Default::default())
        .into_iter()
        .filter(|piece| !ranks.any(piece.iter().any(can_give)))
    {
        let mut of_node = vec![[0.0; 3]; mesh.points.len()];
        for &cell in &piece {
            for (&node, &gain) in mesh.cells.nodes(cell).iter().zip(&gains[mesh.cells.offset(cell)..]) {
                of_node[node as usize] = add_scaled(of_node[node as usize], 1.0, gain);
            }
        }
        let owned = || of_node[..mesh.owned_nodes()].iter().enumerate();
        let changes = || movement.iter().map(|&(node, by)| (of_node[node as usize], by));
        let [free, whole, change, scale] = ranks.sums([
            owned().map(|(node, &gain)| norm(sub(gain, constraints.held_part(node, gain)))).sum(),
            owned().map(|(_, &gain)| norm(gain)).sum(),
            changes().map(|(gain, by)| dot(gain, by)).sum(),
            changes().map(|(gain, by)| norm(gain) * norm(by)).sum(),
        ]);
        if free <= ROUNDING * whole && change.abs() > ROUNDING * scale {
            let message = format!(
                "the stage `{}` changes the volume of a sealed body: the undrained ground of {} is held on every side",
                spec.name,
                ground.locate(&piece)
            );
            return Err(spec.place.error(message).remedy(
                "free a side, let it drain in a consolidation stage, or give it a `porosity` and the water a `bulk_modulus`",
            ));
        }
    }
    Ok(())
}
