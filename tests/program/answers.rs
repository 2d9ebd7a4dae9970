//! Ordinary models whose answers are easy to get wrong, or to misread. The decks are in `tests/data/answers`.

use super::*;

/// With that deck as `a.toml`, beside the meshes.
pub fn site_of(deck: &str) -> Site {
    let read = |name: &str| std::fs::read(own(&format!("tests/data/answers/{name}"))).unwrap();
    let site = Site::new();
    site.write("a.toml", read(&format!("{deck}.toml")));
    ["emb.msh", "exc.msh", "pad.msh"].iter().for_each(|mesh| site.write(mesh, read(mesh)));
    site
}

/// Shield's capacity of a smooth round footing, over the cohesion.
const SHIELD: f64 = 5.69;

#[test]
fn a_small_footing_in_wide_heavy_ground_has_the_factor_of_safety_that_it_has_with_no_weight() {
    let site = site_of("fos-none");
    let [heavy, weightless] = [18, 0]
        .map(|weight| number(&site.solve(&[&format!("material.soil.unit_weight={weight}")])[1], "factor_of_safety"));
    near(heavy, weightless, 2e-3);
    near(heavy, SHIELD * 20.0 / 100.0, 0.02);
}

#[test]
fn a_plate_that_is_small_beside_its_ground_settles_and_collapses() {
    let site = site_of("plate-overload");
    site.run(&[]).exits(3).says("collapsed at 86");
    near(number(&site.solve(&["stage.1.pressure.footing=50"])[0], "displacement"), 1.13e-3, 0.01);
    near(number(&site_of("plate-limit-zero").solve(&[])[0], "load_factor"), 5.6, 0.01);
}

#[test]
fn a_load_after_a_collapse_stage_is_carried() {
    let last = &site_of("after-limit-load").solve(&[])[2];
    near(number(last, "reactions.ymin.y"), 420.0, 1e-6);
    near(number(last, "probes.top.displacement.y"), -(1000.0 + 100.0) / 24e3, 1e-6);
}

#[test]
fn ground_at_map_coordinates_starts_at_rest() {
    let stage = &site_of("k0-map-coordinates").solve(&[])[0];
    assert!(number(stage, "first_imbalance") < 1e-8 && number(stage, "displacement") < 1e-9, "{stage:#}");
}

#[test]
fn a_small_mechanism_beside_a_propped_wall_ends_the_search_promptly() {
    let stage = &site_of("plateau").solve(&["stage.5.compare=false", "output.fields=none"])[4];
    near(number(stage, "factor_of_safety"), 3.3626, 2e-3);
    assert!(number(stage, "newton_iterations") < 1000.0 && number(stage, "displacement") < 100.0, "{stage:#}");
}

#[test]
fn check_and_the_report_give_every_parameter_in_effect() {
    let site = site_of("undrained");
    let checked = site.slipline(&["check", "a.toml"]).exits(0).out;
    site.run(&["stage=[{}]"]).exits(0);
    for text in [checked, site.read("output/a/report.html")] {
        for parameter in ["young_gradient = 172", "cohesion_gradient = 1.5", "dilation = 0", "k0 = ", "datum = "] {
            assert!(text.contains(parameter), "no `{parameter}`");
        }
    }
}

#[test]
fn two_limit_loads_with_different_factors_name_the_same_load_and_both_flow_rules() {
    let site = site_of("lambda");
    assert_eq!(site.run(&[]).exits(0).out.matches("pressure.strip = 384 at collapse").count(), 2);
    let stages = site.summary()["stages"].as_array().unwrap().clone();
    for (stage, factor) in [(&stages[1], 18.2), (&stages[2], 9.6)] {
        near(number(stage, "load_factor"), factor, 2e-3);
        near(number(stage, "collapse_loads.pressure.strip"), 384.0, 2e-3);
        // The closed forms are 20 Nq at 29.84° and at 35°. This mesh overstates both alike.
        near(number(stage, "associated.collapse_loads.pressure.strip") / 384.0, 33.30 / 18.06, 0.01);
    }
}

#[test]
fn a_dry_pit_below_the_water_table_fails_by_uplift_and_stands_once_it_is_pumped() {
    let site = site_of("drypit");
    let ran = site.run(&[]).exits(3).says("by uplift").says("`water_table`");
    assert!(!ran.err.contains("cohesion"), "{}", ran.err);
    let pumped = &site.solve(&["stage.1.water_table=-4"])[0];
    // The floor loses the effective weight of 4 m of ground, over a depth of 6.
    near(number(pumped, "probes.floor.displacement.y"), 40.0 * 6.0 / (2e4 * 0.7 / (1.3 * 0.4)), 1e-6);
}

