//! The cells as VTK is given them.
//!
//! VTK 9.3 takes its own wedges inside out, where 9.7 does not, and cannot measure its cells of 18 and 27 nodes.
//! Lagrange cells mean the same in both, and have our order of nodes. But no Lagrange wedge has 15 nodes, so ours
//! gains a point in the middle of each quadrilateral face, which changes neither its shape nor any field.

use rustc_hash::FxHashMap;

use super::fields::View;
use crate::element::Shape::{self, *};
use crate::model::Domain;

/// The shape functions of a face with eight nodes, at its centre.
const AT_CENTRE: [f64; 8] = [-0.25, -0.25, -0.25, -0.25, 0.5, 0.5, 0.5, 0.5];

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

/// The points that are added to the wedges of a view. They come after the view's own.
#[derive(Default)]
pub struct Centres {
    /// The view's points around each added one.
    faces: Vec<[usize; 8]>,
    /// The added points of each wedge of 15 nodes, in the view's order.
    of_wedges: Vec<[usize; 3]>,
}

impl Centres {
    pub fn new(domain: &Domain, view: &View) -> Self {
        let (cells, mut centres, mut known) = (&domain.mesh.cells, Self::default(), FxHashMap::default());
        if domain.blocks.iter().all(|block| block.element.shape != Wedge15) {
            return centres;
        }
        let sides = [15, 16, 17].map(|node| Wedge15.side(Wedge18.parents(node)).expect("a face of a wedge").1);
        for cell in view.cells.iter().map(|&cell| cell as usize).filter(|&cell| cells.shape(cell) == Wedge15) {
            let added = sides.each_ref().map(|side| {
                let face: [usize; 8] = std::array::from_fn(|k| view.point(domain, cell, cells.nodes(cell)[side[k]]));
                let mut key = face;
                key.sort_unstable();
                *known.entry(key).or_insert_with(|| {
                    centres.faces.push(face);
                    view.points.len() + centres.faces.len() - 1
                })
            });
            centres.of_wedges.push(added);
        }
        centres
    }

    /// Extends values at the view's points to the added ones.
    pub fn extend<const N: usize>(&self, mut values: Vec<[f64; N]>) -> Vec<[f64; N]> {
        values.reserve_exact(self.faces.len());
        for face in &self.faces {
            let component = |k| face.iter().zip(AT_CENTRE).map(|(&point, weight)| weight * values[point][k]).sum();
            let centre = std::array::from_fn(component);
            values.push(centre);
        }
        values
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
