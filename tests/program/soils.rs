//! Whole runs with the laws of design, and with a change of material.

use super::*;

/// A strip on a layer of each law. The top one is then grouted.
pub const LAYERS: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, -5], to = [6, 0], breaks = [[1], []], cells = [[2, 4], 5], shape = 'tri' }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
initial.stress = 'k0'
stage = [{ pressure.strip = 30 }, { material.sand = 'grout', pressure.strip = 60 }]
probes.centre = [0, 0]
[groups]
strip.box = [[0, 0], [1, 0]]
sand.box = [[0, -1], [6, 0]]
silt.box = [[0, -2], [6, -1]]
clay.box = [[0, -3], [6, -2]]
shale.box = [[0, -4], [6, -3]]
rock.box = [[0, -5], [6, -4]]
[material]
sand = { model = 'hardening-soil', e50 = 3e4, reference_pressure = 100, cohesion = 5, friction = 33, dilation = 3, unit_weight = 19 }
silt = { model = 'hardening-soil', e50 = 1e4, reference_pressure = 100, cohesion = 5, friction = 28, gamma07 = 2e-4, unit_weight = 19 }
clay = { model = 'cam-clay', critical_slope = 1.1, lambda_star = 0.08, kappa_star = 0.015, poisson = 0.3, pop = 5, unit_weight = 17 }
shale = { young = 1e5, poisson = 0.25, cohesion = 50, friction = 30, unit_weight = 22, joint = { dip = 50, cohesion = 2, friction = 18 } }
rock = { model = 'hoek-brown', young = 2e5, poisson = 0.25, ucs = 2000, gsi = 20, mi = 8, unit_weight = 23 }
grout = { regions = [], model = 'elastic', young = 1e6, poisson = 0.2, unit_weight = 19 }
";

