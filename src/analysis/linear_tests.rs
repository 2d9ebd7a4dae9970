//! The linear solvers, on the tangents of real models.

use super::linear_system::{layout, set_up, settings};
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, Body, Toward};
use crate::deck::{self, Linear};
use crate::linear::{SolveStats, Solver};
use crate::model::Model;
use crate::model::tests::build;
use crate::noise::noise;
use crate::profile::Profile;
use crate::testing::assert_relative;

fn block(mesh: &str, dilation: f64) -> Model {
    let (analysis, held) = if mesh.contains("0, 0, 0") { ("3d", "xyz") } else { ("plane-strain", "xy") };
    let soil = format!("young = 2e4, poisson = 0.3, cohesion = 10, friction = 30, dilation = {dilation}");
    build(&format!(
        "analysis = '{analysis}'\n{mesh}\nmaterial.soil = {{ {soil} }}\n\
        supports = {{ ymin = '{held}', xmin = 'normal' }}\n[[stage]]"
    ))
    .unwrap()
}

/// Solves the tangent after a random `disturbance` for two random loads in turn.
fn solve(
    model: &Model,
    method: (Linear, Option<deck::Preconditioner>),
    disturbance: f64,
    recycle: bool,
) -> [(Vec<f64>, SolveStats); 2] {
    let (domain, stage, profile) = (&model.domain, &model.stages[0], Profile::default());
    let settings = settings(&deck::Solver { linear: method.0, preconditioner: method.1, ..model.deck.solver });
    let history = Cpu.history(domain).unwrap();
    let (mut body, mut solver) =
        (Cpu.body(domain).unwrap(), Solver::new(&Cpu, layout(domain), settings, &profile).unwrap());
    let (random, mut b) = (noise(domain.unknowns()), vec![0.0; domain.unknowns()]);
    body.configure(&stage.active, &stage.constraints).unwrap();
    body.assemble(&history, &b, 0.0, &mut solver.matrices).unwrap();
    set_up(&mut solver, domain, &stage.constraints, recycle).unwrap();
    let increment: Vec<f64> = random.iter().map(|x| x * disturbance).collect();
    body.internal_force(&history, &increment, true, &mut b).unwrap();
    body.assemble(&history, &increment, 0.1, &mut solver.matrices).unwrap();
    solver.restart(recycle);
    solver.refresh(domain.materials[0].traits.has_symmetric_tangent).unwrap();
    [0.0, 1e-3].map(|change| {
        let (load, mut x) = (random.iter().map(|x| x + change * x * x).collect(), vec![f64::NAN; random.len()]);
        body.rotate(&load, Toward::Unknowns, &mut b).unwrap();
        let outcome = solver.solve(&b, 1e-10, &mut x).unwrap();
        (x, outcome)
    })
}

const DIRECT: (Linear, Option<deck::Preconditioner>) = (Linear::Direct, None);
const MULTIGRID: (Linear, Option<deck::Preconditioner>) = (Linear::Cg, None);

#[test]
fn each_krylov_method_agrees_with_the_direct_solve() {
    use deck::Preconditioner::{Jacobi, Multigrid, None};
    for mesh in [
        "mesh.box = { from = [0, 0], to = [1, 1], cells = 16, shape = 'tri' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = 5, shape = 'tet' }",
    ] {
        for (linear, dilation) in [(Linear::Cg, 30.0), (Linear::Bicgstab, 0.0), (Linear::Gmres, 0.0)] {
            let model = block(mesh, dilation);
            let [(expected, _), _] = solve(&model, DIRECT, 2e-5, false);
            for preconditioner in [Multigrid, Jacobi, None] {
                let [(x, outcome), _] = solve(&model, (linear, Some(preconditioner)), 2e-5, false);
                assert!(
                    outcome.residual <= 1e-10 && outcome.iterations > 1,
                    "{linear:?} {preconditioner:?}: {outcome:?}"
                );
                assert_relative(&x, &expected, 1e-6);
            }
        }
    }
}

#[test]
fn multigrid_needs_few_iterations_on_plain_graded_and_flattened_meshes() {
    let meshes = [
        "mesh.box = { from = [0, 0], to = [1, 1], cells = 100 }\nmesh.order = 1",
        "mesh.box = { from = [0, 0], to = [1, 1], cells = [10, 200] }",
        "mesh.box = { from = [0, 0], to = [1, 1], cells = 40, growth = 1.12, shape = 'tri' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = 9, shape = 'tet' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = 9, growth = [1.5, 1.5, 0.7], shape = 'tet' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = [3, 60, 3], shape = 'tet' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = 7, shape = 'wedge' }",
        "mesh.box = { from = [0, 0, 0], to = [1, 1, 1], cells = 14 }\nmesh.order = 1",
    ];
    for mesh in meshes {
        let [(_, outcome), _] = solve(&block(mesh, 30.0), MULTIGRID, 0.0, false);
        assert!(outcome.residual <= 1e-10 && outcome.iterations <= 100, "{mesh}: {outcome:?}");
    }
}

#[test]
fn recycling_gives_the_same_solution_in_fewer_iterations() {
    let model = block("mesh.box = { from = [0, 0], to = [1, 1], cells = 24, shape = 'tri' }", 30.0);
    let ([_, (expected, plain)], [_, (x, recycled)]) =
        (solve(&model, MULTIGRID, 2e-5, false), solve(&model, MULTIGRID, 2e-5, true));
    assert_relative(&x, &expected, 1e-7);
    assert!(recycled.iterations < plain.iterations, "{recycled:?} {plain:?}");
}
