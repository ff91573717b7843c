//! The server's glob patterns, over bytes, with its handling of malformed ones.

use std::ffi::c_char;

/// Takes time in the product of the two lengths at worst.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    if text.is_empty() {
        return matches!(pattern, b"" | b"*");
    }
    // Where to go on if the last star must swallow one more byte.
    let mut retry = None;
    while let Some((&byte, rest)) = text.split_first() {
        if let [b'*', after @ ..] = pattern {
            (pattern, retry) = (after, Some((after, rest)));
        } else if let Some(after) = match_one(pattern, byte) {
            (pattern, text) = (after, rest);
        } else if let Some(from) = retry {
            (pattern, text) = from;
            retry = Some((pattern, text.get(1..).unwrap_or_default()));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [] => None,
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => match_class(class, byte, false),
        [b'[', class @ ..] => match_class(class, byte, true),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
    }
}

fn match_class(mut class: &[u8], byte: u8, wanted: bool) -> Option<&[u8]> {
    let mut found = false;
    loop {
        let (low, high, rest) = match class {
            [] => return (found == wanted).then_some(class),
            [b'\\', literal, rest @ ..] => (*literal, *literal, rest),
            [b']', rest @ ..] => return (found == wanted).then_some(rest),
            [low, b'-', high, rest @ ..] => (*low, *high, rest),
            [literal, rest @ ..] => (*literal, *literal, rest),
        };
        // The server compares C characters, which are signed on some machines.
        let [low, high, byte] = [low, high, byte].map(|byte| byte as c_char);
        found |= (low.min(high)..=low.max(high)).contains(&byte);
        class = rest;
    }
}
