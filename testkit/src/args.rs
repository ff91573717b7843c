//! Turns text, bytes, numbers and lists of them into the byte arguments of a command.

/// A command: its name, then its arguments.
pub type Args = Vec<Vec<u8>>;

/// Builds [`Args`] from values of mixed types. Lists, tuples and options are spliced in.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => {{
        let mut args = $crate::Args::new();
        $($crate::Arg::append_to(&$arg, &mut args);)*
        args
    }};
}

/// Sends one command and returns its reply: `cmd!(client, "SHSET", key, 123, b"\xff")`.
#[macro_export]
macro_rules! cmd {
    ($client:expr, $($arg:expr),+ $(,)?) => {{
        let args = $crate::args![$($arg),+];
        $client.call(args)
    }};
}

/// A value that stands for zero or more arguments.
pub trait Arg {
    fn append_to(&self, args: &mut Args);

    fn to_args(&self) -> Args {
        let mut args = Args::new();
        self.append_to(&mut args);
        args
    }
}

/// A command as one readable line, with long arguments cut short.
pub fn show(args: &[Vec<u8>]) -> String {
    const LONGEST: usize = 100;
    let shown = args.iter().map(|arg| match arg.get(..LONGEST) {
        Some(start) => format!("\"{}\"…({} bytes)", start.escape_ascii(), arg.len()),
        None => format!("\"{}\"", arg.escape_ascii()),
    });
    shown.collect::<Vec<_>>().join(" ")
}

impl Arg for [u8] {
    fn append_to(&self, args: &mut Args) {
        args.push(self.to_vec());
    }
}

impl<T: Arg> Arg for [T] {
    fn append_to(&self, args: &mut Args) {
        self.iter().for_each(|item| item.append_to(args));
    }
}

impl Arg for Vec<u8> {
    fn append_to(&self, args: &mut Args) {
        self.as_slice().append_to(args);
    }
}

impl<T: Arg> Arg for Vec<T> {
    fn append_to(&self, args: &mut Args) {
        self.as_slice().append_to(args);
    }
}

impl<const N: usize> Arg for [u8; N] {
    fn append_to(&self, args: &mut Args) {
        self.as_slice().append_to(args);
    }
}

impl<T: Arg, const N: usize> Arg for [T; N] {
    fn append_to(&self, args: &mut Args) {
        self.as_slice().append_to(args);
    }
}

impl<T: Arg + ?Sized> Arg for &T {
    fn append_to(&self, args: &mut Args) {
        (**self).append_to(args);
    }
}

impl<T: Arg> Arg for Option<T> {
    fn append_to(&self, args: &mut Args) {
        self.as_slice().append_to(args);
    }
}

impl Arg for () {
    fn append_to(&self, _: &mut Args) {}
}

impl<A: Arg, B: Arg> Arg for (A, B) {
    fn append_to(&self, args: &mut Args) {
        self.0.append_to(args);
        self.1.append_to(args);
    }
}

macro_rules! displayed_args {
    ($($type:ty),*) => {$(
        impl Arg for $type {
            fn append_to(&self, args: &mut Args) {
                args.push(self.to_string().into_bytes());
            }
        }
    )*};
}

displayed_args!(str, String, i32, i64, i128, isize, u16, u32, u64, u128, usize, f64);
