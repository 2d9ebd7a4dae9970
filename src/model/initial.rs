//! The state of the ground before the first stage.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::domain::Domain;
use super::makeup::Makeup;
use super::overburden::Overburden;
use crate::deck::{Deck, InitialStress};
use crate::element::MAX_POINTS;
use crate::material::{Points, plastic_width};
use crate::sparse::split_by;
use crate::tensor::{Vec3, Voigt, components};

/// The parts of [`super::History`] that need not start from zero.
pub struct InitialState {
    pub stress: Vec<f64>,
    pub internal: Vec<f64>,
    pub links: Vec<f64>,
}

/// Each law returns a stress outside its yield surface to it; the first stage then restores equilibrium.
pub fn state(deck: &Deck, domain: &Domain, active: &Makeup, warnings: &mut Vec<String>) -> Option<InitialState> {
    let internal_width = domain.internal_width();
    let overburden = match deck.initial.stress {
        InitialStress::None if internal_width == 0 => return None,
        InitialStress::None | InitialStress::Uniform(_) => None,
        InitialStress::K0 => {
            Some(Overburden::new(deck, domain, active, deck.water.as_ref().and_then(|own| own.table.clone())))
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
    let stress_at = |material: usize, at: Vec3| -> Voigt {
        match (&overburden, deck.initial.stress) {
            (Some(overburden), _) => {
                let spec = &deck.materials[material];
                let ratio = spec.ru.or((!spec.is_porous()).then_some(0.0));
                let (vertical, k0) = (
                    -ratio.map_or_else(|| overburden.at(at), |ratio| (1.0 - ratio) * overburden.total_at(at)),
                    spec.k0,
                );
                std::array::from_fn(|k| [k0 * vertical, 0.0, vertical][if k == deck.up { 2 } else { k / 3 }])
            }
            (None, InitialStress::Uniform(stress)) => stress,
            _ => [0.0; 6],
        }
    };
    let (mut stress, mut internal) = (vec![0.0; domain.points * width], vec![0.0; domain.points * internal_width]);
    let counts = || (0..active.len()).map(|cell| domain.block_of(cell).element.points());
    let mut cells: Vec<_> = split_by(&mut stress, counts().map(|count| count * width))
        .into_iter()
        .zip(split_by(&mut internal, counts().map(|count| count * internal_width)))
        .collect();
    domain.for_cells(
        &mut cells,
        |_| 1,
        |cell, kinematics, own| {
            let ((stress, internal), material) = (&mut own[0], active.material(cell));
            let positions = &kinematics.positions[..kinematics.element.points()];
            if active[cell] {
                for (stored, &at) in stress.chunks_exact_mut(width).zip(positions) {
                    stored.copy_from_slice(&stress_at(material, at)[..width]);
                }
                let (dim, plastic) = (domain.dim(), &mut [0.0; MAX_POINTS * plastic_width(3)][..]);
                let points =
                    Points { dim, up: deck.up, positions, stress: &mut **stress, plastic, internal, internal_width };
                let moved = domain.materials[material].initialize(points);
                if moved > 0 && domain.mesh.owns_cell(cell) {
                    outside[material].fetch_add(moved, Relaxed);
                }
            }
        },
    );
    let outside = outside.into_iter().map(|count| domain.mesh.ranks().count(count.into_inner()));
    for (material, count) in deck.materials.iter().zip(outside).filter(|(_, count)| *count > 0) {
        warnings.push(format!(
            "the initial stress starts outside the yield surface at {count} points of `{}`; \
             it is returned to the surface, and the first stage releases the difference",
            material.name.text
        ));
    }
    let links = super::structures::initial_state(domain, active, &stress, |cell| active.spec(deck, cell).is_porous());
    Some(InitialState { stress, internal, links })
}
