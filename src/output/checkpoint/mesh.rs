//! The mesh that a checkpoint carries, and how its rows are matched with those of a model.
//!
//! Nodes stand in the order of the ranks that wrote them. So do the cells of each element.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::source::{Refusal, Source};
use crate::element::Element;
use crate::mesh::DETACHED;
use crate::model::Domain;
use crate::output::funnel::Funnel;
use crate::output::hdf::Sink;
use crate::tensor::{norm, sub};

/// Nodes are the same within this fraction of the mesh, since the last digits of a generator's sines differ between machines.
const SAME_PLACE: f64 = 1e-9;

/// Consecutive cells of one element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Block {
    shape: String,
    cells: usize,
    /// The number of integration points in each cell.
    points: usize,
    /// The number of functions that the volumetric strain is projected on.
    volumetric_modes: usize,
    #[serde(default)]
    is_limited: bool,
}

/// What the text of a checkpoint says of its mesh.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    nodes: usize,
    blocks: Vec<Block>,
    /// A checksum of the groups, with their members in the checkpoint's numbering.
    groups: u64,
}

/// For each node, cell and integration point of a model, the row that it has in a checkpoint.
pub struct RowMap {
    pub nodes: Vec<usize>,
    pub cells: Vec<usize>,
    pub points: Vec<usize>,
    /// How many numbers the states of all links have, and the row of each of this rank's.
    pub links: (usize, Vec<usize>),
}

fn blocks(domain: &Domain) -> Vec<Block> {
    let blocks = domain.elements.iter().map(|(element, cells)| Block {
        shape: element.shape.name(),
        cells: *cells,
        points: element.points(),
        volumetric_modes: element.modes,
        is_limited: element.is_limited,
    });
    blocks.collect()
}

/// Returns this rank's own cells of an element.
fn own_cells<'a>(domain: &'a Domain, element: &'a Element) -> impl Iterator<Item = usize> + 'a {
    let blocks = domain.blocks.iter().filter(|block| block.element.shape == element.shape);
    blocks.flat_map(|block| block.cells.clone()).filter(|&cell| domain.mesh.owns_cell(cell))
}

pub fn own_links(domain: &Domain) -> impl Iterator<Item = usize> {
    let links = &domain.mesh.links.list;
    (0..links.len()).filter(|&link| domain.mesh.owns(&links[link].nodes))
}

/// Returns the first row of the array `name` that has each of some `ids`, or a row past its end.
fn rows_of(source: &Source, name: &str, len: usize, ids: impl Iterator<Item = u32>) -> Result<Vec<usize>, Refusal> {
    let places: FxHashMap<u32, usize> = ids.zip(0..).collect();
    let mut rows = vec![len; places.len()];
    source.scan(name, len, |row, id: &u32| places.get(id).iter().for_each(|&&own| rows[own] = rows[own].min(row)))?;
    Ok(rows)
}

/// Finds the rows of the links' states by their lasting numbers. It is collective.
fn link_rows(source: &Source, domain: &Domain) -> Result<(usize, Vec<usize>), Refusal> {
    let (links, width) = (&domain.mesh.links.list, |link: usize| domain.structures.state(link).len());
    let len = domain.mesh.ranks().count(own_links(domain).map(width).sum());
    let firsts = rows_of(source, "mesh/link_ids", len, links.iter().map(|link| link.id))?;
    let rows: Vec<usize> =
        firsts.into_iter().enumerate().flat_map(|(link, first)| first..first + width(link)).collect();
    if rows.iter().any(|&row| row >= len) { Err(Refusal::other_mesh()) } else { Ok((len, rows)) }
}

/// Returns this rank's part of each element's rows, given the range of `values` that each cell has.
pub fn own_parts<'a, T: Clone>(
    domain: &Domain,
    values: &'a [T],
    range: impl Fn(usize) -> std::ops::Range<usize>,
) -> Vec<Cow<'a, [T]>> {
    if domain.mesh.part.is_none() {
        return vec![values.into()];
    }
    let part = |(element, _): &(Element, _)| {
        own_cells(domain, element).flat_map(|cell| &values[range(cell)]).cloned().collect()
    };
    domain.elements.iter().map(part).collect()
}

