//! `slipline lab`, which runs a soil test of a deck's material, and fits it to a laboratory's.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::context::Settings;
use super::print::{self, say};
use crate::deck::{Deck, MaterialSpec};
use crate::error::{Error, Result};
use crate::lab::{self, Bench, Data, Row, Test};
use crate::material::Material;
use crate::output::Folder;
use crate::output::plot::{Series, chart_beside};
use crate::output::wording;
use crate::text::show;

/// The terminal shows about this many rows of a test, and those where the loading reverses.
const SHOWN: usize = 20;
const MOST_TESTS: usize = 20;
/// A fit that leaves this misfit is not to be used.
const POOR: f64 = 0.1;

#[derive(Args)]
pub struct Arguments {
    /// A deck; it need have only materials
    deck: PathBuf,
    /// The material, unless the deck has only one
    #[arg(long, value_name = "NAME")]
    material: Option<String>,
    #[arg(long, value_enum, default_value = "triaxial")]
    test: Test,
    /// The effective stress that each sample starts from [default: one that suits the material, or 100]
    #[arg(long, value_name = "P,...", value_delimiter = ',')]
    pressure: Vec<f64>,
    /// Where loading ends: a strain, negative for extension, or the oedometer's stress [default: 0.1, or 8 times the pressure]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, conflicts_with = "data")]
    to: Option<f64>,
    /// Where the sample is unloaded on the way there; it always is at the end
    #[arg(
        long,
        value_name = "VALUE,...",
        value_delimiter = ',',
        allow_negative_numbers = true,
        conflicts_with = "data"
    )]
    unload: Vec<f64>,
    /// A laboratory's CSV for each pressure, which the test then follows
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "pressure")]
    data: Vec<PathBuf>,
    /// The parameters to fit to that data
    #[arg(long, value_name = "KEY,...", value_delimiter = ',', requires = "data")]
    fit: Vec<String>,
    /// The folder for the table and the charts [default: output/<deck name>-lab]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

impl Arguments {
    fn pressures(&self, law: &Material) -> Result<Vec<f64>> {
        let of_soil = law.number("reference_pressure").or(law.number("preconsolidation"));
        let usual = of_soil.or(law.number("ucs").map(|own| 0.01 * own)).unwrap_or(100.0);
        let pressures = if self.pressure.is_empty() { vec![usual] } else { self.pressure.clone() };
        if pressures.len().max(self.unload.len()) > MOST_TESTS || !pressures.iter().all(|own| (0.0..1e30).contains(own))
        {
            return Err(Error::input("`--pressure` or `--unload` is out of range")
                .remedy(format!("give at most {MOST_TESTS} of each, and no negative pressure")));
        }
        if !self.data.is_empty() && self.data.len() != pressures.len() {
            let message = format!("there are {} files of data, and {} pressures", self.data.len(), pressures.len());
            return Err(
                Error::input(message).remedy("give the pressure of each, in the same order, as in `--pressure 50,100`")
            );
        }
        Ok(pressures)
    }

    fn load(&self, bench: Bench) -> Result<Vec<Row>> {
        let (start, usual, most) =
            if self.test == Test::Oedometer { (bench.pressure, 8.0 * bench.pressure, 1e30) } else { (0.0, 0.1, 5.0) };
        let to = self.to.unwrap_or(usual);
        let shares: Vec<f64> = self.unload.iter().chain([&to]).map(|own| (own - start) / (to - start)).collect();
        if !(to.abs() <= most && shares[0] > 0.0 && shares.is_sorted_by(|a, b| a < b)) {
            return Err(Error::input(format!(
                "the test cannot go from {} through `--unload` to {}",
                show(start),
                show(to)
            ))
            .remedy(
                "list values that lie between those, in order; a strain is a share, such as 0.05, and not a percentage",
            ));
        }
        bench.load(to, &self.unload)
    }
}

/// Returns the table of all tests. Of each it has about `most` rows, and those where the control turns.
fn table(test: Test, curves: &[(f64, Vec<Row>)], most: usize) -> Vec<Vec<String>> {
    let readings = test.readings();
    let mut table =
        vec![["pressure"].into_iter().chain(readings.iter().map(|own| own.names()[0])).map(String::from).collect()];
    for (pressure, rows) in curves {
        let rise = |k: usize| rows.get(k + 1).map(|next| next[readings[0] as usize] > rows[k][readings[0] as usize]);
        for k in (0..rows.len()).filter(|&k| k % rows.len().div_ceil(most) == 0 || rise(k) != rise(k - 1)) {
            // What is left of a stress that has been taken off is rounding.
            let size = |own: usize| rows.iter().fold(0.0, |most, row| row[own].abs().max(most));
            let value = |own: usize| if rows[k][own].abs() > 1e-8 * size(own) { rows[k][own] } else { 0.0 };
            table.push(
                [*pressure].into_iter().chain(readings.iter().map(|&own| value(own as usize))).map(show).collect(),
            );
        }
    }
    table
}

