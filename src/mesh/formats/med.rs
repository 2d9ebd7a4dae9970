//! MED 3 and 4, the format of Salome and Code_Aster.
//!
//! Each node and cell is in one family, and a family lists the groups that its members are in. A table is stored column
//! by column. Solid cells are wound the other way from ours, and are turned like any that are inside out.

use rustc_hash::FxHashMap;

use super::grid::{Grid, GroupId, Layout, PYRAMID, STANDARD_CELLS};
use super::hdf::File;
use crate::element::Shape::*;
use crate::error::{Error, Result};
use crate::text::excerpt;

/// The groups of each family, by its number.
type Families = FxHashMap<i64, Vec<GroupId>>;

pub fn is_med(file: &File) -> bool {
    file.has("INFOS_GENERALES").unwrap_or(false)
}

fn layout(name: &str) -> Result<Layout> {
    const HEX27: &[usize] =
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 24, 22, 21, 23, 20, 25, 26];
    let shape = match name {
        "H27" => return Ok(Layout(Hex27, HEX27)),
        "P13" => return Ok(Layout(Pyramid13, PYRAMID)),
        "PO1" => Point,
        "SE2" => Line2,
        "SE3" => Line3,
        "TR3" => Tri3,
        "TR6" => Tri6,
        "QU4" => Quad4,
        "QU8" => Quad8,
        "QU9" => Quad9,
        "TE4" => Tet4,
        "T10" => Tet10,
        "PY5" => Pyramid5,
        "PE6" => Wedge6,
        "P15" => Wedge15,
        "P18" => Wedge18,
        "HE8" => Hex8,
        "H20" => Hex20,
        _ => {
            return Err(
                Error::input(format!("MED's cell type {} is not supported", excerpt(name))).remedy(STANDARD_CELLS)
            );
        }
    };
    Ok(Layout(shape, &[]))
}

pub fn read(file: &File) -> Result<Grid> {
    let version = file.integer("INFOS_GENERALES", "MAJ")?;
    if version < 3 {
        return Err(Error::input(format!("MED version {version} is not supported"))
            .remedy("save it as MED 3 or later, from Salome or with `medimport`"));
    }
    let name = only_mesh(file)?;
    let mesh = format!("ENS_MAA/{name}");
    if file.integer(&mesh, "TYP")? != 0 || file.integer(&mesh, "REP")? != 0 {
        return Err(Error::input(format!("the mesh `{}` is structured, or is not Cartesian", excerpt(&name)))
            .remedy("save it as an unstructured mesh in x, y and z"));
    }
    // The names of the steps sort by their numbers, after the one that has none.
    let first = file.members(&mesh)?.into_iter().next();
    let step = format!("{mesh}/{}", first.ok_or_else(|| Error::input("the mesh has no nodes"))?);
    let mut grid = Grid::default();
    read_nodes(file, &name, &step, &mut grid)?;
    let families = read_families(file, &format!("FAS/{name}/ELEME"), &mut grid)?;
    let mut count = 0;
    // Faces and edges may stand apart from the cells.
    for entity in ["MAI", "FAC", "ARE"].map(|entity| format!("{step}/{entity}")) {
        for kind in if file.has(&entity)? { file.members(&entity)? } else { Vec::new() } {
            count += read_cells(file, &format!("{entity}/{kind}"), layout(&kind)?, count, &families, &mut grid)?;
        }
    }
    Ok(grid)
}

fn only_mesh(file: &File) -> Result<String> {
    let mut names = if file.has("ENS_MAA")? { file.members("ENS_MAA")? } else { Vec::new() };
    if names.len() == 1 {
        return Ok(names.remove(0));
    }
    let listed: String = names.iter().take(10).map(|name| format!(", `{}`", excerpt(name))).collect();
    Err(Error::input(format!("the file holds {} meshes{listed}", names.len()))
        .remedy("export the one mesh of the model to a file of its own"))
}

