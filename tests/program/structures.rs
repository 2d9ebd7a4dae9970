//! Plates, anchors, geogrids, bolts and piles.

use super::*;

/// A propped wall that is dug in two lifts, with every other kind of structure behind it.
pub const PIT: &str = "
analysis = 'plane-strain'
mesh.box = { from = [-8, -12], to = [14, 0], breaks = [[0], [-8, -4, -2]], cells = [[4, 7], [2, 4, 2, 2]], shape = 'tri' }
material.sand = { young = 3e4, poisson = 0.3, cohesion = 3, friction = 30, dilation = 30, unit_weight = 20, permeability = 1 }
water = { table = -4, unit_weight = 10 }
supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }
initial = { stress = 'k0', inactive = ['prop', 'nail'] }
plate.wall = { young = 30e6, thickness = 0.4, unit_weight = 5, plastic_moment = 150 }
interface.wall = { strength = 0.7 }
anchor.prop = { from = [0, -1], to = [-6, -1], ea = 2e5, spacing = 2, capacity = 300, fixed = true }
bolt.nail = { from = [0, -1.7], to = [7, -3.5], ea = 1e5, bond_strength = 10 }
pile.pile = { from = [9, 0], to = [9, -7], diameter = 0.4, young = 30e6, spacing = 3, skin = 40, base = 100 }
geogrid.grid = { ea = 2e3, strength = 20 }
probes.crest = [1, 0]
stage = [
    { remove = ['first'] },
    { add = ['prop', 'nail'], prestress.prop = -60, force.pile = [0, -50] },
    { remove = ['second'] },
    { kind = 'strength-reduction' },
    { pressure.yard = 20 },
]
[groups]
first.box = [[-8, -2], [0, 0]]
second.box = [[-8, -4], [0, -2]]
wall.box = [[0, -8], [0, 0]]
grid.box = [[2, -2], [8, -2]]
yard.box = [[0, 0], [6, 0]]
";

fn input(name: &str) -> Site {
    Site::with(&std::fs::read_to_string(own(&format!("inputs/{name}.toml"))).unwrap())
}

fn table_rows(site: &Site) -> Vec<std::collections::HashMap<String, String>> {
    let mut table = csv::Reader::from_path(site.path("output/a/structures.csv")).unwrap();
    table.deserialize().map(Result::unwrap).collect()
}

#[test]
fn thin_plates_do_not_lock() {
    let thin = ["plate.disc.thickness=0.05", "stage.1.pressure.ymax=0.1"];
    near(number(&input("disc-clamped").solve(&thin)[0], "probes.centre.displacement.y"), -3.0012e-3, 1e-3);
    near(number(&input("disc-supported").solve(&thin)[0], "probes.centre.displacement.y"), -13.0012e-3, 1e-3);
    let site = input("square-plate");
    for (shape, order) in [("hex", 2), ("tet", 2), ("hex", 1), ("tet", 1)] {
        let mesh = [format!("mesh.box.shape={shape}"), format!("mesh.order={order}")];
        let stage = &site.solve(&[&mesh[0], &mesh[1], "plate.slab.thickness=0.05", "stage.1.pressure.zmax=0.1"])[0];
        near(number(stage, "probes.centre.displacement.z"), -12.481e-3, if order == 2 { 1e-3 } else { 0.02 });
        near(number(stage, "structures.slab.moment.max"), 0.44203, 0.02);
    }
}

#[test]
fn a_square_slab_collapses_by_its_yield_lines() {
    let settings = ["plate.slab.plastic_moment=100", "stage=[{ kind = 'limit-load', pressure.zmax = 1 }]", "check=[]"];
    let stage = &input("square-plate").solve(&settings)[0];
    near(number(stage, "load_factor"), 24.0, 0.03);
    assert_eq!(stage["structures"]["slab"]["yielded"], true);
}

#[test]
fn a_hinge_carries_no_moment() {
    let settings = ["supports.left=xyr", "plate.beam.hinges=middle"];
    let stage = &input("beam").solve(&settings)[1];
    // The right half is simply supported, and hangs 50 on the tip of the left half.
    near(number(stage, "structures.beam.moment.max"), 12.5, 1e-6);
    near(number(stage, "structures.beam.moment.min"), -100.0, 1e-6);
    near(number(stage, "reactions.right.y"), 50.0, 1e-6);
}

