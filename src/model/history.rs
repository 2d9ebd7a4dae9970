//! What the ground remembers at each integration point.

use super::domain::Domain;
use crate::material::plastic_width;
use crate::tensor::components;

/// The history of every point, on the host or on a back end. Each array has one row for each point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History<V = Vec<f64>> {
    pub stress: V,
    /// See [`plastic_width`].
    pub plastic: V,
    /// The state variables that the point's law has of its own, and then any pressure of the point's own.
    pub internal: V,
}

impl<V> History<V> {
    pub fn arrays(&self) -> [&V; 3] {
        [&self.stress, &self.plastic, &self.internal]
    }

    pub fn arrays_mut(&mut self) -> [&mut V; 3] {
        [&mut self.stress, &mut self.plastic, &mut self.internal]
    }

    pub fn try_map<W, E>(&self, convert: impl Fn(&V) -> Result<W, E>) -> Result<History<W>, E> {
        Ok(History {
            stress: convert(&self.stress)?,
            plastic: convert(&self.plastic)?,
            internal: convert(&self.internal)?,
        })
    }
}

impl History<usize> {
    /// How many numbers each array has for each point.
    pub fn widths(domain: &Domain) -> Self {
        Self {
            stress: components(domain.dim()),
            plastic: plastic_width(domain.dim()),
            internal: domain.internal_width(),
        }
    }
}
