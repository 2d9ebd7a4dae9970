//! The reference problems that are quick enough for every change.

use super::*;

fn verify(paths: &[String], settings: &[&str]) {
    let arguments: Vec<&str> = ["verify"]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .chain(settings.iter().flat_map(|setting| ["--set", setting]))
        .collect();
    assert!(!Site::new().slipline(&arguments).exits(0).says("pass").out.contains("FAIL"));
}

fn inputs(names: &str) -> Vec<String> {
    names.split(' ').map(|name| own(&format!("inputs/{name}.toml"))).collect()
}

#[test]
fn the_closed_forms_are_met() {
    verify(&inputs("wellbore triaxial triaxial-initial-stress column cavity-axisymmetric cavity-3d prandtl cox"), &[]);
    verify(&inputs("salencon salencon-dilating salencon-edge salencon-edge-dilating"), &[]);
}

#[test]
fn the_published_slopes_are_met() {
    verify(&inputs("griffiths-lane-1 griffiths-lane-5-drawdown acads-1a acads-1d arai-tagyo-wet"), &[]);
}

#[test]
fn the_worked_examples_pass() {
    verify(&inputs("footing tunnel embankment"), &[]);
}

#[test]
fn the_shared_cases_pass_with_the_default_and_the_iterative_solver() {
    let Some(cases) = shared("cases") else { return };
    verify(std::slice::from_ref(&cases), &[]);
    verify(&[format!("{cases}/wellbore.toml")], &["solver.linear=cg"]);
    verify(&[format!("{cases}/opening.toml")], &["solver.linear=gmres"]);
    verify(&[format!("{cases}/footing-no-dilation.toml")], &["solver.linear=bicgstab"]);
}

#[test]
fn every_public_mesh_has_its_counts_and_measure() {
    let Some(folder) = shared("meshes/public") else { return };
    let sources = std::fs::read_to_string(format!("{folder}/SOURCES.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = sources.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let ran = Site::new().slipline(&["mesh", "--json", &format!("{folder}/{}", row[0])]);
        if row[6].contains("pyramid") {
            ran.exits(2).says("pyramid").says("tetrahedra");
            continue;
        }
        let mesh: Value = serde_json::from_str(&ran.exits(0).out).unwrap();
        assert_eq!([mesh["nodes"].to_string(), mesh["cells"].to_string()], row[7..9], "{}", row[0]);
        row[9].parse().into_iter().for_each(|measure| near(number(&mesh, "measure"), measure, 1e-8));
    }
}