/// Returns the rows of the nodes or points of each cell, given the rows of the `cells`. `items` counts those of one cell.
/// Returns `None` if a cell's row lies outside the rows of its element.
fn item_rows(domain: &Domain, cells: &[usize], items: impl Fn(&Element) -> usize) -> Option<Vec<usize>> {
    let (mut rows, mut first_cell, mut first_item) = (Vec::new(), 0, 0);
    for (element, count) in &domain.elements {
        let each = items(element);
        for block in domain.blocks.iter().filter(|block| block.element.shape == element.shape) {
            for row in &cells[block.cells.clone()] {
                let place = row.checked_sub(first_cell).filter(|place| place < count)?;
                rows.extend(first_item + place * each..first_item + (place + 1) * each);
            }
        }
        (first_cell, first_item) = (first_cell + count, first_item + count * each);
    }
    Some(rows)
}

/// Sums over the members of each group, so that their order does not count. It is collective.
fn groups_checksum(domain: &Domain, cell_row: impl Fn(usize) -> usize, node_row: impl Fn(usize) -> usize) -> u64 {
    let (mesh, hash) = (&domain.mesh, |value: u64| xxh3_64(&value.to_le_bytes()));
    let side =
        |nodes: &[u32]| hash(nodes.iter().map(|&node| hash(node_row(node as usize) as u64)).fold(0, u64::wrapping_add));
    let sums = mesh.groups.iter().map(|group| {
        let cells = group.cells().iter().map(|&cell| cell as usize).filter(|&cell| mesh.owns_cell(cell));
        let sides =
            group.sides().map(|(_, nodes)| nodes).filter(|nodes| mesh.owns(nodes) && !nodes.contains(&DETACHED));
        cells.map(|cell| hash(cell_row(cell) as u64)).chain(sides.map(side)).fold(0, u64::wrapping_add)
    });
    let of_ranks = mesh.ranks().concat(sums.collect());
    mesh.groups.iter().enumerate().fold(0, |sum, (index, group)| {
        let own = of_ranks[index..].iter().step_by(mesh.groups.len()).copied();
        xxh3_64_with_seed(group.label().as_bytes(), own.fold(sum, u64::wrapping_add))
    })
}

impl Outline {
    /// Describes the mesh of a domain. It is collective.
    pub fn new(domain: &Domain) -> Self {
        let (mesh, mut rows, mut first) = (&domain.mesh, vec![0; domain.mesh.cells.len()], 0);
        for (element, count) in &domain.elements {
            let start = first + mesh.ranks().starts(own_cells(domain, element).count())[mesh.ranks().rank()];
            own_cells(domain, element).zip(start..).for_each(|(cell, row)| rows[cell] = row);
            first += count;
        }
        let numbers = mesh.node_numbers();
        let groups = groups_checksum(domain, |cell| rows[cell], |node| numbers[node] as usize);
        Self { nodes: mesh.whole_nodes(), blocks: blocks(domain), groups }
    }

    pub fn is_limited(&self) -> bool {
        self.blocks.iter().any(|block| block.is_limited)
    }

    /// Finds the model's nodes and cells among the stored ones. They may be numbered in any way. It is collective.
    pub fn locate(&self, source: &Source, domain: &Domain) -> Result<RowMap, Refusal> {
        let mesh = &domain.mesh;
        if self.nodes != mesh.whole_nodes() || self.blocks != blocks(domain) {
            return Err(Refusal::other_mesh());
        }
        let cell_of_id: FxHashMap<u32, usize> = mesh.cell_ids.iter().copied().zip(0..).collect();
        let mut by_id = vec![usize::MAX; mesh.cells.len()];
        source.scan("mesh/cell_ids", mesh.whole_cells(), |row, id: &u32| {
            cell_of_id.get(id).iter().for_each(|&&cell| by_id[cell] = row)
        })?;
        let mut matched = follow(source, domain, by_id)?;
        // A file that lists the same cells in another order gives them other ids, but the same place in a whole model.
        if matched.is_none() && mesh.part.is_none() {
            matched = follow(source, domain, (0..mesh.cells.len()).collect())?;
        }
        let is_same =
            |rows: &RowMap| self.groups == groups_checksum(domain, |cell| rows.cells[cell], |node| rows.nodes[node]);
        matched.filter(is_same).ok_or_else(Refusal::other_mesh)
    }
}

