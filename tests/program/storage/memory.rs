//! The estimate of memory, against what runs take.

use super::*;

/// A footing on soil whose tangent is not symmetric.
const BLOCK: &str = r#"
analysis = "3d"
mesh.box = { from = [0, 0, -4], to = [4, 4, 0], cells = 6, shape = "tet" }
groups.footing.box = [[0, 0, 0], [1.4, 1.4, 0]]
material.soil = { young = 2e4, poisson = 0.3, cohesion = 10, friction = 20, dilation = 0 }
supports = { xmin = "x", xmax = "x", ymin = "y", ymax = "y", zmin = "xyz" }
stage = [{ steps = 1, pressure.footing = 50 }]
"#;

fn with<'a>(command: &[&'a str], settings: &[&'a str]) -> Vec<&'a str> {
    command.iter().copied().chain(settings.iter().flat_map(|setting| ["--set", setting])).collect()
}

/// The bytes that `check` gives after `lead`.
fn estimate(settings: &[&str], lead: &str) -> f64 {
    let printed = Site::with(BLOCK).slipline(&with(&["check", "a.toml"], settings)).exits(0).out;
    let line = printed.lines().find(|line| line.starts_with("memory:")).unwrap();
    let mut words = line.split_once(lead).unwrap().1.split(' ');
    words.next().unwrap().parse::<f64>().unwrap() * if words.next() == Some("GB") { 1e9 } else { 1e6 }
}

#[test]
fn the_estimate_covers_a_direct_solve_and_a_rescue_by_one() {
    // Multigrid gives way on soil that keeps its volume.
    let symmetric = ["solver.linear=direct", "material.soil.dilation=20"];
    for settings in [&["material.soil.poisson=0.4999"][..], &symmetric] {
        let site = Site::with(BLOCK);
        site.slipline(&with(&["run", "a.toml", "--backend", "cpu", "--threads", "2"], settings)).exits(0);
        let (peak, estimate) = (number(&site.summary(), "hardware.host_memory"), estimate(settings, "about "));
        assert!(peak < estimate && estimate < 4.0 * peak, "{settings:?}: {estimate} for {peak}");
    }
}

#[test]
fn the_estimate_has_the_whole_basis_of_gmres_if_any_stage_flows_unsymmetrically() {
    let on_gpu = |stages: &str| estimate(&["mesh.box.cells=16", stages], "; or ");
    let [davis, mixed] =
        ["stage=[{ flow = 'davis' }]", "stage=[{ flow = 'davis' }, { flow = 'non-associated' }]"].map(on_gpu);
    // GMRES takes 101 vectors, where CG takes 4.
    near(mixed - davis, 97.0 * 8.0 * 3.0 * 33f64.powi(3), 0.02);
}
