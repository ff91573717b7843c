//! The ends of a range by score or by member, as commands spell them.

/// A place between two members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut<'a> {
    Start,
    End,
    /// Before every member with this score, or after every one.
    Score {
        score: f64,
        after: bool,
    },
    /// Before this member or after it. Meant for sets whose members are in the order of their bytes.
    Member {
        member: &'a [u8],
        after: bool,
    },
}

/// Which end of a range an argument gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Min,
    Max,
}

impl<'a> Cut<'a> {
    /// Reads `1.5` or `(1.5`. `number` parses the part after the parenthesis.
    pub fn by_score(
        text: &[u8],
        side: Side,
        number: impl FnOnce(&[u8]) -> Option<f64>,
    ) -> Option<Self> {
        let exclusive = text.strip_prefix(b"(");
        let score = number(exclusive.unwrap_or(text)).filter(|score| !score.is_nan())?;
        let after = exclusive.is_some() == (side == Side::Min);
        Some(Self::Score { score, after })
    }

    /// Reads `-`, `+`, `[member` or `(member`. The server ignores what follows a NUL after a sign.
    pub fn by_member(text: &'a [u8], side: Side) -> Option<Self> {
        match text {
            [b'-'] | [b'-', 0, ..] => Some(Self::Start),
            [b'+'] | [b'+', 0, ..] => Some(Self::End),
            [bracket @ (b'[' | b'('), member @ ..] => {
                let after = (*bracket == b'(') == (side == Side::Min);
                Some(Self::Member { member, after })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusive_end_cuts_on_the_inner_side() {
        let number = |text: &[u8]| str::from_utf8(text).ok()?.parse().ok();
        for (open, side, after) in [
            (false, Side::Min, false),
            (true, Side::Min, true),
            (false, Side::Max, true),
            (true, Side::Max, false),
        ] {
            let (score, member) = if open { ("(2", "(a") } else { ("2", "[a") };
            let by_score = Cut::by_score(score.as_bytes(), side, number);
            assert_eq!(by_score, Some(Cut::Score { score: 2.0, after }));
            let by_member = Cut::by_member(member.as_bytes(), side);
            assert_eq!(by_member, Some(Cut::Member { member: b"a", after }));
        }
        for bad in ["nan", "((1", "[1"] {
            assert_eq!(Cut::by_score(bad.as_bytes(), Side::Min, number), None);
        }
        for bad in ["", "a", "+a", "--"] {
            assert_eq!(Cut::by_member(bad.as_bytes(), Side::Min), None);
        }
    }
}
