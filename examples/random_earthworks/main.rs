//! Solves seeded random earthworks with the default settings, and confirms how each ends by a hand calculation.
//!
//! Usage: `cargo run --release --example random_earthworks -- water|soils [COUNT [FIRST]]`. `water` has dams and
//! embankments, and `soils` has footings, pits and slopes of each law. With a count of 1 it prints the deck.

mod bishop;
mod cut;
mod dam;
mod embankment;
mod footing;
mod grid;
mod ground;

use rayon::prelude::*;
use slipline::{Backend, Model, Options, Stage};

/// A collapse is confirmed if the hand calculation's lower factor is below this. No circle is quite the worst surface.
const COLLAPSES: f64 = 1.05;
/// Ground that stands is confirmed if its upper factor is above this. The meshes are coarse, and so too strong.
const STANDS: f64 = 0.85;

struct Draw(fastrand::Rng);

impl Draw {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    fn by_powers(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }
}

trait Earthwork {
    fn deck(&self) -> String;

    /// Returns a lower and an upper factor of safety for the end of a stage, by hand.
    fn bounds(&self, stage: &Stage) -> [f64; 2];
}

/// The seeds take each kind in turn.
fn earthwork(is_wet: bool, seed: u64) -> Box<dyn Earthwork> {
    let draw = &mut Draw(fastrand::Rng::with_seed(seed));
    match (is_wet, seed % if is_wet { 2 } else { 3 }) {
        (true, 0) => Box::new(embankment::Embankment::draw(draw)),
        (true, _) => Box::new(dam::Dam::draw(draw)),
        (false, 0) => Box::new(footing::Footing::draw(draw, seed)),
        (false, kind) => Box::new(cut::Cut::draw(draw, seed, kind == 1)),
    }
}

/// Returns how an earthwork ends, or what went wrong.
fn confirm(is_wet: bool, seed: u64) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let (earthwork, mut least) = (earthwork(is_wet, seed), f64::INFINITY);
    let mut stages = Model::from_toml(&earthwork.deck())?.stages(&Options::default().backend(Backend::Cpu));
    while let Some(stage) = stages.next().transpose()? {
        let (name, [lower, upper]) = (stage.name(), earthwork.bounds(&stage));
        if !stage.is_complete() {
            return match stages.finish()?.has_collapsed() {
                true if lower < COLLAPSES => {
                    Ok(format!("it collapses in `{name}`, where by hand F is {lower:.2} to {upper:.2}"))
                }
                true => Err(format!("it collapses in `{name}`, where by hand F is at least {lower:.2}").into()),
                false => Err(format!("`{name}` does not converge, where by hand F is {lower:.2} to {upper:.2}").into()),
            };
        }
        if upper < STANDS {
            return Err(format!("it stands in `{name}`, where by hand F is at most {upper:.2}").into());
        }
        let balance = if is_wet { stage.value("water_balance").ok_or("the water has no balance")? } else { 0.0 };
        if balance > 1e-6 {
            return Err(format!("`{name}` loses {balance:.1e} of its water").into());
        }
        least = least.min(upper);
    }
    Ok(format!("it stands, where by hand F is up to {least:.2}"))
}

fn main() -> std::process::ExitCode {
    let argument = |place: usize, default: u64| {
        std::env::args().nth(place).map_or(default, |text| text.parse().expect("a whole number"))
    };
    let is_wet = match std::env::args().nth(1).as_deref() {
        Some("water") => true,
        Some("soils") => false,
        _ => panic!("the first argument is `water` or `soils`"),
    };
    let (count, first) = (argument(2, if is_wet { 200 } else { 300 }), argument(3, 1));
    if count == 1 {
        eprintln!("{}", earthwork(is_wet, first).deck());
    }
    let report = |&seed: &u64| {
        let verdict = confirm(is_wet, seed);
        println!(
            "earthwork {seed}: {}",
            verdict.as_ref().map_or_else(|fault| format!("FAILED: {fault}"), String::clone)
        );
        verdict.is_ok()
    };
    // A run has a thread of its own, and must not wait for one of the pool that it solves on.
    let pool = rayon::ThreadPoolBuilder::new().build().expect("threads can be started");
    let confirmed = pool.install(|| (first..first + count).into_par_iter().filter(report).count()) as u64;
    println!("{confirmed} of {count} confirmed");
    u8::from(confirmed < count).into()
}

#[test]
fn the_first_few_are_confirmed() {
    for seed in 1..=4 {
        confirm(true, seed).unwrap();
        confirm(false, seed).unwrap();
    }
}