#[test]
fn a_moment_bends_a_cantilever_into_an_arc() {
    let settings = ["supports={ left = 'xyr' }", "stage=[{ moment.right = 12 }]", "check=[]"];
    let stage = &input("beam").solve(&settings)[0];
    near(number(stage, "probes.middle.displacement.y"), 12.0 / 1200.0 / 2.0, 1e-6);
    ["min", "max"].iter().for_each(|end| near(number(stage, &format!("structures.beam.moment.{end}")), 12.0, 1e-6));
}

#[test]
fn a_tank_has_its_hoop_force_and_the_moment_at_its_base() {
    let tank = "analysis = 'axisymmetric'\nmesh.box = { from = [9, 0], to = [10, 12], cells = [1, 40] }\n\
        material.air = { model = 'elastic', young = 1, poisson = 0 }\ninitial.inactive = ['all']\n\
        plate.shell = { group = 'xmax', young = 3e7, thickness = 0.1 }\nsupports.ymin = 'xyr'\nstage = [{ pressure.xmax = 50 }]";
    let site = Site::with(tank);
    site.run(&["plate.shell.thickness=100", "units={ length = 'm', force = 'kN' }"])
        .says("`plate.shell.thickness` is 100 m");
    site.run(&[]).exits(0).says("hoop force -52");
    let stage = &site.summary()["stages"][0];
    near(number(stage, "structures.shell.hoop_axial.min"), -500.0 * (1.0 + (-std::f64::consts::PI).exp()), 0.005);
    near(number(stage, "structures.shell.moment.min"), -50.0 * 10.0 * 0.1 / 12f64.sqrt(), 0.02);
    assert!(envelope_section(&site).contains("<figcaption>Hoop force"));
    let least = table_rows(&site).iter().map(|row| row["hoop_axial.min"].parse().unwrap()).fold(0.0, f64::min);
    near(least, number(stage, "structures.shell.hoop_axial.min"), 1e-12);
}

#[test]
fn the_forces_in_members_balance_the_ground() {
    let (site, exact) = (Site::with(PIT), "solver.tolerance=1e-9");
    let stages = site.solve(&[exact, "supports.ymin=y"]);
    near(number(&stages[1], "structures.prop.axial.max"), -60.0, 1e-9);
    for stage in [&stages[2], &stages[4]] {
        assert!(number(stage, "structures.pile.axial.min") <= -150.0 + 1e-4);
        let on_ground = ["xmin", "xmax"].map(|side| number(stage, &format!("reactions.{side}.x")));
        near(on_ground.iter().sum(), number(stage, "structures.prop.axial.max") / 2.0, 1e-6);
    }
    // A wall that stands on the base has no tied toe, so its interface and its prop are all that push on it.
    let standing = [exact, "groups.wall.box=[[0, -12], [0, 0]]", "bolt.nail.head=free", "supports.ymin=y"];
    let stage = &site.solve(&standing)[2];
    near(number(stage, "interfaces.wall.force.x"), number(stage, "structures.prop.axial.max") / 2.0, 1e-6);
}

#[test]
fn the_table_has_each_member_with_its_envelope() {
    let site = Site::with(PIT);
    let stages = site.solve(&[]);
    let rows = table_rows(&site);
    let most = |stage: usize, name: &str, column: &str| {
        let own = rows.iter().filter(|row| stages[stage]["name"] == row["stage"] && row["structure"] == name);
        own.filter_map(|row| row[column].parse().ok()).fold(f64::NEG_INFINITY, f64::max)
    };
    for (name, column) in [
        ("wall", "moment"),
        ("wall", "shear"),
        ("wall", "deflection"),
        ("nail", "axial"),
        ("pile", "axial"),
        ("grid", "axial"),
    ] {
        near(most(4, name, column), number(&stages[4], &format!("structures.{name}.{column}.max")), 1e-12);
        let envelope = number(&site.summary(), &format!("envelopes.{name}.{column}.max"));
        near(most(4, name, &format!("{column}.max")), envelope, 1e-12);
    }
    assert!(stages[0]["structures"].get("prop").is_none());
    assert!(stages[3]["structures"]["wall"]["yielded"] == true && stages[4]["structures"]["wall"]["yielded"] == false);
}

