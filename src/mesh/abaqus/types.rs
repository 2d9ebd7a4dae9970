//! What Abaqus' element types are, as shapes.

use super::lines::Keyword;
use crate::element::Shape::{self, *};
use crate::error::Result;
use crate::mesh::WITHOUT_PYRAMIDS;

const SOLIDS: [&str; 5] = ["C3D", "DC3D", "AC3D", "F3D", "Q3D"];
const PLANES: [&str; 16] = [
    "CPEG", "CPE", "CPS", "CAX", "CGAX", "DC2D", "DCAX", "AC2D", "M3D", "SFM3D", "R3D", "STRI", "DS", "S", "C2D",
    "ACAX",
];
const LINES: [&str; 6] = ["T2D", "T3D", "R2D", "RAX", "DC1D", "RB3D"];
/// These join or weigh nodes, and have no extent.
const IGNORED: [&str; 8] = ["MASS", "ROTARYI", "SPRING", "DASHPOT", "CONN", "DCOUP", "GAP", "HEATCAP"];

/// `None` for a type that is no part of a mesh.
pub fn shape_of(keyword: &Keyword) -> Result<Option<Shape>> {
    let name = keyword.need("TYPE")?.to_uppercase();
    if IGNORED.iter().any(|prefix| name.starts_with(prefix)) {
        return Ok(None);
    }
    let nodes = |prefixes: &[&str]| {
        prefixes.iter().find_map(|prefix| {
            name.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
        })
    };
    let beam_order = nodes(&["B", "PIPE"]).map(|code| code % 10);
    Ok(Some(match (nodes(&SOLIDS), nodes(&PLANES), nodes(&LINES), beam_order) {
        (Some(4), ..) => Tet4,
        (Some(6), ..) => Wedge6,
        (Some(8), ..) => Hex8,
        (Some(10), ..) => Tet10,
        (Some(15), ..) if !name.contains('V') => Wedge15,
        (Some(20), ..) => Hex20,
        (Some(27), ..) => Hex27,
        (Some(5 | 13), ..) => {
            return Err(keyword.at.error(format!("pyramid cells ({name}) are not supported")).remedy(WITHOUT_PYRAMIDS));
        }
        (_, Some(3), ..) => Tri3,
        (_, Some(4), ..) => Quad4,
        (_, Some(6 | 65), ..) => Tri6,
        (_, Some(8), ..) => Quad8,
        (_, Some(9), ..) => Quad9,
        (_, _, Some(2), _) | (.., Some(1 | 3)) => Line2,
        (_, _, Some(3), _) | (.., Some(2)) => Line3,
        _ => {
            return Err(keyword
                .at
                .error(format!("the element type {name} is not supported"))
                .remedy("use continuum elements of the C3D, CPE, CPS or CAX families"));
        }
    }))
}

/// Abaqus' place for each of our nodes, where the orders differ.
pub fn order(shape: Shape) -> &'static [usize] {
    match shape {
        Line3 => &[0, 2, 1],
        Hex27 => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 26, 24, 23, 25, 21, 22, 20],
        _ => &[],
    }
}
