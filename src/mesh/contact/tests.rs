use proptest::prelude::*;

use super::*;
use crate::element::Shape::*;
use crate::mesh::Cells;
use crate::mesh::generate::{Generator, Segment};
use crate::ranks::Ranks;
use crate::testing::seeded;

const SURVEY: Vec3 = [512_345.678, 5_123_456.789, 0.0];
const SHAPES: [Shape; 5] = [Tri3, Quad4, Tet4, Hex8, Wedge6];

fn even(from: f64, to: f64, cells: usize) -> Segment {
    Segment { from, to, cells, growth: 1.0 }
}

/// Makes a box from `from` to `to` in x, and from 0 to 1 across.
fn block(shape: Shape, [from, to]: [f64; 2], cells: usize, quadratic: bool) -> Mesh {
    let mut axes = vec![vec![even(0.0, 1.0, cells)]; shape.dim()];
    axes[0] = vec![even(from, to, cells)];
    Generator::Box { axes, shape }.generate(0, quadratic, Ranks::ALONE).unwrap().0
}

fn ring([from, to]: [f64; 2], around: usize, quadratic: bool) -> Mesh {
    Generator::Annulus { radial: even(from, to, 2), around, angle: 360.0, shape: Quad4 }
        .generate(0, quadratic, Ranks::ALONE)
        .unwrap()
        .0
}

fn moved(mut mesh: Mesh, map: impl Fn(Vec3) -> Vec3) -> Mesh {
    mesh.points.iter_mut().for_each(|point| *point = map(*point));
    mesh
}

/// Puts both in one mesh. Nodes in one place become one node where `joins` holds.
fn together(mut mesh: Mesh, other: Mesh, joins: impl Fn(Vec3) -> bool) -> Mesh {
    let mut place = |&point: &Vec3| {
        let same = mesh.points.iter().position(|&own| norm(sub(own, point)) < 1e-12).filter(|_| joins(point));
        same.map_or_else(|| mesh.add_point(point), |node| node as u32)
    };
    let nodes: Vec<u32> = other.points.iter().map(&mut place).collect();
    for (shape, listed) in other.cells.iter() {
        mesh.cells.push(shape, &listed.iter().map(|&node| nodes[node as usize]).collect::<Vec<_>>());
    }
    mesh.tags = (1..=mesh.cells.len() as u64).collect();
    mesh
}

/// Returns the mesh's refusal or warning, or "sound".
fn verdict(mesh: &Mesh) -> String {
    match mesh.check_contact(&Topology::new(mesh).unwrap()) {
        Ok(None) => "sound".into(),
        Ok(Some(warning)) => format!("warning: {warning}"),
        Err(error) => format!("refusal: {error}"),
    }
}

#[track_caller]
fn gives(mesh: Mesh, expected: &str) {
    for mesh in [mesh.clone(), moved(mesh, |point| add_scaled(SURVEY, 0.01, point))] {
        assert!(verdict(&mesh).contains(expected), "{}: {}", mesh.describe_cells(), verdict(&mesh));
    }
}

#[test]
fn every_way_for_two_blocks_to_meet_is_told_apart() {
    for (shape, quadratic) in SHAPES.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let left = || block(shape, [0.0, 1.0], 2, quadratic);
        let right = |from: f64, cells| block(shape, [from, 2.0], cells, quadratic);
        gives(together(left(), right(1.0, 2), |_| true), "sound");
        gives(together(left(), right(1.0, 2), |_| false), "two nodes");
        gives(together(left(), right(1.0, 2), |point| point[1] < 0.9), "crack");
        gives(together(left(), right(1.0, 3), |_| true), "another cell's face");
        gives(together(left(), right(1.0, 4), |_| true), "crack");
        gives(together(left(), right(0.9, 3), |_| false), "refusal");
        gives(together(left(), left(), |_| false), "refusal");
        gives(together(left(), right(1.0005, 3), |_| false), "warning");
        gives(together(left(), right(1.02, 3), |_| false), "sound");
        let shifted = |by: f64| moved(right(1.0, 2), |[x, y, z]| [x, y + by, z]);
        gives(together(left(), shifted(0.95), |_| false), "crack");
        gives(together(left(), shifted(1.0), |_| true), "sound");
        gives(together(left(), shifted(1.0), |_| false), "two nodes");
        let notch = moved(right(1.0, 2), |[x, y, z]| [x + 0.02 * y, y, z]);
        gives(together(left(), notch, |_| true), "sound");
        let buried = moved(left(), |point| point.map(|x| 0.05 * x));
        let offset = [0.43, 0.46, if shape.dim() == 3 { 0.47 } else { 0.0 }];
        let buried = moved(buried, |point| add_scaled(point, 1.0, offset));
        gives(together(block(shape, [0.0, 1.0], 5, quadratic), buried, |_| false), "overlap");
    }
}

