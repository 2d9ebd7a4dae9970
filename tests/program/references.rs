//! The reference problems that are quick enough for every change.

use super::*;

pub fn verify(paths: &[String], settings: &[&str]) {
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
    verify(&inputs("prandtl-drucker-prager"), &[]);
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