/// A column of normally consolidated clay under 100, whose load is doubled.
const OEDOMETER: &str = "
analysis = 'plane-strain'
mesh.box = { from = [0, 0], to = [1, 1], cells = [1, 6] }
material.clay = { model = 'cam-clay', critical_slope = 1.2, lambda_star = 0.1, kappa_star = 0.02, poisson = 0.3 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
initial.stress = { xx = -64.763, yy = -100, zz = -64.763 }
stage = [{ pressure.ymax = 100 }, { pressure.ymax = 200 }]
probes.top = [0.5, 1]
";

fn settlement(stage: &Value, probe: &str) -> f64 {
    -number(stage, &format!("probes.{probe}.displacement.y"))
}

#[test]
fn one_step_and_a_hundred_agree_under_a_footing() {
    let site = Site::with(LAYERS);
    let [one, hundred] =
        [1, 100].map(|steps| site.solve(&[&format!("stage=[{{ pressure.strip = 50, steps = {steps} }}]")]));
    near(settlement(&one[0], "centre"), settlement(&hundred[0], "centre"), 0.01);
}

#[test]
fn every_law_and_a_change_of_material_pass_through_a_collapse_stage_and_a_resume() {
    let (site, whole) = (Site::with(LAYERS), Site::with(LAYERS));
    let first = ["run", "a.toml", "--resume", "--set", "stage.3={ kind = 'strength-reduction', compare = false }"];
    let all = [&first[..], &["--set", "stage.4.pressure.strip=80"]].concat();
    site.slipline(&first).exits(0);
    [&site, &whole].iter().for_each(|site| _ = site.slipline(&all).exits(0));
    let [resumed, whole] = [site, whole].map(|site| settlement(&site.summary()["stages"][3], "centre"));
    assert!(resumed == whole && whole > 0.0);
}

#[test]
fn clay_settles_by_its_slope_of_compression_whether_it_drains_at_once_or_consolidates() {
    let site = Site::with(OEDOMETER);
    near(settlement(&site.solve(&[])[1], "top"), 0.1 * 2f64.ln(), 0.003);
    let stages = site.solve(&[
        "material.clay.drainage=undrained",
        "material.clay.permeability=1e-3",
        "water.unit_weight=10",
        "stage.3={ kind = 'consolidation', drains = 'ymax', until_pressure = 0.1 }",
    ]);
    near(number(&stages[1], "probes.top.excess_pore_pressure"), 100.0, 1e-3);
    near(settlement(&stages[2], "top"), 0.1 * 2f64.ln(), 0.01);
}

#[test]
fn each_other_law_consolidates_to_its_drained_settlement() {
    let laws = [
        "model = 'hardening-soil', e50 = 3e3, reference_pressure = 100, cohesion = 0, friction = 25",
        "model = 'hardening-soil', e50 = 3e3, reference_pressure = 100, cohesion = 0, friction = 25, gamma07 = 2e-4",
        "model = 'hoek-brown', young = 1e4, poisson = 0.1, ucs = 200, gsi = 30, mi = 10",
        "young = 1e4, poisson = 0.1, cohesion = 50, friction = 30, joint = { dip = 50, cohesion = 1, friction = 18 }",
    ];
    for law in laws {
        let (site, drained) = (Site::with(OEDOMETER), format!("material.clay={{ {law} }}"));
        let expected = settlement(&site.solve(&[&drained])[1], "top");
        let stages = site.solve(&[
            &format!("material.clay={{ {law}, drainage = 'undrained', permeability = 1e-3 }}"),
            "water.unit_weight=10",
            "stage.3={ kind = 'consolidation', drains = 'ymax', until_pressure = 0.1 }",
        ]);
        near(settlement(&stages[2], "top"), expected, 0.02);
    }
}

#[test]
fn a_new_material_keeps_the_stress_and_takes_further_load_with_its_own_stiffness() {
    let stages = Site::with(OEDOMETER).solve(&[
        "material.clay.regions=['all']",
        "material.grout={ regions = [], model = 'elastic', young = 1e6, poisson = 0 }",
        "stage.3.material.all=grout",
        "stage.4.pressure.ymax=300",
    ]);
    near(settlement(&stages[2], "top"), settlement(&stages[1], "top"), 1e-6);
    near(number(&stages[3], "probes.top.stress.xx"), number(&stages[1], "probes.top.stress.xx"), 1e-5);
    near(settlement(&stages[3], "top") - settlement(&stages[2], "top"), 1e-4, 1e-3);
}

#[test]
fn clay_that_fails_on_its_dry_side_is_warned_of() {
    let site = Site::with(&std::fs::read_to_string(own("inputs/cam-clay-drained.toml")).unwrap());
    assert!(!site.run(&[]).exits(0).err.contains("dry side"));
    site.run(&["parameters.cell=40"]).exits(0).says("dry side");
    let stages = &site.summary()["stages"];
    near(-40.0 - number(&stages[0], "probes.top.stress.yy"), 99.001, 0.005);
    near(-40.0 - number(&stages[1], "probes.top.stress.yy"), 80.0, 0.005);
}

#[test]
fn check_prints_derived_values_and_refuses_contradictions_with_the_range_that_would_do() {
    let site = Site::with(LAYERS);
    let check = |setting: &str| site.slipline(&["check", "a.toml", "--no-picture", "--set", setting]);
    check("title=a").exits(0).says("cap alpha = ").says("mb = 0.45946").says("k0_nc = ");
    check("initial={}").exits(0).says("`sand` starts with no stress");
    check("material.rock.young=2").exits(0).says("has the unit of the modulus");
    let refusals = [
        ("material.sand.eur=4e4", "must be above 54545"),
        ("material.sand.eoed=9e4", "needs an `eoed` below"),
        ("material.sand.k0_nc=0.1", "at which the soil fails"),
        ("material.silt.g0=1e3", "must be at least 12500"),
        ("material.clay.kappa_star=0.1", "must be below the `lambda_star` of 0.08"),
        ("material.clay.ocr=2", "keep one of the two"),
        ("material.rock.mb=1", "has no effect beside `mb`"),
        ("material.shale.joint.dilation=20", "above the joint's friction of 18"),
        ("material.clay.Cc=0.4", "Cc / (2.3 (1 + e))"),
        ("material.clay.friction=25", "that model has critical_slope"),
        ("stage.2.material.sand=gruot", "grout"),
    ];
    for (setting, says) in refusals {
        check(setting).exits(2).says(says);
    }
}

#[test]
fn the_compaction_of_soft_clay_counts_in_the_largest_movement() {
    let stage = Site::with(OEDOMETER)
        .solve(&[
            "mesh.box={ from = [0, -9], to = [1, 1], cells = [1, 20] }",
            "material.clay.unit_weight=6",
            "initial.stress=k0",
            "stage=[{ pressure.ymax = 10 }]",
        ])
        .remove(0);
    near(number(&stage, "movement"), settlement(&stage, "top"), 1e-3);
}
