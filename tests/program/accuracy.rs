//! `[mesh] accuracy`: results that belong to the ground, with their error.

use slipline::{Backend, Model, Options};

use super::runs::{in_pieces, stored_sample};
use super::*;

/// A vertical cut in clay, with γH = c. Its factor is 3.776.
pub const CUT: &str = r#"
analysis = "plane-strain"
mesh = { accuracy = 0.02, box = { from = [0, -5], to = [10, 0], cells = [6, 3] } }
material.soil = { young = 1e5, poisson = 0.3, cohesion = 100, friction = 0, unit_weight = 20 }
supports = { xmax = "xy", ymin = "xy" }
stage = [{ kind = "strength-reduction" }]
"#;

/// Half of a strip on weightless clay.
const CLAY: &str = r#"
analysis = "plane-strain"
mesh = { accuracy = 0.02, box = { from = [0, -3], to = [5, 0], cells = [5, 3] } }
groups.footing.box = [[0, 0], [1, 0]]
material.soil = { young = 1e5, poisson = 0.3, cohesion = 10, friction = 0 }
supports = { xmin = "x", xmax = "x", ymin = "xy" }
stage = [{ kind = "limit-load", pressure.footing = 10 }]
"#;

const PRANDTL: f64 = 2.0 + std::f64::consts::PI;

/// Checks that a result lies within its stage's own estimate of the exact one, and that within the `accuracy`.
#[track_caller]
fn is_honest(stage: &Value, path: &str, exact: f64, accuracy: f64) {
    let error = number(stage, "mesh_error");
    assert!(error > 0.0 && error <= accuracy, "{error}");
    near(exact, number(stage, path), error);
}

fn meshes(stage: &Value, key: &str) -> Vec<f64> {
    stage["meshes"].as_array().unwrap().iter().map(|mesh| number(mesh, key)).collect()
}

#[test]
fn a_factor_of_safety_comes_with_its_error_in_every_output() {
    let site = Site::with(CUT);
    site.slipline(&["check", "a.toml"]).exits(0).says("each collapse factor is below 2%");
    let ran = site.run(&[]).exits(0).says(" ± 0.0");
    assert!(!ran.err.contains("may be too high"));
    let (summary, report) = (site.summary(), site.read("output/a/report.html"));
    let stage = &summary["stages"][0];
    is_honest(stage, "factor_of_safety", 3.776, 0.02);
    let (unknowns, factors) = (meshes(stage, "unknowns"), meshes(stage, "factor"));
    assert!(unknowns.is_sorted() && unknowns.last() == Some(&number(&summary, "unknowns")));
    assert!(factors[0] > 1.05 * 3.776 && factors[factors.len() - 1] >= number(stage, "factor_of_safety"));
    assert!(report.contains(" ± 0.0") && report.contains(&format!(">{}<", unknowns[1])));
    assert!(!site.path("output/a/previous").exists());
}

#[test]
fn without_an_accuracy_a_factor_is_said_to_be_in_doubt() {
    let site = Site::with(CUT);
    site.run(&["mesh.accuracy=none"]).exits(0).says("a factor may be too high; to find out, set `accuracy");
    let stage = &site.summary()["stages"][0];
    assert!(stage["mesh_error"].is_null());
    assert_eq!(meshes(stage, "factor"), [number(stage, "factor_of_safety")]);
    assert!(!Site::with(STRIP).run(&[]).exits(0).err.contains("too high"));
}

#[test]
fn a_limit_load_is_found_from_any_shape_of_cell() {
    for setting in ["mesh.box.shape=tri", "mesh.box.shape=quad", "mesh.order=1"] {
        is_honest(&Site::with(CLAY).solve(&[setting])[0], "load_factor", PRANDTL, 0.02);
    }
}

#[test]
fn undrained_clay_collapses_as_cheaply_as_other_clay_and_later_stages_keep_its_poissons_ratio() {
    let stages = "stage=[{ kind = 'limit-load', pressure.footing = 10 }, { pressure.ymax = 10, pressure.footing = 0 }]";
    let solve = |poisson| Site::with(CLAY).solve(&[stages, "solver.linear=cg", "probes.top=[5, 0]", poisson]);
    let [drained, undrained] = ["material.soil.poisson=0.3", "material.soil.poisson=0.495"].map(solve);
    is_honest(&undrained[0], "load_factor", PRANDTL, 0.02);
    assert!(number(&undrained[0], "linear_iterations") < 2.0 * number(&drained[0], "linear_iterations"));
    near(number(&undrained[1], "probes.top.displacement.y"), -10.0 * 3.0 * 1.495 * 0.01 / (1e5 * 0.505), 1e-4);
}

