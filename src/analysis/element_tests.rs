//! The patch test and the order of convergence, for every element.

use super::linear_system::{layout, set_up, settings};
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, Body, Toward, Vectors};
use crate::element::Shape;
use crate::linear::Solver;
use crate::model::Model;
use crate::model::tests::{SOLVED_SHAPES, analyses, unit_block};
use crate::profile::Profile;
use crate::tensor::{Vec3, norm, sub};

const POISSON: f64 = 0.3;

fn held_block(shape: Shape, cells: usize, distortion: f64, analysis: &str, integration: &str) -> Model {
    let rest = format!(
        "mesh.integration = '{integration}'\nmaterial.soil = {{ model = 'elastic', young = 1, poisson = {POISSON} }}\n\
         supports.boundary = '{}'\nsolver.linear = 'direct'\n[[stage]]",
        &"xyz"[..shape.dim()]
    );
    unit_block(shape, cells, distortion, analysis, &rest)
}

/// Holds the boundary to `exact`, solves, and returns the root mean square of the error at the nodes.
fn error(model: &Model, exact: impl Fn(Vec3) -> Vec3) -> f64 {
    let (domain, stage, profile) = (&model.domain, &model.stages[0], Profile::default());
    let exact: Vec<f64> =
        domain.mesh.points.iter().flat_map(|&point| exact(point).into_iter().take(domain.dim())).collect();
    let (mut body, mut solver) =
        (Cpu.body(domain).unwrap(), Solver::new(&Cpu, layout(domain), settings(&model.deck.solver), &profile).unwrap());
    let [mut force, mut residual, mut error] = [(); 3].map(|()| vec![0.0; exact.len()]);
    let history = Cpu.history(domain).unwrap();
    body.configure(&stage.active, &stage.constraints).unwrap();
    body.internal_force(&history, &exact, false, &mut force).unwrap();
    body.rotate(&force, Toward::Unknowns, &mut residual).unwrap();
    body.assemble(&history, &exact, 0.0, &mut solver.matrices).unwrap();
    set_up(&mut solver, domain, &stage.constraints, false).unwrap();
    solver.refresh(true).unwrap();
    solver.solve(&residual, 0.0, &mut error).unwrap();
    let free = stage.constraints.frame_of_node.iter().filter(|&&frame| frame == 0).count();
    Cpu.norm(&error, crate::ranks::Owned::all(error.len())).unwrap() / (free as f64).sqrt()
}

#[test]
fn every_element_passes_the_patch_test() {
    for shape in SOLVED_SHAPES {
        for (&analysis, integration) in
            analyses(shape).iter().flat_map(|analysis| [(analysis, "auto"), (analysis, "full")])
        {
            let linear = |[x, y, z]: Vec3| match analysis {
                "axisymmetric" => [0.3 * x, 0.1 - 0.7 * y, 0.0],
                _ => [0.3 * x + 0.5 * y - z, 0.1 + 0.2 * x - 0.7 * y + 0.4 * z, x - 0.6 * y + 0.9 * z],
            };
            let error = error(&held_block(shape, 3, 0.15, analysis, integration), linear);
            assert!(error < 1e-12, "{shape:?} {analysis} {integration}: {error}");
        }
    }
}

#[test]
fn every_element_converges_at_its_order() {
    for shape in SOLVED_SHAPES {
        for &analysis in analyses(shape) {
            // Papkovich and Neuber's solution for a harmonic potential along y, whose source lies outside the block.
            let exact = |point: Vec3| {
                let arm = sub(point, [0.0, -1.5, 0.0]);
                let (r, planar) = (norm(arm), analysis == "plane-strain");
                let (potential, slope) = if planar { (r.ln(), r.powi(-2)) } else { (1.0 / r, -r.powi(-3)) };
                let mut u = arm.map(|x| point[1] * slope * x);
                u[1] -= (3.0 - 4.0 * POISSON) * potential;
                u
            };
            let cells = if shape.dim() == 2 {
                8
            } else if shape.is_linear() {
                6
            } else {
                3
            };
            let [coarse, fine] =
                [cells, 2 * cells].map(|cells| error(&held_block(shape, cells, 0.0, analysis, "auto"), exact));
            let (order, expected) = ((coarse / fine).log2(), if shape.is_linear() { 2.0 } else { 3.0 });
            assert!(order > expected - 0.25, "{shape:?} {analysis}: order {order}");
        }
    }
}
