//! VTK's cell types, as shapes.

use crate::element::Shape::{self, *};
use crate::mesh::formats::grid::{Layout, PYRAMID};

/// Returns the layout of a cell from its type and its number of nodes, in a file of this major and minor version.
pub fn layout(code: u8, nodes: usize, version: (u32, u32)) -> Option<Layout> {
    // Before version 2.1, a Lagrange hexahedron had its last two edges the other way round.
    const OLD_LAGRANGE: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 18];
    // Pixels and voxels go row by row.
    const ROWS: &[usize] = &[0, 1, 3, 2, 4, 5, 7, 6];
    let (shapes, order): (&[Shape], &[usize]) = match code {
        1 | 2 => (&[Point], &[]),
        3 | 4 => (&[Line2], &[]),
        5 => (&[Tri3], &[]),
        7 => (&[Tri3, Quad4], &[]),
        8 => (&[Quad4], ROWS),
        9 => (&[Quad4], &[]),
        10 => (&[Tet4], &[]),
        11 => (&[Hex8], ROWS),
        12 => (&[Hex8], &[]),
        13 => (&[Wedge6], &[]),
        14 => (&[Pyramid5], &[]),
        21 => (&[Line3], &[]),
        22 => (&[Tri6], &[]),
        23 => (&[Quad8], &[]),
        24 => (&[Tet10], &[]),
        25 => (&[Hex20], &[]),
        26 => (&[Wedge15], &[]),
        27 => (&[Pyramid13], PYRAMID),
        28 => (&[Quad9], &[]),
        29 => (&[Hex27], &[]),
        32 => (&[Wedge18], &[]),
        68 => (&[Line2, Line3], &[]),
        69 => (&[Tri3, Tri6], &[]),
        70 => (&[Quad4, Quad9], &[]),
        71 => (&[Tet4, Tet10], &[]),
        72 => (&[Hex8, Hex27], if version < (2, 1) { OLD_LAGRANGE } else { &[] }),
        73 => (&[Wedge6, Wedge18], &[]),
        _ => return None,
    };
    shapes.iter().find(|shape| shape.nodes() == nodes).map(|&shape| Layout(shape, order))
}
