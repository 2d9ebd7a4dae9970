//! Coupled consolidation, and all moving water through a resume and on ranks.

use super::runs::in_pieces;
use super::*;

/// A layer 10 thick with a cv of 1, which settles by 0.1 in the end.
const LAYER: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, 0], to = [1, 10], cells = [1, 10] }
material.clay = { model = 'elastic', young = 1e4, poisson = 0, drainage = 'undrained', permeability = 1e-3 }
supports = { xmin = 'x', xmax = 'x', ymin = 'y' }
water.unit_weight = 10
stage = [{ pressure.ymax = 100 }, { kind = 'consolidation', time = 20, drains = 'ymax' }]
probes = { top = [0, 10], first = [0, 9], second = [0, 8], base = [0, 0] }
";

/// A bank on clay beside a river, through every kind of stage.
pub const BANK: &str = "
analysis = 'plane-strain'
mesh = { size = 1.6, accuracy = 'none' }
region.clay.polygon = [[0, -6], [24, -6], [24, 0], [0, 0]]
region.fill.polygon = [[0, 0], [12, 0], [7, 2.5], [0, 2.5]]
groups = { river.line = [[12, 0], [24, 0]], wick.line = [[5, 0], [5, -5]], slab.line = [[1, 2.5], [4, 2.5]] }
material.clay = { young = 3e3, poisson = 0.3, cohesion = 10, friction = 24, unit_weight = 17, drainage = 'undrained', permeability = 1e-3 }
material.fill = { young = 2e4, poisson = 0.3, cohesion = 8, friction = 30, dilation = 30, unit_weight = 19, permeability = 1, porosity = 0.2 }
water = { unit_weight = 10, table = 0 }
initial = { stress = 'k0', inactive = 'fill' }
probes = { clay = [3, -3], toe = [12, 0] }
lines.down = { from = [8, 0], to = [8, -6], points = 5 }
stage = [
    { kind = 'consolidation', add = 'fill', time = 5, drains = ['river', 'wick'] },
    { kind = 'strength-reduction' },
    { rigid.slab = 'y', force.slab = [0, -30] },
    { kind = 'consolidation', until_pressure = 8 },
    { kind = 'seepage', head = { xmin = 2, river = 0.5 } },
    { kind = 'seepage', head.xmin = 1, time = 2 },
    { kind = 'consolidation', time = 1 },
]
";

#[test]
fn pressures_do_not_oscillate_at_a_drain_however_short_the_time() {
    for mesh in ["mesh.box.shape=quad", "mesh.box.shape=tri", "mesh.order=1"] {
        let site = Site::with(LAYER);
        site.solve(&[mesh, "stage.2.time=0.01"]);
        for probe in ["first", "second"] {
            let pressures = site.history(&format!("probes.{probe}.excess_pore_pressure"));
            assert!(pressures.iter().all(|own| (97.0..100.5).contains(own)), "{mesh}: {pressures:?}");
        }
    }
}

#[test]
fn solids_follow_terzaghi_by_multigrid() {
    for shape in ["tet", "hex", "wedge"] {
        let mesh = format!("mesh.box={{ from = [0, 0, 0], to = [2, 2, 10], cells = [2, 2, 12], shape = '{shape}' }}");
        let solid = [
            "analysis=3d",
            "supports={ xmin = 'x', xmax = 'x', ymin = 'y', ymax = 'y', zmin = 'z' }",
            "solver.preconditioner=multigrid",
        ];
        let stages =
            ["stage.1={ pressure.zmax = 100 }", "stage.2.drains=zmax", "probes={ top = [1, 1, 10], base = [1, 1, 0] }"];
        let stage = &Site::with(LAYER).solve(&[&solid[..], &stages, &[&mesh]].concat())[1];
        near(number(stage, "probes.top.displacement.z"), -0.05041, 0.01);
        near(number(stage, "probes.base.excess_pore_pressure"), 77.23, 0.01);
        assert!(
            number(stage, "water_balance") < 1e-6
                && number(stage, "linear_iterations") < 40.0 * number(stage, "newton_iterations")
        );
    }
}

