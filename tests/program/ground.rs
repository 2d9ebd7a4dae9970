//! Initial stress, water, stages and supports, against answers worked by hand.

use super::*;

const SETTLEMENT: &str = "probes.top.displacement.y";
const LAYERS: [&str; 3] = [
    "groups={ upper.box = [[0, 6], [2, 10]], lower.box = [[0, 0], [2, 6]], cap.box = [[0, 8], [2, 10]], \
     below_cap.box = [[0, 6], [2, 8]] }",
    "material={ upper = { model = 'elastic', young = 1e3, poisson = 0.3, unit_weight = 15, k0 = 0.4 } }",
    "material.lower={ model = 'elastic', young = 1e6, poisson = 0.2, unit_weight = 18, \
     unit_weight_saturated = 21, k0 = 0.9 }",
];

fn with_layers<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    [&LAYERS, settings].concat()
}

#[test]
fn k0_takes_the_effective_weight_of_the_layers_above_and_nothing_moves() {
    let wet = with_layers(&["initial.stress=k0", "water={ table = 4, unit_weight = 10 }", "probes.border=[1, 6]"]);
    let stage = &Site::with(COLUMN).solve(&wet)[0];
    for (path, expected) in [
        ("base.stress.yy", -140.0),
        ("base.stress.xx", -126.0),
        ("base.pore_pressure", 40.0),
        ("border.stress.xx", -24.0),
    ] {
        near(number(stage, &format!("probes.{path}")), expected, 1e-9);
    }
    near(number(stage, "reactions.ymin.y"), 2.0 * 180.0, 1e-9);
    near(number(stage, "first_imbalance") + number(stage, "displacement"), 0.0, 1e-9);
}

#[test]
fn k0_is_at_rest_in_3d_whichever_way_is_up() {
    for (up, base) in [("z", "[1, 1, 0]"), ("y", "[1, 0, 1]"), ("x", "[0, 1, 1]")] {
        let settings = [format!("up={up}"), format!("probes={{ base = {base} }}"), format!("supports.{up}max=free")];
        let deck = [
            "analysis=3d",
            "mesh.box={ from = [0, 0, 0], to = [3, 3, 3], cells = 3, shape = 'tet' }",
            "initial.stress=k0",
        ];
        let rollers = "supports={ xmin = 'x', xmax = 'x', ymin = 'y', ymax = 'y', zmin = 'z', zmax = 'z' }";
        let stage =
            &Site::with(COLUMN).solve(&[&deck[..], &[rollers], &settings.each_ref().map(String::as_str)].concat())[0];
        near(number(stage, &format!("probes.base.stress.{up}{up}")), -60.0, 1e-7);
        near(number(stage, "displacement"), 0.0, 1e-10);
    }
}

#[test]
fn k0_outside_yield_or_under_a_slope_is_reported() {
    let weak = ["initial.stress=k0", "material.soil.k0=0.1", "material.soil.cohesion=1"];
    Site::with(COLUMN).run(&weak).exits(0).says("outside the yield surface").says("first imbalance");
    let site = Site::new();
    site.slipline(&["check", &own("inputs/arai-tagyo.toml"), "--set", "initial.stress=k0"])
        .exits(0)
        .says("under a slope");
    assert!(!Site::with(COLUMN).run(&["initial.stress=k0"]).exits(0).err.contains("warning"));
}

#[test]
fn digging_in_one_stage_or_two_gives_one_answer_and_a_reset_changes_no_stress() {
    let site = Site::with(COLUMN);
    let once = site.solve(&with_layers(&["stage=[{}, { remove = 'upper', reset_displacement = true }]"]));
    let twice = site.solve(&with_layers(&[
        "stage=[{}, { reset_displacement = true }, { remove = 'cap' }, { remove = 'below_cap' }]",
    ]));
    assert_eq!(
        (&twice[1]["probes"]["base"]["stress"], number(&twice[1], SETTLEMENT)),
        (&twice[0]["probes"]["base"]["stress"], 0.0)
    );
    for stage in [&once[1], &twice[3]] {
        near(number(stage, "probes.middle.displacement.y"), 60.0 * 5.0 / (1e6 * 0.8 / (1.2 * 0.6)), 1e-9);
        assert!(stage["probes"]["top"].is_null() && number(stage, "unknowns") < number(&once[0], "unknowns"));
    }
}

#[test]
fn added_ground_starts_free_of_stress_and_a_bared_face_takes_a_load() {
    let stages = "stage=[{ pressure.upper = 7 }, { add = 'upper', gravity = 1, pressure.upper = 'none' }, \
        { remove = 'upper' }, { add = 'upper' }]";
    let stages = Site::with(COLUMN).solve(&with_layers(&["initial.inactive=['upper']", "probes.fill=[1, 8]", stages]));
    near(number(&stages[0], "probes.middle.stress.yy"), -25.0, 1e-9);
    for stage in [&stages[1], &stages[3]] {
        near(number(stage, "probes.fill.stress.yy"), -30.0, 1e-9);
        near(number(stage, "probes.fill.stress.xx"), -30.0 * 0.3 / 0.7, 1e-9);
    }
}

