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
        (
            "material.soil={ model = 'elastic', young = 1e5, poisson = 0.3, drainage = 'non-porous' }",
            "no porous ground",
        ),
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

#[test]
fn seepage_takes_the_place_of_ru_which_holds_up_to_the_side_of_the_ground() {
    let settings = ["material.sand.ru=0.3", "probes.sand=[2, 3]", "stage=[{}, { kind = 'seepage', head.ymin = 10 }]"];
    let stages = Site::with(LAYERS).solve(&settings);
    near(number(&stages[0], "probes.sand.pore_pressure"), 42.0, 1e-6);
    near(number(&stages[1], "probes.sand.pore_pressure"), 70.0, 1e-6);
}

#[test]
fn ground_that_is_added_or_dug_under_a_pool_needs_a_head_on_its_new_faces() {
    let (site, groups) = (Site::with(LAYERS), "groups.bed.box=[[0, 6], [2, 6]]");
    let filled = ["initial.inactive=clay", "stage=[{ kind = 'seepage', head.bed = 20 }, { add = 'clay' }]", groups];
    let dug = ["stage=[{ kind = 'seepage', head.ymax = 20 }, { remove = 'clay' }]", groups];
    for (settings, head, stress) in
        [(&filled[..], "stage.2.head.ymax=20", -70.0), (&dug[..], "stage.2.head.bed=20", -30.0)]
    {
        site.run(settings).exits(2).says("gives those faces a `head`");
        near(
            number(&site.solve(&[settings, &["stage.2.kind=seepage", head]].concat())[1], "probes.sand.stress.yy"),
            stress,
            1e-5,
        );
    }
}

#[test]
fn the_drains_of_seepage_outlast_those_of_consolidation() {
    let stages = "stage=[{ kind = 'seepage', head.xmin = 10, drains = 'xmax' }, \
        { kind = 'consolidation', time = 1, drains = 'ymax' }, { kind = 'seepage' }]";
    near(number(&Site::with(DAM).solve(&[stages, "material.soil.drainage=undrained"])[2], "flows.xmax"), -5.0, 1e-6);
}

#[test]
fn seepage_that_is_added_to_a_run_resumes_as_if_it_had_been_there() {
    let (site, whole) = (Site::with(DAM), Site::with(DAM));
    let stages = [
        "{ kind = 'seepage', head.xmin = 10 }",
        "{ water_table = 2 }",
        "{ kind = 'seepage', head.xmin = 5, gravity = 2 }",
    ];
    for skipped in [1, 0] {
        let setting = |count: usize| format!("stage=[{}]", stages[skipped..count].join(", "));
        site.run(&[&setting(2)]).exits(0);
        site.slipline(&["run", "a.toml", "--resume", "--set", &setting(3)]).exits(0);
        let unbroken = whole.solve(&[&setting(3)]).pop().unwrap();
        assert_eq!(site.summary()["stages"][2 - skipped]["first_imbalance"], unbroken["first_imbalance"]);
        let heads = |site: &Site| -> Vec<f64> {
            let file = hdf5::File::open(site.path("output/a/results.vtkhdf")).unwrap();
            file.dataset("VTKHDF/PointData/head").unwrap().read_raw().unwrap()
        };
        assert!(heads(&site) == heads(&whole) && heads(&site).iter().all(|&head| head <= 10.0 + 1e-9));
    }
}

/// A river 2 deep, and a wall that keeps it from dry land.
pub const WALL: &str = "
analysis = 'plane-strain'
mesh.size = 1
region.sand.polygon = [[0, -6], [20, -6], [20, 0], [0, 0]]
region.wall.polygon = [[10, -4], [11, -4], [11, 3], [10, 3]]
groups = { bed.line = [[0, 0], [10, 0]], land.line = [[11, 0], [20, 0]] }
material.sand = { model = 'elastic', young = 3e4, poisson = 0.3, unit_weight = 20, permeability = 1 }
material.wall = { model = 'elastic', young = 3e7, poisson = 0.2, unit_weight = 24, drainage = 'non-porous' }
water = { unit_weight = 10, table = 2 }
stage = [{ kind = 'seepage', head = { bed = 2, land = 0 } }]
";

#[test]
fn a_river_still_pushes_on_the_wall_that_adjoins_its_bed() {
    let site = Site::with(WALL);
    assert!(!site.run(&[]).exits(0).err.contains("warning"));
    site.slipline(&["check", "a.toml"]).says("free water: area 12, total force (20, -200)");
}

#[test]
fn seepage_that_is_likely_to_be_a_mistake_is_warned_of() {
    Site::with(WALL)
        .run(&["stage.1.head={ land = 0 }"])
        .exits(0)
        .says("free water is gone from `sand`")
        .says("no water flows");
    let clay = ["material.clay.drainage=undrained", "initial.stress=k0"];
    let run = |stages: &str| {
        Site::with(LAYERS).run(&[&clay[..], &[stages, "groups.pit.box=[[0, 9], [2, 10]]"]].concat()).exits(0)
    };
    run("stage=[{ remove = 'pit' }, { kind = 'seepage', head.ymin = 9 }]").says("leaves the excess pore pressure");
    run("stage=[{ kind = 'consolidation', time = 1, water.sand = 6 }]").says("drains into water of another pressure");
    run("stage=[{ remove = 'pit' }, { kind = 'consolidation', time = 1 }, { kind = 'limit-load', pressure.pit = 1, until_displacement = 1e-3 }]").says("weaker when it fails drained");
}
