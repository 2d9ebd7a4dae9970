//! Gives a whole mesh the nodes and links of a deck's structures.

use std::collections::{BTreeMap, BTreeSet};

use super::bars;
use super::sheets::{self, Facet};
use crate::deck::{Analysis, Deck, Member, Side};
use crate::element::geometry::face_normal;
use crate::error::Result;
use crate::mesh::topology::{Face, Topology};
use crate::mesh::{DisjointSets, Form, Link, Mesh, Role};
use crate::model::groups::Groups;
use crate::tensor::{dot, norm, sub};
use crate::text::show_place;

/// What the deck's groups say, in the mesh before it is split.
#[derive(Default)]
struct Plan {
    facets: Vec<Facet>,
    /// The plates and geogrids on each face.
    sheets: BTreeMap<Face, Vec<usize>>,
    /// The interface on each face that slips.
    sliding: BTreeMap<Face, usize>,
    /// Each plate with each node at which it has a hinge.
    hinges: BTreeSet<(usize, u32)>,
}

impl Plan {
    fn new(deck: &Deck, mesh: &Mesh, topology: &Topology) -> Result<Self> {
        let (groups, mut plan) = (Groups::new(deck, mesh, topology), Self::default());
        // The deck lists interfaces last, so the sheets that they lie on are known.
        for (index, structure) in deck.structures.iter().enumerate() {
            let sheets: Result<Vec<_>> = structure.groups().iter().map(|group| groups.sheet(group)).collect();
            let mut faces = Vec::from_iter(sheets?.into_iter().flatten().collect::<BTreeSet<Face>>());
            if structure.groups().is_empty() {
                continue;
            }
            let is_on_axis = |face: &Face| face.side(mesh).1.iter().all(|&node| mesh.points[node as usize][0] == 0.0);
            if deck.analysis == Analysis::Axisymmetric && faces.iter().any(is_on_axis) {
                return Err(structure
                    .error("lies on the axis, where it has no area")
                    .remedy("make it a [pile] or a [bolt]"));
            }
            let Member::Interface(interface) = &structure.member else {
                faces.iter().for_each(|&face| plan.sheets.entry(face).or_default().push(index));
                plan.facets.extend(sheets::facets(mesh, topology, deck.up, index, &faces));
                continue;
            };
            let region = if let Some(Side::Region(name)) = &interface.side { groups.cells(name)? } else { Vec::new() };
            faces.retain(|face| match (&interface.side, face.side(mesh)) {
                (Some(_), _) if !plan.sheets.contains_key(face) => true,
                (Some(Side::Toward(way)), (shape, nodes)) => {
                    dot(face_normal(shape, &mesh.positions(&nodes), shape.centre()), *way) < -1e-3
                }
                (Some(Side::Region(_)), _) => region.binary_search(&face.cell).is_ok(),
                (None, _) => true,
            });
            if faces.is_empty() {
                return Err(structure
                    .error("has no ground on its `side`")
                    .remedy("name a region or a direction that the plate faces"));
            }
            if let Some((face, other)) =
                faces.into_iter().find_map(|face| Some((face, plan.sliding.insert(face, index)?)))
            {
                let (other, place) =
                    (&deck.structures[other].name.text, show_place(&mesh.centre(face.cell as usize)[..mesh.dim]));
                return Err(structure
                    .error(format!("overlaps `{other}` near {place}"))
                    .remedy("give each its own `group` or `side`"));
            }
        }
        for (index, structure) in deck.structures.iter().enumerate() {
            let Member::Plate(plate) = &structure.member else { continue };
            for name in &plate.hinges {
                let (nodes, mut own) =
                    (groups.nodes(name)?, plan.facets.iter().filter(|facet| facet.structure == index));
                let count = |facet: &Facet| {
                    facet.nodes[..facet.shape.corners()].iter().filter(|node| nodes.contains(node)).count()
                };
                if !own.clone().any(|facet| count(facet) + 1 >= mesh.dim)
                    || own.any(|facet| count(facet) == facet.shape.corners())
                {
                    let message = format!(
                        "the hinge `{}` is not a {} of the plate `{}`",
                        name.text,
                        ["point", "line"][mesh.dim - 2],
                        structure.name.text
                    );
                    return Err(name.place.error(message).remedy("name a group that lies where its cells meet"));
                }
                plan.hinges.extend(nodes.into_iter().map(|node| (index, node)));
            }
        }
        Ok(plan)
    }

