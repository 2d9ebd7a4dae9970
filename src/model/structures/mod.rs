//! Plates, geogrids, anchors, bolts, piles and interfaces.
//!
//! [`attach`] gives the whole mesh their nodes and links: `sheets` finds the faces that they lie on, the mesh is split, and
//! `bars` are laid in its cells. Each rank then makes the `elements` of its own links, and `stages` says which are there.

mod bars;
mod carriers;
mod elements;
mod grips;
mod layout;
mod sheets;
pub mod stages;
mod strength;
pub mod water;

use std::ops::Range;

pub use carriers::Carriers;
pub use layout::attach;
pub use strength::{Weakening, strengths};

use super::domain::Domain;
use super::makeup::Makeup;
use crate::element::{Shape, interpolate};
use crate::mesh::{Form, Link, Mesh};
use crate::structure::contact::{ContactPoint, touches};
use crate::structure::{Element, Geometry};
use crate::tensor::{Vec3, Voigt, components, dot};

/// The element of each of the mesh's links.
pub struct Structures {
    pub elements: Vec<Element>,
    /// How many times stiffer than usual the deck makes each element.
    pub excess: Vec<f64>,
    /// Where each element's state starts in the history. The last entry is the length of them all.
    starts: Vec<usize>,
    /// Whether any link has each node. It is empty in a model with no structures.
    is_linked: Vec<bool>,
    /// The number of structures in the deck.
    pub count: usize,
}

impl Structures {
    pub fn state(&self, link: usize) -> Range<usize> {
        self.starts[link]..self.starts[link + 1]
    }

    pub fn state_len(&self) -> usize {
        self.starts[self.elements.len()]
    }
}

impl Domain {
    pub fn is_linked(&self, node: usize) -> bool {
        self.structures.is_linked.get(node) == Some(&true)
    }

    /// Yields the links that are there, each with its place.
    pub fn links<'a>(&'a self, active: &'a Makeup) -> impl Iterator<Item = (usize, &'a Link)> + Clone {
        self.mesh.links.list.iter().enumerate().filter(|own| active.links[own.0])
    }

    /// Returns the integration points of a contact, and none for any other link.
    pub fn touches(&self, link: &Link) -> Vec<ContactPoint> {
        let Form::Contact { shape, .. } = link.form else { return Vec::new() };
        let positions = &self.mesh.positions(&link.nodes[..shape.nodes()]);
        touches(&Geometry { dim: self.dim(), is_axisymmetric: self.is_axisymmetric(), shape, positions, arm: None })
    }
}

/// Returns the reference coordinates in the cell on one `side` of a contact, given those in its face.
fn in_cell(mesh: &Mesh, link: &Link, shape: Shape, side: usize, at: Vec3) -> Vec3 {
    let cell = link.faces[side].cell as usize;
    let corner = |node: &u32| mesh.cells.nodes(cell).iter().position(|own| own == node).expect("a face is its cell's");
    let corners = link.nodes[side * shape.nodes()..][..shape.corners()].iter().map(corner);
    interpolate(&shape.linear().values(at), &corners.map(|a| mesh.cells.shape(cell).position(a)).collect::<Vec<_>>())
}

/// Returns the state in which each interface carries the initial `stress` of the ground beside it.
/// `is_porous` says of a cell whether that stress is effective, as an interface's is.
pub fn initial_state(domain: &Domain, active: &Makeup, stress: &[f64], is_porous: impl Fn(usize) -> bool) -> Vec<f64> {
    let (mut state, dim, width) = (vec![0.0; domain.structures.state_len()], domain.dim(), components(domain.dim()));
    for (index, link) in domain.links(active) {
        let Form::Contact { shape, .. } = link.form else { continue };
        let side = link.cells().position(&is_porous).unwrap_or(0);
        let (cell, own) = (link.faces[side].cell as usize, &mut state[domain.structures.state(index)]);
        let (block, rows) = (domain.block_of(cell), domain.structures.elements[index].strains.nrows());
        for (q, touch) in domain.touches(link).iter().enumerate() {
            let mut s: Voigt = [0.0; 6];
            for (point, weight) in
                block.points(cell).zip(block.element.recovery(in_cell(&domain.mesh, link, shape, side, touch.at)))
            {
                (0..width).for_each(|k| s[k] += weight * stress[point * width + k]);
            }
            let traction =
                [[s[0], s[3], s[5]], [s[3], s[1], s[4]], [s[5], s[4], s[2]]].map(|row| dot(row, touch.axes[0]));
            (0..dim).for_each(|i| own[q * dim + i] = dot(traction, touch.axes[i]));
            own[rows + q * dim + 1] = own[q * dim];
        }
    }
    state
}
