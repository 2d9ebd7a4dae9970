//! The strength of each point of an interface, as a stage has it.

use crate::deck::{Deck, InterfaceStrength, Member};
use crate::material::{Flow, Material, Pores};
use crate::mesh::{Form, Link};
use crate::model::domain::Domain;
use crate::model::makeup::Makeup;
use crate::structure::Coulomb;

/// What a stage does to the strength of the ground.
#[derive(Clone, Copy)]
pub struct Weakening<'a> {
    /// The materials as the stage has them.
    pub materials: &'a [Material],
    /// What strength is divided by.
    pub reduction: f64,
}

fn tangent(sine: f64) -> f64 {
    sine / (1.0 - sine * sine).sqrt()
}

/// Returns the cohesion of a material at a height, and the tangents of its friction and its dilation.
fn coulomb(material: &Material, height: f64) -> [f64; 3] {
    let (line, depth) = (material.traits.envelope, (material.setting.datum - height).max(0.0));
    let cohesion = (line.strength + line.gradient * depth) / (1.0 - line.sin_friction.powi(2)).sqrt();
    [cohesion.max(0.0), tangent(line.sin_friction), tangent(line.sin_dilation)]
}

/// Returns the strength of each point of a link, if that is a contact. Until its interface and its plate are there, it holds fast.
pub fn strengths(deck: &Deck, domain: &Domain, active: &Makeup, link: &Link, stage: Weakening) -> Option<Vec<Coulomb>> {
    let (Form::Contact { sheets, .. }, Member::Interface(interface)) =
        (&link.form, &deck.structures[link.structure].member)
    else {
        return None;
    };
    let sides = || link.cells().map(|cell| (&stage.materials[active.material(cell)], active.law(domain, cell)));
    let is_sealed = sides().any(|(now, _)| now.setting.pores == Pores::Sealed && now.setting.never_dilates);
    let is_associated = sides().all(|(now, _)| now.setting.flow != Flow::NonAssociated || now.setting.is_normal);
    let is_there =
        active.structures[link.structure] && (sheets.is_empty() || sheets.iter().any(|&own| active.structures[own]));
    let divisor = if interface.reduce { stage.reduction } else { 1.0 };
    let of_point = |height: f64| {
        let typical = |written: &Material| {
            let [cohesion, friction, _] = coulomb(written, height);
            cohesion + 0.25 * written.setting.stress * friction
        };
        let weakest = sides().filter(|own| own.1.traits.yields).min_by(|a, b| typical(a.1).total_cmp(&typical(b.1)));
        let [cohesion, friction, dilation] = match (interface.grip, weakest) {
            _ if !is_there => return Coulomb::ENDLESS,
            (InterfaceStrength::Share(0.0), _) => [0.0; 3],
            (InterfaceStrength::Share(share), Some((now, _))) => coulomb(now, height).map(|own| share * own),
            (InterfaceStrength::Share(_), None) => return Coulomb::ENDLESS,
            (InterfaceStrength::Own { cohesion, friction, dilation }, _) => {
                let ground = weakest.map(|(_, written)| coulomb(written, height)).filter(|own| own[1] > 0.0);
                let friction = friction.to_radians().tan();
                let written =
                    dilation.map_or(friction * ground.map_or(0.0, |own| own[2] / own[1]), |own| own.to_radians().tan());
                [cohesion, friction, if is_associated { friction } else { written }].map(|own| own / divisor)
            }
        };
        Coulomb { cohesion, friction, dilation, cutoff: interface.cutoff / divisor, is_sealed }
    };
    Some(domain.touches(link).iter().map(|touch| of_point(touch.position[domain.up])).collect())
}
