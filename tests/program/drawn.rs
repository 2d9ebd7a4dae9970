//! Ground that is drawn in the deck, with parameters and units.

use super::*;

/// Chen's slope of 45°, with a road on its crest, rock below and a tunnel.
pub const SLOPE: &str = "
analysis = 'plane-strain'
parameters = { height = 10, top = '10 + height' }
mesh.size = 3
material.clay = { young = 2e4, poisson = 0.3, cohesion = 80, friction = 20, dilation = 20, unit_weight = 20 }
material.rock = { model = 'elastic', young = 1e6, poisson = 0.2, unit_weight = 25 }
probes.crest = [15, 'top']
stage = [{}, { remove = 'tunnel', pressure.road = 20 }]
region.clay.polygon = [[0, 0], [40, 0], [40, 10], [25, 10], [15, 'top'], [0, 'top']]
region.rock.layer = [[0, 4], [20, 3], [40, 3]]
region.tunnel.circle = { centre = [8, 8], radius = 2 }
groups.road.line = [[2, 'top'], [10, 'top']]
";

/// The weight of the slope, and that of the tunnel.
const WEIGHTS: [f64; 2] = [20.0 * 470.0 + 25.0 * 130.0, 20.0 * 4.0 * std::f64::consts::PI];

fn results(site: &Site, settings: &[&str]) -> [Value; 3] {
    let stages = site.solve(settings);
    ["unknowns", "probes", "reactions"].map(|key| stages[1][key].clone())
}

#[test]
fn a_drawn_slope_gets_the_usual_supports_and_carries_its_weight() {
    let site = Site::with(SLOPE);
    site.run(&[]).exits(0).says("the usual ones").says("`xmax` is on rollers; `ymin` is fixed");
    assert!(site.read("output/a/report.html").contains("the usual ones"));
    for settings in [&[][..], &["mesh.refine=1"], &["mesh.order=1", "mesh.refine=2"]] {
        let stages = site.solve(settings);
        near(number(&stages[0], "reactions.ymin.y"), WEIGHTS[0], 1e-6);
        let dug = WEIGHTS[0] + 160.0 - number(&stages[1], "reactions.ymin.y");
        near(dug, WEIGHTS[1], if settings.len() == 2 { 5e-4 } else { 1e-4 });
    }
    site.run(&["supports={}"]).exits(2).says("free to move");
}

#[test]
fn a_base_that_is_not_level_is_fixed_all_along() {
    let stages = Site::with(SLOPE).solve(&["region.clay.polygon.1=[0, -4]", "probes.base=[20, -2]"]);
    near(number(&stages[0], "reactions.underside.y"), WEIGHTS[0] + 25.0 * 80.0, 1e-6);
    near(number(&stages[0], "probes.base.displacement.y"), 0.0, 1e-12);
}

#[test]
fn a_pit_with_no_material_keeps_the_soils_that_it_crosses_and_a_box_is_followed() {
    let pit = "region.tunnel={ polygon = [[30, 2], [36, 2], [36, 50], [30, 50]] }";
    let stages = Site::with(SLOPE).solve(&[pit, "groups.road={ box = [[2.3, 19.9], [7.7, 25]] }"]);
    near(number(&stages[0], "reactions.ymin.y"), WEIGHTS[0], 1e-6);
    near(number(&stages[1], "reactions.ymin.y"), WEIGHTS[0] - 6.0 * (7.0 * 20.0 + 25.0) + 5.4 * 20.0, 1e-6);
    Site::with(SLOPE).run(&["stage=[{}]"]).exits(2).says("add its region `tunnel`");
}

#[test]
fn a_point_whose_size_is_lost_in_rounding_is_refused() {
    Site::with(SLOPE)
        .run(&["groups.toe={ point = [40, 5], size = 1e-18 }"])
        .exits(2)
        .says("too close to be told apart near (40, 5)");
}

#[test]
fn a_pit_that_all_turns_into_ground_is_warned_of() {
    let site = Site::with(
        "analysis = 'plane-strain'
        region.ground.polygon = [[0, 0], [10, 0], [10, 5], [0, 5]]
        material.soil = { model = 'elastic', young = 2e4, poisson = 0.3, unit_weight = 20, regions = 'all' }
        stage = [{}, { remove = 'pit' }]",
    );
    let warns = |[low, high]: [u32; 2], regions: &str| {
        let pit = format!("region.pit={{ polygon = [[3, {low}], [6, {low}], [6, {high}], [3, {high}]] }}");
        site.run(&[&pit, &format!("material.soil.regions={regions}")]).exits(0);
        site.summary()["warnings"].to_string().contains("`pit` reaches beyond the ground")
    };
    assert!(warns([3, 7], "all"));
    assert!(!warns([3, 5], "all") && !warns([5, 7], "all"));
    assert!(!warns([3, 7], "ground") && !warns([3, 7], "['ground', 'pit']"));
}

