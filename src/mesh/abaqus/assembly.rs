//! Places the instances of parts, and gives their nodes and elements one numbering.

use nalgebra::{Isometry3, Point3};
use rustc_hash::FxHashMap;

use super::scope::Scope;
use super::types;
use crate::element::Shape;
use crate::error::{Error, Result};
use crate::mesh::builder::Builder;

/// An element as the file has it, before any is turned the right way out.
pub struct Cell {
    /// The element's shape, or `None` if it is no part of the mesh.
    pub shape: Option<Shape>,
    /// The element's index among those of its dimension.
    pub index: u32,
    /// The offset of the element's nodes in the assembly's connectivity.
    start: usize,
}

/// The index of each label of one instance, or of the file's own nodes and elements.
#[derive(Default)]
pub struct Labels {
    pub nodes: FxHashMap<u64, u32>,
    pub cells: FxHashMap<u64, u32>,
}

/// The nodes and elements of every instance, in global coordinates.
#[derive(Default)]
pub struct Assembly {
    /// The dimension of the solid cells.
    pub dim: usize,
    pub builder: Builder,
    pub cells: Vec<Cell>,
    connectivity: Vec<u32>,
    /// The labels of each instance, by its name in capitals. The file's own are under the empty name.
    pub labels: FxHashMap<String, Labels>,
}

impl Assembly {
    pub fn new(dim: usize) -> Self {
        Self { dim, ..Self::default() }
    }

    pub fn place(&mut self, file: &str, name: &str, scopes: &[&Scope], placement: &Isometry3<f64>) -> Result<()> {
        let mut labels = Labels::default();
        let within = if name.is_empty() { String::new() } else { format!(" of `{name}`") };
        for &(label, point) in scopes.iter().flat_map(|scope| &scope.nodes) {
            if labels.nodes.insert(label, self.builder.points.len() as u32).is_some() {
                return Err(Error::input(format!("{file}: node {label}{within} is defined twice"))
                    .remedy("give each node its own label"));
            }
            self.builder.points.push((placement * Point3::from(point)).into());
        }
        for block in scopes.iter().flat_map(|scope| &scope.elements) {
            let shape = block.kind.shape();
            for record in block.records() {
                let (label, listed) = (record[0], &record[1..]);
                if labels.cells.insert(label, self.cells.len() as u32).is_some() {
                    return Err(block.at.error(format!("element {label}{within} is defined twice")));
                }
                let start = self.connectivity.len();
                for a in 0..listed.len() {
                    let node = listed[shape.and_then(|shape| types::order(shape).get(a).copied()).unwrap_or(a)];
                    let missing = || {
                        block
                            .at
                            .error(format!("element {label}{within} uses node {node}, which the file does not define"))
                    };
                    self.connectivity.push(*labels.nodes.get(&node).ok_or_else(missing)?);
                }
                let added = shape.map(|shape| self.builder.add_cell(label, shape, &self.connectivity[start..], false));
                self.cells.push(Cell {
                    shape,
                    index: added.transpose().map_err(|message| block.at.error(message))?.unwrap_or(0),
                    start,
                });
            }
        }
        self.labels.insert(name.to_uppercase(), labels);
        Ok(())
    }

    pub fn nodes(&self, cell: &Cell) -> &[u32] {
        &self.connectivity[cell.start..][..cell.shape.map_or(0, Shape::nodes)]
    }
}
