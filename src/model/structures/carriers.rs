//! What takes a load or a support where a structure lies on the group: the plate or the pile, and not the ground behind it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::deck::{Deck, Member, Name};
use crate::element::Shape;
use crate::error::Result;
use crate::mesh::topology::Face;
use crate::mesh::{Cells, Form, Link, Role};
use crate::model::domain::Domain;
use crate::model::groups::Groups;
use crate::model::makeup::Makeup;
use crate::tensor::{Vec3, norm, sub};

/// The structures of one stage, as loads and supports meet them. Its methods that take a name are collective.
pub struct Carriers<'a> {
    domain: &'a Domain,
    active: &'a Makeup,
    /// The node of a sheet, for each node of the ground on it and for its own.
    twins: FxHashMap<u32, u32>,
    /// The nodes of rotation at each node of a plate or a pile.
    rotations: FxHashMap<u32, BTreeSet<u32>>,
    /// The nodes of each facet of a sheet or a backing, with its shape and its link.
    facets: BTreeMap<&'a [u32], (Shape, &'a Link)>,
    /// The nodes of the backing behind each face that has one. Where two backings meet, a node has a twin in each.
    backings: BTreeMap<&'a [u32], &'a [u32]>,
    heads: Vec<u32>,
}

impl<'a> Carriers<'a> {
    pub fn new(domain: &'a Domain, active: &'a Makeup) -> Self {
        let (links, mut own) = (
            &domain.mesh.links,
            Self {
                domain,
                active,
                twins: FxHashMap::default(),
                rotations: FxHashMap::default(),
                facets: BTreeMap::new(),
                backings: BTreeMap::new(),
                heads: Vec::new(),
            },
        );
        for (link, &is_there) in links.list.iter().zip(&active.links) {
            let Some((shape, nodes, rest)) = link.halves() else { continue };
            let is_bar = links.role(nodes[0] as usize) == Role::Bar;
            match &link.form {
                Form::Contact { sheets, .. } if link.faces.len() == 1 && is_there && sheets.is_empty() => {
                    own.twins.extend(nodes.iter().chain(rest).copied().zip(rest.iter().copied().cycle()));
                    own.facets.insert(rest, (shape, link));
                    own.backings.insert(nodes, rest);
                }
                Form::Contact { sheets, .. } if sheets.iter().any(|&sheet| active.structures[sheet]) => {
                    own.twins.extend(nodes.iter().copied().zip(rest.iter().copied()));
                }
                Form::Facet { start, .. } if is_there => {
                    nodes
                        .iter()
                        .zip(rest)
                        .for_each(|(&node, &turn)| _ = own.rotations.entry(node).or_default().insert(turn));
                    if is_bar {
                        own.heads.extend((*start == 0.0).then_some(nodes[0]));
                    } else {
                        own.twins.extend(nodes.iter().map(|&node| (node, node)));
                        own.facets.insert(nodes, (shape, link));
                    }
                }
                _ => {}
            }
        }
        own
    }

    pub fn twin(&self, node: u32) -> Option<u32> {
        self.twins.get(&node).copied()
    }

    pub fn rotations(&self, node: u32) -> impl Iterator<Item = u32> {
        self.rotations.get(&node).into_iter().flatten().copied()
    }

    /// Moves a side of the ground onto the sheet that lies on it, if one does.
    pub fn lift(&self, (shape, nodes): (Shape, Vec<u32>)) -> (Shape, Vec<u32>) {
        let twins = || nodes.iter().map(|&node| self.twin(node)).collect();
        (shape, self.backings.get(&nodes[..]).map(|own| own.to_vec()).or_else(twins).unwrap_or(nodes))
    }

    /// Returns the nodes of structures that a group means, if it lies wholly on sheets, or wholly at the heads of bars.
    pub fn nodes(&self, groups: &Groups, name: &Name) -> Result<Option<BTreeSet<u32>>> {
        let (mesh, ranks) = (&self.domain.mesh, groups.ranks);
        if mesh.links.are_absent() {
            return Ok(None);
        }
        let nodes = groups.all_nodes(name, |_| true)?;
        let owned = || nodes.iter().copied().filter(|&node| mesh.owns(&[node]));
        if ranks.all(owned().all(|node| self.twins.contains_key(&node))) {
            let faces = self.backings.iter().filter(|own| own.0.iter().all(|node| nodes.binary_search(node).is_ok()));
            let (backed, mut twins): (BTreeSet<u32>, BTreeSet<u32>) =
                faces.flat_map(|(own, backing)| own.iter().zip(*backing)).unzip();
            twins.extend(nodes.iter().filter(|node| !backed.contains(node)).filter_map(|&node| self.twin(node)));
            return Ok(Some(twins));
        }
        let (near, place) = (1e-6 * mesh.extent(), |node: u32| mesh.points[node as usize]);
        let is_among = |node: u32, places: &[Vec3]| places.iter().any(|&own| norm(sub(own, place(node))) <= near);
        let heads = ranks.concat(self.heads.iter().map(|&node| place(node)).collect());
        Ok(ranks.all(owned().all(|node| is_among(node, &heads))).then(|| {
            let places = ranks.concat(owned().map(place).collect());
            self.heads.iter().copied().filter(|&head| is_among(head, &places)).collect()
        }))
    }

