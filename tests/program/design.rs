//! Design cases, beside decks that are factored by hand.

use super::ranks::with_mpi;
use super::runs::in_pieces;
use super::structures::PIT;
use super::*;

/// A slope of sand over undrained clay, with a building and a road on its crest.
const SLOPE: &str = "
analysis = 'plane-strain'
mesh = { size = 3, accuracy = 'none' }
region = { sand.polygon = [[-20, -5], [25, -5], [25, 0], [12, 0], [0, 6], [-20, 6]], clay.layer = -1 }
groups = { road.line = [[-7, 6], [-1, 6]], house.line = [[-16, 6], [-10, 6]] }
material.sand = { young = 3e4, poisson = 0.3, cohesion = 5, friction = 32, unit_weight = 19 }
material.clay = { young = 1e4, poisson = 0.4, cohesion = 42, cohesion_gradient = 1.4, friction = 0, unit_weight = 18 }
water = { table = -0.5, unit_weight = 10 }
stage = [{ name = 'use', surcharge = { road = 10, house = 30 } }, { name = 'safety', kind = 'strength-reduction' }]
";
const DA1_2: &str = "design.uls={ preset = 'EC7-DA1-2', variable = ['road'] }";

fn flatter(degrees: f64, factor: f64) -> f64 {
    (degrees.to_radians().tan() / factor).atan().to_degrees()
}

fn stages_of(site: &Site, case: &str) -> Vec<Value> {
    let summary: Value = serde_json::from_str(&site.read(&format!("output/a/design-{case}/summary.json"))).unwrap();
    summary["stages"].as_array().unwrap().clone()
}

fn slope_by_hand(site: &Site, more: &[&str]) -> Vec<Value> {
    let friction = format!("material.sand.friction={}", flatter(32.0, 1.25));
    let strength =
        [&friction, "material.sand.cohesion=4", "material.clay.cohesion=30", "material.clay.cohesion_gradient=1"];
    site.solve(&[&strength[..], more].concat())
}

#[test]
fn a_slope_under_da1_2_is_the_one_that_is_factored_by_hand() {
    let site = Site::with(SLOPE);
    let (plain, by_hand) = (site.solve(&[]), slope_by_hand(&site, &["stage.1.surcharge.road=13"]));
    let ran = site.run(&[DA1_2]).exits(0).says("cohesion / 1.25");
    let (summary, found) = (site.summary(), stages_of(&site, "uls"));
    near(number(&found[0], "displacement"), number(&by_hand[0], "displacement"), 1e-6);
    for path in ["factor_of_safety", "associated.factor_of_safety"] {
        near(number(&found[1], path), number(&by_hand[1], path), 1e-6);
        assert_eq!(number(&summary["stages"][1], path), number(&plain[1], path));
    }
    let case = &summary["design"]["uls"];
    assert_eq!((&case["verdict"], &case["least_factor"]), (&"holds".into(), &found[1]["factor_of_safety"]));
    assert!(ran.out.lines().any(|line| line.starts_with("uls") && line.contains("holds")));
    let report = site.read("output/a/report.html");
    assert!(report.contains("design-uls/report.html") && !report.contains("have not been solved"));
    assert!(site.read("output/a/design-uls/report.html").contains("cohesion = 30"));
    site.slipline(&["check", "a.toml", "--set", DA1_2]).exits(0).says("`clay`: cohesion = 30, cohesion_gradient = 1\n");
}

#[test]
fn a_footing_under_da1_2_is_the_one_that_is_factored_by_hand() {
    let (site, stage) =
        (Site::with(STRIP), |load: f64| format!("stage=[{{ kind = 'limit-load', pressure.footing = {load} }}]"));
    let angles = ["friction", "dilation"].map(|key| format!("material.soil.{key}={}", flatter(20.0, 1.25)));
    let by_hand = site.solve(&[&angles[0], &angles[1], "material.soil.cohesion=8", &stage(104.0)]);
    site.solve(&[&stage(80.0), "design.uls={ preset = 'ec7-da1-2', variable = 'footing' }"]);
    let found = number(&stages_of(&site, "uls")[0], "load_factor");
    near(found, number(&by_hand[0], "load_factor"), 1e-6);
    // Prandtl's Nc is 11.79 at 16.23 degrees, so the footing carries 94.3 of its 104.
    near(found, 8.0 * 11.79 / 104.0, 0.04);
    assert_eq!(site.summary()["design"]["uls"]["verdict"], "fails");
    site.run(&["design.uls={ friction = 1.25, cohesion = 1.25, variable = 1.3 }"]).exits(3).says("collapsed");
    assert_eq!(site.summary()["status"], "completed");
}