/// Returns the section of a report that has the envelopes.
fn envelope_section(site: &Site) -> String {
    let page = site.read("output/a/report.html");
    page.split_once("Structures over all stages").unwrap().1.split_once("</section>").unwrap().0.into()
}

#[test]
fn the_envelopes_draw_a_prop_that_is_removed_even_by_a_stage_that_a_resume_adds() {
    let stages = "{ remove = ['first'] }, { add = ['prop'], prestress.prop = -60 }, { kind = 'strength-reduction' }";
    let [first, all] = ["", ", { remove = ['prop'] }"].map(|more| format!("stage=[{stages}{more}]"));
    let (whole, resumed) = (Site::with(PIT), Site::with(PIT));
    whole.solve(&[&all]);
    let section = envelope_section(&whole);
    assert!(section.contains(">prop -60</text>") && section.contains("<figcaption>Deflection"), "{section}");
    resumed.solve(&[&first]);
    resumed.slipline(&["run", "a.toml", "--resume", "--set", &all]).exits(0);
    assert_eq!(envelope_section(&resumed), section);
}

#[test]
fn the_envelopes_draw_a_geogrid_that_is_dug_away() {
    let site = Site::with(PIT);
    let stages = "stage=[{ pressure.yard = 60 }, { pressure.yard = 0 }, { remove = ['behind', 'first', 'second'] }]";
    let found =
        site.solve(&["groups.behind.box=[[0, -4], [14, 0]]", "initial.inactive=['prop', 'nail', 'pile']", stages]);
    assert!(found[2]["structures"].get("grid").is_none() && envelope_section(&site).contains(">grid "));
}

#[test]
fn the_table_has_the_peaks_of_a_shell_where_its_facets_differ() {
    let site = input("square-plate");
    let settings = ["mesh.box.shape=tet", "groups.column.box=[[2, 2, 0], [2, 2, 0]]", "supports.column=z", "check=[]"];
    let stage = &site.solve(&settings)[0];
    let rows = table_rows(&site);
    assert_eq!(rows.len(), 21 * 21);
    for column in ["shear", "shear.max"] {
        let most = rows.iter().map(|row| row[column].parse().unwrap()).fold(0.0, f64::max);
        near(most, number(stage, "structures.slab.shear.max"), 1e-12);
    }
}

#[test]
fn structures_pass_through_a_resume_at_every_stage() {
    let (whole, site) = (Site::with(PIT), Site::with(PIT));
    whole.solve(&[]);
    let stages: Vec<&str> = PIT.lines().filter(|line| line.starts_with("    {")).collect();
    for done in 1..=stages.len() {
        site.slipline(&["run", "a.toml", "--resume", "--set", &format!("stage=[{}]", stages[..done].concat())])
            .exits(0);
    }
    for file in ["history.csv", "structures.csv"].map(|name| format!("output/a/{name}")) {
        assert!(site.read(&file) == whole.read(&file), "{file}");
    }
    assert_eq!(site.summary()["envelopes"], whole.summary()["envelopes"]);
    site.slipline(&["run", "a.toml", "--resume", "--set", "plate.wall.thickness=0.5"]).exits(2).says("`plate");
}

#[test]
fn a_killed_run_ends_with_the_same_forces() {
    let (whole, site) = (Site::with(PIT), Site::with(PIT));
    let arguments = ["run", "a.toml", "--resume", "--set", "stage.3.steps=40", "--set", "stage.2.steps=40"];
    whole.slipline(&arguments).exits(0);
    for steps in [15, 35] {
        let mut child = super::runs::start(&site, &arguments, steps);
        super::runs::signal(&child, "TERM");
        child.wait().unwrap();
    }
    site.slipline(&arguments).exits(0);
    assert!(site.read("output/a/structures.csv") == whole.read("output/a/structures.csv"));
}

