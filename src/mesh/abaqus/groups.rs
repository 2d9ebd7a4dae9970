//! Turns sets into groups.

use std::collections::{BTreeMap, BTreeSet};

use super::assembly::Assembly;
use super::scope::Kind;
use super::sets::{OUTER, Resolved, SIDES, Sets, WHOLE};
use crate::element::Shape;
use crate::error::Result;
use crate::mesh::topology::{Face, Topology};
use crate::mesh::{BadGroup, Group, Members, Mesh};

/// A set of faces, edges or points, keyed by their sorted corners.
type Sides = BTreeMap<Vec<u32>, (Shape, Vec<u32>)>;

fn add(sides: &mut Sides, dim: usize, corners: Vec<u32>) {
    let mut key = corners.clone();
    key.sort_unstable();
    let shape = [Shape::Point, Shape::Line2, if corners.len() == 3 { Shape::Tri3 } else { Shape::Quad4 }][dim];
    sides.insert(key, (shape, corners));
}

fn add_face(sides: &mut Sides, mesh: &Mesh, face: Face) {
    let (corners, count) = face.corners(mesh);
    add(sides, mesh.dim - 1, corners[..count].to_vec());
}

/// Returns the sets under the names that a deck may use.
fn offered(sets: &Sets) -> BTreeMap<(String, Kind), Resolved> {
    let mut named = BTreeMap::new();
    let is_written = |key: &(String, Kind)| sets.all.get(key).is_some_and(|own| !own.is_instance);
    for ((_, kind), set) in sets.all.iter().filter(|(_, set)| !set.is_internal && !set.is_instance) {
        let plain = set.plain.as_ref().filter(|plain| !is_written(&(plain.to_uppercase(), *kind)));
        for name in [&set.name].into_iter().chain(plain) {
            named.entry((name.to_uppercase(), *kind)).or_insert_with(|| Resolved::empty(name)).add(set.members());
        }
    }
    for (key, instance) in sets.all.iter().filter(|(_, set)| set.is_instance) {
        named
            .entry(key.clone())
            .or_insert_with(|| Resolved { members: instance.members.clone(), ..Resolved::empty(&instance.name) });
    }
    named
}

pub fn make(mesh: &Mesh, assembly: &Assembly, sets: Sets) -> Result<(Vec<Group>, Vec<BadGroup>)> {
    let (topology, mut groups, mut bad) = (Topology::new(mesh)?, Vec::new(), Vec::new());
    for ((_, kind), Resolved { name, mut members, fault, .. }) in offered(&sets) {
        if let Some(error) = fault {
            bad.push(BadGroup { name, is_of_cells: kind == Kind::Elements, error });
            continue;
        }
        members.sort_unstable();
        members.dedup();
        let (cells, sides) = match kind {
            Kind::Nodes => spanned(mesh, &topology, &members),
            _ => listed(
                mesh,
                &topology,
                assembly,
                members.iter().map(|&member| if kind == Kind::Faces { member } else { member * SIDES + WHOLE }),
            ),
        };
        let group = |dim, members| Group::named(&name, dim, members);
        let node_set = (kind == Kind::Nodes).then_some(members.len());
        if let Some(dim) = sides.values().map(|(shape, _)| shape.dim()).max() {
            groups.push(Group { node_set, ..group(dim, Members::Sides(sides.into_values().collect())) });
        }
        if !cells.is_empty() || members.is_empty() {
            groups.push(Group { node_set, ..group(mesh.dim, Members::Cells(cells)) });
        }
    }
    // A set that has a material's name keeps it.
    let taken: BTreeSet<String> = groups
        .iter()
        .map(Group::label)
        .chain(bad.iter().map(|bad| bad.name.clone()))
        .map(|name| name.to_uppercase())
        .collect();
    for (_, section) in sets.sections.into_iter().filter(|(key, _)| !taken.contains(key)) {
        let members = section.members.iter().map(|&member| member * SIDES + WHOLE);
        let mut cells = listed(mesh, &topology, assembly, members).0;
        cells.sort_unstable();
        cells.dedup();
        // Cells that a broken section leaves out are named when they turn out to have no material.
        if !cells.is_empty() {
            groups.push(Group { is_section: true, ..Group::named(&section.name, mesh.dim, Members::Cells(cells)) });
        }
    }
    Ok((groups, bad))
}