#[test]
fn a_quadrilateral_face_is_not_joined_to_two_triangles_whether_flat_or_warped() {
    for warp in [0.0, 0.03, -0.03] {
        let mesh = together(block(Hex8, [0.0, 1.0], 1, false), block(Tet4, [1.0, 2.0], 1, false), |_| true);
        gives(moved(mesh, |[x, y, z]| [x + warp * y * z, y, z]), "refusal");
    }
}

#[test]
fn quadratic_cells_must_share_their_middle_nodes() {
    let is_corner = |point: Vec3| point.iter().all(|x| x.fract() == 0.0);
    for shape in [Tri3, Quad4, Hex8] {
        gives(together(block(shape, [0.0, 1.0], 1, true), block(shape, [1.0, 2.0], 1, true), is_corner), "crack");
    }
    gives(together(block(Quad4, [0.0, 1.0], 1, true), block(Quad4, [1.0, 2.0], 2, false), |_| true), "crack");
    let points = (0..27).map(|node| Hex27.position(node).map(|x| 0.5 * x + 0.5)).collect();
    let rich = Mesh::new("a", points, Cells::from_iter([(Hex27, Vec::from_iter(0..27))]), vec![1]);
    gives(together(rich, block(Hex8, [1.0, 2.0], 1, true), |_| true), "crack");
}

#[test]
fn a_curve_that_was_meshed_twice_is_refused_and_a_real_gap_along_it_is_not() {
    for quadratic in [false, true] {
        gives(together(ring([1.0, 2.0], 24, quadratic), ring([2.0, 3.0], 24, quadratic), |_| true), "sound");
        for (inner, outer) in [(24, 48), (48, 24), (24, 31), (31, 24)] {
            gives(
                together(ring([1.0, 2.0], inner, quadratic), ring([2.0, 3.0], outer, quadratic), |_| true),
                "refusal",
            );
        }
    }
    gives(together(ring([1.0, 1.99], 24, true), ring([2.0, 3.0], 31, true), |_| false), "sound");
}

#[test]
fn millimetre_cells_are_judged_by_their_own_size_in_a_model_ten_kilometres_wide() {
    let axis =
        |from: f64| vec![even(from, from + 0.004, 4), Segment { from: from + 0.004, to: 1e4, cells: 12, growth: 4.0 }];
    for shape in SHAPES {
        let mesh =
            Generator::Box { axes: vec![axis(0.0); shape.dim()], shape }.generate(0, false, Ranks::ALONE).unwrap().0;
        assert_eq!(verdict(&moved(mesh, |point| add_scaled(SURVEY, 1.0, point))), "sound", "{shape:?}");
    }
    let ground = Generator::Box { axes: vec![axis(0.0); 2], shape: Quad4 }.generate(0, true, Ranks::ALONE).unwrap().0;
    let footing =
        |gap: f64| moved(block(Quad4, [0.0, 1.0], 3, true), |[x, y, _]| [0.002 * x, 0.002 * (y - 1.0) - gap, 0.0]);
    assert_eq!(verdict(&together(ground.clone(), footing(5e-5), |_| false)), "sound");
    let on_grid = moved(together(ground, footing(0.0), |_| false), |point| add_scaled(SURVEY, 1.0, point));
    assert!(
        verdict(&on_grid).contains("from (512345.678, 5123456.789) to (512345.68, 5123456.789)"),
        "{}",
        verdict(&on_grid)
    );
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_verdict_is_the_same_in_any_units_place_and_direction(
        shape in proptest::sample::select(&SHAPES[..]), quadratic: bool, cells in 2..5usize, angle in 0.0..6.3f64,
        scale in -2.0..4.0f64, stretch in -1.5..1.5f64, far in 0.0..1.0f64,
    ) {
        let (sin, cos) = angle.sin_cos();
        let place = |[x, y, z]: Vec3| {
            let y = y * 10f64.powf(stretch);
            add_scaled(SURVEY.map(|x| far * x), 10f64.powf(scale), [cos * x - sin * y, sin * x + cos * y, z])
        };
        let mesh = together(block(shape, [0.0, 1.0], 2, quadratic), block(shape, [1.0, 2.0], cells, quadratic), |_| true);
        let verdict = verdict(&moved(mesh, place));
        prop_assert!(verdict.starts_with(if cells == 2 { "sound" } else { "refusal" }), "{verdict}");
    }
}
