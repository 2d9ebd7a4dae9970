//! TOML as a tree in which every key and value knows where it was written.

use std::rc::Rc;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Location, Result, Source};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub place: Location,
}

impl Name {
    /// Returns the name of the group that this would be a slice of, as `bore` is for `bore-2`.
    pub fn unsliced(&self) -> Option<&str> {
        self.text.rsplit_once('-').filter(|own| own.1.parse::<u32>().is_ok()).map(|own| own.0)
    }

    /// Says whether only the command line has this key.
    pub fn is_from_setting(&self) -> bool {
        self.place.source.name == SETTING
    }
}

/// The name of a setting's text, in messages.
const SETTING: &str = "--set";

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub place: Location,
}

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Rc<Node>>),
    Table(Vec<(Name, Rc<Node>)>),
}

impl Node {
    pub fn parse(name: &str, text: String) -> Result<Self> {
        let source = Arc::new(Source { name: name.into(), text });
        let text = standard_exponents(&source.text);
        let table = DeTable::parse(&text).map_err(|cause| syntax_error(&source, &cause))?;
        convert(&Spanned::new(0..0, DeValue::Table(table.into_inner())), &source, 0)
    }

    /// Applies one `--set KEY=VALUE`.
    pub fn set(&mut self, setting: &str) -> Result<()> {
        let source = Arc::new(Source { name: SETTING.into(), text: setting.into() });
        let place = |span| Location { source: source.clone(), span };
        let malformed = || {
            place(0..setting.len())
                .error("--set takes KEY=VALUE")
                .remedy("for example: --set material.soil.friction=25")
        };
        let (path, text) = setting.split_once('=').ok_or_else(malformed)?;
        let start = setting.len() - text.trim_start().len();
        let value = match DeValue::parse(&standard_exponents(text.trim())) {
            Ok(value) if !matches!(value.get_ref(), DeValue::Datetime(_)) => convert(&value, &source, start)?,
            _ => Node { value: Value::Text(text.trim().into()), place: place(start..setting.len()) },
        };
        // TOML's own parser splits the path, so that a quoted key may hold dots.
        let dotted = format!("{path}=0");
        let keys = DeTable::parse(&dotted).map_err(|_| malformed())?;
        let mut keys = convert(&Spanned::new(0..0, DeValue::Table(keys.into_inner())), &source, 0)?;
        let mut node = self;
        while let Value::Table(mut entries) = keys.value {
            let (key, rest) = entries.pop().ok_or_else(malformed)?;
            let listed = node.place.span.is_empty() && ["stage", "check"].contains(&key.text.as_str());
            node = node.child(key, listed)?;
            keys = Rc::unwrap_or_clone(rest);
        }
        *node = value;
        Ok(())
    }

    /// The entry under `key`. A missing one is created, as a list if it is `listed`.
    fn child(&mut self, key: Name, listed: bool) -> Result<&mut Node> {
        let fresh = Node {
            value: if listed { Value::List(Vec::new()) } else { Value::Table(Vec::new()) },
            place: key.place.clone(),
        };
        match &mut self.value {
            Value::Table(entries) => {
                let exact = entries.iter().position(|(name, _)| name.text == key.text);
                let found =
                    exact.or_else(|| entries.iter().position(|(name, _)| name.text.eq_ignore_ascii_case(&key.text)));
                let index = found.unwrap_or_else(|| {
                    entries.push((key, fresh.into()));
                    entries.len() - 1
                });
                Ok(Rc::make_mut(&mut entries[index].1))
            }
            Value::List(items) => {
                let number = key.text.parse().ok().filter(|number| (1..=items.len() + 1).contains(number));
                let number: usize = number.ok_or_else(|| {
                    let message = format!("`{}` is not an entry of this list, which has {}", key.text, items.len());
                    key.place.error(message).remedy("entries are counted from 1, as in stage.1.steps=20")
                })?;
                if number > items.len() {
                    items.push(fresh.into());
                }
                Ok(Rc::make_mut(&mut items[number - 1]))
            }
            _ => Err(key
                .place
                .error(format!("`{}` cannot be set inside a plain value", key.text))
                .remedy("set the whole value")),
        }
    }

