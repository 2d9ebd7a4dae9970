//! Meshes and decks as people really have them.

use super::*;

const SQUARE: &str = r#"
analysis = "plane-strain"
mesh.file = "square.msh"
material.soil = { model = "elastic", young = 1e3, poisson = 0 }
supports = { base = "xy" }
stage = [{ pressure.top = 10 }]
probes.corner = [2, 1]
"#;

fn square() -> Site {
    let site = Site::with(SQUARE);
    site.write("square.msh", std::fs::read(own("tests/data/square.msh")).unwrap());
    site
}

#[test]
fn pressure_pushes_inward_however_faces_and_cells_are_wound() {
    let site = square();
    for settings in [&[][..], &["mesh.order=1"], &["mesh.refine=2"], &["stage.1.pressure={ 4 = 10 }"]] {
        site.run(settings).exits(0).says("area 2, total force (0, -20)");
        near(number(&site.summary()["stages"][0], "probes.corner.displacement.y"), -0.01, 1e-10);
    }
    assert_eq!(site.summary()["unknowns"], 2 * 14);
}

#[test]
fn a_group_that_cannot_serve_is_refused_by_name_and_nothing_is_written() {
    let site = square();
    let cases = [
        ("stage.1.pressure.tpo=1", "did you mean `top`?"),
        ("supports.soil=x", "`soil` is ambiguous"),
        ("stage.1.force.stray=[1, 0]", "not attached to any cell"),
        ("material.rock={ regions = ['right half'], model = 'elastic', young = 1, poisson = 0 }", "has two materials"),
        ("material.soil.regions=['right half']", "element 7 at (0.5, 0.5) has no material"),
        ("material.soil.regions=['top']", "the group `top` has no cells"),
        ("groups.top.box=[[0, 1], [0.5, 1]]", "nothing to act on"),
        ("probes.corner=[3, 1]", "the probe `corner` is outside the mesh"),
        ("supports={ base = 'y' }", "a support is missing: the model is free to move in x"),
        ("supports={ base = 'x', xmin = 'y' }", "free to rotate about z"),
        ("analysis=3d", "must be a list of 3"),
        ("mesh.file=gone.msh", "cannot read the mesh gone.msh"),
    ];
    for (setting, complaint) in cases {
        site.run(&[setting]).exits(2).says(complaint);
    }
    assert!(!site.path("output").exists());
    // The name in two dimensions is still good for a pressure, which takes its faces.
    site.run(&["stage.1.pressure.soil=1"]).exits(0).says("area 1, total force (-1, 0)");
}

#[test]
fn an_error_quotes_its_line() {
    Site::with(&COLUMN.replace("friction", "frction"))
        .run(&[])
        .exits(2)
        .says("a.toml:4")
        .says("frction = 30")
        .says("did you mean `friction`?");
}

#[test]
fn bodies_that_touch_without_sharing_nodes_or_hang_on_a_hinge_are_refused() {
    let site = square();
    let mesh = site.read("square.msh").replace("$Nodes\n7", "$Nodes\n9\n70 1 0 0\n71 1 1 0");
    site.write("square.msh", mesh.replace("5 11 7\n", "5 71 70\n"));
    site.run(&[]).exits(2).says("a crack from (1, 0) to (1, 1)").says("element 7");
    site.write("square.msh", mesh.replace("71 1 1 0", "71 0.9 1 0").replace("5 11 7\n", "5 71 7\n"));
    site.run(&["supports={ xmax = 'xy' }", "stage=[{}]"]).exits(2).says("element 7").says("rotate about z");
}

#[test]
fn an_abaqus_node_set_holds_the_nodes_that_raising_and_refining_add() {
    let deck = format!(
        "analysis = '3d'\nmesh = {{ file = '{}', refine = 1 }}\nmaterial.solid = {{ model = 'elastic', \
         young = 1e3, poisson = 0 }}\n\
         supports.Base = 'xyz'\nstage = [{{ pressure.TOP = 10 }}]\nprobes = {{ near = [1, 0.5, 1], far = [-0.5, \
         6, 1] }}",
        own("tests/data/assembly.inp")
    );
    let site = Site::with(&deck);
    site.run(&[]).exits(0).says("skipped: *END STEP");
    for probe in ["near", "far"] {
        near(number(&site.summary()["stages"][0], &format!("probes.{probe}.displacement.z")), -0.01, 1e-10);
    }
}