    /// Adds the nodes of rotation, and returns those of each facet. Plates that meet share them, except at a hinge.
    fn rotations(&self, deck: &Deck, mesh: &mut Mesh) -> Vec<Vec<u32>> {
        let (mut at_node, mut rotations) =
            (BTreeMap::<u32, Vec<(usize, usize)>>::new(), vec![Vec::new(); self.facets.len()]);
        for (index, facet) in self.facets.iter().enumerate().filter(|own| deck.structures[own.1.structure].is_plate()) {
            facet.nodes.iter().enumerate().for_each(|(a, &node)| at_node.entry(node).or_default().push((index, a)));
            rotations[index] = vec![0; facet.nodes.len()];
        }
        for (node, around) in at_node {
            let (mut sets, mut made) = (DisjointSets::new(around.len()), Vec::new());
            for (k, own) in around.iter().map(|own| &self.facets[own.0]).enumerate() {
                for (j, other) in around[..k].iter().map(|other| &self.facets[other.0]).enumerate() {
                    let is_rigid =
                        |node: &u32| [own, other].iter().all(|facet| !self.hinges.contains(&(facet.structure, *node)));
                    if own.nodes.iter().any(|node| other.nodes.contains(node) && is_rigid(node)) {
                        sets.join(j, k);
                    }
                }
            }
            for (k, &(facet, a)) in around.iter().enumerate() {
                made.push(if sets.root(k) < k { made[sets.root(k)] } else { mesh.add_twin(Role::Rotation, node) });
                rotations[facet][a] = made[k];
            }
        }
        rotations
    }
}

/// Returns the mesh with the deck's structures.
pub fn attach(deck: &Deck, mut mesh: Mesh) -> Result<Mesh> {
    let topology = Topology::new(&mesh)?;
    let plan = Plan::new(deck, &mesh, &topology)?;
    let (covered, whole) = (plan.sheets.keys().copied().collect(), mesh.cells.clone());
    let of_sheets = mesh.split(&topology, &plan.sliding.keys().copied().collect(), &covered);
    let on_sheet =
        |nodes: &[u32]| -> Vec<u32> { nodes.iter().map(|node| *of_sheets.get(node).unwrap_or(node)).collect() };

    let (mut links, mut backings) = (Vec::new(), BTreeMap::new());
    for (Facet { structure, shape, nodes, faces, start }, rotations) in
        plan.facets.iter().zip(plan.rotations(deck, &mut mesh))
    {
        let link = Link::new(*structure, Form::Facet { shape: *shape, start: *start }, faces.clone());
        links.push(link.with(*shape, &on_sheet(nodes)).with(*shape, &rotations));
    }
    for (&face, &interface) in &plan.sliding {
        let ((shape, nodes), opposite) = (face.side(&mesh), topology.opposite(&mesh, face));
        let translate = |nodes: &[u32], from: &[u32], to: &[u32]| -> Vec<u32> {
            nodes
                .iter()
                .map(|node| to[from.iter().position(|own| own == node).expect("a face is its cell's")])
                .collect()
        };
        let unsplit = translate(&nodes, mesh.cells.nodes(face.cell as usize), whole.nodes(face.cell as usize));
        let beyond = opposite
            .map(|other| translate(&unsplit, whole.nodes(other.cell as usize), mesh.cells.nodes(other.cell as usize)));
        let sheets = plan.sheets.get(&face).cloned().unwrap_or_default();
        let contact =
            |faces| Link::new(interface, Form::Contact { shape, sheets: sheets.clone() }, faces).with(shape, &nodes);
        if covered.contains(&face) {
            links.push(contact(vec![face]).with(shape, &on_sheet(&unsplit)));
        } else if opposite.is_none() {
            // On the boundary, each interface has a backing of its own, for supports and loads to act on.
            let twin =
                |&node: &u32| *backings.entry((interface, node)).or_insert_with(|| mesh.add_twin(Role::Sheet, node));
            links.push(contact(vec![face]).with(shape, &unsplit.iter().map(twin).collect::<Vec<_>>()));
        }
        let is_first = |(other, _): &(Face, _)| face < *other || !plan.sliding.contains_key(other);
        if let Some((other, beyond)) = opposite.zip(beyond).filter(is_first) {
            links.extend(sheets.is_empty().then(|| contact(vec![face, other]).with(shape, &beyond)));
            let seam = Link::new(interface, Form::Seam { sheets: sheets.clone() }, vec![face, other]);
            links.push(
                seam.with(shape.linear(), &nodes[..shape.corners()]).with(shape.linear(), &beyond[..shape.corners()]),
            );
        }
    }
    bars::lay(deck, &mut mesh, &mut links)?;
    // With this arm, a rotation's unknown is no larger than the movements beside it.
    let halves = links.iter().filter_map(Link::halves);
    let sizes: Vec<f64> =
        halves.map(|(_, own, _)| norm(sub(mesh.points[own[0] as usize], mesh.points[own[1] as usize]))).collect();
    let arm = 0.25 * sizes.iter().sum::<f64>() / sizes.len().max(1) as f64;
    mesh.set_links(links, arm);
    Ok(mesh)
}