    /// Returns the facets that some nodes span, or else the edges, or else the nodes themselves. It is collective.
    pub fn spanned(&self, nodes: &BTreeSet<u32>) -> Cells {
        let has_all = |side: &(Shape, Vec<u32>)| side.1.iter().all(|node| nodes.contains(node));
        let facets = self.facets.iter().map(|(own, &(shape, _))| (shape, own.to_vec()));
        let edges = facets.clone().flat_map(|(shape, own)| {
            shape.edges().filter_map(move |ends| {
                let ends = if own[ends[0]] < own[ends[1]] { [ends[0], ends[1]] } else { [ends[1], ends[0]] };
                shape.side(&ends).map(|(line, local)| (line, local.iter().map(|&a| own[a]).collect()))
            })
        });
        let found: [BTreeSet<_>; 2] = [facets.filter(has_all).collect(), edges.filter(has_all).collect()];
        let (mesh, points) = (&self.domain.mesh, nodes.iter().map(|&node| (Shape::Point, vec![node])));
        let first = found.into_iter().find(|sides| mesh.ranks().any(!sides.is_empty()));
        first.unwrap_or_else(|| points.collect()).into_iter().map(|side| self.in_lasting_order(side)).collect()
    }

    /// Starts an edge at the end that does on every rank, so that it counts on one.
    fn in_lasting_order(&self, (shape, mut nodes): (Shape, Vec<u32>)) -> (Shape, Vec<u32>) {
        let id = |node: u32| self.domain.mesh.links.node_ids[node as usize];
        if shape.dim() + 2 == self.domain.dim() && shape.dim() == 1 && id(nodes[0]) > id(nodes[1]) {
            nodes.swap(0, 1);
        }
        (shape, nodes)
    }

    /// Returns the nodes of rotation of some sides, for those that have them.
    pub fn turned(&self, sides: &Cells) -> Cells {
        let turned = |(shape, nodes): (Shape, &[u32])| {
            Some((shape, nodes.iter().map(|&node| self.rotations(node).next()).collect::<Option<Vec<u32>>>()?))
        };
        sides.iter().filter_map(turned).collect()
    }

    /// Yields the facets that have no ground on either side.
    fn bare(&self) -> impl Iterator<Item = (Shape, &'a [u32], &'a Link)> {
        let facets = self.facets.iter().map(|(&nodes, &(shape, link))| (shape, nodes, link));
        facets.filter(|own| own.2.cells().all(|cell| !self.active[cell]))
    }

    /// Yields both faces of each bare facet within the mesh, which free water may stand against.
    pub fn bare_faces(&self) -> impl Iterator<Item = Face> {
        self.bare().filter(|own| own.2.faces.len() == 2).flat_map(|own| own.2.faces.iter().copied())
    }

    /// Returns the bare facets of a group, wound so that a pressure acts on their front.
    pub fn bare_in(&self, groups: &Groups, name: &Name) -> Result<Vec<(Shape, Vec<u32>)>> {
        let nodes = self.nodes(groups, name)?.unwrap_or_default();
        let wound = |(shape, own, _): (Shape, &[u32], _)| {
            (shape, if shape.dim() == 1 { shape.mirror().into_iter().map(|a| own[a]).collect() } else { own.to_vec() })
        };
        Ok(self.bare().filter(|own| own.1.iter().all(|node| nodes.contains(node))).map(wound).collect())
    }

    /// Returns the facets or lengths of a structure that has weight, each with the weight of a unit of it.
    pub fn heavy(&self, deck: &Deck, structure: usize) -> (Cells, Vec<f64>) {
        let weigh = |(_, link): (usize, &'a Link)| {
            let weight = match &deck.structures[structure].member {
                Member::Plate(plate) => plate.weight,
                Member::Bar(bar) => bar.weight * bar.row.count(link.copy),
                _ => 0.0,
            };
            link.halves().filter(|_| weight > 0.0).map(|(shape, nodes, _)| ((shape, nodes), weight))
        };
        let (sides, weights): (Vec<_>, _) =
            self.domain.links(self.active).filter(|own| own.1.structure == structure).filter_map(weigh).unzip();
        (sides.into_iter().collect(), weights)
    }
}
