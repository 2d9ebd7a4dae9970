//! The bearing capacity of a strip footing on undrained clay, beside Prandtl's 5.14.

use slipline::{Error, Model, Options};

const DECK: &str = r#"
analysis = "plane-strain"
groups.footing.box = [[0, 0], [1, 0]]
material.clay = { young = 1e5, poisson = 0.3, cohesion = 10, friction = 0 }
supports = { xmin = "x", xmax = "x", ymin = "xy" }
stage = [{ name = "push", kind = "limit-load", pressure.footing = 10 }]

[mesh.box]
from = [0, -3]
to = [5, 0]
breaks = [[1], []]
cells = [[6, 10], 10]
growth = [[0.6, 1.5], 0.67]
"#;

fn bearing_factor() -> Result<Option<f64>, Error> {
    Ok(Model::from_toml(DECK)?.run(&Options::default())?.value("push", "load_factor"))
}

fn main() -> Result<(), Error> {
    match bearing_factor()? {
        Some(factor) => println!("q / c = {factor:.3}"),
        None => println!("no collapse was found"),
    }
    Ok(())
}

#[test]
fn it_is_near_prandtls() {
    let factor = bearing_factor().unwrap().unwrap();
    assert!((factor / 5.1416 - 1.0).abs() < 0.02, "{factor}");
}