#[test]
fn free_water_presses_on_the_surface_and_drawdown_settles_the_ground() {
    let settings = [
        "water={ table = 13, unit_weight = 10 }",
        "stage=[{}, { water_table = 'none', reset_displacement = true }, { water_table = 13, gravity = 2 }]",
    ];
    let stages = Site::with(COLUMN).solve(&settings);
    near(number(&stages[0], "probes.base.stress.yy"), -100.0, 1e-9);
    near(number(&stages[0], "reactions.ymin.y"), 2.0 * (200.0 + 30.0), 1e-9);
    near(number(&stages[1], SETTLEMENT), -500.0 / 24e3, 1e-9);
    near(number(&stages[2], "probes.base.pore_pressure"), 260.0, 1e-12);
}

#[test]
fn a_seismic_load_acts_on_the_saturated_weight() {
    let settings = [
        "water={ table = 5, unit_weight = 10 }",
        "material.soil.unit_weight_saturated=22",
        "stage.1.seismic=[0.1, 0]",
        "supports={ ymin = 'xy' }",
    ];
    let stage = &Site::with(COLUMN).solve(&[&settings[..], &["material.soil.cohesion=1e4"]].concat())[0];
    near(number(stage, "reactions.ymin.x"), -0.1 * 2.0 * (5.0 * 20.0 + 5.0 * 22.0), 1e-9);
}

#[test]
fn stiffness_grows_with_depth_and_cohesion_with_plastic_strain() {
    let graded = ["material.soil.young_gradient=2e3", "material.soil.unit_weight=0", "stage.1.pressure.ymax=12"];
    near(number(&Site::with(COLUMN).solve(&graded)[0], SETTLEMENT), -12.0 / 2400.0 * 2f64.ln(), 1e-6);

    // Unconfined, in plane strain: twice the cohesion is carried, and the equivalent strain is 2/√3 of the axial.
    let clay = "material.soil={ young = 2e4, poisson = 0.3, cohesion = 10, friction = 0, hardening = [[0.1, 30]] }";
    let stage =
        &Site::with(COLUMN).solve(&[clay, "supports={ xmin = 'x', ymin = 'y' }", "stage.1.pressure.ymax=40"])[0];
    near(number(stage, SETTLEMENT), -10.0 * (40.0 * 0.91 / 2e4 + 0.05 * 3f64.sqrt() / 2.0), 1e-5);
}

#[test]
fn a_cut_off_limits_tension_and_a_freed_displacement_unloads() {
    let stages = "stage=[{ displacement.ymax = { y = 0.1 }, gravity = 0 }, {}, \
        { displacement.ymax = { y = 'free' }, pressure.ymax = 1 }]";
    let stages = Site::with(COLUMN).solve(&["material.soil.tension_cutoff=5", stages]);
    near(number(&stages[0], "reactions.ymax.y"), 10.0, 1e-6);
    near(number(&stages[1], "reactions.ymax.y"), 10.0, 1e-6);
    near(number(&stages[2], "probes.middle.stress.yy"), -1.0, 1e-5);
    assert!(stages[2]["reactions"]["ymax"].is_null());
}

#[test]
fn rollers_follow_a_curved_and_an_inclined_face() {
    // A wedge of a ring in a smooth, rigid sleeve: u = A (r - 4 / r).
    let ring = "mesh={ annulus = { inner = 1, outer = 2, around = 10, across = 12, angle = 50 } }";
    let site = Site::with(COLUMN);
    let settings = [
        ring,
        "stage=[{ gravity = 0, pressure.inner = 10 }]",
        "probes={ wall = [1, 0] }",
        "groups.sleeve.box=[[0, 0], [3, 3]]",
    ];
    let stage = &site.solve(
        &[
            &settings[..],
            &["supports={ outer = 'normal', ymin = 'normal' }", "mesh.annulus.angle=90", "supports.xmin=normal"],
        ]
        .concat(),
    )[0];
    near(number(stage, "probes.wall.displacement.x"), 3.0 * 10.0 / (2.0 * 16e3 + 8.0 * 8e3), 1e-4);

    // A block on the face of a slope would slide down it; held at its toe, it bears on both.
    let tilted = std::fs::read_to_string(own("tests/data/square.msh")).unwrap().replace(
        "7 1.0 0 0\n20 2 0 0\n3 2 1 0\n11 1 1 0\n5 0 1 0",
        "7 0.8 0.6 0\n20 1.6 1.2 0\n3 1 2 0\n11 0.2 1.4 0\n5 -0.6 0.8 0",
    );
    site.write("tilted.msh", tilted);
    let settings =
        ["mesh={ file = 'tilted.msh' }", "probes={}", "material.soil.cohesion=1e3", "supports={ base = 'normal' }"];
    site.run(&settings).exits(2).says("a support is missing").says("slide along");
    let stage = &site.solve(&[&settings[..], &["supports.5=normal"]].concat())[0];
    near(number(stage, "reactions.base.x"), -0.6 * 32.0, 1e-9);
    near(number(stage, "reactions.5.y"), 0.6 * 24.0, 1e-9);
}