#[test]
fn a_pressure_is_a_total_and_a_surcharge_adds_to_the_water() {
    let (site, modulus) = (site_of("submerged"), 5e3 * 0.7 / (1.3 * 0.4));
    let top = |settings: &[&str]| number(&site.solve(settings)[0], "probes.top.displacement.y");
    near(top(&[]), 30.0 * 10.0 / modulus, 1e-6);
    near(top(&["stage=[{ surcharge.ymax = 20 }]"]), -20.0 * 10.0 / modulus, 1e-6);
    // With no water above it, the two are the same.
    near(top(&["water.table=-1", "stage=[{ surcharge.ymax = 20 }]"]), top(&["water.table=-1"]), 1e-9);
}

#[test]
fn elements_that_lock_are_named_in_a_warning() {
    let check = |deck, setting| site_of(deck).slipline(&["check", "a.toml", "--set", setting]).exits(0);
    check("pad-tet", "mesh.integration=full").says("tet10 cells can lock");
    check("pad-box", "mesh.integration=full").says("tet10 cells can lock");
    check("nq40", "mesh.order=1").says("quad4 cells lock");
    for (deck, setting) in [("pad-tet", "title=pad"), ("pad-box", "mesh.box.shape=hex"), ("nq40", "mesh.order=2")] {
        assert!(!check(deck, setting).err.contains("lock"));
    }
}

#[test]
fn the_comparison_of_flow_rules_adds_a_factor_and_changes_nothing_else() {
    let stages = "stage=[{ pressure.footing = 60 }, { kind = 'strength-reduction' }, \
                  { kind = 'limit-load', pressure.footing = 100 }, { pressure.footing = 70 }]";
    let run = |more: &[&str]| {
        let site = Site::with(STRIP);
        (site.solve(&[&[stages, "material.soil.dilation=0"], more].concat()), site.read("output/a/history.csv"))
    };
    let ((compared, history), (alone, same)) = (run(&[]), run(&["stage.2.compare=false", "stage.3.compare=false"]));
    assert_eq!(history, same);
    let associated = run(&["stage.2.flow=associated", "stage.3.flow=associated"]).0;
    for (index, key) in [(1, "factor_of_safety"), (2, "load_factor")] {
        let second = number(&compared[index], &format!("associated.{key}"));
        near(second, number(&associated[index], key), 1e-6);
        assert!(second > 1.01 * number(&compared[index], key) && alone[index]["associated"].is_null());
        assert_eq!(associated[index]["associated"][key], associated[index][key]);
        for key in [key, "steps", "newton_iterations", "linear_iterations", "probes", "mechanism"] {
            assert_eq!(compared[index][key], alone[index][key]);
        }
    }
}

#[test]
fn a_resumed_run_keeps_both_factors() {
    let site = Site::with(STRIP);
    let arguments =
        ["run", "a.toml", "--resume", "--set", "material.soil.dilation=0", "--set", "stage.1.kind=limit-load"];
    site.slipline(&arguments).exits(0);
    let first = site.summary()["stages"][0]["associated"].clone();
    site.slipline(&[&arguments[..], &["--set", "stage.2.pressure.footing=50"]].concat()).exits(0);
    assert!(first["load_factor"].is_number());
    assert_eq!(site.summary()["stages"][0]["associated"], first);
}

#[test]
fn the_headline_movement_is_not_that_of_a_loose_node_or_of_a_collapse() {
    let site = Site::with(STRIP);
    let sand =
        "material.soil={ young = 2e4, poisson = 0.3, cohesion = 0.1, friction = 35, dilation = 5, unit_weight = 18 }";
    let mesh = "mesh.box={ from = [0, -6], to = [12, 0], breaks = [[1], []], cells = [[5, 11], 10], \
                growth = [[0.8, 1.35], 0.72] }";
    let stage = &site.solve(&[sand, mesh, "initial.stress=k0", "stage=[{ steps = 10, pressure.footing = 80 }]"])[0];
    let settlement = -number(stage, "probes.centre.displacement.y");
    assert!(number(stage, "displacement") > 2.0 * settlement, "{stage:#}");
    near(number(stage, "movement"), settlement, 0.2);

    let stages = site.solve(&["stage.2.kind=strength-reduction"]);
    assert!(stages[0]["movement"] == stages[0]["displacement"] && stages[1]["movement"].is_null());
}

