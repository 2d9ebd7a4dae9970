//! Solves seeded random earthworks with the default settings, and confirms how each ends by a hand calculation.
//!
//! Usage: `cargo run --release --example random_earthworks -- SET [COUNT [FIRST]]`. The set `water` has dams and
//! embankments, `soils` has footings, pits and slopes of each law, and `structures` has walls and tunnels.
//! With a count of 1 it prints the deck.

mod bishop;
mod cut;
mod dam;
mod embankment;
mod footing;
mod grid;
mod ground;
mod tunnel;
mod wall;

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

#[derive(Clone, Copy, PartialEq)]
enum Set {
    Water,
    Soils,
    Structures,
}

/// The seeds take each kind in turn.
fn earthwork(set: Set, seed: u64) -> Box<dyn Earthwork> {
    let draw = &mut Draw(fastrand::Rng::with_seed(seed));
    match (set, seed % if set == Set::Soils { 3 } else { 2 }) {
        (Set::Water, 0) => Box::new(embankment::Embankment::draw(draw)),
        (Set::Water, _) => Box::new(dam::Dam::draw(draw)),
        (Set::Soils, 0) => Box::new(footing::Footing::draw(draw, seed)),
        (Set::Soils, kind) => Box::new(cut::Cut::draw(draw, seed, kind == 1)),
        (Set::Structures, 0) => Box::new(wall::Wall::draw(draw, seed)),
        (Set::Structures, _) => Box::new(tunnel::Tunnel::draw(draw, seed)),
    }
}

/// Returns how an earthwork ends, or what went wrong.
fn confirm(set: Set, seed: u64) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let (earthwork, mut least) = (earthwork(set, seed), f64::INFINITY);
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
        let balance =
            if set == Set::Water { stage.value("water_balance").ok_or("the water has no balance")? } else { 0.0 };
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
    let set = match std::env::args().nth(1).as_deref() {
        Some("water") => Set::Water,
        Some("soils") => Set::Soils,
        Some("structures") => Set::Structures,
        _ => panic!("the first argument is `water`, `soils` or `structures`"),
    };
    let (count, first) = (argument(2, if set == Set::Soils { 300 } else { 200 }), argument(3, 1));
    if count == 1 {
        eprintln!("{}", earthwork(set, first).deck());
    }
    let report = |&seed: &u64| {
        let (start, verdict) = (std::time::Instant::now(), confirm(set, seed));
        println!(
            "earthwork {seed}, {:.1?}: {}",
            start.elapsed(),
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
        for set in [Set::Water, Set::Soils, Set::Structures] {
            confirm(set, seed).unwrap();
        }
    }
}

/// Neither dilates, and the path of each turns back as its weight grows.
#[test]
fn a_steep_face_of_rock_collapses_past_a_turn_and_a_jointed_one_stands() {
    assert!(confirm(Set::Soils, 65).unwrap().contains("collapses"));
    assert!(confirm(Set::Soils, 239).unwrap().contains("stands"));
}