#[test]
fn an_axisymmetric_model_is_finite_on_its_axis_and_its_forces_are_totals() {
    let site = Site::with(COLUMN);
    for (shape, order) in [("tri", 1), ("tri", 2), ("quad", 1), ("quad", 2)] {
        let mesh = [format!("mesh.box.shape={shape}"), format!("mesh.order={order}")];
        let settings = [
            "analysis=axisymmetric",
            "supports={ ymin = 'y' }",
            "stage=[{ gravity = 0, force.ymax = [0, -100] }]",
            "probes.top=[0, 10]",
            &mesh[0],
            &mesh[1],
        ];
        let stage = &site.solve(&settings)[0];
        near(number(stage, "probes.top.stress.yy"), -100.0 / (4.0 * std::f64::consts::PI), 1e-9);
        near(number(stage, "probes.top.stress.zz") + number(stage, "probes.top.displacement.x"), 0.0, 1e-9);
        near(number(stage, "reactions.ymin.y"), 100.0, 1e-9);
    }
    site.run(&["analysis=axisymmetric", "mesh.box.from=[-1, 0]"]).exits(2).says("negative radius");
}

#[test]
fn no_change_full_unloading_and_other_units_all_converge_alike() {
    let site = Site::with(STRIP);
    let in_units = |scale: f64| {
        let stages =
            format!("stage=[{{ steps = 4, pressure.footing = {} }}, {{}}, {{ pressure.footing = 0 }}]", 110.0 * scale);
        site.solve(&[
            &stages,
            &format!("material.soil.young={}", 2e4 * scale),
            &format!("material.soil.cohesion={}", 10.0 * scale),
            "solver.linear=cg",
        ])
    };
    let (pascals, megapascals, path) = (in_units(1e3), in_units(1e-3), "probes.centre.displacement.y");
    assert_eq!((pascals.len(), megapascals.len()), (3, 3));
    for (a, b) in pascals.iter().zip(&megapascals) {
        near(number(a, path), number(b, path), 1e-5);
        assert!((number(a, "newton_iterations") - number(b, "newton_iterations")).abs() <= 1.0);
    }
    assert_eq!(number(&pascals[1], "newton_iterations"), 0.0);
    assert!(number(&pascals[0], path) < number(&pascals[2], path) && number(&pascals[2], path) < 0.0);
    near(number(&pascals[2], "reactions.ymin.y"), 0.0, 1.0);
}

#[test]
fn every_solver_gives_the_same_settlement() {
    let (site, path) = (Site::with(STRIP), "probes.centre.displacement.y");
    for dilation in ["material.soil.dilation=20", "material.soil.dilation=10"] {
        let expected = number(&site.solve(&[dilation])[0], path);
        for solver in [
            "method=initial-stiffness",
            "linear=gmres",
            "linear=bicgstab",
            "preconditioner=jacobi",
            "preconditioner=none",
        ] {
            near(number(&site.solve(&[dilation, &format!("solver.{solver}")])[0], path), expected, 1e-4);
        }
    }
}

#[test]
fn a_line_probe_is_written_for_each_stage() {
    let site = Site::with(COLUMN);
    site.solve(&with_layers(&[
        "lines.profile={ from = [1, 10], to = [1, 0], points = 11 }",
        "stage=[{}, { name = 'dig', remove = 'cap' }]",
    ]));
    let table = site.read("output/a/lines.csv");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let stress = rows[0].iter().position(|&name| name == "stress.yy").unwrap();
    assert_eq!((rows.len(), &rows[12][..3], rows[12][stress]), (23, &["dig", "profile", "0.0"][..], ""));
    near(rows[22][stress].parse().unwrap(), -138.0, 1e-9);
}

#[test]
fn multigrid_solves_a_very_stiff_block_that_turns_in_soft_ground() {
    let site = Site::with(
        "analysis = 'plane-strain'
         mesh.box = { from = [0, -8], to = [16, 0], cells = [32, 16] }
         material.peat = { model = 'elastic', young = 500, poisson = 0.3 }
         material.steel = { model = 'elastic', young = 2e8, poisson = 0.3 }
         supports.ymin = 'xy'
         stage = [{ pressure.edge = 10 }]
         [groups]
         steel.box = [[0, -2], [16, 0]]
         peat.box = [[0, -8], [16, -2]]
         edge.box = [[0, 0], [2, 0]]",
    );
    for young in [5e6, 2e7, 1e8, 1.9e8, 2e8, 2.1e8, 3e8].map(|young| format!("material.steel.young={young}")) {
        let (direct, iterated) = (site.solve(&[&young]), site.solve(&[&young, "solver.linear=cg"]));
        near(number(&iterated[0], "displacement"), number(&direct[0], "displacement"), 1e-4);
        // A product by the matrix in 16 bits would hide the peat, and Newton's method would crawl.
        assert!(number(&iterated[0], "newton_iterations") <= 10.0, "{young}: {:#}", iterated[0]);
    }
}
