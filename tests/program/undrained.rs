//! Undrained ground, and rigid plates.

use super::*;

/// Half of a strip on clay under an even stress of 100. Its su is 58.660, so it carries 301.61 more.
const CLAY: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, -3], to = [5, 0], breaks = [[1], []], cells = [[5, 9], 9], growth = [[0.6, 1.6], 0.65], shape = 'tri' }
groups = { strip.box = [[0, 0], [1, 0]], beside.box = [[1, 0], [5, 0]] }
material.clay = { young = 2e4, poisson = 0.3, cohesion = 10, friction = 30, drainage = 'undrained', permeability = 1e-3 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
water.unit_weight = 10
initial.stress = { xx = -100, yy = -100, zz = -100 }
stage = [{ pressure = { strip = 100, beside = 100 } }, { pressure.strip = 300, steps = 2 }, { kind = 'strength-reduction' }]
probes = { centre = [0, 0], edge = [1, 0] }
";

#[test]
fn a_factor_of_safety_gains_nothing_from_dilation_or_the_flow_rule() {
    let site = Site::with(CLAY);
    let at_once =
        "stage=[{ pressure = { strip = 100, beside = 100 } }, { kind = 'strength-reduction', pressure.strip = 300 }]";
    let plain = site.solve(&[at_once]).remove(1);
    site.run(&[at_once, "material.clay.dilation=30", "stage.2.flow=associated"]).exits(0).says("grows without limit");
    let factor = number(&plain, "factor_of_safety");
    near(number(&site.summary()["stages"][1], "factor_of_safety"), factor, 1e-3);
    near(number(&plain, "associated.factor_of_safety"), factor, 1e-9);
    // With c and tan φ divided by F, su is (c + 100 tan φ) / √(F² + tan²φ).
    let tan = 30f64.to_radians().tan();
    near(factor, (((10.0 + 100.0 * tan) * 5.1416 / 200.0).powi(2) - tan * tan).sqrt(), 0.02);
}

#[test]
fn the_factor_of_safety_rises_as_the_clay_consolidates() {
    let later = ["stage.4={ kind = 'consolidation', time = 5, drains = 'ymax' }", "stage.5.kind=strength-reduction"];
    let stages = Site::with(CLAY).solve(&later);
    let [early, late] = [2, 4].map(|stage| number(&stages[stage], "factor_of_safety"));
    assert!((1.6..1.7).contains(&early) && late > 1.2 * early, "{early} {late}");
    near(number(&stages[4], "time"), 5.0, 1e-12);
}

#[test]
fn a_load_stage_collapses_at_the_undrained_load_whether_it_comes_at_once_or_too_fast_to_drain() {
    let site = Site::with(CLAY);
    for stage in
        ["{ pressure.strip = 500 }", "{ kind = 'consolidation', time = 1e-6, drains = 'ymin', pressure.strip = 500 }"]
    {
        let line = "lines.down={ from = [0, 0], to = [0, -1], points = 2 }";
        site.run(&[&format!("stage.2={stage}"), line]).exits(3).says("collapsed");
        let collapsed = &site.summary()["stages"][1];
        near(400.0 * number(collapsed, "load_factor"), 301.61, 0.04);
        // A trial shows the second collapse, but the line is that of the last step, as the probe at its top is.
        let mut table = csv::Reader::from_path(site.path("output/a/lines.csv")).unwrap();
        let top: std::collections::HashMap<String, String> = table.deserialize().nth(2).unwrap().unwrap();
        near(top["displacement.y"].parse().unwrap(), number(collapsed, "probes.centre.displacement.y"), 1e-12);
    }
}

#[test]
fn a_drained_stage_builds_up_no_excess_and_a_rigid_plate_stays_level() {
    let stage = "stage=[{ pressure = { strip = 100, beside = 100 } }, { rigid.strip = 'y', force.strip = [0, -50] }]";
    let site = Site::with(CLAY);
    for (drainage, has_excess) in [("stage.2.drainage=drained", false), ("stage.2.drainage=undrained", true)] {
        let stages = site.solve(&[stage, drainage]);
        let [centre, edge] =
            ["centre", "edge"].map(|probe| number(&stages[1], &format!("probes.{probe}.displacement.y")));
        assert!(centre < -1e-3);
        near(edge, centre, 1e-9);
        near(number(&stages[1], "reactions.ymin.y"), 550.0, 1e-5);
        assert_eq!(number(&stages[1], "excess_pore_pressure") > 10.0, has_excess);
    }
}

#[test]
fn a_sealed_body_that_must_change_its_volume_is_refused() {
    let site = Site::with(CLAY);
    let squeeze = ["check", "a.toml", "--set", "stage=[{ displacement.ymax.y = -0.01 }]"];
    site.slipline(&squeeze).exits(2).says("changes the volume of a sealed body");
    site.slipline(
        &[&squeeze[..], &["--set", "material.clay.porosity=0.4", "--set", "water.bulk_modulus=2e6"]].concat(),
    )
    .exits(0);
}
