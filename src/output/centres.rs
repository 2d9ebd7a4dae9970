//! The points at the centres of quadrilateral faces, which turn a wedge of 15 nodes into VTK's of 18.

use rustc_hash::FxHashMap;

use crate::element::Shape::{Wedge15, Wedge18};
use crate::model::Domain;

/// The shape functions of a face with eight nodes, at the face's centre.
const AT_CENTRE: [f64; 8] = [-0.25, -0.25, -0.25, -0.25, 0.5, 0.5, 0.5, 0.5];

/// The points that are added to the wedges of a view. They come after the view's own.
#[derive(Default)]
pub struct Centres {
    /// The view's points around each added one.
    faces: Vec<[usize; 8]>,
    /// The added points of each wedge of 15 nodes, in the view's order.
    pub of_wedges: Vec<[usize; 3]>,
}

impl Centres {
    /// Finds the centres for a view of `shown` cells and `points` points. `point` gives that of a cell's node.
    pub fn new(domain: &Domain, shown: &[u32], points: usize, point: impl Fn(usize, u32) -> usize) -> Self {
        let (cells, mut centres, mut known) = (&domain.mesh.cells, Self::default(), FxHashMap::default());
        if domain.blocks.iter().all(|block| block.element.shape != Wedge15) {
            return centres;
        }
        let sides = [15, 16, 17].map(|node| Wedge15.side(Wedge18.parents(node)).expect("a face of a wedge").1);
        for cell in shown.iter().map(|&cell| cell as usize).filter(|&cell| cells.shape(cell) == Wedge15) {
            let added = sides.each_ref().map(|side| {
                let face: [usize; 8] = std::array::from_fn(|k| point(cell, cells.nodes(cell)[side[k]]));
                let mut key = face;
                key.sort_unstable();
                *known.entry(key).or_insert_with(|| {
                    centres.faces.push(face);
                    points + centres.faces.len() - 1
                })
            });
            centres.of_wedges.push(added);
        }
        centres
    }

    pub fn count(&self) -> usize {
        self.faces.len()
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
