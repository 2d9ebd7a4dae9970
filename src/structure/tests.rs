use nalgebra::{DMatrix, DVector};

use super::*;
use crate::element::Shape;
use crate::tensor::cross;

const PLATE: Plate = Plate { ea: 900.0, ei: 3.0, poisson: 0.2, strength: [40.0, 2.0] };
const ARM: f64 = 0.3;

/// Returns the nodes of a shape that is stretched, skewed and curved.
fn bent(shape: Shape, dim: usize) -> Vec<Vec3> {
    let place = |[x, y, _]: Vec3| {
        if dim == 2 {
            [3.0 + x, 0.4 * x + 0.1 * x * x, 0.0]
        } else {
            [x + 0.2 * y, 0.8 * y + 0.05 * x * y, 0.3 * x + 0.1 * (x * x - y * y)]
        }
    };
    (0..shape.nodes()).map(|a| place(shape.position(a))).collect()
}

/// Returns each kind of element that bends, with its dimension and the places of its nodes.
fn bending() -> Vec<(Element, usize, Vec<Vec3>)> {
    let straight = vec![[0.0; 3], [1.0, 2.0, -2.0], [0.5, 1.0, -1.0]];
    let shapes = [Shape::Line2, Shape::Line3, Shape::Tri3, Shape::Tri6, Shape::Quad4, Shape::Quad8, Shape::Quad9];
    let plates = shapes.map(|shape| {
        let (dim, positions) = (shape.dim() + 1, bent(shape, shape.dim() + 1));
        let geometry = Geometry { dim, is_axisymmetric: false, shape, positions: &positions, arm: Some(ARM) };
        let element = if dim == 2 {
            line::plate(&geometry, &PLATE)
        } else {
            shell::plate(&geometry, 2, &PLATE, &shell::limits(&PLATE))
        };
        (element, dim, positions)
    });
    let geometry =
        Geometry { dim: 3, is_axisymmetric: false, shape: Shape::Line3, positions: &straight, arm: Some(ARM) };
    plates.into_iter().chain([(line::pile(&geometry, 0.5, &PLATE), 3, straight.clone())]).collect()
}

fn elastic(element: &Element) -> DMatrix<f64> {
    element.matrix(&element.strains, element.sections.iter().map(|own| &own.stiffness).enumerate())
}

#[test]
fn a_rigid_movement_takes_no_work() {
    for (element, dim, positions) in bending() {
        let turn = if dim == 2 { [0.0, 0.0, 0.7] } else { [0.3, -0.5, 0.7] };
        let moved = positions.iter().flat_map(|&at| cross(turn, at).map(|part| part + 0.4).into_iter().take(dim));
        let turned = positions.iter().flat_map(|_| if dim == 2 { vec![turn[2], 0.0] } else { turn.to_vec() });
        let movement = DVector::from_vec(moved.chain(turned.map(|part| ARM * part)).collect());
        assert!((elastic(&element) * movement).norm() < 1e-6 * PLATE.ea, "{} nodes in {dim}D", positions.len());
    }
}

/// Takes random steps, and compares each tangent with a finite difference. `holds` judges the stresses.
fn follow(element: &Element, law: Behaviour, size: f64, holds: impl Fn(&[f64]) -> bool) {
    let (mut random, count) = (fastrand::Rng::with_seed(7), element.strains.ncols());
    let (mut state, mut agreed, mut softened) = (vec![0.0; element.width()], 0, 0);
    for _ in 0..100 {
        let [step, nudge] =
            [size, 1e-6 * size].map(|scale| DVector::from_fn(count, |_, _| scale * (random.f64() - 0.5)));
        let [at, beyond] = [step.clone(), &step + &nudge].map(|movement| element.respond(&state, &movement, law));
        assert!(holds(element.stresses(&at.state)));
        let lost = element.matrix(&element.strains, at.losses.iter().map(|(section, loss)| (*section, loss)));
        let miss = (elastic(element) - lost) * &nudge - (&beyond.forces - &at.forces);
        agreed += usize::from(miss.norm() < 1e-4 * (elastic(element) * &nudge).norm());
        (softened, state) = (softened + usize::from(!at.losses.is_empty()), at.state);
    }
    assert!(agreed >= 97 && softened >= 30, "{agreed} tangents agree, and {softened} steps yield");
}

#[test]
fn plates_and_piles_stay_within_their_limits_with_a_consistent_tangent() {
    for (element, ..) in bending() {
        follow(&element, Behaviour::Limited(2.0), 0.2, |stresses| {
            element.sections.iter().all(|section| {
                let own = DVector::from_column_slice(&stresses[section.first..][..section.stiffness.nrows()]);
                section.limits.iter().all(|limit| limit.normal.dot(&own) <= 0.5 * limit.bound + 1e-8)
            })
        });
    }
}

#[test]
fn an_interface_stays_within_its_strength_with_a_consistent_tangent() {
    for (shape, dilation) in [(Shape::Line3, 0.0), (Shape::Tri6, 0.2), (Shape::Quad8, 0.5)] {
        let (dim, positions) = (shape.dim() + 1, bent(shape, shape.dim() + 1));
        let geometry = Geometry { dim, is_axisymmetric: false, shape, positions: &positions, arm: None };
        let strengths = [Coulomb { cohesion: 3.0, friction: 0.5, dilation, cutoff: 1.0, is_sealed: false }; 9];
        follow(&contact::element(&geometry, [500.0, 100.0]), Behaviour::Sliding(&strengths), 0.1, |tractions| {
            let is_within =
                |own: &[f64]| own[0] <= 1.0 && own[1].hypot(*own.get(2).unwrap_or(&0.0)) <= 3.0 - 0.5 * own[0] + 1e-9;
            tractions.chunks(dim).all(is_within)
        });
    }
}

#[test]
fn a_grid_takes_up_its_slack_before_it_pulls_again() {
    let positions = [[0.0; 3], [2.0, 0.0, 0.0]];
    let geometry = Geometry { dim: 2, is_axisymmetric: false, shape: Shape::Line2, positions: &positions, arm: None };
    let grid = line::geogrid(&geometry, 100.0, 8.0);
    let mut state = vec![0.0; grid.width()];
    for (stretch, force) in [(-0.3, 0.0), (0.2, 0.0), (0.2, 5.0), (1.0, 8.0), (-0.1, 3.0)] {
        state = grid.respond(&state, &DVector::from_vec(vec![0.0, 0.0, stretch, 0.0]), Behaviour::Limited(1.0)).state;
        assert!((state[0] - force).abs() < 1e-9, "{} after {stretch}", state[0]);
    }
}
