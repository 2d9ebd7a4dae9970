//! What the ground is made of in one stage.

use std::sync::Arc;

use super::domain::Domain;
use crate::deck::{Deck, MaterialSpec};
use crate::material::Material;

/// Which cells are there, and of what material. It reads as the list of the first.
#[derive(Clone, Default, PartialEq)]
pub struct Makeup {
    pub is_there: Vec<bool>,
    /// The place of each cell's material in the deck.
    pub materials: Arc<Vec<u32>>,
}

impl std::ops::Deref for Makeup {
    type Target = [bool];

    fn deref(&self) -> &[bool] {
        &self.is_there
    }
}

impl Makeup {
    /// Returns all of the ground, with its first materials.
    pub fn whole(domain: &Domain) -> Self {
        Self { is_there: vec![true; domain.mesh.cells.len()], materials: domain.first_materials.clone() }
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
