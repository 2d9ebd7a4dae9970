//! What the ground is made of in one stage.

use std::sync::Arc;

use super::domain::Domain;
use crate::deck::{Deck, MaterialSpec};
use crate::material::Material;

/// Which cells and structures are there, and of what material. It dereferences to `is_there`, the flags of the cells.
#[derive(Clone, Default, PartialEq)]
pub struct Makeup {
    pub is_there: Vec<bool>,
    /// The place of each cell's material in the deck.
    pub materials: Arc<Vec<u32>>,
    /// Whether each of the deck's structures is there, and each of the mesh's links.
    /// A seam counts as there if water crosses it.
    pub structures: Vec<bool>,
    pub links: Vec<bool>,
    /// The anchors that are being prestressed, each with its force.
    pub jacks: Vec<(usize, f64)>,
}

impl std::ops::Deref for Makeup {
    type Target = [bool];

    fn deref(&self) -> &[bool] {
        &self.is_there
    }
}

impl Makeup {
    /// Returns all of the ground and its structures, with its first materials.
    pub fn whole(domain: &Domain) -> Self {
        Self {
            is_there: vec![true; domain.mesh.cells.len()],
            materials: domain.first_materials.clone(),
            structures: vec![true; domain.structures.count],
            links: vec![true; domain.mesh.links.list.len()],
            jacks: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn material(&self, cell: usize) -> usize {
        self.materials[cell] as usize
    }

    pub fn spec<'a>(&self, deck: &'a Deck, cell: usize) -> &'a MaterialSpec {
        &deck.materials[self.material(cell)]
    }

    pub fn law<'a>(&self, domain: &'a Domain, cell: usize) -> &'a Material {
        &domain.materials[self.material(cell)]
    }
}
