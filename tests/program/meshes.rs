//! Meshes with the oddities that meshers and pre-processors leave in them.

use super::*;

const ELASTIC: &str = "{ model = 'elastic', young = 1e3, poisson = 0 }";

fn sample(name: &str) -> String {
    std::fs::read_to_string(own(&format!("tests/data/meshes/{name}"))).unwrap()
}

/// A deck that presses on `top` of the soil in `file`, which holds `mesh`.
fn pressed(dim: usize, file: &str, mesh: &str, top: &str) -> Site {
    let (analysis, base) = if dim == 3 { ("3d", "zmin = 'xyz'") } else { ("plane-strain", "ymin = 'xy'") };
    let site = Site::with(&format!(
        "analysis = '{analysis}'\nmesh.file = '{file}'\nmaterial.soil = {ELASTIC}\nsupports.{base}\n\
         stage = [{{ pressure.{top} = 10 }}]\nprobes.corner = {}\n",
        if dim == 3 { "[0, 0, 1]" } else { "[0, 1]" }
    ));
    site.write(file, mesh);
    site
}

fn plane(mesh: &str) -> Site {
    pressed(2, "a.inp", mesh, "ymax")
}

#[track_caller]
fn settles(site: &Site, settings: &[&str], axis: &str, expected: f64) {
    near(number(&site.solve(settings)[0], &format!("probes.corner.displacement.{axis}")), expected, 1e-7);
}

#[test]
fn elements_that_are_no_solids_are_named_with_what_their_loss_means() {
    let (lower, link, open) = ("only mark groups", "join nothing", "a hole or an open crack");
    let kinds = [
        ("CINPE4", "3, 2, 5, 6", "is free there"),
        ("CINAX5R", "3, 2,\n1, 5, 6", "is free there"),
        ("SAX1", "2, 3", lower),
        ("MGAX1", "2, 3", lower),
        ("RB2D2", "2, 3", lower),
        ("B21", "2, 3, 5", lower),
        ("SPRINGA", "2, 5,", link),
        ("CONN2D2", ", 5", link),
        ("MASS", "2", link),
        ("COH2D4", "3, 2, 5, 6", open),
        ("GKPE4", "3, 2, 5, 6", open),
        ("U1", "3, 2,\n1, 6", open),
    ];
    for (kind, nodes, consequence) in kinds {
        let site = plane(&sample("infinite.inp").replace("CINPE4", kind).replace("3, 2, 5, 6", nodes));
        site.run(&[]).exits(0).says("1 quad8").says(&format!("(1 {kind})")).says(consequence);
    }
    let site = plane(&sample("axisymmetric-liner.inp"));
    site.run(&["analysis=axisymmetric", "stage.1.pressure={ liner = 1 }"]).exits(0).says("area 6.28319").says("1 SAX1");
}

#[test]
fn a_set_that_has_the_name_of_an_instance_keeps_its_own_cells() {
    let flat = sample("picked-sets.inp");
    let cells = &flat[..flat.find("*Elset").unwrap()];
    for [in_part, in_assembly] in [["*Elset, elset=Soil\n1\n", ""], ["", "*Elset, elset=Soil, instance=Soil\n1\n"]] {
        let site = plane(&format!(
            "*Part, name=P\n{cells}{in_part}*Elset, elset=rest\n2\n*End Part\n*Assembly\n*Instance, name=Soil, part=P\n\
             *End Instance\n{in_assembly}*End Assembly\n"
        ));
        let both = format!("material={{ Soil = {ELASTIC}, rest = {ELASTIC} }}");
        site.slipline(&["check", "a.toml", "--set", &both]).exits(0).says("`Soil`: 1 cells").says("`rest`: 1 cells");
    }
}

#[test]
fn sections_become_regions_without_changing_a_deck_that_did_not_need_them() {
    let flat = sample("picked-sets.inp");
    let (part, last) = flat.split_at(flat.rfind("*Solid").unwrap());
    let assembly = format!(
        "*Part, name=P\n{part}*End Part\n*Assembly\n*Instance, name=I, part=P\n*End Instance\n{}*End Assembly\n",
        last.replace("=_Picked", "=I._Picked")
    );
    let both = format!("material={{ clay = {ELASTIC}, Sand = {ELASTIC} }}");
    for mesh in [&flat, &assembly] {
        let site = plane(mesh);
        site.slipline(&["check", "a.toml", "--set", &both]).exits(0).says("`clay`: 1 cells").says("`Sand`: 1 cells");
    }
    let site = plane(&flat);
    let check = |settings: [&str; 2]| site.slipline(&["check", "a.toml", "--set", settings[0], "--set", settings[1]]);
    check([&format!("material={{ clay = {ELASTIC} }}"), "title=a"])
        .exits(0)
        .says("`clay`: 2 cells")
        .says("fills them all");
    check(["material.soil.regions=['clay']", "groups.CLAY.box=[[0, 0], [2, 1]]"]).exits(0).says("`soil`: 2 cells");
    check(["material.soil.regions=['clay']", "title=a"]).exits(2).says("add its region `sand`");
    // Sections are no part of what a checkpoint knows the mesh by.
    site.write("a.inp", &flat[..flat.find("*Solid").unwrap()]);
    site.run(&[]).exits(0);
    site.write("a.inp", &flat);
    site.slipline(&["run", "a.toml", "--resume"]).exits(0);
}

