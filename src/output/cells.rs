//! The cells as VTK is given them.
//!
//! VTK 9.3 takes its own wedges inside out, where 9.7 does not, and cannot measure its cells of 18 and 27 nodes.
//! Lagrange cells mean the same in both, and have our order of nodes. But no Lagrange wedge has 15 nodes, so ours
//! gains a point in the middle of each quadrilateral face, which changes neither its shape nor any field.
//! Nor has VTK a pyramid of 14 nodes, so ours goes without the middle of its base.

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
        Pyramid5 => 14,
        Pyramid13 | Pyramid14 => 27,
    }
}

/// Our node for each node of VTK's quadratic pyramid.
const PYRAMID: [usize; 13] = [0, 1, 2, 3, 4, 5, 8, 10, 6, 7, 9, 11, 12];

/// The three arrays that describe the cells of an unstructured grid.
pub struct Cells {
    pub connectivity: Vec<i64>,
    pub offsets: Vec<i64>,
    pub types: Vec<u8>,
}

impl Cells {
    /// Returns this rank's part of them, numbered as the whole grid is. It is collective.
    pub fn new(domain: &Domain, view: &View) -> Self {
        let (cells, ranks, mut added) = (&domain.mesh.cells, domain.mesh.ranks(), view.centres.of_wedges.iter());
        let (mut connectivity, mut offsets, mut types) =
            (Vec::new(), Vec::from_iter(ranks.is_root().then_some(0)), Vec::new());
        let numbers = view.numbers();
        for cell in view.cells.iter().map(|&cell| cell as usize) {
            let (shape, material) = (cells.shape(cell), view.materials[cell]);
            let number = |&node: &u32| numbers[view.nodes.point(node, material)];
            match shape {
                Pyramid13 | Pyramid14 => connectivity.extend(PYRAMID.map(|a| number(&cells.nodes(cell)[a]))),
                _ => connectivity.extend(cells.nodes(cell).iter().map(number)),
            }
            if shape == Wedge15 {
                connectivity.extend(added.next().expect("points for each wedge").map(|point| numbers[point]));
            }
            offsets.push(connectivity.len() as i64);
            types.push(cell_type(shape));
        }
        let first = ranks.starts(connectivity.len())[ranks.rank()] as i64;
        offsets.iter_mut().for_each(|offset| *offset += first);
        Self { connectivity, offsets, types }
    }
}