#[test]
fn multigrid_and_a_direct_solve_give_the_same_forces() {
    let site = Site::with(PIT);
    let [direct, multigrid] = ["linear = 'direct'", "preconditioner = 'multigrid'"].map(|solver| {
        site.solve(&[&format!("solver={{ tolerance = 1e-8, {solver} }}"), "mesh.refine=1", "stage.4={}"]).remove(4)
    });
    for path in ["wall.moment.max", "prop.axial.max", "nail.axial.max", "pile.moment.min"] {
        near(number(&multigrid["structures"], path), number(&direct["structures"], path), 1e-5);
    }
}

#[test]
fn a_slice_of_a_solid_has_the_forces_of_plane_strain() {
    let plane = "analysis = 'plane-strain'\nmesh.box = { from = [-8, -12], to = [12, 0], breaks = [[0], [-8, -4]], cells = [[4, 5], [2, 4, 8]] }\n\
        groups = { pit.box = [[-8, -4], [0, 0]], wall.box = [[0, -8], [0, 0]] }\n\
        material.sand = { young = 3e4, poisson = 0.3, cohesion = 5, friction = 30, unit_weight = 20 }\n\
        supports = { xmin = 'x', xmax = 'x', ymin = 'xy' }\n\
        plate.wall = { young = 30e6, poisson = 0.2, thickness = 0.4 }\ninterface.wall.strength = 0.7\n\
        anchor.prop = { from = [0, -1], to = [-6, -1], ea = 1e5, fixed = true }\ninitial.stress = 'k0'\nstage = [{ remove = 'pit', steps = 4 }]";
    let solid = [
        "analysis=3d",
        "mesh.box={ from = [-8, 0, -12], to = [12, 1, 0], breaks = [[0], [], [-8, -4]], cells = [[4, 5], 1, [2, 4, 8]] }",
        "supports={ xmin = 'x', xmax = 'x', ymin = ['y', 'rx', 'rz'], ymax = ['y', 'rx', 'rz'], zmin = 'xyz' }",
        "groups={ pit.box = [[-8, 0, -4], [0, 1, 0]], wall.box = [[0, 0, -8], [0, 1, 0]] }",
        "anchor.prop={ from = [0, 0.211325, -1], to = [-6, 0.211325, -1], ea = 5e4, fixed = true, \
         repeat = { count = 2, step = [0, 0.57735, 0] } }",
    ];
    let site = Site::with(plane);
    let [plane, solid] = [&[][..], &solid].map(|settings| site.solve(settings).remove(0));
    for path in ["interfaces.wall.force.x", "structures.wall.deflection.min"] {
        near(number(&solid, path), number(&plane, path), 0.01);
    }
    // A shell's moment is extrapolated to its nodes, which overstates a peak a little.
    near(number(&solid, "structures.wall.moment.max"), number(&plane, "structures.wall.moment.max"), 0.02);
}

#[test]
fn a_pile_in_a_solid_carries_its_skin_and_its_base_wherever_it_lies() {
    let settings = [
        "analysis=3d",
        "mesh.box={ from = [-6, -6, -16], to = [6, 6, 0], cells = [3, 3, 4], shape = 'tet' }",
        "supports={ zmin = 'xyz' }",
        "pile.pile={ from = [0.3, 0.7, 0], to = [0.3, 0.7, -10], diameter = 0.6, young = 3e7, skin = [50, 150], base = 500 }",
        "stage=[{ kind = 'limit-load', force.pile = [0, 0, -1] }, { kind = 'limit-load', force.pile = [0, 0, 1] }]",
    ];
    let site = input("pile-row");
    site.run(&settings).exits(0).says("`pile` slips from end to end").says("moves a structure, and no ground");
    let stages = site.summary()["stages"].clone();
    let pushed = &site.solve(&[&settings[..4], &["stage=[{ force.pile = [60, 80, -200] }]", "check=[]"]].concat())[0];
    near(number(pushed, "structures.pile.shear.max"), 100.0, 1e-6);
    near(number(pushed, "structures.pile.axial.min"), -200.0, 1e-6);
    near(number(&stages[0], "load_factor"), 1500.0, 1e-3);
    assert_eq!(number(&stages[0], "mechanism.volume"), 0.0);
    near(number(&stages[1], "collapse_loads.force.pile.z"), 1000.0, 1e-3);
}

