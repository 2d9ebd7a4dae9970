//! Limit loads, factors of safety, and loads that cannot be carried.

use super::*;

/// An unconfined block under a pressure of 10. It fails at twice its cohesion, times tan(45° + φ / 2).
const BLOCK: &str = r#"
analysis = "plane-strain"
mesh.box = { from = [0, 0], to = [1, 2], cells = 2 }
material.soil = { young = 2e4, poisson = 0.3, cohesion = 20, friction = 0 }
supports = { xmin = "x", ymin = "y" }
stage = [{ pressure.ymax = 10 }]
probes.top = [0, 2]
"#;

#[test]
fn a_limit_load_scales_only_its_own_loads_from_their_earlier_values() {
    let site = Site::with(BLOCK);
    let cases = [
        ("stage=[{ kind = 'limit-load', pressure.ymax = 10 }]", 4.0),
        ("stage=[{ kind = 'limit-load', pressure.ymax = 4e4 }]", 1e-3),
        ("stage=[{ kind = 'limit-load', pressure.ymax = 1e-3 }]", 4e4),
        ("stage=[{ pressure = { ymax = 10, xmax = 5 } }, { kind = 'limit-load', pressure.ymax = 20 }]", 3.5),
        ("stage=[{ pressure.ymax = 10 }, { kind = 'limit-load', pressure.ymax = 10 }]", 4.0),
        (
            "stage=[{ pressure = { ymax = 10, xmax = 10 } }, { kind = 'limit-load', pressure = { ymax = 110, \
             xmax = 10 } }]",
            0.4,
        ),
    ];
    for (stages, factor) in cases {
        near(number(site.solve(&[stages]).last().unwrap(), "load_factor"), factor, 1e-4);
    }
}

#[test]
fn unconfined_sand_has_a_limit_load_of_nothing() {
    let stages =
        Site::with(BLOCK).solve(&["material.soil.cohesion=0", "material.soil.friction=30", "stage.1.kind=limit-load"]);
    near(number(&stages[0], "load_factor"), 0.0, 1e-5);
}

#[test]
fn each_flow_rule_gives_its_own_strength_and_says_so() {
    let site = Site::with(BLOCK);
    let strength = |share: f64| {
        4.0 * share * (std::f64::consts::FRAC_PI_4 + (share * 30f64.to_radians().tan()).atan() / 2.0).tan()
    };
    for (flow, share, words) in [
        ("davis", 0.75f64.sqrt(), "keeps 86.6%"),
        ("associated", 1.0, "high side"),
        ("non-associated", 1.0, "not unique"),
    ] {
        site.run(&["material.soil.friction=30", "stage.1.kind=limit-load", &format!("stage.1.flow={flow}")])
            .exits(0)
            .says(words);
        near(number(&site.summary()["stages"][0], "load_factor"), strength(share), 1e-4);
    }
}

#[test]
fn strength_reduction_finds_factors_on_both_sides_of_one_and_leaves_the_ground_as_it_was() {
    let site = Site::with(BLOCK);
    for pressure in [10.0, 39.9, 100.0] {
        let stages = site.solve(&["stage.1.kind=strength-reduction", &format!("stage.1.pressure.ymax={pressure}")]);
        near(number(&stages[0], "factor_of_safety"), 40.0 / pressure, 1e-4);
    }
    let stages = site.solve(&["stage.2.kind=strength-reduction", "stage.3.name=after"]);
    assert_eq!(stages[2]["probes"], stages[0]["probes"]);
    let cracked =
        site.solve(&["stage=[{ kind = 'strength-reduction', pressure.ymax = -2 }]", "material.soil.tension_cutoff=3"]);
    near(number(&cracked[0], "factor_of_safety"), 1.5, 1e-4);
}

#[test]
fn ground_that_cannot_fail_ends_with_a_message_and_no_factor() {
    let site = Site::with(COLUMN);
    for settings in [
        &["stage.1.kind=strength-reduction"][..],
        &["stage.1.kind=strength-reduction", "material.soil.reduce=false"],
        &["stage=[{ kind = 'limit-load', pressure.ymax = 1 }]"],
    ] {
        site.run(settings).exits(0).says("no collapse was found up to a factor of");
        assert!(site.summary()["stages"][0]["factor_of_safety"].is_null());
    }
}

