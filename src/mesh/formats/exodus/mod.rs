//! Exodus II, the format of Cubit and SEACAS: element blocks, side sets and node sets.

mod netcdf;
mod types;

use std::collections::BTreeSet;

use netcdf::{Classic, Variables};

use super::grid::{Cell, Grid, GroupId, STANDARD_CELLS};
use super::numbers::{Array, index};
use crate::error::{Error, Result};
use crate::text::excerpt;

struct Element {
    cell: Cell,
    is_shell: bool,
}

/// A block or a set that is not empty.
struct Set {
    /// The number that ends the names of its variables.
    position: usize,
    /// The name of the block or set in a message, such as "side set 3".
    label: String,
    group: GroupId,
}

pub fn is_classic(bytes: &[u8]) -> bool {
    matches!(bytes, [b'C', b'D', b'F', 1 | 2 | 5, ..])
}

pub fn is_exodus(file: &dyn Variables) -> bool {
    file.has("eb_prop1").unwrap_or(false)
}

pub fn read_classic(bytes: &[u8]) -> Result<Grid> {
    let file = Classic::parse(bytes)?;
    if !is_exodus(&file) {
        return Err(Error::input("this NetCDF file has no element blocks of Exodus").remedy(super::KNOWN));
    }
    read(&file)
}

pub fn read(file: &dyn Variables) -> Result<Grid> {
    let mut grid = Grid::default();
    let dim = read_nodes(file, &mut grid)?;
    let elements = read_blocks(file, dim, &mut grid)?;
    let has_solids = elements.iter().any(|element| element.cell.shape.dim() == 3);
    for set in sets(file, "ss", "side set", &mut grid)? {
        read_side_set(file, &set, &elements, has_solids, &mut grid)?;
    }
    for set in sets(file, "ns", "node set", &mut grid)? {
        for number in file.numbers(&format!("node_ns{}", set.position))?.values {
            grid.add_node(set.group, grid.numbered_node(number, &set.label)?)?;
        }
    }
    if file.has("el_blk_ids_global")? {
        grid.notes.push("this is one part of a decomposed mesh; `epu` joins the parts".into());
    }
    Ok(grid)
}

fn optional(file: &dyn Variables, name: &str) -> Result<Vec<f64>> {
    Ok(if file.has(name)? { file.numbers(name)?.values } else { Vec::new() })
}

/// Reads the nodes, and returns how many coordinates each has.
fn read_nodes(file: &dyn Variables, grid: &mut Grid) -> Result<usize> {
    let mut axes = Vec::new();
    if file.has("coordx")? || !file.has("coord")? {
        for name in &["coordx", "coordy", "coordz"][..if file.has("coordz")? { 3 } else { 2 }] {
            axes.push(file.numbers(name)?.values);
        }
    } else {
        let Array { shape, values } = file.numbers("coord")?;
        let [2 | 3, count @ (1..)] = shape[..] else {
            return Err(Error::input(format!("the variable `coord` has the shape {shape:?}")));
        };
        axes.extend(values.chunks(count).map(<[f64]>::to_vec));
    }
    if axes.iter().any(|axis| axis.len() != axes[0].len()) {
        return Err(Error::input("the lists of coordinates differ in length"));
    }
    for node in 0..axes[0].len() {
        grid.add_point(node as u64 + 1, [0, 1, 2].map(|i| axes.get(i).map_or(0.0, |axis| axis[node])))?;
    }
    Ok(axes.len())
}

