//! Whole runs with a law other than the default.

use super::*;

const CONE: &str = "material.soil.model=drucker-prager";

/// An unconfined block, squashed by a fifth.
const BLOCK: &str = r#"
analysis = "plane-strain"
mesh.box = { from = [0, 0], to = [1, 1], cells = 1 }
material.soil = { model = "drucker-prager", young = 2e4, poisson = 0.3, cohesion = 20, friction = 30 }
supports = { xmin = "x", ymin = "y" }
stage = [{ steps = 40, displacement.ymax = { y = -0.2 } }]
"#;

fn plastic_work(site: &Site) -> Vec<f64> {
    let file = hdf5::File::open(site.path("output/a/results.vtkhdf")).unwrap();
    file.dataset("VTKHDF/CellData/plastic_work").unwrap().read_raw().unwrap()
}

#[test]
fn in_plane_strain_the_cone_has_coulombs_strength_and_dilation() {
    let (site, strength) = (Site::with(BLOCK), 2.0 * 20.0 * 60f64.to_radians().tan());
    for dilation in [0.0, 10.0, 30.0f64] {
        let setting = format!("material.soil.dilation={dilation}");
        let stages = site.solve(&[&setting, "stage.2.displacement.ymax.y=-0.1", "probes.side=[1, 1]"]);
        near(number(&stages[1], "reactions.ymin.y"), strength, 1e-5);
        let [before, after] = [0, 1].map(|stage| number(&stages[stage], "probes.side.displacement.x"));
        near((after - before) / 0.1, (45.0 + dilation / 2.0).to_radians().tan().powi(2), 1e-4);
        let [.., before, after] = plastic_work(&site)[..] else { panic!("there are 41 steps") };
        near(after - before, strength * 0.1, 1e-4);
    }
}

#[test]
fn the_cone_has_the_factors_of_mohr_coulomb_under_both_flow_rules() {
    let (site, settings) = (Site::with(STRIP), ["stage.1.kind=strength-reduction", "material.soil.dilation=0"]);
    let [coulomb, cone] = ["title=a", CONE].map(|model| site.solve(&[&settings[..], &[model]].concat()).remove(0));
    for path in ["factor_of_safety", "associated.factor_of_safety"] {
        near(number(&cone, path), number(&coulomb, path), 5e-3);
    }
}

#[test]
fn a_laws_own_state_passes_through_a_collapse_stage_and_a_resume() {
    let (site, whole) = (Site::with(STRIP), Site::with(STRIP));
    let first = ["run", "a.toml", "--resume", "--set", CONE, "--set", "stage.2.kind=strength-reduction"];
    let all = [&first[..], &["--set", "stage.3.pressure.footing=120"]].concat();
    site.slipline(&first).exits(0);
    [&site, &whole].iter().for_each(|site| _ = site.slipline(&all).exits(0));
    assert!(
        plastic_work(&site) == plastic_work(&whole)
            && plastic_work(&site).last_chunk::<192>().unwrap().iter().any(|&work| work > 0.0)
    );
}

#[test]
fn a_key_of_another_law_is_refused_and_check_lists_the_laws_own() {
    let site = Site::with(BLOCK);
    site.run(&["material.soil.tension_cutoff=0"]).exits(2).says("has no meaning in a drucker-prager material");
    site.slipline(&["check", "a.toml"]).exits(0).says("model = drucker-prager").says("dilation = 0, unit_weight");
}
