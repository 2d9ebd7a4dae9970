//! Ground whose dilation is below its friction: the cost of its steps, and that closing them keeps the answer.

use super::runs::{signal, start};
use super::*;

/// Half of a smooth strip, 2 wide, on sand. It has no stage.
const SAND: &str = "
analysis = 'plane-strain'
groups.footing.box = [[0, 0], [1, 0]]
material.soil = { young = 3e4, poisson = 0.3, cohesion = 0.1, friction = 35, dilation = 0, unit_weight = 18 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
initial.stress = 'k0'
[mesh.box]
from = [0, -6]
to = [12, 0]
breaks = [[1], []]
cells = [[5, 11], 10]
growth = [[0.8, 1.35], 0.72]
shape = 'quad'
";
const PUSHED: &str = "stage=[{ steps = 10, displacement.footing.y = -0.1 }]";

/// Two lifts dug beside a wall in sand.
const CUT: &str = "
analysis = 'plane-strain'
material.wall = { model = 'elastic', young = 3e7, poisson = 0.2, unit_weight = 18 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
initial.stress = 'k0'
stage = [{ remove = ['upper'] }, { remove = ['lower'] }]
[mesh.box]
from = [0, -12]
to = [24, 0]
breaks = [[5, 5.6], [-9, -4.5]]
cells = [[4, 1, 9], [2, 4, 6]]
growth = [[0.8, 1, 1.3], 1]
[groups]
upper.box = [[0, -1.5], [5, 0]]
lower.box = [[0, -3], [5, -1.5]]
wall.box = [[5, -9], [5.6, 0]]
left.box = [[0, -12], [5, 0]]
right.box = [[5.6, -12], [24, 0]]
toe.box = [[5, -12], [5.6, -9]]
[material.soil]
regions = ['left', 'right', 'toe']
young = 2e4
poisson = 0.3
cohesion = 0
friction = 35
dilation = 5
unit_weight = 18
k0 = 1
";

/// Returns the footing's reaction at each step, with the step's factor.
fn reactions(site: &Site) -> Vec<(f64, f64)> {
    site.history("factor")
        .into_iter()
        .zip(site.history("reactions.footing.y").into_iter().map(|force| -force))
        .collect()
}

#[test]
fn a_rigid_strip_on_sand_takes_few_iterations_ends_in_balance_and_warns_of_bands() {
    let site = Site::with(SAND);
    site.run(&[PUSHED]).exits(0).says("makes the ground unstable");
    let stage = &site.summary()["stages"][0];
    let footing = number(stage, "reactions.footing.y");
    near(number(stage, "reactions.ymin.y") + footing, 18.0 * 12.0 * 6.0, 1e-4);
    // Newton's method with no closure gives 275 at 60% of the movement, and then swings between 270 and 315.
    near(reactions(&site).iter().find(|(factor, _)| (factor - 0.6).abs() < 1e-9).unwrap().1, 275.0, 0.01);
    // That takes over 1,000 iterations.
    assert!((270.0..320.0).contains(&-footing) && number(stage, "newton_iterations") <= 300.0, "{stage:#}");
}

#[test]
fn closures_leave_the_reaction_of_a_mechanism_on_its_plateau() {
    let site = Site::with(SAND);
    let soil =
        "material.soil={ young = 2e4, poisson = 0.3, cohesion = 0.1, friction = 45, dilation = 15, unit_weight = 18 }";
    let stage = "stage=[{ steps = 20, displacement.footing.y = -1.278 }]";
    site.solve(&["analysis=axisymmetric", "mesh.box.shape=tri", soil, stage]);
    let plateau: Vec<_> = reactions(&site).into_iter().filter(|(factor, _)| *factor > 0.5).collect();
    assert!(plateau.len() >= 10);
    // With no closure it is 7,700 within 2%, in 1, 20 or 100 steps. Closing after three iterations let it fall to 6,050.
    plateau.iter().for_each(|(_, reaction)| near(*reaction, 7700.0, 0.07));
}

#[test]
fn closures_do_not_carry_a_load_past_collapse() {
    let site = Site::with(SAND);
    let silt = "material.soil={ young = 2e4, poisson = 0.3, cohesion = 5, friction = 30, unit_weight = 18 }";
    for steps in [1, 10] {
        site.run(&[silt, &format!("stage=[{{ steps = {steps}, pressure.footing = 577 }}]")]).says("collapsed");
        // With no closure it is 0.323 in one step and 0.329 in ten.
        assert!((0.32..0.332).contains(&number(&site.summary()["stages"][0], "load_factor")));
    }
}

#[test]
fn sand_with_no_cohesion_gives_way_at_the_edge_of_a_flexible_load_and_the_run_says_so() {
    let site = Site::with(SAND);
    let sand = "material.soil={ young = 2e4, poisson = 0.3, cohesion = 0, friction = 40, unit_weight = 18 }";
    site.run(&[sand, "stage=[{ steps = 10, pressure.footing = 194 }]"]).says("collapsed").says("the edge of a load");
    assert!(number(&site.summary()["stages"][0], "newton_iterations") <= 300.0);
}

#[test]
fn a_run_with_closures_or_doubled_steps_resumes_exactly() {
    for (deck, setting, stop) in [(SAND, PUSHED, 3), (CUT, "solver.step_accuracy=0.01", 4)] {
        let (site, whole) = (Site::with(deck), Site::with(deck));
        whole.solve(&[setting]);
        let mut child = start(&site, &["run", "a.toml", "--set", setting], stop);
        signal(&child, "INT");
        child.wait().unwrap();
        site.slipline(&["run", "a.toml", "--set", setting, "--resume"]).exits(0);
        assert_eq!(site.read("output/a/history.csv"), whole.read("output/a/history.csv"));
    }
}

#[test]
fn step_accuracy_doubles_the_steps_of_the_stages_that_need_it() {
    let site = Site::with(CUT);
    let (plain, fine) = (site.solve(&[]), site.solve(&["stage.1.steps=8", "stage.2.steps=128"]));
    site.run(&["solver.step_accuracy=0.01"]).exits(0).says("the error of its steps is about");
    let (found, limit) = (&site.summary()["stages"], number(&fine[1], "movement"));
    assert!(plain[1]["step_error"].is_null() && (number(&plain[1], "movement") / limit - 1.0).abs() > 0.02);
    assert_eq!((number(&found[0], "steps"), &found[0]["movement"]), (1.0, &plain[0]["movement"]));
    assert!(number(&found[1], "steps") > 1.0 && number(&found[1], "step_error") <= 0.01);
    near(number(&found[1], "movement"), limit, 0.015);
}

#[test]
fn a_result_that_does_not_settle_with_the_steps_gets_a_warning() {
    let site = Site::with(CUT);
    site.run(&["solver.step_accuracy=1e-4"]).exits(0).says("has not settled to `step_accuracy`");
    assert_eq!(number(&site.summary()["stages"][1], "steps"), 256.0);
}
