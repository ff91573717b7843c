//! A reply exactly as the server typed it, and the RESP2 and RESP3 parser that reads one.

use std::fmt;
use std::io::{self, BufRead};

/// One reply. Two replies are equal only if their wire types are, so `Simple("OK")` differs from
/// `Bulk("OK")`, and each of the three kinds of nothing from the others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reply {
    Simple(String),
    Error(String),
    Int(i64),
    Bulk(Vec<u8>),
    /// RESP2's `$-1`, and RESP3's only null.
    Nil,
    /// RESP2's `*-1`.
    NilArray,
    Array(Vec<Reply>),
    Map(Vec<(Reply, Reply)>),
    Set(Vec<Reply>),
    /// The digits as they were sent.
    Double(String),
    Bool(bool),
    BigNumber(String),
    /// The text without its format prefix.
    Verbatim(Vec<u8>),
    Push(Vec<Reply>),
}

impl Reply {
    pub fn ok() -> Self {
        Self::simple("OK")
    }

    pub fn simple(text: &str) -> Self {
        Self::Simple(text.to_owned())
    }

    pub fn bulk(bytes: impl AsRef<[u8]>) -> Self {
        Self::Bulk(bytes.as_ref().to_vec())
    }

    pub fn bulks(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::Array(items.into_iter().map(Self::bulk).collect())
    }

    pub fn ints(items: impl IntoIterator<Item = i64>) -> Self {
        Self::Array(items.into_iter().map(Self::Int).collect())
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::NilArray)
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }

    /// Passes on any reply but an error.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(!self.is_error(), "expected success, got {self:?}");
        self
    }

    #[track_caller]
    pub fn error(&self) -> &str {
        match self {
            Self::Error(message) => message,
            other => panic!("expected an error, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn assert_error(&self, part: &str) {
        let found = self.error().contains(part);
        assert!(found, "expected an error with {part:?}, got {self:?}");
    }

    #[track_caller]
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(number) => *number,
            other => panic!("expected an integer, got {other:?}"),
        }
    }

    /// The content of any kind of string, or the digits of a double.
    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bulk(bytes) | Self::Verbatim(bytes) => bytes,
            Self::Simple(text) | Self::Double(text) | Self::BigNumber(text) => text.as_bytes(),
            other => panic!("expected a string, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    /// An integer, a double, or a string that spells one.
    #[track_caller]
    pub fn float(&self) -> f64 {
        match self {
            Self::Int(number) => *number as f64,
            other => other.text().parse().expect("a number"),
        }
    }

    /// The elements of an array, a set or a push.
    #[track_caller]
    pub fn items(&self) -> &[Reply] {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Push(items) => items,
            other => panic!("expected a list, got {other:?}"),
        }
    }

    /// The elements of a list of strings.
    #[track_caller]
    pub fn strings(&self) -> Vec<Vec<u8>> {
        let items = self.items().iter();
        items.map(|item| item.bytes().to_vec()).collect()
    }

    /// The entries of a map, of a flat list of names and values, or of a list of two-element lists.
    #[track_caller]
    pub fn pairs(&self) -> Vec<(Reply, Reply)> {
        if let Self::Map(pairs) = self {
            return pairs.clone();
        }
        let pair = |items: &[Reply]| match items {
            [name, value] => (name.clone(), value.clone()),
            _ => panic!("expected pairs, got {self:?}"),
        };
        match self.items() {
            nested @ [Self::Array(_), ..] => nested.iter().map(|item| pair(item.items())).collect(),
            flat => flat.chunks(2).map(pair).collect(),
        }
    }

    /// The value under `name` in [`Self::pairs`].
    #[track_caller]
    pub fn get(&self, name: &str) -> Reply {
        let mut pairs = self.pairs().into_iter();
        match pairs.find(|(key, _)| key.bytes() == name.as_bytes()) {
            Some((_, value)) => value,
            None => panic!("no {name:?} in {self:?}"),
        }
    }

    /// The same reply with its top-level elements in order.
    pub fn sorted(mut self) -> Self {
        match &mut self {
            Self::Array(items) | Self::Set(items) => items.sort(),
            Self::Map(pairs) => pairs.sort(),
            _ => {}
        }
        self
    }

    /// Like [`Self::sorted`], but a flat list of names and values is sorted two at a time.
    pub fn sorted_pairs(mut self) -> Self {
        if let Self::Array(items) = &mut self
            && !matches!(items.first(), Some(Self::Array(_)))
        {
            items.as_chunks_mut::<2>().0.sort();
            return self;
        }
        self.sorted()
    }

    pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        let Some([kind, rest @ ..]) = line.strip_suffix(b"\r\n") else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let malformed = || io::Error::other(format!("malformed reply: {}", line.escape_ascii()));
        let text = String::from_utf8_lossy(rest);
        let length = || text.parse::<usize>().map_err(|_| malformed());
        Ok(match kind {
            b'+' => Self::Simple(text.into_owned()),
            b'-' => Self::Error(text.into_owned()),
            b':' => Self::Int(text.parse().map_err(|_| malformed())?),
            b',' => Self::Double(text.into_owned()),
            b'(' => Self::BigNumber(text.into_owned()),
            b'#' => Self::Bool(text == "t"),
            b'_' => Self::Nil,
            b'$' if text == "-1" => Self::Nil,
            b'*' if text == "-1" => Self::NilArray,
            b'$' => Self::Bulk(read_blob(input, length()?)?),
            b'=' => Self::Verbatim(read_blob(input, length()?)?.split_off("txt:".len())),
            b'*' => Self::Array(read_list(input, length()?)?),
            b'~' => Self::Set(read_list(input, length()?)?),
            b'>' => Self::Push(read_list(input, length()?)?),
            b'%' => Self::Map(
                (0..length()?)
                    .map(|_| Ok((Self::read(input)?, Self::read(input)?)))
                    .collect::<io::Result<_>>()?,
            ),
            _ => return Err(malformed()),
        })
    }
}

fn read_blob(input: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length + 2];
    input.read_exact(&mut bytes)?;
    bytes.truncate(length);
    Ok(bytes)
}

fn read_list(input: &mut impl BufRead, length: usize) -> io::Result<Vec<Reply>> {
    (0..length).map(|_| Reply::read(input)).collect()
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Simple(text) => write!(f, "+{text}"),
            Self::Error(message) => write!(f, "(error) {message}"),
            Self::Int(number) => write!(f, "{number}"),
            Self::Bulk(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::Nil => write!(f, "(nil)"),
            Self::NilArray => write!(f, "(nil array)"),
            Self::Array(items) => write!(f, "{items:?}"),
            Self::Map(pairs) => {
                let entries = pairs.iter().map(|(name, value)| (name, value));
                f.debug_map().entries(entries).finish()
            }
            Self::Set(items) => write!(f, "(set) {items:?}"),
            Self::Double(digits) => write!(f, "(double) {digits}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::BigNumber(digits) => write!(f, "(big number) {digits}"),
            Self::Verbatim(bytes) => write!(f, "(verbatim) \"{}\"", bytes.escape_ascii()),
            Self::Push(items) => write!(f, "(push) {items:?}"),
        }
    }
}