#[test]
fn each_preset_factors_its_own_actions_and_favourable_weight_is_tried_too() {
    let site = Site::with(SLOPE);
    let weight = number(&site.solve(&["stage=[{}]"])[0], "reactions.ymin.y");
    let cases = "design={ one = { preset = 'EC7-DA1-1', variable = ['road'] }, three = { preset = 'EC7-DA3', variable = ['road'] }, \
        free = { permanent = 1.1, weight = 0.9, variable = { road = 0 } }, all = { variable = 2 } }";
    site.solve(&[cases, "stage.2={}"]);
    let expected = [
        ("one", [1.35, 1.35, 1.5]),
        ("one-favourable", [1.0, 1.35, 1.5]),
        ("three", [1.0, 1.35, 1.5]),
        ("free", [0.9, 1.1, 0.0]),
        ("all", [1.0, 2.0, 2.0]),
    ];
    for (case, [ground, house, road]) in expected {
        near(
            number(&stages_of(&site, case)[0], "reactions.ymin.y"),
            ground * weight + house * 180.0 + road * 60.0,
            1e-6,
        );
    }
    assert_eq!(site.summary()["design"].as_object().unwrap().len(), 5);
}

#[test]
fn factors_at_each_stage_leave_the_characteristic_path_alone() {
    let (site, each) = (Site::with(PIT), "design.each={ preset = 'EC7-DA1-2', apply = 'at-each-stage' }");
    let cases = [each, "design.start.preset=EC7-DA1-2", "design.one.preset=EC7-DA1-1"];
    let ran = site.run(&cases).exits(0).says("(governs)");
    let (summary, found, start) = (site.summary(), stages_of(&site, "each"), stages_of(&site, "start"));
    let plain = summary["stages"].as_array().unwrap();
    for stage in plain.iter().filter(|own| own["kind"] != "strength-reduction") {
        let place = found.iter().position(|own| own["name"] == stage["name"]).unwrap();
        near(number(&found[place], "structures.wall.moment.max"), number(stage, "structures.wall.moment.max"), 1e-4);
        assert_eq!(found[place + 1]["name"], format!("{}, factored", stage["name"].as_str().unwrap()));
    }
    // A collapse forgets the path, and all that it reduces has been divided by 1.25 already.
    let factor = |stages: &[Value]| stages.iter().find_map(|own| own["factor_of_safety"].as_f64()).unwrap();
    [&found, &start].iter().for_each(|own| near(1.25 * factor(own), factor(plain), 0.01));
    let characteristic = number(&summary, "envelopes.prop.axial.min");
    for case in ["each", "start", "one"] {
        assert!(number(&summary["design"][case], "structures.prop.axial.value") < 1.02 * characteristic, "{}", ran.out);
    }
}

#[test]
fn every_law_loses_the_strength_that_its_factors_take() {
    let rock = "model = 'hoek-brown', young = 1e6, poisson = 0.25, ucs = 2000, gsi = 30, mi = 10";
    let laws = [
        "model = 'hardening-soil', e50 = 3e4, reference_pressure = 100, cohesion = 9, friction = 30",
        "model = 'drucker-prager', young = 3e4, poisson = 0.3, cohesion = 9, friction = 30",
        "young = 3e4, poisson = 0.3, cohesion = 40, friction = 35, joint = { dip = -20, cohesion = 5, friction = 25 }",
        rock,
    ];
    let site = Site::with(SLOPE);
    for law in laws {
        let material = format!("material={{ all = {{ unit_weight = 20, {law} }} }}");
        let stage = "stage=[{ kind = 'strength-reduction', flow = 'associated' }]";
        let plain = site.solve(&[&material, stage, "design.m={ cohesion = 1.2, friction = 1.2 }"]);
        near(1.2 * number(&stages_of(&site, "m")[0], "factor_of_safety"), number(&plain[0], "factor_of_safety"), 5e-3);
    }
}