#[test]
fn nodes_beyond_an_elements_own_are_passed_over_but_too_few_are_refused() {
    let mesh = sample("extra-nodes.inp");
    plane(&mesh).run(&["mesh.order=1"]).exits(0).says("1 quad4").says("a.inp:9: an element lists more nodes");
    plane(&mesh.replace("3, 4, 5, 6", "3,\n2, 2, 5, 6, 3")).run(&[]).exits(2).says("does not have the 4 nodes");
}

#[test]
fn a_bad_set_is_an_error_only_when_the_deck_uses_it() {
    let stale = sample("stale-set.inp");
    let cases = [
        (stale.clone(), "watch", "a.inp:10: `watch` lists node 99"),
        (sample("meshio-negative-label.inp"), "'gmsh:bounding_entities'", "a.inp:10:"),
        (format!("{stale}*Nset, nset=more\nwatch\n"), "more", "`watch` lists node 99"),
        (format!("{stale}*Nset, nset=back, generate\n4, 1\n"), "back", "a.inp:13: `GENERATE` takes"),
        (format!("{stale}*Surface, name=side\nsoil, S7\n"), "side", "a face `S7`"),
        (stale.replace("watch", "soil"), "soil", "`soil` lists node 99"),
    ];
    for (mesh, name, complaint) in cases {
        let site = plane(&mesh);
        settles(&site, &[], "y", -0.01);
        site.run(&[&format!("supports.{name}=x")])
            .exits(2)
            .says("cannot be used")
            .says(complaint)
            .says("mend that line");
    }
}

/// The unit square or cube as elements of `kind` with these corners, numbered by the bits x, y and z.
/// `edges` are the corners of its further nodes.
fn collapsed(kind: &str, cells: &[&[usize]], edges: &[[usize; 2]]) -> String {
    let label = |[a, b]: [usize; 2]| 1 + 8 * a.min(b) + a.max(b);
    let mut text = String::from("*Node\n");
    for [a, b] in (0..8).flat_map(|a| (a..8).map(move |b| [a, b])) {
        let [x, y, z] = [1, 2, 4].map(|bit| ((a & bit) + (b & bit)) as f64 / (2 * bit) as f64);
        text += &format!("{}, {x:?}, {y:?}, {z:?}\n", label([a, b]));
    }
    text += &format!("*Element, type={kind}, elset=soil\n");
    for (cell, corners) in cells.iter().enumerate() {
        let pairs = corners.iter().map(|&a| [a, a]).chain(edges.iter().map(|ends| ends.map(|k| corners[k])));
        text += &format!("{}{}\n", cell + 1, pairs.map(|pair| format!(", {}", label(pair))).collect::<String>());
    }
    text
}

