//! The lines of an input file, with its includes followed.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::mesh::limits::{MAX_FILE_BYTES, read_file};
use crate::text;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 1000;

/// A file and the number of a line in it, for messages.
#[derive(Clone)]
pub struct Location(Rc<PathBuf>, usize);

impl Location {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}:{}: {message}", self.0.display(), self.1))
            .remedy("mend that line, or export the mesh again")
    }
}

/// A keyword line, such as `*ELEMENT, TYPE=C3D8`.
pub struct Keyword {
    /// The keyword in capitals, with no spaces.
    pub name: String,
    /// The keyword in capitals, with its spaces as they were written.
    pub label: String,
    parameters: Vec<(String, String)>,
    pub at: Location,
}

/// Splits a line at its commas. A quoted name may hold commas itself.
pub fn items(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let splits = move |c: char| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    };
    line.strip_suffix(',').unwrap_or(line).split(splits).map(str::trim)
}

impl Keyword {
    fn parse(line: &str, at: Location) -> Self {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>().to_uppercase();
        let mut items = items(line);
        let label = items.next().unwrap_or_default().to_uppercase();
        let parameter = |item: &str| {
            let (key, value) = item.split_once('=').unwrap_or((item, ""));
            (squeeze(key), value.trim().replace('"', ""))
        };
        Self { name: squeeze(&label), label, parameters: items.map(parameter).collect(), at }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.parameters.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub fn need(&self, key: &str) -> Result<&str> {
        self.get(key)
            .filter(|value| !value.is_empty())
            .ok_or_else(|| self.at.error(format!("`*{}` needs `{key}=`", self.label)))
    }
}

struct OpenFile {
    text: String,
    /// The offset at which the next line starts.
    offset: usize,
    at: Location,
}

pub struct Lines {
    /// The stack of open files. The one that is being read comes last.
    files: Vec<OpenFile>,
    includes: usize,
    bytes: u64,
    /// The keyword that ended the last run of data.
    waiting: Option<Keyword>,
    /// The location of the last line that was read.
    pub at: Location,
}

impl Lines {
    pub fn new(path: &Path, text: String) -> Self {
        let at = Location(Rc::new(path.into()), 0);
        let bytes = text.len() as u64;
        let files = vec![OpenFile { text, offset: 0, at: at.clone() }];
        Self { files, includes: 0, bytes, waiting: None, at }
    }

    /// Reads the file named by a keyword's `INPUT` before any more of this one.
    pub fn include(&mut self, keyword: &Keyword) -> Result<()> {
        let name = keyword.need("INPUT")?.replace('\\', "/");
        self.includes += 1;
        if self.files.len() > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES || self.bytes > MAX_FILE_BYTES {
            let limits =
                format!("{MAX_INCLUDE_DEPTH} deep, {MAX_INCLUDES} files and {} GiB in all", MAX_FILE_BYTES >> 30);
            return Err(keyword
                .at
                .error(format!("the includes pass the limits of {limits}"))
                .remedy("check that no file includes itself"));
        }
        // The file is sought beside the one that names it, or else beside the first, as Abaqus has it.
        let paths = [&keyword.at.0, &self.files[0].at.0].map(|file| file.parent().unwrap_or(Path::new("")).join(&name));
        let path = paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]);
        let bytes = read_file(path).map_err(|error| Error {
            remedy: error.remedy.clone(),
            fault: error.fault,
            ..keyword.at.error(error)
        })?;
        self.bytes += bytes.len() as u64;
        let text = text::decode(&bytes);
        Error::refuse_nulls(path.display(), &text)?;
        self.files.push(OpenFile { text, offset: 0, at: Location(Rc::new(path.clone()), 0) });
        Ok(())
    }

    /// Puts the next line that is neither blank nor a comment into `line`.
    fn read(&mut self, line: &mut String) -> bool {
        loop {
            let depth = self.files.len();
            let file = &mut self.files[depth - 1];
            let rest = &file.text[file.offset..];
            let Some(raw) = rest.split_inclusive(['\n', '\r']).next() else {
                if depth == 1 {
                    return false;
                }
                self.files.pop();
                continue;
            };
            file.offset += raw.len() + usize::from(raw.ends_with('\r') && rest[raw.len()..].starts_with('\n'));
            file.at.1 += 1;
            if !raw.trim().is_empty() && !raw.trim_start().starts_with("**") {
                raw.trim().clone_into(line);
                self.at = file.at.clone();
                return true;
            }
        }
    }

    /// Puts the next line of the current keyword's data into `line`, if there is one.
    pub fn data(&mut self, line: &mut String) -> Result<bool> {
        while self.waiting.is_none() && self.read(line) {
            if !line.starts_with('*') {
                return Ok(true);
            }
            let (mut whole, at) = (line[1..].to_string(), self.at.clone());
            // A comma at the end carries the parameters on, but some programs leave one before the data.
            while whole.ends_with(',') && self.next_holds_parameters() && self.read(line) {
                whole += line;
            }
            match Keyword::parse(&whole, at) {
                keyword if keyword.name == "INCLUDE" => self.include(&keyword)?,
                keyword => self.waiting = Some(keyword),
            }
        }
        Ok(false)
    }

    fn next_holds_parameters(&self) -> bool {
        let file = &self.files[self.files.len() - 1];
        let next = file.text[file.offset..].trim_start().split(['\n', '\r']).next().unwrap_or("");
        let is_flag =
            |item: &str| ["generate", "internal", "unsorted"].iter().any(|flag| item.eq_ignore_ascii_case(flag));
        !next.starts_with('*') && (next.contains('=') || items(next).any(is_flag))
    }

    /// Skips any data that is left, and returns the next keyword.
    pub fn keyword(&mut self) -> Result<Option<Keyword>> {
        let mut line = String::new();
        while self.data(&mut line)? {}
        Ok(self.waiting.take())
    }
}