#[test]
fn undrained_strength_in_effective_stress_takes_the_undrained_factor() {
    let sample = "analysis = 'plane-strain'\nmesh.box = { from = [0, 0], to = [1, 1], cells = 1 }\nsupports = { xmin = 'x', ymin = 'y' }\n\
        initial.stress = { xx = -100, yy = -100, zz = -100 }\ndesign.uls.preset = 'EC7-DA1-2'\n\
        stage = [{ pressure = { xmax = 100, ymax = 100 } }, { kind = 'limit-load', pressure.ymax = 101 }]";
    let site = Site::with(sample);
    for law in [
        "young = 1e4, poisson = 0.3, cohesion = 8, friction = 27",
        "young = 1e4, poisson = 0.3, cohesion = 30, friction = 0",
    ] {
        let plain = site.solve(&[&format!("material.all={{ drainage = 'undrained', {law} }}")]);
        near(1.4 * number(&stages_of(&site, "uls")[1], "load_factor"), number(&plain[1], "load_factor"), 5e-3);
    }
    let clay = "material.all={ model = 'cam-clay', critical_slope = 1.2, lambda_star = 0.1, kappa_star = 0.02, poisson = 0.3 }";
    // M of 1.2 is a friction of 30 degrees, whose design value is 24.79.
    let checked =
        |more: &str| site.slipline(&["check", "a.toml", "--no-picture", "--set", clay, "--set", more]).exits(0);
    checked("title=drained").says("`all`: critical_slope = 0.9748");
    checked("material.all.drainage=undrained").says("`all`: critical_slope = 0.857143").says("falls by less");
}

#[test]
fn cases_resume_exactly_and_refuse_other_factors() {
    let each = "design.each={ preset = 'EC7-DA1-2', apply = 'at-each-stage', variable = ['road'] }";
    let (whole, arguments) = (Site::with(SLOPE), ["run", "a.toml", "--resume", "--set", DA1_2, "--set", each]);
    whole.slipline(&arguments).exits(0);
    let is_stopped = |summary: &Value| summary["design"]["each"]["status"] == "interrupted";
    let pieces = in_pieces(SLOPE, &arguments, 2, |pieces| pieces.iter().any(is_stopped));
    for file in ["history.csv", "design-uls/history.csv", "design-each/history.csv"] {
        assert_eq!(pieces.read(&format!("output/a/{file}")), whole.read(&format!("output/a/{file}")));
    }
    assert_eq!(pieces.summary()["design"], whole.summary()["design"]);
    let with = |setting| whole.slipline(&[&arguments[..], &["--set", setting]].concat());
    with("design.uls.friction=1.3").exits(2).says("`design case` has changed");
    with("stage.3={}").exits(0);
}

#[test]
fn only_a_margin_that_is_shown_holds() {
    let (site, case) = (Site::with(STRIP), "design.x.variable=1.5");
    let verdict = |stage: &str| {
        site.solve(&[case, &format!("stage=[{{ {stage} }}]")]);
        site.summary()["design"]["x"]["verdict"].as_str().unwrap().to_string()
    };
    // The footing carries about 150 on this mesh, whose error is not known.
    for (load, expected) in [(80, "holds"), (96, "undecided"), (110, "fails")] {
        assert_eq!(verdict(&format!("kind = 'limit-load', pressure.footing = {load}")), expected);
    }
    assert_eq!(verdict("pressure.footing = 60"), "stands");
    let pit = Site::with(PIT);
    pit.run(&["design.x.preset=EC7-DA1-2", "anchor.prop.capacity=70"]).says("`prop` has yielded");
    assert_ne!(pit.summary()["design"]["x"]["verdict"], "holds");
}

#[test]
fn factored_weight_multiplies_the_force_in_a_prestressed_prop() {
    let site = Site::with(PIT);
    let frictional =
        ["material.sand.cohesion=0.01", "bolt={}", "initial.inactive=prop", "stage.2.add=prop", "stage.4={}"];
    site.solve(&[&frictional[..], &["design.x.preset=EC7-DA1-1"]].concat());
    let summary = site.summary();
    near(number(&stages_of(&site, "x")[1], "structures.prop.axial.min"), -81.0, 1e-6);
    near(
        number(&summary, "design.x.structures.prop.axial.value"),
        1.35 * number(&summary, "envelopes.prop.axial.min"),
        0.03,
    );
}

#[test]
fn factors_that_may_miss_their_aim_are_warned_of() {
    let site = Site::with(SLOPE);
    let check =
        |settings: [&str; 2]| site.slipline(&["check", "a.toml", "--set", settings[0], "--set", settings[1]]).exits(0);
    check(["design.x.cohesion=1.4", "title=a"]).says("the cohesion of `clay` is an undrained strength");
    check(["design.x.preset=EC7-DA3", "title=a"]).says("the loads on `house`, `road` by 1.35; if one helps");
    check(["design.x={ preset = 'EC7-DA3', variable = 'road' }", "title=a"]).says("the loads on `house` by 1.35");
    let heavy = |cases: &str| Site::with(PIT).slipline(&["check", "a.toml", "--set", cases]).exits(0);
    heavy("design.x.preset=EC7-DA3").says("the weight of structures such as `wall` by 1.35");
    let both = "design={ x.preset = 'EC7-DA3', light = { preset = 'EC7-DA3', permanent = 1 } }";
    assert!(!heavy(both).err.contains("the weight of structures such as"));
    assert!(!check([DA1_2, "material.clay.friction=2"]).says("`clay`: cohesion = 30,").err.contains("design case"));
}