#[test]
fn an_untidy_drawing_gives_the_clean_result() {
    let site = Site::with(SLOPE);
    let clean = results(&site, &[]);
    for untidy in [
        "region.clay.polygon=[[0, 20], [15, 20], [25, 10], [40, 10], [40, 0], [0, 0]]",
        "region.clay.polygon=[[25, 10], [15, 20], [0, 20], [0, 0], [40, 0], [40, 0], [40, 10], [25, 10]]",
        "region.clay.polygon=[[0, 0], [40, 1e-7], [40.001, 10], [25, 10], [15, 20], [-0.000003, 20], [0.0000001, 0]]",
        "region.rock.layer=[[39.999, 3], [20, 3], [0.0001, 4]]",
        "region.rock={ polygon = [[0, 0], [40, 0], [40.0001, 3], [20, 3], [0, 4]] }",
        "groups.road.line=[[10, 20.001], [2, 19.999]]",
    ] {
        assert_eq!(results(&site, &[untidy]), clean, "{untidy}");
    }
    // This fill rests on the slope at a point that a calculator gave to two decimals.
    let fill = ["region.fill.polygon=[[25, 10], [30, 10], [21.67, 13.333]]", "material.clay.regions=['clay', 'fill']"];
    near(number(&site.solve(&fill)[0], "reactions.ymin.y"), WEIGHTS[0] + 20.0 * 25.0 / 3.0, 1e-4);
}

#[test]
fn what_is_wrong_with_a_drawing_is_named_with_its_place() {
    let site = Site::with(SLOPE);
    for (setting, complaint) in [
        ("region.b.polygon=[[2, 12], [6, 16], [6, 12], [2, 16]]", "`b` crosses or touches itself at (4, 14)"),
        ("region.b.polygon=[[2, 12], [4, 12], [6, 12]]", "has no width"),
        ("region.b.polygon=[[2, 12], [4, 12]]", "at least 3 points"),
        ("region.b.layer=5", "`rock` at (0, 4) is wholly covered"),
        ("region.b.layer=-5", "takes in none of the ground"),
        ("region.b.polygon=[[26, 10.05], [36, 10.05], [31, 12]]", "gap of 0.05"),
        ("region.b.polygon=[[26, 10], [36, 10.05], [31, 12]]", "to `b` at (33, 10)"),
        (
            "region.b.polygon=[[30, 13], [36, 13], [31, 15]]",
            "not joined to the rest of the ground: there is a gap of 3",
        ),
        ("region.b.polygon=[[31, 10], [36, 13], [26, 13]]", "they only touch at (31, 10)"),
        ("region.b.polygon=[[20, 14], [30, 9], [30, 14]]", "enclose a gap at (2"),
        ("region.b.polygon=[[26, 5], [39, 5], [39, 5.00006123456], [26, 5.00006123456]]", "sliver near ("),
        ("groups.road.line=[[2, 20], [17, 20]]", "`road` is outside the ground at (16, 20)"),
        ("groups.rock.point=[2, 20]", "already the name"),
        ("mesh.size=1e-5", "too large"),
        ("mesh.file=a.msh", "exactly one of"),
        ("analysis=3d", "list of 3 numbers"),
    ] {
        site.slipline(&["check", "a.toml", "--set", setting]).exits(2).says(complaint);
    }
    Site::with(COLUMN).run(&["groups.a.line=[[0, 0], [1, 0]]"]).exits(2).says("not drawn");
}

#[test]
fn a_dxf_gives_the_result_of_its_numbers() {
    let site = Site::with(SLOPE);
    let typed = site.solve(&[]);
    let drawn = [
        "region.clay.polygon=a.dxf",
        "region.rock.layer=a.dxf",
        "region.tunnel={ polygon = 'a.dxf' }",
        "groups.road.line=a.dxf",
    ];
    for file in ["r12", "section"] {
        site.write("a.dxf", std::fs::read(own(&format!("tests/data/drawn/{file}.dxf"))).unwrap());
        let stages = site.solve(&drawn);
        near(number(&stages[1], "reactions.ymin.y"), number(&typed[1], "reactions.ymin.y"), 1e-6);
        near(number(&stages[1], "probes.crest.displacement.y"), number(&typed[1], "probes.crest.displacement.y"), 1e-3);
    }
    for (layer, complaint) in
        [("cley", "did you mean `CLAY`"), ("sketch", "has a spline"), ("open", "gap between (0, 0) and (0, 20)")]
    {
        site.run(&[&format!("region.clay.polygon={{ file = 'a.dxf', layer = '{layer}' }}")]).exits(2).says(complaint);
    }
}