/// Follows the rows of the `cells` to those of their nodes and points. Returns `None` unless the two meshes then agree.
fn follow(source: &Source, domain: &Domain, cells: Vec<usize>) -> Result<Option<RowMap>, Refusal> {
    let (mesh, nodes_of) = (&domain.mesh, |element: &Element| element.shape.nodes());
    let Some((places, points)) = item_rows(domain, &cells, nodes_of).zip(item_rows(domain, &cells, Element::points))
    else {
        return Ok(None);
    };
    let listed = domain.elements.iter().map(|(element, count)| nodes_of(element) * count).sum();
    // The nodes of structures are in no cell, but have lasting numbers.
    let (mut nodes, links) = match mesh.links.are_absent() {
        true => (vec![usize::MAX; mesh.points.len()], Default::default()),
        false => (
            rows_of(source, "mesh/node_ids", mesh.whole_nodes(), mesh.links.node_ids.iter().copied())?,
            link_rows(source, domain)?,
        ),
    };
    if nodes.contains(&mesh.whole_nodes()) {
        return Ok(None);
    }
    for (&node, theirs) in
        mesh.cells.connectivity().iter().zip(source.pick::<u32>("mesh/connectivity", [listed, 1], &places)?)
    {
        let known = std::mem::replace(&mut nodes[node as usize], theirs as usize);
        if (known != usize::MAX && known != theirs as usize) || theirs as usize >= mesh.whole_nodes() {
            return Ok(None);
        }
    }
    let (stored, near) =
        (source.pick::<f64>("mesh/points", [mesh.whole_nodes(), 3], &nodes)?, SAME_PLACE * mesh.extent());
    let is_same = |(&point, &theirs): (&_, &_)| norm(sub(point, theirs)) <= near + 4.0 * f64::EPSILON * norm(point);
    Ok(mesh.points.par_iter().zip(stored.as_chunks::<3>().0).all(is_same).then_some(RowMap {
        nodes,
        cells,
        points,
        links,
    }))
}

impl RowMap {
    /// Returns the rows that a `part` has in the `whole` domain.
    pub fn within(whole: &Domain, part: &Domain) -> Self {
        let cell_of_id: FxHashMap<u32, usize> = whole.mesh.cell_ids.iter().copied().zip(0..).collect();
        let cells: Vec<usize> = part.mesh.cell_ids.iter().map(|id| cell_of_id[id]).collect();
        let mut nodes = vec![0; part.mesh.points.len()];
        for ((_, own), &cell) in part.mesh.cells.iter().zip(&cells) {
            own.iter().zip(whole.mesh.cells.nodes(cell)).for_each(|(&own, &row)| nodes[own as usize] = row as usize);
        }
        Self {
            nodes,
            points: cells.iter().flat_map(|&cell| whole.block_of(cell).points(cell)).collect(),
            cells,
            links: Default::default(),
        }
    }
}

pub fn write(funnel: &mut Funnel<Sink>, domain: &Domain) -> hdf5::Result<()> {
    let (mesh, numbers) = (&domain.mesh, domain.mesh.node_numbers());
    let connectivity: Vec<u32> = mesh.cells.connectivity().par_iter().map(|&node| numbers[node as usize]).collect();
    let listed = |cell: usize| mesh.cells.offset(cell)..mesh.cells.offset(cell + 1);
    funnel.write("mesh/points", 3, mesh.points[..mesh.owned_nodes()].as_flattened())?;
    if !mesh.links.are_absent() {
        let ids =
            own_links(domain).flat_map(|link| domain.structures.state(link).map(move |_| mesh.links.list[link].id));
        funnel.write("mesh/link_ids", 1, &ids.collect::<Vec<_>>())?;
        funnel.write("mesh/node_ids", 1, &mesh.links.node_ids[..mesh.owned_nodes()])?;
    }
    funnel.write_parts("mesh/connectivity", 1, &own_parts(domain, &connectivity, listed))?;
    funnel.write_parts("mesh/cell_ids", 1, &own_parts(domain, &mesh.cell_ids, |cell| cell..cell + 1))
}
