//! Cells come in blocks, each of which has one element and so one set of kernels.

use std::ops::Range;

use crate::element::Element;

/// Consecutive cells of one element. Their integration points are consecutive too.
pub struct ElementBlock {
    pub element: Element,
    pub cells: Range<usize>,
    pub first_point: usize,
}

impl ElementBlock {
    /// The numbers of a cell's integration points.
    #[inline(always)]
    pub fn points(&self, cell: usize) -> Range<usize> {
        let first = self.first_point + (cell - self.cells.start) * self.element.points();
        first..first + self.element.points()
    }
}