#[test]
fn a_sweep_reads_any_stage_and_says_why_a_value_is_missing() {
    let site = Site::with(STRIP);
    let stages = "stage=[{ name = 'load', pressure.footing = 110 }, { name = 'safety', kind = 'strength-reduction' }]";
    let values = ["--value", "load:probes.centre.displacement.y", "--value", "factor_of_safety"];
    let sweep = ["sweep", "a.toml", "-q", "--set", stages, "--vary", "material.soil.cohesion=5,10"];
    let printed = site.slipline(&[&sweep[..], &values].concat()).out;
    let table = site.read("output/a-sweep/sweep.csv");
    let rows: Vec<&str> = table.lines().collect();
    assert!(rows.len() == 3 && rows[1].contains("`load`: collapsed at"), "{table}");
    let solved = site.solve(&[stages]);
    for (stage, path) in [(0, "probes.centre.displacement.y"), (1, "factor_of_safety")] {
        let cells = rows[2].split(',').filter_map(|cell| cell.parse::<f64>().ok());
        assert!(cells.into_iter().any(|cell| cell == number(&solved[stage], path)), "{table}");
    }
    assert!(printed.contains("factor_of_safety"), "{printed}");
    site.slipline(&[&sweep[..], &["--value", "lod:work"]].concat()).exits(2).says("did you mean `load`");
}

#[test]
fn a_quiet_run_still_prints_its_results() {
    let ran = Site::with(STRIP).slipline(&["run", "a.toml", "-q", "--set", "stage.1.kind=limit-load"]).exits(0);
    assert!(ran.out.contains("pressure.footing = 15") && !ran.err.contains("step"), "{}{}", ran.out, ran.err);
}

#[test]
fn non_associated_strength_reduction_of_a_vertical_cut_ends_with_a_factor() {
    // On each of these, the path turns back near its peak.
    for (height, cells, cohesion, friction, shape) in
        [(3.0, 4, 10, 30, "quad"), (4.5, 4, 10, 30, "tri"), (4.5, 3, 10, 35, "tri")]
    {
        let deck = format!(
            "analysis = 'plane-strain'
             mesh.box = {{ from = [0, -{deep}], to = [{wide}, 0], breaks = [[{height}], [-{height}]], \
                           cells = [[{half}, {twice}], [{half}, {cells}]], shape = '{shape}' }}
             groups.pit.box = [[0, -{height}], [{height}, 0]]
             material.soil = {{ young = 2e4, poisson = 0.3, cohesion = {cohesion}, friction = {friction}, unit_weight = 18 }}
             supports = {{ xmin = 'x', xmax = 'x', ymin = 'xy' }}
             initial.inactive = ['pit']
             stage = [{{ kind = 'strength-reduction', flow = 'non-associated' }}]",
            deep = 2.0 * height,
            wide = 4.0 * height,
            half = cells / 2,
            twice = 2 * cells,
        );
        let stage = &Site::with(&deck).solve(&[])[0];
        let share = number(stage, "factor_of_safety") / number(stage, "associated.factor_of_safety");
        assert!((0.7..1.002).contains(&share), "{share} in {deck}");
    }
}

#[test]
fn ten_thousand_stages_fit_in_a_gibibyte() {
    let deck = COLUMN.replace("cells = [2, 10]", "cells = [36, 100]");
    let site = Site::with(&deck.replace("stage = [{}]", &format!("stage = [{}]", "{ steps = 1 },".repeat(10_000))));
    let check = format!("ulimit -v 1048576 && RAYON_NUM_THREADS=2 exec '{}' check a.toml", PROGRAM);
    let mut shell = Command::new("sh");
    Ran::from(shell.args(["-c", &check]).current_dir(site.path("")).output().unwrap()).exits(0).says("stage-10000");
}

#[test]
fn a_wall_that_retreats_from_sand_with_no_dilation_feels_rankines_thrust() {
    let site = Site::with(
        "analysis = 'plane-strain'
         mesh.box = { from = [0, -4], to = [16, 0], cells = [16, 8], growth = [1.1, 1], shape = 'tri' }
         supports = { xmin = 'x', xmax = 'x', ymin = 'y' }
         initial.stress = 'k0'
         stage = [{ displacement.xmin.x = -0.02 }]",
    );
    for (friction, cohesion, steps) in
        [(40.0, 0.0, 20), (45.0, 0.0, 1), (40.0, 1.0, 1), (45.0, 1.0, 20), (40.0, 1.0, 10)]
    {
        let sand = format!(
            "material.sand={{ young = 2e4, poisson = 0.3, cohesion = {cohesion}, friction = {friction}, unit_weight = 18 }}"
        );
        let (stages, root) =
            (site.solve(&[&sand, &format!("stage.1.steps={steps}")]), f64::to_radians(45.0 - friction / 2.0).tan());
        near(number(&stages[0], "reactions.xmin.x"), 144.0 * root * root - 8.0 * cohesion * root, 5e-3);
    }
}
