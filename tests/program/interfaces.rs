//! Interfaces: their balance at the start, their gaps, and the water in them.

use super::*;

/// A layer 10 deep with a wall down to its middle.
pub const CUT_OFF: &str = "
analysis = 'plane-strain'
mesh.box = { from = [-50, -10], to = [50, 0], breaks = [[0], [-5]], cells = [[24, 24], [14, 14]], growth = [[0.74, 1.35], [0.7, 1.43]] }
groups = { wall.box = [[0, -5], [0, 0]], up.box = [[-50, 0], [0, 0]], down.box = [[0, 0], [50, 0]] }
material.soil = { model = 'elastic', young = 1e5, poisson = 0.3, unit_weight = 20, permeability = 1 }
water.unit_weight = 10
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
plate.wall = { ea = 1e6, ei = 1e4 }
interface.wall = { cohesion = 100 }
stage = [{ kind = 'seepage', head = { up = 4, down = 0 } }]
";

#[test]
fn interfaces_that_cross_and_end_start_in_balance() {
    let settings = [
        "mesh.box.cells=[4, 10]",
        "groups={ level.box = [[0, 5], [1.5, 5]], upright.box = [[1, 2], [1, 10]], sheet.box = [[1, 3], [2, 3]] }",
        "interface={ level.strength = 0.8, upright.strength = 0.8, sheet = { side = '+y', friction = 20 } }",
        "plate={ upright = { ea = 1e6, ei = 1e3 }, sheet = { ea = 1e6, ei = 1e3 } }",
        "water={ table = 7, unit_weight = 10 }",
        "initial.stress=k0",
    ];
    for shape in ["mesh.box.shape=quad", "mesh.box.shape=tri"] {
        let stage = &Site::with(COLUMN).solve(&[&settings[..], &[shape]].concat())[0];
        near(number(stage, "probes.top.displacement.y"), 0.0, 1e-10);
        near(number(stage, "interfaces.level.normal_stress.max"), -80.0, 1e-6);
        near(number(stage, "structures.upright.moment.max"), 0.0, 1e-6);
    }
}

#[test]
fn a_gap_opens_and_closes_again() {
    let settings = [
        "material.soil={ model = 'elastic', young = 2e4, poisson = 0 }",
        "groups.joint.box=[[0, 5], [2, 5]]",
        "interface.joint={ friction = 30, normal_stiffness = 1e9 }",
        "stage=[{ displacement.ymax.y = 0.01 }, { displacement.ymax.y = -0.02 }]",
    ];
    let stages = Site::with(COLUMN).solve(&settings);
    near(number(&stages[0], "reactions.ymin.y"), 0.0, 1e-6);
    near(number(&stages[1], "reactions.ymin.y"), 40.0, 1e-4);
    assert!(stages[0]["interfaces"]["joint"]["opens"] == true && stages[1]["interfaces"]["joint"]["opens"] == false);
}

#[test]
fn a_wall_is_closed_to_flow_unless_it_is_permeable() {
    let site = Site::with(CUT_OFF);
    let stage = &site.solve(&[])[0];
    near(number(stage, "flows.up"), 2.0, 0.01);
    assert!(number(stage, "water_balance") < 1e-6);
    let apart = "stage.1.head={ xmin = 10, xmax = 0 }";
    let stage = &site.solve(&[apart, "interface.wall.permeable=true"])[0];
    near(number(stage, "flows.xmin"), 1.0, 1e-3);
}

#[test]
fn a_wall_carries_the_water_behind_it() {
    let basin = "analysis = 'plane-strain'\nmesh.box = { from = [0, 0], to = [4, 6], cells = [2, 6] }\n\
        material.rock = { model = 'elastic', young = 1e7, poisson = 0, unit_weight = 25 }\nwater = { table = 6, unit_weight = 10 }\n\
        plate.wall = { group = 'xmax', ea = 1e7, ei = 1e5 }\ninterface.wall = { group = 'xmax', friction = 0 }\n\
        supports = { xmin = 'x', ymin = 'xyr' }\nstage = [{ water_table = [[4, 6], [4.001, -1]] }]";
    let stage = &Site::with(basin).solve(&[])[0];
    near(number(stage, "structures.wall.moment.max"), 10.0 * 216.0 / 6.0, 0.01);
}

#[test]
fn an_undrained_interface_has_no_friction_from_a_new_load_until_it_drains() {
    let settings = [
        "material.soil={ young = 2e4, poisson = 0.3, cohesion = 500, friction = 30, drainage = 'undrained', permeability = 1 }",
        "water.unit_weight=10",
        "groups.joint.box=[[0, 5], [2, 5]]",
        "interface.joint={ cohesion = 1, friction = 30 }",
        "stage=[{ pressure.ymax = 100 }, { kind = 'consolidation', drains = 'ymax', until_pressure = 0.1 }]",
    ];
    let stages = Site::with(COLUMN).solve(&settings);
    near(number(&stages[0], "interfaces.joint.normal_stress.min"), 0.0, 0.5);
    near(number(&stages[1], "interfaces.joint.normal_stress.min"), -100.0, 0.005);
    near(number(&stages[1], "probes.base.excess_pore_pressure"), 0.0, 0.11);
}

#[test]
fn a_lining_that_slips_has_an_even_thrust() {
    let site = Site::with(&std::fs::read_to_string(own("inputs/lined-tunnel.toml")).unwrap());
    let stage = &site.solve(&["interface.lining.cohesion=0", "check=[]"])[0];
    for (path, value) in [("axial.min", -2134.0), ("axial.max", -2127.2), ("moment.max", 17.011)] {
        near(number(&stage["structures"]["lining"], path), value, 0.003);
    }
}

#[test]
fn the_tension_that_an_interface_carries_is_divided_with_its_strength() {
    let settings = [
        "material.soil={ model = 'elastic', young = 2e4, poisson = 0 }",
        "groups.joint.box=[[0, 5], [2, 5]]",
        "interface.joint={ cohesion = 1000, tension_cutoff = 30 }",
        "stage=[{ displacement.ymax.y = 0.02 }]",
        "design.weak.cohesion=1.5",
    ];
    let site = Site::with(COLUMN);
    near(number(&site.solve(&settings)[0], "interfaces.joint.normal_stress.max"), 30.0, 1e-6);
    let weak: Value = serde_json::from_str(&site.read("output/a/design-weak/summary.json")).unwrap();
    near(number(&weak["stages"][0], "interfaces.joint.normal_stress.max"), 20.0, 1e-6);
}
