//! VTK's XML format for unstructured grids.

mod data;
mod document;
mod groups;
mod types;

use data::Storage;
use document::{DataArray, Document, Piece};
use groups::Groups;
use rustc_hash::FxHashMap;

use super::grid::{Cell, Grid, STANDARD_CELLS};
use super::numbers::index;
use crate::error::{Error, Result};

/// The bits of `vtkGhostType` for a cell that another piece owns, that smaller cells replace, or that is hidden.
const ABSENT: u8 = 1 | 8 | 32;

/// Whether a file is in one of VTK's XML formats, and needs no decoding as a whole.
pub fn is_vtk(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(4096)];
    start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start().starts_with(b"<")
        && start.windows(8).any(|tag| tag.eq_ignore_ascii_case(b"<VTKFile"))
}

pub fn read(bytes: &[u8]) -> Result<Grid> {
    let document = Document::parse(bytes)?;
    let (major, minor) = document.root.get("version").and_then(|version| version.split_once('.')).unwrap_or_default();
    let mut reader = Reader {
        document: &document,
        storage: Storage::new(&document)?,
        version: (major.parse().unwrap_or(0), minor.parse().unwrap_or(0)),
        grid: Grid::default(),
        groups: Groups::default(),
        earlier: FxHashMap::default(),
        cell_count: 0,
    };
    reader.grid.merges_cells = document.pieces.len() > 1;
    document.pieces.iter().try_for_each(|piece| reader.read_piece(piece))?;
    reader.groups.finish(&mut reader.grid)?;
    Ok(reader.grid)
}

struct Reader<'a> {
    document: &'a Document<'a>,
    storage: Storage<'a>,
    version: (u32, u32),
    grid: Grid,
    groups: Groups,
    /// The points of the earlier pieces, by the bits of their coordinates. Pieces are joined where those are the same.
    earlier: FxHashMap<[u64; 3], u32>,
    /// The number of cells in the earlier pieces. A cell's tag is its index, from zero as in ParaView.
    cell_count: usize,
}

/// Returns a piece's array with this name, or its first one in `parent` if the name is empty.
fn find<'a>(piece: &'a Piece, parent: &str, name: &str) -> Option<&'a DataArray<'a>> {
    let is_named = |array: &DataArray| name.is_empty() || array.name().eq_ignore_ascii_case(name);
    piece.arrays.iter().find(|array| array.parent.eq_ignore_ascii_case(parent.as_bytes()) && is_named(array))
}

impl Reader<'_> {
    fn need<'p>(&self, piece: &'p Piece, parent: &str, name: &str) -> Result<&'p DataArray<'p>> {
        let what = if name.is_empty() { parent } else { name };
        let missing = || self.document.locate(&piece.tag, Error::input(format!("the piece has no array of `{what}`")));
        find(piece, parent, name).ok_or_else(missing)
    }

    fn read_piece(&mut self, piece: &Piece) -> Result<()> {
        let count = |key| piece.tag.count(key).map_err(|error| self.document.locate(&piece.tag, error));
        let (point_count, cell_count) = (count("NumberOfPoints")?, count("NumberOfCells")?);
        if cell_count == 0 {
            return Ok(());
        }
        let nodes = self.read_points(piece, point_count)?;
        let cells = self.read_cells(piece, cell_count, &nodes)?;
        for array in piece.arrays.iter().filter(|array| array.parent == b"celldata" && groups::is_wanted(array)) {
            let added = self.groups.add(array.name(), &self.storage.read(array, cell_count)?, &cells);
            added.map_err(|error| self.document.locate(&array.tag, error))?;
        }
        self.cell_count += cell_count;
        Ok(())
    }

    /// Returns the grid's index for each point of a piece.
    fn read_points(&mut self, piece: &Piece, count: usize) -> Result<Vec<u32>> {
        let array = self.need(piece, "Points", "")?;
        let Ok(dim @ (2 | 3)) = array.components() else {
            return Err(self.document.locate(&array.tag, Error::input("the points must have three components")));
        };
        let coordinates = self.storage.read(array, count.saturating_mul(dim))?;
        // Adding zero makes a negative zero positive.
        let points = coordinates.chunks_exact(dim).map(|x| [x[0], x[1], x.get(2).map_or(0.0, |&z| z)].map(|x| x + 0.0));
        let mut nodes = Vec::with_capacity(count);
        for (tag, point) in points.clone().enumerate() {
            nodes.push(match self.earlier.get(&point.map(f64::to_bits)) {
                Some(&node) => node,
                None => self.grid.add_point(tag as u64, point)?,
            });
        }
        if self.document.pieces.len() > 1 {
            self.earlier.extend(points.map(|point| point.map(f64::to_bits)).zip(nodes.iter().copied()));
        }
        Ok(nodes)
    }

    /// Returns the grid's cell for each of a piece's, or `None` for one that is left out.
    fn read_cells(&mut self, piece: &Piece, count: usize, nodes: &[u32]) -> Result<Vec<Option<Cell>>> {
        let read = |name: &str, count: usize| self.storage.read(self.need(piece, "Cells", name)?, count);
        let (codes, ends) = (read("types", count)?, read("offsets", count)?);
        let connectivity = read("connectivity", ends[count - 1] as usize)?;
        let ghosts =
            find(piece, "CellData", "vtkGhostType").map(|array| self.storage.read(array, count)).transpose()?;
        let (mut cells, mut start) = (Vec::with_capacity(count), 0);
        for (k, (code, end)) in codes.into_iter().zip(ends).enumerate() {
            let tag = self.cell_count + k;
            let listed = index(end, 0, connectivity.len() + 1).and_then(|end| connectivity.get(start..end));
            let listed = listed.ok_or_else(|| Error::input(format!("the offset of cell {tag} is out of order")))?;
            start += listed.len();
            let is_empty = code == 0.0 && listed.is_empty();
            if is_empty || ghosts.as_ref().is_some_and(|ghosts| ghosts[k] as u8 & ABSENT != 0) {
                cells.push(None);
                continue;
            }
            let layout = index(code, 0, 256).and_then(|code| types::layout(code as u8, listed.len(), self.version));
            let Some(layout) = layout else {
                let message = format!("cell {tag}: VTK's type {code} with {} nodes is not supported", listed.len());
                return Err(Error::input(message).remedy(STANDARD_CELLS));
            };
            let node = |_: &Grid, a: usize| {
                let missing = || Error::input(format!("cell {tag} uses point {}, which its piece lacks", listed[a]));
                index(listed[a], 0, nodes.len()).map(|point| nodes[point]).ok_or_else(missing)
            };
            cells.push(Some(self.grid.add_cell(tag as u64, layout, node)?));
        }
        Ok(cells)
    }
}