#[test]
fn collapsed_cells_are_the_smaller_shape_and_keep_the_labels_of_their_faces() {
    plane(&sample("collapsed-quad.inp")).slipline(&["mesh", "a.inp"]).exits(0).says("1 tri3, 1 quad4").says("area 1.5");
    let around = [[0, 1], [1, 2], [2, 3], [3, 0]];
    let hex = [around, around.map(|ends| ends.map(|a| a + 4)), [[0, 4], [1, 5], [2, 6], [3, 7]]].concat();
    let triangles: &[&[usize]] = &[&[0, 1, 3, 3], &[0, 0, 3, 2]];
    let wedges: &[&[usize]] = &[&[0, 1, 3, 3, 4, 5, 7, 7], &[0, 0, 3, 2, 4, 4, 7, 6]];
    let lying: &[&[usize]] = &[&[0, 1, 3, 2, 4, 4, 6, 6], &[1, 1, 3, 3, 4, 5, 7, 6]];
    let tets = [[0, 1, 3, 7], [0, 3, 2, 7], [0, 2, 6, 7], [0, 6, 4, 7], [0, 4, 5, 7], [0, 5, 1, 7]]
        .map(|[a, b, c, d]| [a, b, c, c, d, d, d, d]);
    let tets: Vec<&[usize]> = tets.iter().map(|corners| &corners[..]).collect();
    let cases = [
        ("CPE4", triangles, &[][..], "2, S3\n2, S1", "2 tri3"),
        ("CPE8", triangles, &around, "2, S3", "2 tri6"),
        ("C3D8", wedges, &[], "soil, S2", "2 wedge6"),
        ("C3D8", lying, &[], "soil, S2", "2 wedge6"),
        ("C3D20", wedges, &hex, "soil, S2", "2 wedge15"),
        ("C3D8", &tets, &[], "4, S4\n5, S4\nsoil, S2", "6 tet4"),
        ("C3D20", &tets, &hex, "4, S4\n5, S4", "6 tet10"),
    ];
    for (kind, cells, edges, top, shapes) in cases {
        let (dim, axis) = if kind.contains("3D") { (3, "z") } else { (2, "y") };
        let site =
            pressed(dim, "a.inp", &format!("{}*Surface, name=top\n{top}\n", collapsed(kind, cells, edges)), "top");
        site.slipline(&["mesh", "a.inp"]).exits(0).says(shapes);
        settles(&site, &[], axis, -0.01);
        settles(&site, &["mesh.refine=1"], axis, -0.01);
    }
    let misshapen = collapsed("C3D8", &[&[0, 1, 3, 2, 4, 5, 7, 7]], &[]);
    pressed(3, "a.inp", &misshapen, "zmax").run(&[]).exits(2).says("repeats a node");
}

#[test]
fn a_cell_that_is_positive_at_every_integration_point_is_used_with_a_warning() {
    let site = pressed(2, "a.inp", &sample("reflex-corner.inp"), "boundary");
    for setting in ["mesh.order=1", "mesh.order=2", "mesh.refine=1"] {
        let settings = [setting, "supports={ xmin = 'x', ymin = 'y' }"];
        site.run(&settings).exits(0).says("negative at a node of element 1");
        settles(&site, &settings, "y", -0.01);
    }
    site.run(&["mesh.refine=3"]).exits(2).says("element 1").says("too distorted");
    plane(&sample("reflex-corner.inp").replace("0.95", "0.4")).run(&[]).exits(2).says("is tangled");
    // A lining so thin that its curved inner edge bulges past the straight one beside it.
    let lining = "*Node\n1, 0., 0.\n2, 2., 0.\n3, 1., 0.5\n4, 1., 0.27\n5, 1.5, 0.25\n6, 0.5, 0.25\n7, 0., 1.\n8, 2., 1.\n\
                  *Element, type=CPE6, elset=soil\n1, 1, 2, 3, 4, 5, 6\n*Element, type=CPE3, elset=soil\n\
                  2, 1, 3, 7\n3, 3, 8, 7\n4, 2, 8, 3\n";
    let site = pressed(2, "a.inp", lining, "ymax");
    site.run(&["supports={ xmin = 'xy', xmax = 'xy' }"]).exits(0).says("negative at a node of element 1, a tri6");
}

#[test]
fn a_shells_first_two_faces_are_its_sides_and_the_rest_its_edges() {
    let (site, mesh) = (Site::with(&sample("shell-face.toml")), sample("shell-face.inp"));
    for side in ["S1", "S2", "SPOS", "sneg"] {
        site.write("shell-face.inp", mesh.replace("S2", side));
        near(number(&site.solve(&[])[0], "reactions.zmin.z"), 10.0, 1e-9);
    }
    for edge in ["E2", "S4"] {
        site.write("shell-face.inp", mesh.replace("S2", edge));
        let stage = &site.solve(&["supports={ all = 'xyz', xmax = 'z' }", "stage=[{ force.top = [0, 0, -3] }]"])[0];
        near(number(stage, "reactions.xmax.z"), 3.0, 1e-9);
    }
}

#[test]
fn a_crack_within_one_body_is_refused_by_its_place_and_the_joined_twin_runs() {
    let site = |name: &str| {
        let site = Site::with(&sample(&format!("{name}.toml")));
        site.write(&format!("{name}.msh"), sample(&format!("{name}.msh")));
        site
    };
    for settings in [&[][..], &["mesh.order=1"], &["mesh.refine=1"]] {
        let ran = site("line-twice").run(settings).exits(2);
        ran.says("a crack from (10, 3.5) to (10, 6.5)")
            .says("two nodes at (10, 4), (10, 5), (10, 6)")
            .says("Coherence");
        site("unsplit-line").run(settings).exits(2).says("Nodes lie on another cell's face at (1.25, 5)");
    }
    near(number(&site("line-twice-right").solve(&[])[0], "factor_of_safety"), 1.743, 2e-3);
    near(number(&site("unsplit-line-right").solve(&[])[0], "displacement"), 0.0238, 3e-3);
}

