//! The grids of FLAC3D, as text and as binary: gridpoints, zones, faces, and groups in slots.

mod binary;
mod text;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::grid::{Cell, Grid, Layout};
use super::has_extension;
use crate::element::Shape::*;
use crate::error::{Error, Result};
use crate::tensor::Vec3;
use crate::text::excerpt;

/// Zones and faces are numbered and grouped apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Zone,
    Face,
}

impl Kind {
    fn name(self) -> &'static str {
        if self == Self::Zone { "zone" } else { "face" }
    }

    /// Returns the layout of a zone or face of `count` gridpoints.
    fn layout(self, count: usize) -> Result<Layout> {
        // A zone starts with a corner and its three neighbours.
        Ok(match (self, count) {
            (Self::Face, 3) => Layout(Tri3, &[]),
            (Self::Face, 4) => Layout(Quad4, &[]),
            (Self::Zone, 4) => Layout(Tet4, &[]),
            (Self::Zone, 5) => Layout(Pyramid5, &[0, 1, 4, 2, 3]),
            (Self::Zone, 6) => Layout(Wedge6, &[0, 3, 1, 2, 5, 4]),
            (Self::Zone, 8) => Layout(Hex8, &[0, 1, 4, 2, 3, 6, 7, 5]),
            (Self::Zone, 7) => {
                return Err(Error::input("the degenerate brick B7 is not supported")
                    .remedy("build that part of the grid from bricks, wedges, pyramids or tetrahedra"));
            }
            _ => return Err(Error::input(format!("no {} has {count} gridpoints", self.name()))),
        })
    }
}

struct Element {
    kind: Kind,
    id: u64,
    layout: Layout,
    /// Where its gridpoints start in the list of all.
    start: usize,
}

struct Group {
    kind: Kind,
    name: String,
    slot: String,
    members: Vec<u64>,
}

/// What a file lists, by its own numbers and in any order.
#[derive(Default)]
struct Records {
    points: Vec<(u64, Vec3)>,
    elements: Vec<Element>,
    connectivity: Vec<u64>,
    groups: Vec<Group>,
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&binary::SIGNATURE)
}

/// Whether a text is a FLAC3D grid. Its comments start as the keywords of Abaqus do, so the file's name or the usual
/// first line must show that.
pub fn is_text(name: &str, text: &str) -> bool {
    let heading = text.trim_start().strip_prefix('*').and_then(|comment| comment.trim_start().get(..6));
    has_extension(name, "f3grid")
        || has_extension(name, "flac3d")
        || heading.is_some_and(|word| word.eq_ignore_ascii_case("FLAC3D"))
}

pub fn read_binary(bytes: &[u8]) -> Result<Grid> {
    binary::parse(bytes)?.into_grid()
}

pub fn read_text(text: &str) -> Result<Grid> {
    text::parse(text)?.into_grid()
}

impl Records {
    fn add_element(&mut self, kind: Kind, id: u64, gridpoints: &[u64]) -> Result<()> {
        let named = |error: Error| Error { message: format!("{} {id}: {}", kind.name(), error.message), ..error };
        let layout = kind.layout(gridpoints.len()).map_err(named)?;
        self.elements.push(Element { kind, id, layout, start: self.connectivity.len() });
        self.connectivity.extend(gridpoints);
        Ok(())
    }

    fn into_grid(self) -> Result<Grid> {
        let twice = |what: &str, id: u64| Error::input(format!("{what} {id} is defined twice"));
        let (mut grid, mut nodes, mut cells) = (Grid::default(), FxHashMap::default(), FxHashMap::default());
        for (id, point) in self.points {
            if nodes.insert(id, grid.add_point(id, point)?).is_some() {
                return Err(twice("gridpoint", id));
            }
        }
        if self.elements.iter().all(|element| element.kind != Kind::Zone) {
            return Err(Error::input("the grid has no zones").remedy("export the whole grid to one file"));
        }
        for Element { kind, id, layout, start } in self.elements {
            let node = |_: &Grid, a: usize| {
                let point = self.connectivity[start + a];
                nodes.get(&point).copied().ok_or_else(|| {
                    Error::input(format!("{} {id} uses gridpoint {point}, which the file does not define", kind.name()))
                })
            };
            if cells.insert((kind, id), grid.add_cell(id, layout, node)?).is_some() {
                return Err(twice(kind.name(), id));
            }
        }
        add_groups(&self.groups, &cells, &mut grid)?;
        Ok(grid)
    }
}

/// A name stands for its members in every slot. Where it is in several, each is also offered as `slot=name`.
fn add_groups(groups: &[Group], cells: &FxHashMap<(Kind, u64), Cell>, grid: &mut Grid) -> Result<()> {
    let mut by_name = BTreeMap::<&str, BTreeMap<&str, Vec<&Group>>>::new();
    groups.iter().for_each(|group| by_name.entry(&group.name).or_default().entry(&group.slot).or_default().push(group));
    for (name, slots) in by_name {
        let whole = grid.add_group(name.into(), None);
        for (slot, parts) in &slots {
            let own = (slots.len() > 1).then(|| grid.add_group(format!("{slot}={name}"), None));
            for (kind, &id) in parts.iter().flat_map(|part| part.members.iter().map(|id| (part.kind, id))) {
                let Some(&cell) = cells.get(&(kind, id)) else {
                    let (name, kind) = (excerpt(name), kind.name());
                    return Err(Error::input(format!("`{name}` lists {kind} {id}, which the file does not define")));
                };
                [whole].into_iter().chain(own).try_for_each(|group| grid.add_member(group, cell))?;
            }
        }
    }
    Ok(())
}