#[test]
fn a_swept_section_is_the_plane_one_until_slices_are_dug_or_its_ends_are_fixed() {
    let site = Site::with(SLOPE);
    let plane = number(&site.solve(&[])[0], "probes.crest.displacement.y");
    let swept = [
        "analysis=3d",
        "mesh.extrude={ length = 6, breaks = [2], size = 4 }",
        "probes.crest=[15, 3, 20]",
        "stage.2={ remove = 'tunnel-1', pressure.road-2 = 20 }",
    ];
    let stages = site.solve(&swept);
    near(number(&stages[0], "probes.crest.displacement.z"), plane, 2e-3);
    near(number(&stages[1], "reactions.zmin.z"), 6.0 * WEIGHTS[0] - 2.0 * WEIGHTS[1] + 4.0 * 160.0, 1e-6);
    let held = site.solve(&[&swept[..], &["mesh.extrude.ends=fixed", "up=y", "probes.crest=[15, 20, 3]"]].concat());
    assert!((0.0..0.3).contains(&(number(&held[0], "probes.crest.displacement.y") / plane)));
    site.run(&["analysis=3d", "probes={}"]).exits(2).says("sweep it");
}

#[test]
fn a_sweep_of_the_angle_redraws_the_slope_and_follows_the_log_spiral() {
    let site = Site::with(
        "
        analysis = 'plane-strain'
        parameters = { angle = 45, toe = '15 + 10 * cos(angle) / sin(angle)' }
        region.soil.polygon = [[0, 0], [35, 0], [35, 6], ['toe', 6], [15, 16], [0, 16]]
        material.soil = { young = 1e5, poisson = 0.3, cohesion = 200, friction = 20, dilation = 20, unit_weight = 20 }
        stage = [{ kind = 'limit-load', gravity = 1 }]",
    );
    site.slipline(&["sweep", "a.toml", "--vary", "parameters.angle=90,60,45"]).exits(0);
    let mut table = csv::Reader::from_path(site.path("output/a-sweep/sweep.csv")).unwrap();
    let found: Vec<f64> = table.records().map(|row| row.unwrap()[2].parse().unwrap()).collect();
    assert_eq!(found.len(), 3);
    for (factor, spiral) in found.into_iter().zip([5.505, 10.391, 16.161]) {
        assert!((0.97..1.01).contains(&(factor / spiral)), "{factor} for {spiral}");
    }
    // With friction so near the angle, the mechanism is too thin for the first mesh, which finds no collapse.
    let thin = site.solve(&["material.soil.friction=40", "material.soil.dilation=40", "mesh.max_unknowns=3000"]);
    assert!(thin[0]["meshes"][0]["factor"].is_null());
    assert!((0.7..2.0).contains(&(number(&thin[0], "load_factor") / 185.49)), "{}", thin[0]);
}

#[test]
fn units_label_the_results_and_absurd_values_are_pointed_out() {
    let site = Site::with(SLOPE);
    let metric = "units={ length = 'm', force = 'kN', time = 'day' }";
    site.run(&[metric]).exits(0).says("stress in kPa").says("total force (0, -160) kN/m");
    assert_eq!(
        (site.summary()["warnings"].as_array().unwrap().len(), &site.summary()["units"]["time"]),
        (0, &"day".into())
    );
    near(site.history("reactions.ymin.y [kN/m]")[0], WEIGHTS[0], 1e-6);
    assert!(site.history("probes.crest.displacement.y [m]")[0] < 0.0);
    assert!(site.read("output/a/report.html").contains("Stress (xx, yy, zz, xy) [kPa]"));
    for (setting, warning) in [
        ("material.clay.young=20", "`material.clay.young` is 20 kPa, where firm soil has about 20000 kPa"),
        ("material.clay.unit_weight=1900", "`material.clay.unit_weight` is 1900 kN/m³"),
        ("units={ length = 'ft', force = 'kip' }", "where soil has about 0.127 kip/ft³"),
        ("water={ unit_weight = 62.4 }", "`water.unit_weight` is 62.4"),
    ] {
        site.slipline(&["check", "a.toml", "--set", metric, "--set", setting]).exits(0).says(warning);
    }
    site.run(&["units.length=<b>"]).exits(2).says("must be a word");
}

#[test]
fn a_drawn_run_resumes_unless_its_parameters_have_changed() {
    let (whole, parts) = (Site::with(SLOPE), Site::with(SLOPE));
    parts.solve(&["stage=[{}]", "material.clay.regions=['clay', 'tunnel']"]);
    let resume = ["run", "a.toml", "--resume", "--set", "material.clay.regions=['clay', 'tunnel']"];
    parts.slipline(&[&resume[..], &["--set", "parameters.height=9"]].concat()).exits(2);
    whole.slipline(&resume).exits(0);
    parts.slipline(&resume).exits(0);
    assert_eq!(parts.read("output/a/history.csv"), whole.read("output/a/history.csv"));
}