#[test]
fn settling_clay_hangs_on_a_pile_with_all_its_skin() {
    let deck = "
analysis = 'axisymmetric'
mesh = { size = 3, accuracy = 'none' }
water = { unit_weight = 10, table = 0 }
region.clay.polygon = [[0, -12], [15, -12], [15, 0], [0, 0]]
region.rock.polygon = [[0, -18], [15, -18], [15, -12], [0, -12]]
material.clay = { model = 'cam-clay', critical_slope = 1, lambda_star = 0.1, kappa_star = 0.02, poisson = 0.3, pop = 10, unit_weight = 17, drainage = 'undrained', permeability = 1e-3 }
material.rock = { model = 'elastic', young = 1e6, poisson = 0.3, unit_weight = 22, permeability = 1 }
pile.p = { from = [0, 0], to = [0, -12.5], diameter = 0.5, young = 3e7, skin = [10, 40] }
initial.stress = 'k0'
stage = [{ surcharge.ymax = 40 }, { kind = 'consolidation', drains = 'ymax', until_pressure = 1 }]
";
    let stage = &Site::with(deck).solve(&[])[1];
    near(number(stage, "structures.p.axial.min"), -12.0 * 24.4, 0.03);
    near(number(stage, "structures.p.shear.min"), 0.0, 1e-9);
}

#[test]
fn a_geogrid_only_pulls_and_yields_at_its_strength() {
    let sample = "analysis = 'plane-strain'\nmesh.box = { from = [0, 0], to = [2, 2], cells = 2 }\n\
        material.soil = { model = 'elastic', young = 1e3, poisson = 0 }\ngroups.grid.box = [[0, 1], [2, 1]]\n\
        geogrid.grid = { ea = 500, strength = 20 }\nsupports = { xmin = 'x', ymin = 'y' }\n\
        stage = [{ displacement.xmax.x = -0.02 }, { displacement.xmax.x = 0.04 }, { displacement.xmax.x = 0.18 }]";
    let stages = Site::with(sample).solve(&[]);
    for (stage, force) in stages.iter().zip([0.0, 5.0, 20.0]) {
        near(number(stage, "structures.grid.axial.max"), force, 1e-6);
    }
    near(number(&stages[2], "reactions.xmax.x"), 220.0, 1e-6);
}

#[test]
fn a_geogrid_has_the_same_force_in_a_solid_and_around_an_axis() {
    let sample = "analysis = '3d'\nmesh.box = { from = [0, 0, 0], to = [2, 2, 2], cells = 2 }\n\
        material.soil = { model = 'elastic', young = 1e3, poisson = 0 }\ngroups.grid.box = [[0, 0, 1], [2, 2, 1]]\n\
        geogrid.grid = { ea = 500, strength = 20 }\nsupports = { xmin = 'x', ymin = 'y', zmin = 'z' }\n\
        stage = [{ displacement.xmax.x = 0.02 }, { displacement.xmax.x = 0.18 }]";
    let site = Site::with(sample);
    for (stage, force) in site.solve(&[]).iter().zip([5.0, 20.0]) {
        near(number(stage, "structures.grid.axial.max"), force, 1e-6);
    }
    let disc = [
        "analysis=axisymmetric",
        "mesh.box={ from = [0, 0], to = [2, 2], cells = 2 }",
        "groups.grid.box=[[0, 1], [2, 1]]",
        "supports={ ymin = 'y' }",
    ];
    let stage = &site.solve(&disc)[0];
    ["axial", "hoop_axial"]
        .iter()
        .for_each(|force| near(number(stage, &format!("structures.grid.{force}.max")), 5.0, 1e-6));
}

#[test]
fn a_line_of_hinges_in_a_shell_carries_no_moment() {
    let settings = [
        "plate.slab.poisson=0",
        "plate.slab.hinges=joint",
        "groups.joint.box=[[2.5, 0, 0], [2.5, 5, 0]]",
        "supports={ xmin = 'xyzr', xmax = 'z' }",
        "stage=[{ pressure.zmax = 100 }]",
        "check=[]",
    ];
    // The right half is simply supported, and hangs 125 on each unit of the tip of the left half.
    let stage = &input("square-plate").solve(&settings)[0];
    near(number(stage, "reactions.xmax.z"), 5.0 * 125.0, 1e-6);
    near(number(stage, "structures.slab.moment.min"), -625.0, 0.01);
}

