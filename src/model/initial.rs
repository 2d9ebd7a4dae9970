//! The stress before the first stage.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::body_force::PorePressure;
use super::domain::Domain;
use super::overburden::Overburden;
use crate::deck::{Deck, InitialStress};
use crate::material::{Mode, Point};
use crate::tensor::{Voigt, components};

/// Stress outside the yield surface is returned to it; the first stage then restores equilibrium.
pub fn stress(deck: &Deck, domain: &Domain, active: &[bool], warnings: &mut Vec<String>) -> Option<Vec<f64>> {
    let overburden = match deck.initial.stress {
        InitialStress::None => return None,
        InitialStress::Uniform(_) => None,
        InitialStress::K0 => {
            let water = PorePressure::new(deck, deck.water.as_ref().and_then(|water| water.table.clone()), 1.0);
            Some(Overburden::new(deck, domain, active, water))
        }
    };
    if overburden.as_ref().is_some_and(|overburden| !overburden.is_level) {
        warnings.push(
            "K0 stress is out of balance under a slope, inclined layers or an inclined water table; \
             the first stage releases the difference"
                .into(),
        );
    }
    let width = components(domain.dim());
    let outside: Vec<AtomicUsize> = deck.materials.iter().map(|_| AtomicUsize::new(0)).collect();
    let mut stresses = vec![0.0; domain.points * width];
    domain.for_cells(
        &mut stresses,
        |element| element.points() * width,
        |cell, kinematics, stresses| {
            let material = domain.cell_materials[cell] as usize;
            for (stored, at) in stresses.chunks_exact_mut(width).zip(kinematics.positions).filter(|_| active[cell]) {
                let stress: Voigt = match (&overburden, deck.initial.stress) {
                    (Some(overburden), _) => {
                        let vertical = -overburden.at(at);
                        std::array::from_fn(|k| {
                            if k == deck.up {
                                vertical
                            } else if k < 3 {
                                deck.materials[material].k0 * vertical
                            } else {
                                0.0
                            }
                        })
                    }
                    (None, InitialStress::Uniform(stress)) => stress,
                    _ => [0.0; 6],
                };
                let point = Point { stress, equivalent_plastic_strain: 0.0, height: at[deck.up] };
                let update = domain.materials[material].update(&point, &[0.0; 6], true);
                if update.mode() != Mode::Elastic {
                    outside[material].fetch_add(1, Relaxed);
                }
                stored.copy_from_slice(&update.stress[..width]);
            }
        },
    );
    for (material, count) in deck.materials.iter().zip(outside).filter(|(_, count)| count.load(Relaxed) > 0) {
        warnings.push(format!(
            "the initial stress starts outside the yield surface at {} points of `{}`; \
             it is returned to the surface, and the first stage releases the difference",
            count.into_inner(),
            material.name.text
        ));
    }
    Some(stresses)
}