    pub fn to_toml(&self) -> toml::Value {
        match &self.value {
            Value::Bool(value) => (*value).into(),
            Value::Number(value) if value.fract() == 0.0 && value.abs() < 1e15 => (*value as i64).into(),
            Value::Number(value) => (*value).into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => toml::Value::Array(items.iter().map(|item| item.to_toml()).collect()),
            Value::Table(entries) => {
                toml::Value::Table(entries.iter().map(|(name, node)| (name.text.clone(), node.to_toml())).collect())
            }
        }
    }
}

fn convert(value: &Spanned<DeValue>, source: &Arc<Source>, shift: usize) -> Result<Node> {
    let place_of =
        |span: std::ops::Range<usize>| Location { source: source.clone(), span: span.start + shift..span.end + shift };
    let place = place_of(value.span());
    let too_large = || place.error("this number is too large").remedy("write it with an exponent, as in 1e20");
    let value = match value.get_ref() {
        DeValue::Boolean(value) => Value::Bool(*value),
        DeValue::Integer(value) => {
            Value::Number(i64::from_str_radix(value.as_str(), value.radix()).map_err(|_| too_large())? as f64)
        }
        DeValue::Float(value) => Value::Number(value.as_str().parse().map_err(|_| too_large())?),
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Datetime(_) => {
            return Err(place.error("a deck holds no dates").remedy("put quotes around it if it is text"));
        }
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item, source, shift).map(Rc::new)).collect::<Result<_>>()?)
        }
        DeValue::Table(table) => {
            let entry = |(key, value): (&Spanned<std::borrow::Cow<str>>, _)| {
                Ok((
                    Name { text: key.get_ref().to_string(), place: place_of(key.span()) },
                    Rc::new(convert(value, source, shift)?),
                ))
            };
            Value::Table(table.iter().map(entry).collect::<Result<_>>()?)
        }
    };
    Ok(Node { value, place })
}

/// Turns Fortran's `1.5D+08` into `1.5e+08` wherever TOML's parser rejects it. Every offset is kept.
fn standard_exponents(text: &str) -> String {
    let (_, mut errors) = DeTable::parse_recoverable(text);
    errors.extend(DeValue::parse(text).err());
    let mut standard = text.to_string();
    let in_number = |c: char| c.is_ascii_digit() || "+-.dD".contains(c);
    let mut done = 0;
    let mut starts: Vec<usize> = errors.iter().filter_map(|error| Some(error.span()?.start)).collect();
    starts.sort_unstable();
    for at in starts {
        if at < done || !text.is_char_boundary(at) {
            continue;
        }
        let (start, end) =
            (text[..at].trim_end_matches(in_number).len(), text.len() - text[at..].trim_start_matches(in_number).len());
        let number = text[start..end].replace(['d', 'D'], "e");
        if number.parse::<f64>().is_ok() && !text[end..].trim_start().starts_with('=') {
            standard.replace_range(start..end, &number);
        }
        done = end;
    }
    standard
}

fn syntax_error(source: &Arc<Source>, cause: &toml::de::Error) -> Error {
    let span = cause.span().unwrap_or(0..0);
    let start = source.text.as_bytes()[..span.start.min(source.text.len())].iter().rposition(|&byte| byte == b'\n');
    let line = source.text[start.map_or(0, |start| start + 1)..].lines().next().unwrap_or("");
    let comma = line.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b',' && w[2].is_ascii_digit());
    let remedy = if comma && !line.contains('[') {
        "this looks like a decimal comma: write numbers with a point and no separators, as in 0.3"
    } else if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes (\"), not a word processor's curly ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "this line holds a no-break space or the like, as pasted text often does: type its spaces again"
    } else if line.starts_with("```") {
        "this line is a Markdown fence: remove it, and the one at the end"
    } else if line.contains('\\') {
        "write paths with forward slashes, or in single quotes"
    } else {
        "a deck is TOML: text needs quotes, a number needs digits on both sides of its point, and a key stands once"
    };
    Location { source: source.clone(), span }.error(cause.message()).remedy(remedy)
}
