//! Water by region, and seepage.

use super::*;

/// Charny's dam, which passes 4.8.
pub const DAM: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, 0], to = [10, 10], cells = 12 }
material.soil = { model = 'elastic', young = 1e5, poisson = 0.3, unit_weight = 20, permeability = 1, porosity = 0.2 }
supports.ymin = 'xy'
water.unit_weight = 10
stage = [{ kind = 'seepage', head = { xmin = 10, xmax = 2 } }]
probes.middle = [5, 2]
";

/// Clay from 6 to 10, on sand.
const LAYERS: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, 0], to = [2, 10], cells = [2, 10] }
groups = { sand.box = [[0, 0], [2, 6]], clay.box = [[0, 6], [2, 10]] }
material.sand = { young = 2e4, poisson = 0.3, cohesion = 5, friction = 35, unit_weight = 20, permeability = 1 }
material.clay = { young = 1e4, poisson = 0.3, cohesion = 20, friction = 25, unit_weight = 20, permeability = 1e-8 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
water = { unit_weight = 10, table = 9 }
stage = [{}]
probes = { sand = [1, 3], clay = [1, 8] }
";

#[test]
fn a_region_has_its_own_water_until_it_is_returned_to_the_rest() {
    let stages = Site::with(LAYERS)
        .solve(&["stage=[{ water.sand = 12 }, { water.clay = 'dry' }, { water = { sand = 'none', clay = 'none' } }]"]);
    for (stage, [sand, clay]) in stages.iter().zip([[90.0, 10.0], [90.0, 0.0], [60.0, 10.0]]) {
        near(number(stage, "probes.sand.pore_pressure"), sand, 1e-9);
        near(number(stage, "probes.clay.pore_pressure"), clay, 1e-9);
        near(number(stage, "probes.sand.stress.yy"), sand - 140.0, 1e-5);
        near(number(stage, "probes.clay.stress.yy"), clay - 40.0, 1e-5);
    }
}

#[test]
fn ru_is_a_share_of_the_weight_above_and_non_porous_ground_has_no_pore_pressure() {
    let stage = &Site::with(LAYERS).solve(&[
        "material.sand.ru=0.3",
        "material.clay={ model = 'elastic', young = 1e4, poisson = 0.3, unit_weight = 20, drainage = 'non-porous' }",
    ])[0];
    near(number(stage, "probes.sand.pore_pressure"), 42.0, 1e-6);
    near(number(stage, "probes.sand.stress.yy"), -98.0, 1e-5);
    near(number(stage, "probes.clay.stress.yy"), -40.0, 1e-5);
}

#[test]
fn permeabilities_1e8_apart_pass_the_flow_of_layers_in_series_by_either_solver() {
    for solver in ["solver.linear=auto", "solver.preconditioner=multigrid"] {
        let settings = ["stage=[{ kind = 'seepage', head = { ymin = 12, ymax = 10 } }, {}]", "mesh.refine=3", solver];
        let stages = Site::with(LAYERS).solve(&settings);
        near(number(&stages[0], "flows.ymax"), -2.0 * 2.0 / (4e8 + 6.0), 1e-6);
        near(number(&stages[0], "exit_gradient"), 0.5, 1e-6);
        // The pore pressures stay.
        near(number(&stages[1], "probes.clay.head"), 11.0, 1e-6);
        near(number(&stages[1], "probes.sand.stress.yy"), -50.0, 1e-5);
    }
}

#[test]
fn an_artesian_head_is_warned_of_before_it_lifts_the_ground() {
    let site = Site::with(LAYERS);
    site.run(&["stage=[{ kind = 'seepage', head = { ymin = 13, ymax = 10 } }]"])
        .exits(0)
        .says("0.75 times the critical one");
    site.run(&["stage=[{}, { kind = 'seepage', head = { ymin = 25, ymax = 10 } }]"]).exits(3).says("by uplift");
}

#[test]
fn every_kind_of_cell_passes_charnys_flow() {
    let solid = "analysis=3d|supports={ zmin = 'xyz' }|probes={}|mesh.box={ from = [0, 0, 0], to = [10, 1, 10], cells = [8, 1, 8] }";
    for (shape, more) in
        [("tri", "mesh.order=2"), ("quad", "mesh.order=1"), ("tet", solid), ("hex", solid), ("wedge", solid)]
    {
        let shape = format!("mesh.box.shape={shape}");
        let stage = &Site::with(DAM).solve(&more.split('|').chain([shape.as_str()]).collect::<Vec<_>>())[0];
        near(number(stage, "flows.xmin"), 4.8, 0.005);
        assert!(number(stage, "water_balance") < 1e-6);
    }
}

#[test]
fn rain_on_a_strip_between_ditches_makes_dupuits_mound() {
    let settings = [
        "mesh.box={ from = [0, 0], to = [100, 10], cells = [40, 20] }",
        "probes.middle=[50, 2]",
        "stage.1={ kind = 'seepage', head = { xmin = 4, xmax = 4 }, inflow.ymax = 1 }",
    ];
    let stage = &Site::with(DAM).solve(&settings)[0];
    near(number(stage, "probes.middle.head"), 41f64.sqrt(), 0.01);
    near(number(stage, "flows.xmin") + number(stage, "flows.xmax"), -1.0, 1e-6);
}

#[test]
fn transient_seepage_gives_up_the_water_of_its_pores_and_comes_to_rest() {
    let site = Site::with(DAM);
    let fall = "stage=[{ kind = 'seepage', head.xmin = 7.5 }, { kind = 'seepage', head.xmin = 5, time = 100 }]";
    let stages = site.solve(&[fall]);
    near(number(&stages[1], "probes.middle.head"), 5.0, 1e-4);
    assert!(number(&stages[1], "water_balance") < 1e-6);
    let (times, flows) = (site.history("time"), site.history("flows.xmin"));
    let water: f64 = times.windows(2).zip(&flows[1..]).map(|(ends, flow)| (ends[1] - ends[0]) * flow).sum();
    near(water, -0.2 * 10.0 * 2.5, 0.01);
}

#[test]
fn a_well_that_asks_too_much_runs_dry_and_says_so() {
    let site = Site::with(DAM);
    site.run(&["stage.1={ kind = 'seepage', head.xmin = 10, inflow.xmax = -20 }"]).exits(0).says("has run dry");
    near(number(&site.summary()["stages"][0], "flows.xmin"), 5.0, 0.03);
}

#[test]
fn a_pool_that_falls_on_tight_ground_is_warned_of_unless_that_is_undrained() {
    let site = Site::with(LAYERS);
    let fall = "stage=[{ kind = 'seepage', head.ymax = 12 }, { kind = 'seepage', head.ymax = 11, time = 1 }]";
    site.run(&[fall]).exits(0).says("changes faster than that ground drains");
    let undrained = ["material.clay.drainage=undrained", "stage.2.drainage=undrained"];
    assert!(!site.run(&[&[fall], &undrained[..]].concat()).exits(0).err.contains("changes faster"));
    near(number(&site.summary()["stages"][1], "probes.clay.pore_pressure"), 30.0, 0.01);
}

#[test]
fn an_accuracy_refines_the_mesh_for_the_flow() {
    let pile = std::fs::read_to_string(own("inputs/sheet-pile.toml")).unwrap();
    let stage = &Site::with(&pile).solve(&["mesh.box.cells=[5, [1, 1]]", "mesh.accuracy=0.02"])[0];
    near(number(stage, "flows.gap"), 2.0, number(stage, "mesh_error").min(0.02));
}

#[test]
fn seepage_that_cannot_be_solved_is_refused_with_its_remedy() {
    let tight = "material.soil={ model = 'elastic', young = 1e5, poisson = 0.3 }";
    for (setting, complaint) in [
        (tight, "has no permeability"),
        ("material.soil.permeability=0", "non-porous"),
        ("material.soil.permeability=[1, 2, 3]", "the horizontal and the vertical"),
        ("stage.1={ kind = 'seepage', seepage_face = 'xmax' }", "no head anywhere"),
        ("stage.1={ head.xmin = 3 }", "kind = \"seepage\""),
        ("stage.1.water_table=3", "give a `head`"),
        ("stage.1.time=-1", "time"),
    ] {
        Site::with(DAM).slipline(&["check", "a.toml", "--set", setting]).exits(2).says(complaint);
    }
}