#[test]
fn a_load_that_ramps_follows_olsons_series() {
    let stage = &Site::with(LAYER).solve(&[
        "stage=[{ kind = 'consolidation', time = 20, drains = 'ymax', pressure.ymax = 100 }]",
        "mesh.refine=1",
    ])[0];
    let modes = (0..200).map(|k| std::f64::consts::PI * (f64::from(k) + 0.5));
    let left: f64 = modes.map(|m| 2.0 * (1.0 - (-0.2 * m * m).exp()) / (0.2 * m.powi(4))).sum();
    near(number(stage, "probes.top.displacement.y"), -0.1 * (1.0 - left), 0.01);
}

#[test]
fn a_stage_runs_until_a_pressure() {
    let stage =
        &Site::with(LAYER).solve(&["stage.2={ kind = 'consolidation', until_pressure = 5, drains = 'ymax' }"])[1];
    near(number(stage, "excess_pore_pressure"), 5.0, 0.006);
    near(number(stage, "time"), 400.0 / std::f64::consts::PI.powi(2) * (80.0 / std::f64::consts::PI).ln(), 0.01);
}

#[test]
fn drained_ground_and_a_layer_1e8_times_as_open_drain_the_clay_alike() {
    let layers = [
        "mesh.box={ from = [0, 0], to = [1, 12], cells = [1, 24] }",
        "groups={ clay.box = [[0, 0], [1, 10]], sand.box = [[0, 10], [1, 12]] }",
    ];
    for sand in ["drainage = 'drained'", "drainage = 'undrained', permeability = 1e5"] {
        let sand = format!("material.sand={{ model = 'elastic', young = 1e5, poisson = 0.3, {sand} }}");
        let stage = &Site::with(LAYER).solve(&[layers[0], layers[1], &sand])[1];
        near(number(stage, "probes.top.displacement.y"), -0.05041, 0.01);
        assert!(number(stage, "water_balance") < 1e-6);
    }
}

#[test]
fn ground_that_is_dug_leaves_a_suction_that_fades_as_the_floor_swells() {
    let dig = "stage=[{ remove = 'pit' }, { kind = 'consolidation', until_pressure = 0.01, drains = 'floor' }]";
    let ground = [
        "groups={ pit.box = [[0, 8], [1, 10]], floor.box = [[0, 8], [1, 8]] }",
        "material.clay.unit_weight=20",
        "initial.stress=k0",
    ];
    let stages = Site::with(LAYER).solve(&[&ground[..], &[dig, "material.clay.regions=all"]].concat());
    near(number(&stages[0], "probes.base.excess_pore_pressure"), -40.0, 1e-4);
    near(number(&stages[1], "probes.second.displacement.y"), 0.032, 1e-3);
}

#[test]
fn an_accuracy_refines_the_mesh_for_a_settlement_in_time() {
    let coarse = [
        "mesh={ accuracy = 0.01, box = { from = [0, 0], to = [5, 10], cells = [1, 2] } }",
        "stage.2.time=2",
        "probes={ top = [0, 10] }",
    ];
    near(number(&Site::with(LAYER).solve(&coarse)[1], "probes.top.displacement.y"), -0.015958, 0.01);
}

#[test]
fn consolidation_that_cannot_be_solved_is_refused_with_its_remedy() {
    for (setting, complaint) in [
        (
            "material.clay={ model = 'elastic', young = 1e4, poisson = 0, drainage = 'undrained' }",
            "has no permeability",
        ),
        ("material.clay.drainage=drained", "no undrained ground"),
        ("stage.2={ kind = 'consolidation' }", "with no end"),
        ("stage.2={ kind = 'consolidation', until_pressure = 1 }", "no water can leave"),
        ("stage.2.until_pressure=1", "has a `time`"),
        ("stage.2.drains=ymox", "ymax"),
    ] {
        Site::with(LAYER).slipline(&["check", "a.toml", "--set", setting]).exits(2).says(complaint);
    }
}

#[test]
fn a_run_with_water_that_is_stopped_again_and_again_ends_with_the_unbroken_history() {
    let (whole, arguments) = (Site::with(BANK), ["run", "a.toml", "--resume"]);
    whole.slipline(&arguments).exits(0);
    let pieces = in_pieces(BANK, &arguments, 5, |pieces| pieces.len() >= 3);
    for file in ["output/a/history.csv", "output/a/lines.csv"] {
        assert_eq!(pieces.read(file), whole.read(file));
    }
}