#[test]
fn the_reaction_of_a_rigid_circle_is_that_of_cox() {
    let punch = "stage=[{ steps = 5, displacement.footing = { x = 0, y = -0.02 } }]";
    let stages = Site::with(CLAY).solve(&["analysis=axisymmetric", punch]);
    is_honest(&stages[0], "reactions.footing.y", -6.05 * 10.0 * std::f64::consts::PI, 0.02);
}

#[test]
fn a_movement_round_a_curved_hole_is_that_of_lame() {
    let site = Site::with(
        r#"
        analysis = "plane-strain"
        mesh = { accuracy = 0.002, annulus = { inner = 1, outer = 20, angle = 90, around = 4, across = 2 } }
        material.rock = { model = "elastic", young = 1000, poisson = 0.25 }
        supports = { xmin = "x", ymin = "y" }
        stage = [{ pressure.inner = 1 }]
        probes.wall = [1, 0]
        "#,
    );
    let exact = 1.25 / 1000.0 * (0.5 + 400.0) / 399.0;
    let coarse = number(&site.solve(&["mesh.accuracy=none"])[0], "probes.wall.displacement.x");
    assert!(coarse < 0.98 * exact);
    is_honest(&site.solve(&[])[0], "probes.wall.displacement.x", exact, 0.002);
}

#[test]
fn a_cut_that_is_dug_in_stages_has_the_same_factor() {
    let site = Site::with(CUT);
    let stages = site.solve(&[
        "mesh.box={ from = [-4, -5], to = [10, 0], cells = [7, 2] }",
        "groups={ upper.box = [[-4, -2.5], [0, 0]], lower.box = [[-4, -5], [0, -2.5]] }",
        "supports.xmin=x",
        "initial.stress=k0",
        "stage=[{ remove = 'upper' }, { remove = 'lower' }, { kind = 'strength-reduction' }]",
    ]);
    is_honest(&stages[2], "factor_of_safety", 3.776, 0.02);
    // The groups are the same ground on the last mesh as on the first.
    for (stage, area) in stages.iter().zip([60.0, 50.0]) {
        near(number(stage, "reactions.ymin.y") + number(stage, "reactions.xmax.y"), 20.0 * area, 0.05);
    }
}

#[test]
fn tetrahedra_in_undrained_clay_do_not_lock() {
    let site = super::answers::site_of("pad-tet");
    let with_accuracy = ["mesh.accuracy=0.01", "mesh.max_unknowns=1"];
    for (settings, caveat) in
        [(&[][..], "the mesh error is not known"), (&with_accuracy, "no estimate of the mesh error")]
    {
        let ran = site.run(settings).exits(0).says(caveat);
        let stage = &site.summary()["stages"][0];
        // The pad slides at 3.33, and the plain element carries 8.97.
        assert!((2.7..4.5).contains(&number(stage, "load_factor")) && !ran.err.contains("can lock"));
    }
}

#[test]
fn a_limit_on_unknowns_ends_with_a_warning_and_no_claim_that_was_not_earned() {
    let site = Site::with(CUT);
    site.run(&["mesh.max_unknowns=400"]).exits(0).says("no estimate of the mesh error").says("`mesh.max_unknowns`");
    assert!(site.summary()["stages"][0]["mesh_error"].is_null());
    site.run(&["mesh.max_unknowns=2000", "mesh.accuracy=1e-4"]).exits(0).says("not the 0.01% asked for");
    let summary = site.summary();
    assert!(number(&summary, "unknowns") <= 2000.0 && summary["warnings"].to_string().contains("asked for"));
    is_honest(&summary["stages"][0], "factor_of_safety", 3.776, 0.1);
}

#[test]
fn a_movement_under_a_point_force_is_said_to_have_no_limit() {
    let site = Site::with(CLAY);
    let point = ["groups.footing.box=[[0, 0], [0, 0]]", "stage=[{ force.footing = [0, -1] }]", "probes.under=[0, 0]"];
    let elastic = "material.soil={ model = 'elastic', young = 1e5, poisson = 0.3 }";
    site.run(&[&point[..], &[elastic]].concat()).exits(0).says("the error gathers at a point");
}