/// Returns the cells and sides of an element set or a surface.
fn listed(
    mesh: &Mesh,
    topology: &Topology,
    assembly: &Assembly,
    members: impl Iterator<Item = u32>,
) -> (Vec<u32>, Sides) {
    let (mut cells, mut sides) = (Vec::new(), Sides::new());
    for (cell, side) in members.map(|member| (&assembly.cells[(member / SIDES) as usize], member % SIDES)) {
        let (Some(shape), nodes) = (cell.shape, assembly.nodes(cell)) else { continue };
        match side {
            WHOLE if shape.dim() == mesh.dim => cells.push(cell.index),
            OUTER if shape.dim() == mesh.dim => {
                let outer = Face::of_cell(mesh, cell.index as usize).filter(|&face| topology.neighbour(face).is_none());
                outer.for_each(|face| add_face(&mut sides, mesh, face));
            }
            WHOLE | OUTER => add(&mut sides, shape.dim(), nodes[..shape.corners()].to_vec()),
            face => add(&mut sides, shape.dim() - 1, shape.faces()[face as usize].iter().map(|&a| nodes[a]).collect()),
        }
    }
    (cells, sides)
}

/// Returns what a set of nodes spans, so that it takes in the nodes that order elevation and refinement add. That is
/// whole cells, if it has nothing else; or else its outer faces, the edges beyond those, and the points that are left.
pub fn spanned(mesh: &Mesh, topology: &Topology, members: &[u32]) -> (Vec<u32>, Sides) {
    let has_all = |nodes: &[u32]| nodes.iter().all(|node| members.binary_search(node).is_ok());
    let around: BTreeSet<u32> =
        members.iter().flat_map(|&node| topology.node_cells.row(node as usize)).copied().collect();
    let whole: Vec<u32> = around.iter().copied().filter(|&cell| has_all(mesh.cells.nodes(cell as usize))).collect();
    let mut attached =
        members.iter().map(|&node| topology.node_cells.row(node as usize)).filter(|cells| !cells.is_empty());
    if !whole.is_empty() && attached.all(|cells| cells.iter().any(|cell| whole.binary_search(cell).is_ok())) {
        return (whole, Sides::new());
    }
    let (mut sides, mut covered) = (Sides::new(), BTreeSet::new());
    for face in around
        .iter()
        .flat_map(|&cell| Face::of_cell(mesh, cell as usize))
        .filter(|&face| topology.neighbour(face).is_none())
    {
        let (corners, count) = face.corners(mesh);
        if let Some((_, nodes)) =
            has_all(&corners[..count]).then(|| face.side(mesh)).filter(|(_, nodes)| has_all(nodes))
        {
            add_face(&mut sides, mesh, face);
            covered.extend(nodes);
        }
    }
    let mut on_edges = BTreeSet::new();
    for (shape, nodes) in around.iter().map(|&cell| (mesh.cells.shape(cell as usize), mesh.cells.nodes(cell as usize)))
    {
        for ends in shape.edges().filter(|ends| has_all(&[nodes[ends[0]], nodes[ends[1]]])) {
            let line: Vec<u32> = shape.side(ends).expect("an edge is a side").1.iter().map(|&a| nodes[a]).collect();
            if has_all(&line) && !line.iter().all(|node| covered.contains(node)) {
                add(&mut sides, 1, line[..2].to_vec());
                on_edges.extend(line);
            }
        }
    }
    members
        .iter()
        .filter(|node| !covered.contains(node) && !on_edges.contains(node))
        .for_each(|&node| add(&mut sides, 0, vec![node]));
    (Vec::new(), sides)
}
