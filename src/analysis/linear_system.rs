//! Describes a model's tangent to the linear solvers, which know nothing of decks or ground.

use rustc_hash::FxHashMap;

use crate::backend::Algebra;
use crate::deck::{self, Linear, Spmv};
use crate::error::Result;
use crate::linear::{Hierarchy, Layout, Method, NearNullSpace, Preconditioning, Settings, Solver};
use crate::mesh::Role;
use crate::model::{Constraints, Domain, Space};
use crate::sparse::{BlockMatrix, Pattern};
use crate::tensor::{AXES, Vec3, cross, dot, padded, scaled};

pub fn settings(solver: &deck::Solver) -> Settings {
    Settings {
        method: match solver.linear {
            Linear::Auto => Method::Auto,
            Linear::Cg => Method::Cg,
            Linear::Bicgstab => Method::Bicgstab,
            Linear::Gmres => Method::Gmres,
            Linear::Direct => Method::Direct,
        },
        preconditioning: solver.preconditioner.map(|named| match named {
            deck::Preconditioner::Multigrid => Preconditioning::Multigrid,
            deck::Preconditioner::Jacobi => Preconditioning::Jacobi,
            deck::Preconditioner::None => Preconditioning::None,
        }),
        library_product: solver.spmv == Spmv::Cusparse,
    }
}

/// The tangent has a block for each pair of nodes. A quadratic mesh also assembles that of its corners.
pub fn layout(domain: &Domain) -> Layout {
    let patterns = domain.spaces.iter().map(|space| space.pattern.clone()).collect();
    Layout { dim: domain.dim(), block: domain.dofs.displacement().components, patterns }
}

/// Prepares the solver for new supports or regions, or a new kind of stage. Its matrices must be elastic.
pub fn set_up<B: Algebra>(
    solver: &mut Solver<B>,
    domain: &Domain,
    constraints: &Constraints,
    near_collapse: bool,
) -> Result<()> {
    solver.set_up(&constraints.is_held, domain.typical_stiffness(), || Hierarchy {
        positions: &domain.mesh.points,
        prolongators: Box::new(|| {
            domain.spaces[1..].iter().map(|corners| prolongator(domain, corners, constraints)).collect()
        }),
        null_space: rigid_body_modes(domain, &domain.spaces[domain.spaces.len() - 1], constraints),
        is_nearly_singular: near_collapse,
        has_translations: domain.mesh.links.are_absent(),
    })
}

/// Returns the translations and rotations. In 2D a dilatation makes up the four modes that multigrid wants.
fn rigid_body_modes(domain: &Domain, space: &Space, constraints: &Constraints) -> NearNullSpace {
    fn shift(dim: usize, mut modes: [f64; 6], arm: Vec3) -> [f64; 6] {
        let along = padded(&modes[..dim]);
        let moved = if dim == 3 { AXES.map(|axis| cross(axis, arm)) } else { [cross(AXES[2], arm), arm, [0.0; 3]] };
        (0..dim).for_each(|k| modes[dim + k] += dot(along, moved[k]));
        modes
    }
    let dim = domain.dim();
    let (links, extent) = (&domain.mesh.links, domain.mesh.extent());
    let own_modes = |&node: &u32| {
        let is_rotation = links.role(node as usize) == Role::Rotation;
        constraints.frame(node as usize)[..dim].iter().map(move |direction| {
            let ([x, y, z], mut modes) = (scaled(*direction, links.arm / extent), padded(&direction[..dim]));
            if is_rotation {
                modes = if dim == 2 { [0.0, 0.0, x, 0.0, 0.0, 0.0] } else { [0.0, 0.0, 0.0, x, y, z] };
            }
            modes
        })
    };
    NearNullSpace {
        positions: space.node_of_row.iter().map(|&node| domain.mesh.points[node as usize]).collect(),
        rows: 1,
        modes: space.node_of_row.iter().flat_map(own_modes).collect(),
        shift,
        extent,
    }
}

/// Returns the linear interpolation from the corners of a quadratic mesh to all its nodes.
fn prolongator(domain: &Domain, corners: &Space, constraints: &Constraints) -> BlockMatrix {
    let (cells, size) = (&domain.mesh.cells, domain.dim());
    let links = domain.mesh.links.list.iter();
    let in_links: FxHashMap<u32, _> =
        links.flat_map(|link| link.nodes.iter().enumerate().map(move |(a, &node)| (node, (link, a)))).collect();
    let mut pattern = Pattern::from_rows(domain.mesh.points.len(), corners.node_of_row.len(), |node, set| {
        let Some(cell) = domain.topology.node_cells.row(node).first().map(|&cell| cell as usize) else {
            let (link, a) = in_links[&(node as u32)];
            let parents = if link.parents[a].is_empty() { &[a][..] } else { &link.parents[a] };
            return parents.iter().for_each(|&parent| set.insert(corners.row_of_node[link.nodes[parent] as usize]));
        };
        let local = domain.incidence.row(node)[0] as usize - cells.offset(cell);
        for &parent in cells.shape(cell).parents(local) {
            set.insert(corners.row_of_node[cells.nodes(cell)[parent] as usize]);
        }
    });
    pattern.set_halo(corners.pattern.halo.clone());
    let shares: Vec<f64> = (0..pattern.rows()).map(|node| 1.0 / pattern.range(node).len() as f64).collect();
    BlockMatrix::from_fn(pattern, size, |node, corner, block| {
        let (own, theirs) = (constraints.frame(node), constraints.frame(corners.node_of_row[corner] as usize));
        (0..size * size).for_each(|k| block[k] = shares[node] * dot(own[k % size], theirs[k / size]));
    })
}