#[test]
fn a_joint_that_is_as_strong_as_its_ground_leaves_a_wall_its_forces() {
    let site = Site::with(PIT);
    let joints = [
        "",
        "material.sand.joint={ dip = 60, cohesion = 3, friction = 30, dilation = 30 }",
        "material.sand.joint={ dip = -50, cohesion = 0, friction = 18, dilation = 18 }",
    ];
    let [whole, alike, weak] = joints.map(|joint| {
        let stages = site.solve(&[joint, "stage.4={}"][usize::from(joint.is_empty())..]);
        number(&stages[2], "structures.prop.axial.min")
    });
    near(alike, whole, 1e-3);
    assert!(weak < 1.1 * whole && whole < 0.0, "{weak} against {whole}");
}

#[test]
fn a_lining_takes_what_relaxation_leaves() {
    let site = input("lined-tunnel");
    let whole = number(&site.solve(&[])[0], "structures.lining.axial.min");
    let stages = site.solve(&["initial.inactive=lining", "stage=[{ relax = 0.4 }, { add = 'lining' }]", "check=[]"]);
    near(number(&stages[1], "structures.lining.axial.min"), 0.6 * whole, 1e-3);
}

#[test]
fn a_tunnel_is_lined_ring_by_ring() {
    let tunnel = "analysis = '3d'\nmesh = { size = 7, extrude = { length = 6, slices = 2 } }\n\
        region.clay.polygon = [[0, -24], [25, -24], [25, 0], [0, 0]]\nregion.bore.circle = { centre = [0, -12], radius = 3 }\n\
        material.clay = { model = 'elastic', young = 5e4, poisson = 0.3, unit_weight = 20 }\n\
        plate.first = { group = 'bore-1', ea = 1e7, ei = 1e5, weight = 1 }\ninitial.stress = 'k0'\nstage = [{ remove = 'bore-1' }]";
    let (stage, pi) = (&Site::with(tunnel).solve(&[])[0], std::f64::consts::PI);
    near(number(stage, "reactions.zmin.z") - 20.0 * (3600.0 - 13.5 * pi), 9.0 * pi, 0.01);
}

#[test]
fn a_structure_that_cannot_work_is_refused_by_name() {
    let site = Site::with(PIT);
    for (setting, complaint) in [
        ("anchor.prop={ from = [0, -1], to = [-6, 3], ea = 1e5 }", "the anchor `prop`"),
        ("anchor.prop.fixed=false", "the anchor `prop` ends in the air"),
        ("stage.2.prestress.prop=-301", "beyond its capacity of 300"),
        ("stage.1.prestress.prop=10", "the anchor `prop` is not there"),
        ("stage.2.prestress.wall=10", "no anchor `wall`"),
        ("bolt.nail={ from = [0, 2], to = [5, 2], ea = 1e5 }", "the bolt `nail`"),
        ("plate.roof={ group = 'first', ea = 1, young = 1 }", "`young` and `thickness`"),
        ("plate.wall.hinges=grid", "the hinge `grid`"),
        ("plate.wall.group=wal", "wall"),
        ("interface.again={ group = 'wall' }", "overlaps `wall`"),
        ("anchor.prop.from=[0.4, -1]", "the anchor `prop` just misses a plate"),
        ("pile.pile.to=[9, -13]", "the pile `pile` ends outside the ground"),
        ("stage.3.add=prop", "the anchor `prop` is already there"),
    ] {
        site.slipline(&["check", "a.toml", "--set", setting]).exits(2).says(complaint);
    }
    site.run(&["plate.wall.thickness=4", "plate.slab={ group = 'grid', ea = 1e6, ei = 1e3 }"])
        .exits(2)
        .says("`slab` touches `wall`");
    let adrift = ["groups.lid.box=[[-6, 0], [-2, 0]]", "plate.lid={ ea = 1e6, ei = 1e3, weight = 1 }"];
    site.run(&adrift).exits(2).says("`lid`");
    input("beam").run(&["supports={ left = 'xy' }"]).exits(2).says("`beam`");
}
