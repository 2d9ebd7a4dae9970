//! Warns of elements that lock in the flow that the deck asks of them.

use super::domain::Domain;
use crate::deck::Deck;
use crate::element::{Integration, Shape};

pub fn warnings(deck: &Deck, domain: &Domain) -> Vec<String> {
    let flows = || {
        let materials = || deck.materials.iter().filter(|material| material.law.traits.yields);
        deck.stages.iter().flat_map(move |stage| {
            materials().map(move |material| (stage.seeks_collapse(), stage.law_of(&material.law, material).traits))
        })
    };
    let dilates = flows().any(|(_, traits)| traits.dilates);
    let flows_far = flows().any(|(seeks_collapse, traits)| seeks_collapse || !traits.is_frictional);
    let warning = |shape: Shape| match shape {
        Shape::Quad4 | Shape::Hex8 if dilates && deck.mesh.integration == Integration::Auto => Some(format!(
            "{} cells lock in flow that dilates, and can then overstate the strength by half or more; \
             remove `order = 1`",
            shape.name()
        )),
        Shape::Tet10 if flows_far && deck.mesh.integration == Integration::Full => Some(
            "tet10 cells can lock in plastic flow, most of all in undrained clay on a coarse mesh, and then overstate \
             the strength; remove `integration = \"full\"`"
                .into(),
        ),
        _ => None,
    };
    domain.elements.iter().filter_map(|(element, _)| warning(element.shape)).collect()
}