#[test]
fn a_force_on_an_abaqus_node_set_reaches_every_node_of_it() {
    let site = square();
    let nodes = "1, 0., 0.\n2, 1., 0.\n3, 2., 0.\n4, 3., 0.\n5, 0., 1.\n6, 1., 1.\n7, 2., 1.\n8, 3., 1.";
    let cells = "1, 1, 2, 6, 5\n2, 2, 3, 7, 6\n3, 3, 4, 8, 7";
    site.write("a.inp", format!("*Node\n{nodes}\n*Element, type=CPE4\n{cells}\n*Nset, nset=some\n5, 6, 8\n"));
    let stage =
        &site.solve(&["mesh.file=a.inp", "supports={ all = 'xy', xmax = 'y' }", "stage=[{ force.some = [0, -3] }]"])[0];
    near(number(stage, "reactions.xmax.y"), 1.0, 1e-12);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    type Way<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [Way; 7] = [
        &|text| format!("\u{feff}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        &|text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        &|text| text.replace('\n', " \t\n\n").replace(" 0", "\t0").trim_end().into(),
        &|text| text.to_uppercase().replace("SQUARE.MSH", "square.msh").replace("CORNER", "corner").into(),
        &|text| text.replace("1e3", "1.0D+03").replace("1.0 0", "0.1D+01 0").into(),
    ];
    let clean = square();
    let expected = number(&clean.solve(&[])[0], "probes.corner.displacement.y");
    for way in ways {
        let site = Site::new();
        site.write("mes pentes/été 1.toml", way(SQUARE));
        site.write("mes pentes/square.msh", way(&clean.read("square.msh")));
        site.slipline(&["run", "mes pentes/été 1.toml"]).exits(0);
        let summary: Value = serde_json::from_str(&site.read("output/été 1/summary.json")).unwrap();
        assert_eq!(number(&summary["stages"][0], "probes.corner.displacement.y"), expected);
    }
}

#[test]
fn a_file_with_null_bytes_is_refused_with_the_encodings_that_are_read() {
    for name in ["a.toml", "square.msh"] {
        let site = square();
        site.write(name, site.read(name).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
        site.run(&[]).exits(2).says(&format!("{name}:")).says("byte-order mark");
    }
}

#[test]
fn a_title_and_a_name_mean_the_same_in_every_encoding() {
    type Way = fn(&str) -> Vec<u8>;
    let ways: [Way; 4] = [
        |text| text.into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| text.split('¤').map(str::as_bytes).collect::<Vec<_>>().join(&0xb0),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let site = square();
    let deck = format!("title = 'Böschung à 30°' # 30¤\n{}", SQUARE.replace(".top", ".'crête'"));
    let gmsh = site.read("square.msh").replace("\"top\"", "\"crête\"") + "$Comments\n30¤\n$EndComments\n";
    let abaqus = "** 30¤\n*Node\n1, 0., 0.\n2, 2., 0.\n3, 2., 1.\n4, 0., 1.\n*Element, type=CPE4\n1, 1, 2, 3, 4\n\
                  *Nset, nset=base\n1, 2\n*Nset, nset=crête\n3, 4\n";
    for (deck_way, mesh_way) in ways.iter().flat_map(|one| ways.iter().map(move |other| (one, other))) {
        site.write("a.toml", deck_way(&deck));
        for mesh in [&gmsh, abaqus] {
            site.write("square.msh", mesh_way(mesh));
            site.slipline(&["check", "a.toml"]).exits(0).says("Böschung à 30°:").says("pressure.crête: area 2");
        }
    }
}

#[test]
fn a_huge_unknown_name_is_refused_in_a_few_lines() {
    let name = "ab".repeat(100_000);
    let known: String = (0..50).map(|k| format!("groups.{k}{name}.box = [[0, 0], [1, 1]]\n")).collect();
    let decks = [
        (format!("{COLUMN}{name} = 1"), "unknown key"),
        (format!("{COLUMN}'{}' = 1", "a ".repeat(100_000)), "unknown key"),
        (COLUMN.replace("plane-strain", &name), "cannot be"),
        (known + &COLUMN.replace("xmin", &name), "unknown group"),
        (format!("{COLUMN}check = [{{ stage = '{name}', value = 'steps', between = [0, 1] }}]"), "unknown stage"),
        (COLUMN.replace("mesh.box", &format!("mesh.file = '{name}' #")), "cannot read the mesh"),
    ];
    let refusals = decks.map(|(deck, complaint)| Site::with(&deck).run(&[]).exits(2).says(complaint));
    // One argument of a command may have only 128 kB.
    let example = Site::new().slipline(&["example", &name[..100_000]]).exits(2).says("there is no example");
    for ran in refusals.iter().chain([&example]) {
        assert!(ran.err.len() < 2500, "{} bytes", ran.err.len());
    }
}

#[test]
fn what_is_past_a_limit_or_will_not_fit_is_refused_under_a_memory_cap() {
    let site = Site::with(COLUMN);
    std::fs::File::create(site.path("huge.msh")).unwrap().set_len(5 << 30).unwrap();
    let capped = |setting: &str| -> Ran {
        let script = "ulimit -v 2000000; exec \"$0\" run a.toml --threads 2 --backend cpu --set \"$1\"";
        Command::new("sh").args(["-c", script, PROGRAM, setting]).current_dir(site.path("")).output().unwrap().into()
    };
    capped("mesh={ file = 'huge.msh' }").exits(2).says("limit of 4 GiB");
    capped("mesh={ file = '/dev/zero' }").exits(2).says("not a plain file");
    capped("mesh.refine=11").exits(2).says("at most 10");
    capped("mesh.box.cells=100000").exits(2).says("too large");
    capped("mesh.box.cells=3000").exits(1).says("host memory").says("is free");
    capped("mesh.box.cells=420").exits(1).says("host memory");
    assert!(!site.path("output").exists());
}
