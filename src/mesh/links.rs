//! The elements of structures, which join the nodes of cells to each other and to nodes of their own.

use super::Mesh;
use super::bisection::Birth;
use super::topology::Face;
use crate::element::Shape;
use crate::tensor::Vec3;

/// What a node's unknowns are. Only those of the ground are in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ground,
    /// The movement of a plate or a geogrid that interfaces part from the ground, or of the backing of an interface on the boundary.
    Sheet,
    /// The movement of a bolt or a pile.
    Bar,
    /// A rotation times [`Links::arm`]. In 2D it is the first unknown, and the second is idle.
    Rotation,
}

#[derive(Clone, Debug)]
pub enum Form {
    /// A facet of a plate or a geogrid, or a length of a bar. Any nodes of rotation follow its own.
    /// `start` is the distance of its first node along the member.
    Facet { shape: Shape, start: f64 },
    /// The nodes of a cell's face, and then their twins in the next cell, or in the `sheets` that lie between.
    Contact { shape: Shape, sheets: Vec<usize> },
    /// The corners of the two faces that an interface parts. It has no stiffness, but water may cross it.
    Seam { sheets: Vec<usize> },
    /// The springs between a node of a bar and the ground. It stands for a `length` at this `share` of the bar, or else for a pile's base.
    Bond { length: Option<f64>, share: f64 },
    /// The springs between the end of a bar, whose first element has this `length`, and a plate or else the ground.
    Joint { plate: Option<usize>, length: f64 },
    /// An anchor between these places.
    Tie([Vec3; 2]),
}

#[derive(Clone, Debug)]
pub struct Link {
    /// The link's place in the whole mesh's list.
    pub id: u32,
    /// The place of its structure in the deck, and which copy of that it belongs to.
    pub structure: usize,
    pub copy: usize,
    pub form: Form,
    pub nodes: Vec<u32>,
    /// For each node, the places in `nodes` of the corners that it lies between. A corner has none.
    pub parents: Vec<Vec<usize>>,
    /// For springs, the share that each node has in their stretch.
    pub weights: Vec<f64>,
    /// The faces that it lies on, or the first face of each cell that it lies in.
    pub faces: Vec<Face>,
}

impl Link {
    pub fn new(structure: usize, form: Form, faces: Vec<Face>) -> Self {
        Self { id: 0, structure, copy: 0, form, nodes: Vec::new(), parents: Vec::new(), weights: Vec::new(), faces }
    }

    /// Appends all the nodes of a shape.
    pub fn with(mut self, shape: Shape, nodes: &[u32]) -> Self {
        let first = self.nodes.len();
        let parents = |a: usize| shape.parents(a).iter().filter(|&&own| own != a).map(|own| first + own).collect();
        self.parents.extend((0..nodes.len()).map(parents));
        self.nodes.extend(nodes);
        self
    }

    /// Adds `weights` to the nodes of a shape. Those that have none are left out, unless another lies between them.
    pub fn weigh(&mut self, shape: Shape, nodes: &[u32], weights: impl IntoIterator<Item = f64>) {
        for (a, weight) in weights.into_iter().enumerate().filter(|own| own.1 != 0.0) {
            let place = self.place(shape, nodes, a);
            self.weights[place] += weight;
        }
    }

    fn place(&mut self, shape: Shape, nodes: &[u32], a: usize) -> usize {
        if let Some(known) = self.nodes.iter().position(|&own| own == nodes[a]) {
            return known;
        }
        let corners = shape.parents(a).iter().filter(|&&own| own != a);
        let parents = corners.map(|&corner| self.place(shape, nodes, corner)).collect();
        self.parents.push(parents);
        self.nodes.push(nodes[a]);
        self.weights.push(0.0);
        self.nodes.len() - 1
    }

    /// Yields the link's nodes, or only its corners.
    pub fn nodes_in(&self, corners_only: bool) -> impl Iterator<Item = u32> + Clone {
        self.nodes.iter().zip(&self.parents).filter(move |own| !corners_only || own.1.is_empty()).map(|own| *own.0)
    }

    /// Yields the nodes that its springs act on.
    pub fn weighted(&self) -> impl Iterator<Item = u32> + Clone {
        self.nodes.iter().zip(&self.weights).filter(|own| *own.1 != 0.0).map(|own| *own.0)
    }

    pub fn cells(&self) -> impl Iterator<Item = usize> + Clone {
        self.faces.iter().map(|face| face.cell as usize)
    }

    /// Returns the shape of a facet or a contact, its own nodes, and those that follow them.
    pub fn halves(&self) -> Option<(Shape, &[u32], &[u32])> {
        let (Form::Facet { shape, .. } | Form::Contact { shape, .. }) = self.form else { return None };
        let (own, rest) = self.nodes.split_at(shape.nodes());
        Some((shape, own, rest))
    }
}

/// The links of a mesh, and the roles of its nodes. The lists are empty in a mesh with no structures. A rank has every
/// link at a node that it owns, with that link's cells.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub list: Vec<Link>,
    pub roles: Vec<Role>,
    /// The number of each node in the whole mesh, whatever the ranks are.
    pub node_ids: Vec<u32>,
    pub arm: f64,
}

impl Links {
    pub fn role(&self, node: usize) -> Role {
        self.roles.get(node).copied().unwrap_or(Role::Ground)
    }

    /// Says whether the whole mesh has no links.
    pub fn are_absent(&self) -> bool {
        self.roles.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.list.iter().flat_map(|link| &link.nodes).map(|&node| node as usize)
    }

    pub(super) fn renumber_cells(&mut self, new_of_old: &[u32]) {
        self.list
            .iter_mut()
            .flat_map(|link| &mut link.faces)
            .for_each(|face| face.cell = new_of_old[face.cell as usize]);
    }

    /// Keeps these `nodes`, in this order.
    pub(super) fn take_nodes(&mut self, nodes: &[u32], new_of_old: &[u32]) {
        if !self.are_absent() {
            (self.roles, self.node_ids) =
                nodes.iter().map(|&old| (self.roles[old as usize], self.node_ids[old as usize])).unzip();
            self.list.iter_mut().flat_map(|link| &mut link.nodes).for_each(|node| *node = new_of_old[*node as usize]);
        }
    }
}

impl Mesh {
    /// Adds a node to a whole mesh, at the place of the node `of`.
    pub fn add_twin(&mut self, role: Role, of: u32) -> u32 {
        let twin = self.add_node(role, self.points[of as usize]);
        self.lineage.iter_mut().for_each(|own| own.births[twin as usize] = own.births[of as usize]);
        twin
    }

    pub fn add_node(&mut self, role: Role, place: Vec3) -> u32 {
        self.lineage.iter_mut().for_each(|own| own.births.push(Birth { span: [place; 2], is_in_root: true }));
        self.links.roles.resize(self.points.len(), Role::Ground);
        self.links.roles.push(role);
        self.add_point(place)
    }

    /// Gives a whole mesh its links, once it has all their nodes.
    pub fn set_links(&mut self, mut list: Vec<Link>, arm: f64) {
        list.iter_mut().zip(0..).for_each(|(link, id)| link.id = id);
        self.links.roles.resize(self.points.len(), Role::Ground);
        (self.links.list, self.links.arm, self.links.node_ids) = (list, arm, (0..self.points.len() as u32).collect());
    }
}
