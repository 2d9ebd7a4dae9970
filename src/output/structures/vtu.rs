//! `structures.vtu`: the members as a grid of lines and facets, for ParaView.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::Pod;

use super::{StructureRecord, peak};
use crate::analysis::stations::{Condition, Piece, QUANTITIES};

fn array<T: Pod>(kind: &str, name: &str, width: usize, values: impl Iterator<Item = T>) -> String {
    let values: Vec<T> = values.collect();
    let bytes: &[u8] = bytemuck::cast_slice(&values);
    let text = BASE64_STANDARD.encode([&(bytes.len() as u64).to_le_bytes(), bytes].concat());
    format!(
        "<DataArray type=\"{kind}\" Name=\"{name}\" NumberOfComponents=\"{width}\" format=\"binary\">{text}</DataArray>\n"
    )
}

/// Returns VTK's number for the cell of a piece.
fn cell_type(piece: &Piece) -> u8 {
    match (piece.is_shell, piece.stations.len()) {
        (false, 2) => 3,
        (false, _) => 21,
        (_, 3) => 5,
        (_, 4) => 9,
        (_, 6) => 22,
        (_, 8) => 23,
        _ => 28,
    }
}

/// Returns the text of the file, with so many of the `quantities`.
/// Each cell has points of its own, so that jumps in the forces are kept.
pub fn grid(pieces: &[&Piece], quantities: usize, kept: &StructureRecord) -> String {
    let stations = || pieces.iter().flat_map(|piece| &piece.stations);
    let envelopes = || {
        pieces.iter().flat_map(|piece| (0..piece.stations.len()).map(|a| kept.envelope(piece, a).unwrap_or_default()))
    };
    let mut points = array("Float64", "displacement", 3, stations().flat_map(|own| own.displacement));
    for (k, name) in QUANTITIES[..quantities].iter().enumerate() {
        points += &array("Float64", name, 1, stations().map(|own| peak(own.spans[k])));
        for (end, suffix) in ["min", "max"].iter().enumerate() {
            points += &array("Float64", &format!("{name}_{suffix}"), 1, envelopes().map(|own| own[k][end]));
        }
    }
    points += &array("Float64", "resultants", 8, stations().flat_map(|own| own.resultants));
    for (k, name) in ["axis", "front"].iter().enumerate() {
        points += &array("Float64", name, 3, stations().flat_map(|own| own.axes[k]));
    }
    let cells = array("Int64", "structure", 1, pieces.iter().map(|own| own.structure as i64))
        + &array(
            "UInt8",
            "yielded",
            1,
            pieces.iter().map(|own| u8::from(own.conditions.contains(&Condition::Yielded))),
        );
    let ends =
        pieces.iter().scan(0, |end, piece| Some(*end + piece.stations.len() as i64).inspect(|next| *end = *next));
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n\
         <UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<PointData>\n{points}</PointData>\n<CellData>\n{cells}</CellData>\n\
         <Points>\n{}</Points>\n<Cells>\n{}{}{}</Cells>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n",
        stations().count(),
        pieces.len(),
        array("Float64", "points", 3, stations().flat_map(|own| own.position)),
        array("Int64", "connectivity", 1, 0..stations().count() as i64),
        array("Int64", "offsets", 1, ends),
        array("UInt8", "types", 1, pieces.iter().map(|own| cell_type(own))),
    )
}
