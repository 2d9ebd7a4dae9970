//! A list of cells of mixed shapes.

use rayon::prelude::*;

use crate::element::Shape;
use crate::sparse::split_by;

/// The shapes and nodes of some cells, in compressed rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    shapes: Vec<Shape>,
    offsets: Vec<u32>,
    connectivity: Vec<u32>,
}

impl Default for Cells {
    fn default() -> Self {
        Self { shapes: Vec::new(), offsets: vec![0], connectivity: Vec::new() }
    }
}

impl Cells {
    /// Builds cells of these shapes by calling `fill` in parallel with each cell and the room for its nodes.
    pub fn from_fn(shapes: Vec<Shape>, fill: impl Fn(usize, &mut [u32]) + Sync) -> Self {
        const RUN: usize = 1024;
        let mut offsets = vec![0];
        shapes.iter().for_each(|shape| offsets.push(offsets[offsets.len() - 1] + shape.nodes() as u32));
        let mut connectivity = vec![0; offsets[shapes.len()] as usize];
        let lengths = shapes.chunks(RUN).map(|run| run.iter().map(|shape| shape.nodes()).sum());
        split_by(&mut connectivity, lengths).into_par_iter().enumerate().for_each(|(run, mut rest)| {
            for cell in (run * RUN..shapes.len()).take(RUN) {
                fill(cell, rest.split_off_mut(..shapes[cell].nodes()).expect("the cells fit"));
            }
        });
        Self { shapes, offsets, connectivity }
    }

    pub fn push(&mut self, shape: Shape, nodes: &[u32]) {
        debug_assert_eq!(shape.nodes(), nodes.len());
        self.shapes.push(shape);
        self.connectivity.extend_from_slice(nodes);
        self.offsets.push(self.connectivity.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    #[inline(always)]
    pub fn shape(&self, cell: usize) -> Shape {
        self.shapes[cell]
    }

    /// Returns where a cell starts in the connectivity. The last one ends at `offset(len)`.
    #[inline(always)]
    pub fn offset(&self, cell: usize) -> usize {
        self.offsets[cell] as usize
    }

    #[inline(always)]
    pub fn nodes(&self, cell: usize) -> &[u32] {
        &self.connectivity[self.offset(cell)..self.offset(cell + 1)]
    }

    pub fn nodes_mut(&mut self, cell: usize) -> &mut [u32] {
        let range = self.offset(cell)..self.offset(cell + 1);
        &mut self.connectivity[range]
    }

    #[inline(always)]
    pub fn corners(&self, cell: usize) -> &[u32] {
        &self.nodes(cell)[..self.shape(cell).corners()]
    }

    /// Returns the nodes of all cells, end to end.
    pub fn connectivity(&self) -> &[u32] {
        &self.connectivity
    }

    pub fn renumber_nodes(&mut self, new_of_old: &[u32]) {
        let attached = self.connectivity.iter_mut().filter(|node| **node != super::DETACHED);
        attached.for_each(|node| *node = new_of_old[*node as usize]);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Shape, &[u32])> + Clone {
        (0..self.len()).map(|cell| (self.shape(cell), self.nodes(cell)))
    }
}

impl<N: AsRef<[u32]>> FromIterator<(Shape, N)> for Cells {
    fn from_iter<I: IntoIterator<Item = (Shape, N)>>(cells: I) -> Self {
        let mut list = Self::default();
        cells.into_iter().for_each(|(shape, nodes)| list.push(shape, nodes.as_ref()));
        list
    }
}
