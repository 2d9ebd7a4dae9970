//! The cells as VTK is given them.
//!
//! VTK 9.3 takes its own wedges inside out, where 9.7 does not, and cannot measure its cells of 18 and 27 nodes.
//! Lagrange cells mean the same in both, and have our order of nodes. But no Lagrange wedge has 15 nodes, so ours
//! gains a point in the middle of each quadrilateral face, which changes neither its shape nor any field.

use super::fields::View;
use crate::element::Shape::{self, *};
use crate::model::Domain;

/// Returns VTK's number for a shape.
fn cell_type(shape: Shape) -> u8 {
    match shape {
        Point => 1,
        Line2 => 3,
        Line3 => 21,
        Tri3 => 5,
        Tri6 => 22,
        Quad4 => 9,
        Quad8 => 23,
        Quad9 => 28,
        Tet4 => 10,
        Tet10 => 24,
        Hex8 => 12,
        Hex20 => 25,
        Hex27 => 72,
        Wedge6 | Wedge15 | Wedge18 => 73,
    }
}

/// The three arrays that describe the cells of an unstructured grid.
pub struct Cells {
    pub connectivity: Vec<i64>,
    pub offsets: Vec<i64>,
    pub types: Vec<u8>,
}

impl Cells {
    pub fn new(domain: &Domain, view: &View) -> Self {
        let (cells, mut added) = (&domain.mesh.cells, view.centres.of_wedges.iter());
        let (mut connectivity, mut offsets, mut types) = (Vec::new(), vec![0], Vec::new());
        for cell in view.cells.iter().map(|&cell| cell as usize) {
            let shape = cells.shape(cell);
            connectivity.extend(cells.nodes(cell).iter().map(|&node| view.point(domain, cell, node) as i64));
            if shape == Wedge15 {
                connectivity.extend(added.next().expect("points for each wedge").map(|point| point as i64));
            }
            offsets.push(connectivity.len() as i64);
            types.push(cell_type(shape));
        }
        Self { connectivity, offsets, types }
    }
}
