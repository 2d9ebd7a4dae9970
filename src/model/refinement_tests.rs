//! Meshes that are split into simplices and bisected stay the same ground.

use super::tests::{SOLVED_SHAPES, analyses, unit_block};
use crate::mesh::topology::Topology;
use crate::mesh::{Bisection, Mesh};
use crate::noise::noise;
use crate::tensor::{Vec3, cross, norm, sub};
use crate::testing::assert_close;

/// A distorted unit block of each quadratic shape, in simplices.
fn roots() -> impl Iterator<Item = Mesh> {
    SOLVED_SHAPES.into_iter().filter(|shape| !shape.is_linear()).map(|shape| {
        let rest = format!(
            "material.soil = {{ model = 'elastic', young = 1, poisson = 0.3 }}\nsupports.boundary = '{}'\n[[stage]]",
            &"xyz"[..shape.dim()]
        );
        let mut mesh = unit_block(shape, 3, 0.15, analyses(shape)[0], &rest).domain.mesh;
        mesh.split_into_simplices().unwrap();
        mesh.renumber();
        mesh
    })
}

/// Refines a few cells, drawn by lot, to twice the nodes.
fn refined<'a>(root: &'a Mesh, before: &Mesh) -> Bisection<'a> {
    let mut bisection = Bisection::replay(root, before.splits()).unwrap();
    bisection.refine(noise(before.cells.len()).iter().map(|lot| lot.powi(20)).collect(), 2 * before.points.len());
    bisection
}

/// The length or area of the faces that have no neighbour, which a hanging node would add to.
fn surface(mesh: &Mesh) -> f64 {
    let size = |face: &crate::mesh::topology::Face| {
        let edge = |k: usize| {
            sub(mesh.points[face.corners(mesh).0[k] as usize], mesh.points[face.corners(mesh).0[0] as usize])
        };
        if mesh.dim == 2 { norm(edge(1)) } else { 0.5 * norm(cross(edge(1), edge(2))) }
    };
    Topology::new(mesh).unwrap().boundary().iter().map(size).sum()
}

fn worst_aspect(mesh: &Mesh) -> f64 {
    let aspect = |cell| mesh.edge_lengths(cell).fold(0.0, f64::max) / mesh.shortest_edge(cell);
    (0..mesh.cells.len()).map(aspect).fold(0.0, f64::max)
}

#[test]
fn each_mesh_fills_the_block_and_conforms_and_keeps_its_cells_in_shape() {
    for root in roots() {
        let mut mesh = root.clone();
        for _ in 0..4 {
            mesh.check_integration_points().unwrap();
            assert_close(&[mesh.measure(), surface(&mesh)], &[1.0, 2.0 * mesh.dim as f64], 1e-10);
            assert!(worst_aspect(&mesh) < 3.0 * worst_aspect(&root));
            let next = refined(&root, &mesh).mesh();
            assert!((1.9..=2.0).contains(&(next.points.len() as f64 / mesh.points.len() as f64)));
            mesh = next;
        }
    }
}

#[test]
fn the_splits_make_the_same_mesh_again_and_others_are_refused() {
    for root in roots() {
        let mesh = refined(&root, &root).mesh();
        let again = Bisection::replay(&root, mesh.splits()).unwrap().mesh();
        assert!(again.points == mesh.points && again.cells.connectivity() == mesh.cells.connectivity());
        let first = mesh.splits()[0];
        for splits in [[first, first], [first, [0, u32::MAX]], [[first[1], first[0]], first]] {
            assert!(Bisection::replay(&root, &splits).is_none());
        }
    }
}

#[test]
fn a_field_that_the_coarse_mesh_holds_is_carried_over_exactly() {
    // Split hexahedra have curved cells, which hold no more than a linear field.
    for root in roots() {
        let bend = if root.dim == 2 { 1.0 } else { 0.0 };
        let field = |[x, y, z]: Vec3| [x + 2.0 * y - z + bend * x * y, 3.0 * z - x + bend * y * y, y + z];
        let values =
            |mesh: &Mesh| mesh.points.iter().flat_map(|&at| field(at).into_iter().take(mesh.dim)).collect::<Vec<_>>();
        let coarse = refined(&root, &root).mesh();
        let [_, from] = Bisection::replay(&root, coarse.splits()).unwrap().numbers(&coarse);
        let bisection = refined(&root, &coarse);
        let fine = bisection.mesh();
        assert_close(&bisection.transfer(&values(&coarse), &from, &bisection.numbers(&fine)[1]), &values(&fine), 1e-12);
    }
}
