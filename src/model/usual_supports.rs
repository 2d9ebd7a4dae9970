//! The supports of drawn or surveyed ground whose deck gives none.

use super::groups::Groups;
use crate::deck::{Deck, Ends, Hold, MeshSource, Name, Support};
use crate::mesh::drawing::UNDERSIDE;
use crate::tensor::AXIS_NAMES;

/// Fixes the base, and puts each upright side that the ground has on rollers, as a plane of symmetry.
pub fn find(deck: &Deck, groups: &Groups) -> Vec<(Name, Support)> {
    let (dim, name) = (deck.analysis.dim(), |text: String| Name { text, place: deck.mesh.place.clone() });
    let (fixed, exists) = (Hold::Axes([true, true, dim == 3]), |name: &Name| groups.nodes(name).is_ok());
    let (underside, swept) = match &deck.mesh.source {
        MeshSource::Drawing(drawing) => {
            (Some(name(UNDERSIDE.into())), drawing.extrusion.as_ref().map(|own| own.axis()))
        }
        _ => (None, None),
    };
    let mut supports = Vec::new();
    for axis in (0..dim).filter(|&axis| axis != deck.up) {
        let hold = if swept == Some(axis) && deck.mesh.ends == Ends::Fixed {
            fixed
        } else {
            Hold::Axes([0, 1, 2].map(|own| own == axis))
        };
        let sides = ["min", "max"].map(|end| name(format!("{}{end}", AXIS_NAMES[axis])));
        supports.extend(
            sides
                .into_iter()
                .filter(exists)
                .map(|side| (side, Support { hold, rotations: [0, 1, 2].map(|own| own != axis) })),
        );
    }
    supports
        .push((underside.filter(exists).unwrap_or_else(|| name(format!("{}min", AXIS_NAMES[deck.up]))), fixed.into()));
    supports
}