/// Starts a group for each block or set of one kind. One with no name gets its kind and number, as in `sideset_3`.
fn sets(file: &dyn Variables, prefix: &str, kind: &str, grid: &mut Grid) -> Result<Vec<Set>> {
    let [numbers, status, names] = ["prop1", "status", "names"].map(|suffix| format!("{prefix}_{suffix}"));
    let (numbers, status) = (optional(file, &numbers)?, optional(file, &status)?);
    let names = if file.has(&names)? { file.names(&names)? } else { Vec::new() };
    // Every set has a variable of its own, which keeps a wrong count from making groups without end.
    let members = if prefix == "eb" {
        "connect"
    } else if prefix == "ss" {
        "elem_ss"
    } else {
        "node_ns"
    };
    let mut sets = Vec::new();
    for (k, &number) in numbers.iter().enumerate() {
        if !file.has(&format!("{members}{}", k + 1))? {
            if status.get(k) == Some(&0.0) {
                continue;
            }
            return Err(Error::input(format!("{kind} {number} lacks its variable `{members}{}`", k + 1)));
        }
        let name = names.get(k).filter(|name| !name.is_empty()).cloned();
        let name = name.unwrap_or_else(|| format!("{}_{number}", kind.replace(' ', "")));
        let group = grid.add_group(name, (number >= 0.0).then_some(number as u64));
        sets.push(Set { position: k + 1, label: format!("{kind} {number}"), group });
    }
    Ok(sets)
}

/// Reads the elements, and returns them in the order in which side sets count them.
fn read_blocks(file: &dyn Variables, dim: usize, grid: &mut Grid) -> Result<Vec<Element>> {
    let (tags, mut elements, mut kinds) = (optional(file, "elem_num_map")?, Vec::new(), BTreeSet::new());
    for Set { position, label, group } in sets(file, "eb", "block", grid)? {
        let variable = format!("connect{position}");
        let (kind, connectivity) = (file.word(&variable, "elem_type")?.to_uppercase(), file.numbers(&variable)?);
        let width = if let [_, width] = connectivity.shape[..] { width } else { 0 };
        let Some(layout) = types::layout(&kind, width) else {
            let message = format!("{label}: the element type {} with {width} nodes is not supported", excerpt(&kind));
            return Err(Error::input(message).remedy(STANDARD_CELLS));
        };
        let is_shell = types::is_shell(&kind, layout.0, dim);
        for nodes in connectivity.values.chunks_exact(width) {
            let tag = tags.get(elements.len()).map_or(elements.len() as u64 + 1, |&tag| tag as u64);
            let node = |grid: &Grid, a: usize| grid.numbered_node(nodes[a], format_args!("element {tag} of {label}"));
            let cell = grid.add_cell(tag, layout, node)?;
            grid.add_member(group, cell)?;
            elements.push(Element { cell, is_shell });
        }
        kinds.insert((layout.0.dim(), excerpt(&kind)));
    }
    let top = kinds.last().map_or(0, |kind| kind.0);
    let lower: Vec<String> = kinds.into_iter().filter(|kind| kind.0 < top).map(|kind| kind.1).collect();
    if !lower.is_empty() {
        grid.notes.push(format!("elements of type {} only mark groups, and add no stiffness", lower.join(", ")));
    }
    Ok(elements)
}

fn read_side_set(
    file: &dyn Variables,
    set: &Set,
    elements: &[Element],
    has_solids: bool,
    grid: &mut Grid,
) -> Result<()> {
    let Set { position, label, group } = set;
    let numbers = file.numbers(&format!("elem_ss{position}"))?.values;
    let sides = file.numbers(&format!("side_ss{position}"))?.values;
    if numbers.len() != sides.len() {
        return Err(Error::input(format!("{label} lists {} elements and {} sides", numbers.len(), sides.len())));
    }
    for (number, side) in numbers.into_iter().zip(sides) {
        let listed = |fault: &str| Error::input(format!("{label} lists side {side} of element {number}, {fault}"));
        let element = index(number, 1, elements.len()).ok_or_else(|| listed("and there is no such element"))?;
        let Element { cell, is_shell } = elements[element];
        let (corners, whole) = (types::sides(cell.shape), if is_shell { 2 } else { 0 });
        let side = index(side, 1, whole + corners.len()).ok_or_else(|| listed("which has no such side"))?;
        let member = match side.checked_sub(whole) {
            Some(side) => grid.add_side(cell, corners[side])?,
            // Writers disagree on whether this is an edge, and a guess would move loads and supports.
            None if cell.shape.dim() == 2 && !has_solids => {
                return Err(listed("which is the whole face of a shell, since the nodes have three coordinates")
                    .remedy("export a 2D model with two coordinates; in Cubit, add `dimension 2`"));
            }
            None => cell,
        };
        grid.add_member(*group, member)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