#[test]
fn a_skipped_tie_has_its_own_warning_and_is_named_when_bodies_touch() {
    let mesh = sample("picked-sets.inp");
    for keyword in
        ["*TIE", "*EQUATION", "*MPC", "*KINEMATIC COUPLING", "*RIGID BODY", "*EMBEDDED ELEMENT", "*CONTACT PAIR"]
    {
        let ran = plane(&format!("{mesh}{keyword}\na, b\n")).run(&[]).exits(0);
        ran.says(&format!("skipping {keyword} changes the model"));
    }
    let apart = mesh.replace("*ELEMENT", "7, 1., 0.\n8, 1., 1.\n*ELEMENT").replace("2, 2, 5, 6, 3", "2, 7, 5, 6, 8");
    plane(&format!("{apart}*Tie, name=a\na, b\n"))
        .run(&[])
        .exits(2)
        .says("crack from (1, 0) to (1, 1)")
        .says("(*TIE) is not read");
    plane(&format!("{apart}*Element, type=COH2D4\n3, 2, 3, 8, 7\n")).run(&[]).exits(2).says("(1 COH2D4) is not read");
}

#[test]
fn save_all_is_named_when_it_has_emptied_the_groups() {
    let mesh = sample("save-all-22.msh");
    let site = pressed(2, "a.msh", &mesh, "top");
    site.slipline(&["mesh", "a.msh"]).exits(0).says("Mesh.SaveAll");
    site.run(&[]).exits(2).says("the group `top` is empty").says("Mesh.SaveAll");
    settles(&site, &["stage.1.pressure={ ymax = 10 }"], "y", -0.01);
    site.write("a.msh", mesh.replace("PhysicalNames", "Comments"));
    site.run(&["stage.1.pressure={ 4 = 10 }"]).exits(2).says("unknown group `4`").says("Mesh.SaveAll");
}

#[test]
fn a_partitioned_file_has_its_groups_and_no_ghost_cells() {
    for version in ["22", "41"] {
        let site = pressed(2, "a.msh", &sample(&format!("partitioned-{version}.msh")), "top");
        let settings = ["material.soil.regions=['clay', 'sand']", "supports={ base = 'xy' }"];
        assert_eq!(site.run(&settings).exits(0).says("28 tri6").err.matches("partition").count(), 0);
        settles(&site, &settings, "y", -0.01);
        site.write("a.msh", sample(&format!("partition-1-{version}.msh")));
        site.slipline(&["mesh", "a.msh"]).exits(0).says(" 9 tri3").says("area 0.613281").says("only partition 1");
    }
}

#[test]
fn groups_probes_and_supports_mean_the_same_on_a_survey_grid_and_in_a_far_wider_box() {
    let site = Site::with(&format!(
        "analysis = 'plane-strain'\nmaterial.soil = {ELASTIC}\nstage = [{{ pressure.plate = 10 }}]"
    ));
    let settings = |[x, y]: [f64; 2], width: f64| {
        let (edge, beside) = (x + 0.004, x + 0.005);
        vec![
            format!(
                "mesh.box={{ from = [{x}, {y}], to = [{}, {}], breaks = [[{edge}, {beside}], []], cells = [[4, 1, 1], 2] }}",
                x + width,
                y + 0.002
            ),
            format!(
                "groups={{ plate.box = [[{x}, {0}], [{edge}, {0}]], far.box = [[{x}, {y}], [{beside}, {y}]] }}",
                y + 0.002
            ),
            format!("probes.corner=[{}, {}]", x + 0.001, y + 0.002),
            "supports={ far = 'xy' }".into(),
            "mesh.refine=1".into(),
        ]
    };
    let check = |settings: &[String]| {
        let arguments = settings.iter().flat_map(|setting| ["--set", setting]);
        site.slipline(&["check", "a.toml"].into_iter().chain(arguments).collect::<Vec<_>>())
    };
    let survey = [512_345.678, 5_123_456.789];
    for (origin, width) in [([0.0; 2], 0.01), (survey, 0.01), ([0.0; 2], 1e5), (survey, 1e5)] {
        check(&settings(origin, width)).exits(0).says("pressure.plate: area 0.004,");
    }
    let outside = [settings(survey, 0.01), vec!["probes.corner=[0, 0]".into()]].concat();
    check(&outside).exits(2).says("spans (512345.678, 5123456.789) to (512345.688, 5123456.791)");
    let ring = ["analysis=axisymmetric".into(), "supports={ ymin = 'xy' }".into()];
    check(&[&settings([0.0; 2], 1e5)[..], &ring].concat()).exits(0).says("total force (0, -5.02655e-4)");
}