/// Reads a table of `width` columns, and returns it with its number of rows.
fn table(file: &File, place: &str, width: usize) -> Result<(Vec<f64>, usize)> {
    let values = file.numbers(place)?.values;
    if values.len() % width != 0 {
        return Err(Error::input(format!("`{place}` has {} values, which is no multiple of {width}", values.len())));
    }
    let rows = values.len() / width;
    Ok((values, rows))
}

/// Reads an array that has a value for each of `count` nodes or cells, if it is there.
fn column(file: &File, place: &str, count: usize) -> Result<Option<Vec<f64>>> {
    if !file.has(place)? {
        return Ok(None);
    }
    let values = file.numbers(place)?.values;
    if values.len() != count {
        return Err(Error::input(format!("`{place}` has {} values, and should have {count}", values.len())));
    }
    Ok(Some(values))
}

/// Returns the groups of the item in a row. A family that the file does not describe is in none.
fn groups_of<'a>(families: &'a Families, numbers: Option<&[f64]>, row: usize) -> &'a [GroupId] {
    numbers.and_then(|numbers| families.get(&(numbers[row] as i64))).map_or(&[], Vec::as_slice)
}

fn read_families(file: &File, place: &str, grid: &mut Grid) -> Result<Families> {
    let (mut families, mut groups) = (Families::default(), FxHashMap::<String, GroupId>::default());
    for family in if file.has(place)? { file.members(place)? } else { Vec::new() } {
        let family = format!("{place}/{family}");
        if !file.members(&family)?.iter().any(|member| member == "GRO") {
            continue;
        }
        let own = families.entry(file.integer(&family, "NUM")?).or_default();
        for name in file.long_names(&format!("{family}/GRO/NOM"))?.into_iter().filter(|name| !name.is_empty()) {
            own.push(*groups.entry(name).or_insert_with_key(|name| grid.add_group(name.clone(), None)));
        }
    }
    Ok(families)
}

fn read_nodes(file: &File, mesh: &str, step: &str, grid: &mut Grid) -> Result<()> {
    let dim = match file.integer(&format!("ENS_MAA/{mesh}"), "ESP")? {
        dim @ 1..=3 => dim as usize,
        dim => return Err(Error::input(format!("the nodes have {dim} coordinates"))),
    };
    let (coordinates, count) = table(file, &format!("{step}/NOE/COO"), dim)?;
    let families = read_families(file, &format!("FAS/{mesh}/NOEUD"), grid)?;
    let numbers = column(file, &format!("{step}/NOE/FAM"), count)?;
    for row in 0..count {
        let point = [0, 1, 2].map(|axis| if axis < dim { coordinates[axis * count + row] } else { 0.0 });
        let node = grid.add_point(row as u64 + 1, point)?;
        groups_of(&families, numbers.as_deref(), row).iter().try_for_each(|&group| grid.add_node(group, node))?;
    }
    Ok(())
}

/// Reads the cells of one type, and returns how many there are. `before` counts the cells that were read earlier.
fn read_cells(
    file: &File,
    place: &str,
    layout: Layout,
    before: usize,
    families: &Families,
    grid: &mut Grid,
) -> Result<usize> {
    if !file.has(&format!("{place}/NOD"))? {
        return Err(Error::input(format!("`{place}` does not list the nodes of its cells"))
            .remedy("save the mesh with nodal connectivity"));
    }
    let (nodes, count) = table(file, &format!("{place}/NOD"), layout.0.nodes())?;
    let (numbers, tags) =
        (column(file, &format!("{place}/FAM"), count)?, column(file, &format!("{place}/NUM"), count)?);
    for row in 0..count {
        let tag = tags.as_ref().map_or((before + row + 1) as u64, |tags| tags[row] as u64);
        let node = |grid: &Grid, a: usize| grid.numbered_node(nodes[a * count + row], format_args!("element {tag}"));
        let cell = grid.add_cell(tag, layout, node)?;
        groups_of(families, numbers.as_deref(), row).iter().try_for_each(|&group| grid.add_member(group, cell))?;
    }
    Ok(count)
}