/// Draws the test's first two results against its control, side by side.
fn charts(test: Test, curves: &[(f64, Vec<Row>)], tests: &[(Bench, Data)]) -> String {
    let (control, results) = (test.readings()[0], &test.readings()[1..3]);
    let draw = |result: &lab::Reading| {
        let computed = curves.iter().map(|(pressure, rows)| Series {
            name: format!("pressure {}", show(*pressure)),
            points: rows.iter().map(|row| [row[control as usize], row[*result as usize]]).collect(),
        });
        let measured = tests.iter().map(|(bench, data)| {
            let values = data.columns.iter().filter(|own| own.0 == *result).flat_map(|own| &own.1);
            let points = data.columns[0].1.iter().zip(values).map(|(x, y)| [*x, *y]).collect();
            Series { name: format!("measured at {}", show(bench.pressure)), points }
        });
        let [x, y] = [control, *result].map(|own| own.names()[0].replace('_', " "));
        chart_beside([&x, &y], &computed.collect::<Vec<_>>(), &measured.collect::<Vec<_>>())
    };
    crate::output::plot::side_by_side(&results.iter().map(draw).collect::<Vec<_>>(), curves.len() + tests.len())
}

/// Writes a file beside whatever else the folder holds. The laboratory's `data` keeps its name.
fn write(folder: &Folder, name: &str, text: &str, data: &[PathBuf]) -> Result<()> {
    let path = folder.file(name);
    if path.canonicalize().is_ok_and(|own| data.iter().any(|file| file.canonicalize().is_ok_and(|file| file == own))) {
        return Err(Error::input(format!("{} is the data, and would be overwritten", path.display()))
            .remedy("choose another `--output`"));
    }
    let written = folder.replace(name, text.as_bytes());
    folder.take_warnings().iter().for_each(|warning| print::warning(warning));
    written
}

pub fn lab(arguments: &Arguments) -> Result<u8> {
    let (materials, test) = (Deck::read_materials(&arguments.deck, &arguments.settings.set)?, arguments.test);
    let material = match (&arguments.material, &materials[..]) {
        (None, [only]) => only,
        (Some(name), _) => &materials[MaterialSpec::find(&materials, name)?],
        (None, _) => return Err(Error::input("the deck has several materials").remedy("name one with `--material`")),
    };
    material.warnings.iter().for_each(|warning| print::warning(warning));
    let k0 = Some(material.k0).filter(|&own| own != material.law.traits.k0);
    let benches: Vec<Bench> = arguments
        .pressures(&material.law)?
        .into_iter()
        .map(|pressure| Bench { test, law: &material.law, k0, pressure })
        .collect();
    let read = |(bench, file): (&_, &PathBuf)| Ok((*bench, Data::read(file, bench)?));
    let tests: Vec<(Bench, Data)> = benches.iter().zip(&arguments.data).map(read).collect::<Result<_>>()?;
    for (bench, data) in &tests {
        print::note(data.account.clone());
        data.doubts(bench).iter().for_each(|doubt| print::warning(doubt));
    }
    let (law, loose) = if arguments.fit.is_empty() {
        (material.law.clone(), Vec::new())
    } else {
        lab::fit(&tests, &material.law, &arguments.fit)?
    };
    let run = |(index, bench): (usize, &Bench)| {
        let bench = Bench { law: &law, ..*bench };
        let rows =
            tests.get(index).map_or_else(|| arguments.load(bench), |(_, data)| bench.follow(&data.columns[0].1))?;
        Ok((bench.pressure, rows))
    };
    let curves = benches.iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;

    let folder =
        arguments.output.clone().unwrap_or_else(|| Path::new("output").join(Deck::name_of(&arguments.deck) + "-lab"));
    let name = test.to_possible_value().expect("each test has a name");
    let (folder, [csv, svg]) = (Folder::open(&folder)?, ["csv", "svg"].map(|end| format!("{}.{end}", name.get_name())));
    write(
        &folder,
        &csv,
        &table(test, &curves, usize::MAX).iter().map(|row| row.join(",") + "\n").collect::<String>(),
        &arguments.data,
    )?;
    write(&folder, &svg, &charts(test, &curves, &tests), &arguments.data)?;
    say(print::table(&table(test, &curves, SHOWN)))?;
    if !tests.is_empty() {
        let misfit = lab::misfit(&tests, &law)?;
        say(format!("\nthe misfit is {:.2}% of the largest values", 100.0 * misfit))?;
        if misfit > POOR && !arguments.fit.is_empty() {
            print::warning(
                "the fit is poor; check that the files have the order of `--pressure`, and compression as positive",
            );
        }
    }
    for key in arguments.fit.iter().map(|key| key.trim().to_lowercase()) {
        say(format!("{key} = {}", show(law.number(&key).unwrap_or_default())))?;
    }
    for key in loose {
        print::warning(&format!(
            "this data hardly determines `{key}`; add a test that does, or leave it out of the fit"
        ));
    }
    let tested = law.with(crate::material::Setting { stress: benches[0].pressure, ..law.setting });
    print::note(format!("`{}` is {}{}", material.name.text, law.law.name, wording::derived(&tested)));
    print::note(format!("wrote {} and {}", folder.file(&csv).display(), folder.file(&svg).display()));
    Ok(0)
}