#[test]
fn a_load_that_is_too_great_ends_as_collapsed_with_the_share_carried() {
    let site = Site::with(STRIP);
    let limit = 110.0 * number(&site.solve(&["stage.1.kind=limit-load"])[0], "load_factor");
    for solver in ["solver.linear=auto", "solver.linear=cg"] {
        site.run(&["stage.1.pressure.footing=250", "stage.2.name=never", solver]).exits(3).says("collapsed at");
        let summary = site.summary();
        assert_eq!((summary["status"].as_str(), summary["stages"].as_array().unwrap().len()), (Some("collapsed"), 1));
        near(number(&summary["stages"][0], "load_factor"), limit / 250.0, 0.01);
    }
    site.solve(&["stage.1.steps=1", &format!("stage.1.pressure.footing={}", 0.99 * limit)]);
}

#[test]
fn a_solver_that_gives_up_is_not_taken_for_collapse() {
    // Rounding error alone is above this tolerance, in so nearly incompressible a soil.
    let site = Site::with(STRIP);
    site.run(&[
        "solver.tolerance=1e-14",
        "material.soil.poisson=0.499999",
        "stage.1.kind=strength-reduction",
        "mesh.box.cells=[[1, 2], 2]",
    ])
    .exits(3)
    .says("no sign of collapse");
    let stage = &site.summary()["stages"][0];
    assert!(stage["status"] == "not-converged" && stage["factor_of_safety"].is_null());
}

#[test]
fn a_stage_stops_at_the_work_or_displacement_that_it_is_given() {
    let site = Site::with(STRIP);
    near(number(&site.solve(&["stage.1.kind=strength-reduction", "stage.1.until_work=5"])[0], "work"), 5.0, 1e-4);
    near(
        number(&site.solve(&["stage.1.kind=limit-load", "stage.1.until_displacement=0.2"])[0], "displacement"),
        0.2,
        0.05,
    );
    // These limits lie within the first step, and the full load is eleven times the scaled one.
    let stages = "stage=[{ pressure.footing = 10 }, { kind = 'limit-load', pressure.footing = 11 }]";
    near(number(&site.solve(&[stages, "stage.2.until_work=1e-4"])[1], "work"), 1e-4, 1e-3);
    near(number(&site.solve(&[stages, "stage.2.until_displacement=1e-6"])[1], "displacement"), 1e-6, 2e-3);
}

#[test]
fn a_sand_slope_fails_in_a_skin_and_an_unreduced_cover_leads_to_the_deep_mechanism() {
    let (site, deck) = (Site::new(), own("inputs/acads-1d.toml"));
    let run = |settings: &[&str]| {
        let stage = "stage=[{ kind = 'strength-reduction', seismic = [-0.15, 0] }]";
        let ran = site
            .slipline(
                &[&["run", &deck, "--output", "output/a", "--set", stage, "--set", "check=[]"], settings].concat(),
            )
            .exits(0);
        (ran.err.contains("only a skin"), site.summary()["stages"][0].clone())
    };
    let ((skin, shallow), (still_skin, deep)) = (run(&[]), run(&["--set", "material.upper.reduce=false"]));
    assert!(skin && !still_skin);
    assert!(number(&deep, "factor_of_safety") > 1.05 * number(&shallow, "factor_of_safety"));
    assert!(number(&deep, "mechanism.depth") > 3.0 * number(&shallow, "mechanism.depth"));
}

#[test]
fn the_default_rule_does_not_lock_in_undrained_clay() {
    let site = Site::with(STRIP);
    let clay = [
        "material.soil={ young = 2e4, poisson = 0.499, cohesion = 110, friction = 0 }",
        "stage.1.kind=limit-load",
        "mesh.order=1",
    ];
    let slab = [
        "analysis=3d",
        "up=y",
        "probes={}",
        "groups.footing.box=[[0, 0, 0], [1, 0, 1]]",
        "supports.all=z",
        "mesh.box={ from = [0, -4, 0], to = [6, 0, 1], breaks = [[1], [], []], cells = [[12, 24], 24, 1], \
         growth = [[0.75, 1.2], 0.84, 1] }",
    ];
    for mesh in
        [&["mesh.box.shape=quad", "mesh.box.cells=[[12, 24], 24]", "mesh.box.growth=[[0.75, 1.2], 0.84]"][..], &slab]
    {
        near(number(&site.solve(&[&clay, mesh].concat())[0], "load_factor"), 5.1416, 0.02);
    }
    site.slipline(&["check", "a.toml", "--set", "mesh.order=1"]).exits(0).says("tri3 cells lock");
}
