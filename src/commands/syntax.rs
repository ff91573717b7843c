//! Turns a command's syntax line into the arguments of `COMMAND DOCS`.
//!
//! `WORD` is a keyword, and `WORD name` an argument behind one. `[a b]` is optional, `<a b>` is
//! a group, `|` parts the choices inside either, and `...` repeats what it follows.

use std::iter::Peekable;

use crate::server::{Argument, ArgumentKind};

pub fn parse(syntax: &'static str) -> Vec<Argument> {
    let words = syntax.split_inclusive(['[', '<', ' ']).flat_map(|word| {
        let word = word.trim_end();
        let (bare, closers) = word.split_at(word.find([']', '>']).unwrap_or(word.len()));
        std::iter::once(bare).chain(closers.split_inclusive([']', '>']))
    });
    sequence(&mut words.filter(|word| !word.is_empty()).peekable())
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_lowercase())
}

fn sequence(words: &mut Peekable<impl Iterator<Item = &'static str>>) -> Vec<Argument> {
    let mut arguments = Vec::new();
    while let Some(word) = words.next_if(|word| !["|", "]", ">"].contains(word)) {
        let mut argument = match word {
            "[" | "<" => Argument { optional: word == "[", ..group(words) },
            name if is_name(name) => leaf(name, kind_of(name), None),
            token => match words.next_if(|word| is_name(word)) {
                Some(name) => leaf(name, kind_of(name), Some(token)),
                None => leaf(token, ArgumentKind::Token, Some(token)),
            },
        };
        argument.multiple |= words.next_if_eq(&"...").is_some();
        arguments.push(argument);
    }
    arguments
}

/// Parses up to and including the closing bracket.
fn group(words: &mut Peekable<impl Iterator<Item = &'static str>>) -> Argument {
    let mut choices = vec![join(ArgumentKind::Block, sequence(words))];
    while words.next() == Some("|") {
        choices.push(join(ArgumentKind::Block, sequence(words)));
    }
    join(ArgumentKind::OneOf, choices)
}

fn join(kind: ArgumentKind, parts: Vec<Argument>) -> Argument {
    match <[_; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => {
            let name = parts.iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join("-");
            Argument { parts, ..leaf(&name, kind, None) }
        }
    }
}

fn leaf(name: &str, kind: ArgumentKind, token: Option<&'static str>) -> Argument {
    Argument {
        name: name.to_lowercase(),
        kind,
        token,
        optional: false,
        multiple: false,
        parts: Vec::new(),
    }
}

fn kind_of(name: &str) -> ArgumentKind {
    match name {
        "key" => ArgumentKind::Key,
        "pattern" => ArgumentKind::Pattern,
        "score" | "amount" => ArgumentKind::Double,
        "unix-time-seconds" | "unix-time-milliseconds" => ArgumentKind::UnixTime,
        "count" | "cursor" | "increment" | "numfields" | "offset" | "seconds" | "milliseconds" => {
            ArgumentKind::Integer
        }
        _ => ArgumentKind::String,
    }
}
