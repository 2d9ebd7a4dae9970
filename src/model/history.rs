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
    /// The state of each element of a structure, end to end. It is not among the arrays.
    pub links: V,
}

impl<V> History<V> {
    pub fn arrays(&self) -> [&V; 3] {
        [&self.stress, &self.plastic, &self.internal]
    }

    pub fn arrays_mut(&mut self) -> [&mut V; 3] {
        [&mut self.stress, &mut self.plastic, &mut self.internal]
    }

    /// Calls `copy` with each part of this history and the same of another.
    pub fn copy_to<W, E>(&self, other: &mut History<W>, copy: impl Fn(&V, &mut W) -> Result<(), E>) -> Result<(), E> {
        copy(&self.links, &mut other.links)?;
        self.arrays().into_iter().zip(other.arrays_mut()).try_for_each(|(from, to)| copy(from, to))
    }

    pub fn try_map<W, E>(&self, convert: impl Fn(&V) -> Result<W, E>) -> Result<History<W>, E> {
        Ok(History {
            stress: convert(&self.stress)?,
            plastic: convert(&self.plastic)?,
            internal: convert(&self.internal)?,
            links: convert(&self.links)?,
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
            links: 0,
        }
    }

    /// How many numbers each part has in all.
    pub fn lengths(domain: &Domain) -> Self {
        let [stress, plastic, internal] = Self::widths(domain).arrays().map(|width| width * domain.points);
        Self { stress, plastic, internal, links: domain.structures.state_len() }
    }
}