#[test]
fn ranks_give_the_same_verdicts() {
    with_mpi(|launcher| {
        let [alone, spread] = [1, 2].map(|count| {
            let site = Site::with(SLOPE).on(launcher, count);
            site.solve(&[DA1_2, "design.uls.apply=at-each-stage"]);
            number(&site.summary(), "design.uls.least_factor")
        });
        near(spread, alone, 1e-3);
    });
}

#[test]
fn a_case_that_cannot_be_meant_is_refused_before_solving() {
    let site = Site::with(SLOPE);
    for (setting, complaint) in [
        ("design.uls.preset=EC7-DA2", "EC7-DA1-2"),
        ("design.uls={ preset = 'EC7-DA3', variable = ['raod'] }", "did you mean `road`"),
        ("design.uls={ friction = 1.25, variable = ['road'] }", "variable = { road = 1.5 }"),
        ("design.uls.friction=0.8", "at least 1"),
        ("design.characteristic.friction=2", "no factors"),
        ("design.uls={ preset = 'EC7-DA1-1', apply = 'at-each-stage' }", "in an instant"),
        ("design.uls={}", "factors nothing"),
        ("design.'../up'.friction=2", "its folder"),
        ("design={ a.friction = 2, A.friction = 3 }", "design-A"),
    ] {
        site.run(&[setting]).exits(2).says(complaint);
    }
    site.run(&["parameters.road=1", "design.uls={ preset = 'EC7-DA1-2', variable = 'road' }"])
        .exits(2)
        .says("a number too");
    assert!(!site.path("output").exists());
}

#[test]
fn a_pile_that_pulls_out_in_a_later_stage_leaves_the_case_undecided() {
    let site = Site::with(&std::fs::read_to_string(own("inputs/pile-row.toml")).unwrap());
    for (lift, verdict) in [(0.001, "stands"), (0.5, "undecided")] {
        site.solve(&[
            &format!("stage=[{{}}, {{ displacement.pile.y = {lift} }}]"),
            "check=[]",
            "design.x.preset=EC7-DA1-2",
        ]);
        assert_eq!(site.summary()["design"]["x"]["verdict"], verdict);
    }
}

#[test]
fn a_footing_that_is_pushed_is_tried_with_favourable_weight_too() {
    let site = Site::with(STRIP);
    let pushed = "stage=[{}, { displacement.footing.y = -0.002 }]";
    site.solve(&[pushed, "material.soil.unit_weight=18", "design.x.preset=EC7-DA1-1"]);
    let reaction = |stages: &[Value]| number(&stages[1], "reactions.footing.y");
    near(reaction(&stages_of(&site, "x-favourable")), reaction(site.summary()["stages"].as_array().unwrap()), 1e-9);
}

#[test]
fn undrained_strength_takes_its_whole_factor_from_ground_at_rest() {
    let site = Site::with(STRIP);
    let clay = "material.soil={ young = 2e4, poisson = 0.3, cohesion = 0, friction = 30, unit_weight = 18, drainage = 'undrained' }";
    let stages = "stage=[{ surcharge.ymax = 0 }, { kind = 'limit-load', surcharge.footing = 1 }]";
    let plain = site.solve(&[clay, stages, "initial.stress=k0", "design.x.preset=EC7-DA1-2"]);
    near(1.4 * number(&stages_of(&site, "x")[1], "load_factor"), number(&plain[1], "load_factor"), 0.01);
}

#[test]
fn the_folder_of_a_case_that_the_deck_has_lost_is_kept_and_named() {
    let site = Site::with(COLUMN);
    site.write("output/a/design-notes/sketch.txt", "The user's own.");
    for _ in 0..2 {
        assert!(!site.run(&["design.old.friction=1.25"]).exits(0).err.contains("earlier run"));
    }
    for settings in [&["design.new.friction=1.25"][..], &[]] {
        let ran = site.run(settings).exits(0).says("design-old is left from an earlier run");
        assert!(!ran.err.contains("design-notes"));
    }
    assert_eq!(stages_of(&site, "old").len(), 1);
}
