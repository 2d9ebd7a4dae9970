//! The history of ground whose material a stage changes.

use super::loading::Loading;
use super::solution::Solution;
use crate::backend::Backend;
use crate::element::kinematics::Kinematics;
use crate::error::Result;
use crate::material::{Points, plastic_width};
use crate::model::Site;
use crate::tensor::components;

/// Starts each new material from the stress that its ground has, and with no plastic strain. It is collective.
pub fn renew<B: Backend>(solution: &mut Solution<B>, loading: &Loading<B>) -> Result<()> {
    let (model, now) = (loading.model, &loading.stage.active);
    if loading.stage.spec.materials.is_empty() {
        return Ok(());
    }
    let (deck, domain, (before, water), mut state) =
        (&model.deck, &model.domain, model.before(loading.index), solution.download()?);
    let (dim, up, widths) =
        (domain.dim(), domain.up, [components(domain.dim()), plastic_width(domain.dim()), domain.internal_width()]);
    let excess = domain.dofs.excess().map(|field| &state.displacement[field.dofs.clone()]);
    for block in &domain.blocks {
        let mut kinematics = Kinematics::new(&block.element);
        for cell in block.cells.clone().filter(|&cell| now[cell] && before.material(cell) != now.material(cell)) {
            kinematics.place(&domain.mesh.positions(domain.mesh.cells.nodes(cell)));
            let (points, [stress, plastic, internal]) = (block.points(cell), state.history.arrays_mut());
            let rows = |width: usize| points.start * width..points.end * width;
            let (stress, plastic, internal) =
                (&mut stress[rows(widths[0])], &mut plastic[rows(widths[1])], &mut internal[rows(widths[2])]);
            // Ground whose pores are closed takes over the pressure that was in them, so its total stress stays.
            if before[cell] && !now.spec(deck, cell).is_porous() {
                for (point, stress) in stress.chunks_exact_mut(widths[0]).enumerate() {
                    let site = Site::at_point(cell, &kinematics, point);
                    let own = excess
                        .filter(|_| before.spec(deck, cell).is_undrained())
                        .map_or(0.0, |own| site.interpolate(domain, own));
                    let pressure = water.at(domain, &loading.heads, site) + own;
                    stress[..3].iter_mut().for_each(|normal| *normal -= pressure);
                }
            }
            plastic.fill(0.0);
            internal.fill(0.0);
            let (positions, internal_width) = (&kinematics.positions[..points.len()], widths[2]);
            now.law(domain, cell).initialize(Points { dim, up, positions, stress, plastic, internal, internal_width });
        }
    }
    solution.upload(&state)
}
