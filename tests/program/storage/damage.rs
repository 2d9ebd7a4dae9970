//! Files that were damaged between a run and its resumption.

use super::*;

const MORE: [&str; 2] = ["--set", "stage.3.pressure.ymax=60"];

/// A run that has ended, and the answer of going on from it.
fn saved_run() -> (Site, Answer) {
    let site = Site::with(&std::fs::read_to_string(own("tests/data/format-1/a.toml")).unwrap());
    site.run(&[]).exits(0);
    let whole = copy_of(&site);
    resume(&whole).exits(0);
    (site, answer(&whole))
}

fn resume(site: &Site) -> Ran {
    site.slipline(&[&RESUME[..], &MORE].concat())
}

/// Flips a bit, zeroes a block or cuts the end off, in turn. Half of the damage is near the start, among the headers.
fn damage(bytes: &mut Vec<u8>, case: usize, random: &mut fastrand::Rng) {
    let end = if random.bool() { bytes.len() } else { bytes.len() / 8 };
    let at = random.usize(..end);
    match case % 3 {
        0 => bytes[at] ^= 1 << random.u8(..8),
        1 => {
            let size = [16, 512, 4096][random.usize(..3)];
            bytes.iter_mut().skip(at / size * size).take(size).for_each(|byte| *byte = 0);
        }
        _ => bytes.truncate(at),
    }
}

#[test]
fn every_damaged_checkpoint_is_refused() {
    let ((site, _), mut random) = (saved_run(), fastrand::Rng::with_seed(1));
    let (sound, history) =
        (std::fs::read(site.path("output/a/checkpoint.h5")).unwrap(), site.read("output/a/history.csv"));
    let damaged = (0..).map(|case| {
        let mut bytes = sound.clone();
        damage(&mut bytes, case, &mut random);
        bytes
    });
    // Without its first block, the file is HDF5 with no checksum.
    let others = [sound[512..].to_vec(), [&[0; 512], &sound[512..]].concat(), [&sound[..], &[0]].concat(), Vec::new()];
    for bytes in damaged.filter(|bytes| *bytes != sound).take(200).chain(others) {
        site.write("output/a/checkpoint.h5", bytes);
        resume(&site).exits(2).says("checkpoint.h5: it is damaged").says("without --resume");
    }
    assert_eq!(site.read("output/a/history.csv"), history);
    site.write("output/a/checkpoint.h5", sound);
    resume(&site).exits(0);
}

#[test]
fn damaged_results_are_refused_or_carried_on_whole() {
    let ((saved, expected), mut random, mut refused) = (saved_run(), fastrand::Rng::with_seed(2), 0);
    for case in 0..90 {
        let site = copy_of(&saved);
        let mut bytes = std::fs::read(site.path("output/a/results.vtkhdf")).unwrap();
        damage(&mut bytes, case, &mut random);
        site.write("output/a/results.vtkhdf", &bytes);
        let ran = resume(&site);
        if ran.code == 0 {
            assert!(answer(&site) == expected, "case {case}");
        } else {
            ran.exits(1).says("results.vtkhdf on: it is missing or damaged");
            assert_eq!(std::fs::read(site.path("output/a/results.vtkhdf")).unwrap(), bytes);
            refused += 1;
        }
    }
    assert!((30..90).contains(&refused), "{refused}");
}

#[test]
fn one_changed_value_of_the_results_is_found() {
    let (site, _) = saved_run();
    let path = site.path("output/a/results.vtkhdf");
    let value = arrays(&path)["/VTKHDF/CellData/stress"][1].to_le_bytes();
    let mut bytes = std::fs::read(&path).unwrap();
    let at = memchr::memmem::find(&bytes, &value).unwrap();
    bytes[at] ^= 1;
    site.write("output/a/results.vtkhdf", bytes);
    resume(&site).exits(1).says("does not match its checksum");
}