#[test]
fn bad_settings_are_refused_with_their_key() {
    let site = Site::with(CUT);
    for setting in ["mesh.accuracy=0", "mesh.accuracy=1", "mesh.accuracy=fine", "mesh.max_unknowns=0"] {
        site.run(&[setting]).exits(2).says(setting.split('=').next().unwrap());
    }
    site.slipline(&["run", "a.toml", "--convergence", "1"]).exits(2).says("leave out --convergence");
}

#[test]
fn a_run_that_is_interrupted_on_mesh_after_mesh_ends_as_one_that_was_not() {
    let (whole, arguments) = (Site::with(CUT), ["run", "a.toml", "--resume"]);
    whole.slipline(&arguments).exits(0);
    let pieces =
        in_pieces(CUT, &arguments, 2, |pieces| pieces.iter().any(|own| own["unknowns"] != pieces[0]["unknowns"]));
    assert_eq!(pieces.read("output/a/history.csv"), whole.read("output/a/history.csv"));
    for path in ["factor_of_safety", "mesh_error"] {
        assert_eq!(pieces.summary()["stages"][0][path], whole.summary()["stages"][0][path]);
    }
}

#[test]
fn a_finished_run_resumes_to_a_closer_accuracy_but_not_to_none() {
    let site = Site::with(CUT);
    let before = meshes(&site.solve(&[])[0], "factor");
    let resume = |setting: &str| site.slipline(&["run", "a.toml", "--resume", "--set", setting]);
    resume("mesh.accuracy=none").exits(2).says("`mesh.accuracy`");
    resume("mesh.refine=1").exits(2).says("the mesh has changed");
    resume("mesh.accuracy=0.007").exits(0);
    let stage = &site.summary()["stages"][0];
    assert!(meshes(stage, "factor").starts_with(&before) && meshes(stage, "factor").len() > before.len());
    is_honest(stage, "factor_of_safety", 3.776, 0.007);
}

/// Every later release must go on from a refined mesh that an earlier one stored.
#[test]
fn the_stored_sample_of_a_refined_mesh_resumes() {
    let site = stored_sample("format-2/refined");
    let ran = site.slipline(&["run", "a.toml", "--resume", "--set", "mesh.max_unknowns=100000"]).exits(0);
    assert!(!ran.err.contains("mesh 2:"));
    is_honest(&site.summary()["stages"][0], "factor_of_safety", 3.776, 0.02);
}

#[test]
fn a_sweep_refines_each_run_and_lists_its_error() {
    let site = Site::with(CUT);
    site.slipline(&["sweep", "a.toml", "--vary", "material.soil.cohesion=50,100"]).exits(0);
    let table = site.read("output/a-sweep/sweep.csv");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((rows.len(), &rows[0][2..]), (3, &["factor_of_safety", "mesh_error"][..]));
    for row in &rows[1..] {
        let [cohesion, factor, error] = [0, 2, 3].map(|column| row[column].parse().unwrap());
        near(0.03776 * cohesion, factor, error);
    }
}

#[test]
fn the_library_hands_out_the_stages_of_the_last_mesh() {
    let mut stages = Model::from_toml(CUT).unwrap().stages(&Options::default().backend(Backend::Cpu));
    let stage = stages.next().unwrap().unwrap();
    assert!(stages.next().is_none());
    assert_eq!(2.0 * stage.points().rows().len() as f64, stage.value("unknowns").unwrap());
    assert!(stage.cells().len() > 100);
    near(3.776, stage.value("factor_of_safety").unwrap(), stage.value("mesh_error").unwrap());
}

#[test]
fn a_load_stage_that_collapses_is_refined_by_its_mechanism() {
    let clay = [
        "material.soil={ young = 2e4, poisson = 0.3, cohesion = 10, friction = 0 }",
        "stage=[{ pressure.footing = 100 }]",
    ];
    let site = Site::with(STRIP);
    site.run(&[
        clay[0],
        clay[1],
        "mesh.box={ from = [0, -4], to = [6, 0], cells = [6, 4], shape = 'tri' }",
        "mesh.accuracy=0.01",
    ])
    .exits(3);
    near(number(&site.summary()["stages"][0], "load_factor"), 0.51416, 0.01);
}
