//! Differential testing: each command goes to a collection and to a native key that mirrors it.

use std::collections::VecDeque;

use crate::{Arg, Args, Client, Reply, Route, args, show};

/// Commands that a failure report looks back on.
const HISTORY: usize = 12;

/// How much the order within a reply matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Exact,
    /// The elements may come in any order.
    Any,
    /// Names and values stay together, but the pairs may come in any order.
    AnyPairs,
}

/// A collection and its native twin, on one connection.
pub struct Twin {
    pub client: Client,
    pub key: Vec<u8>,
    pub native_key: Vec<u8>,
    pub route: Route,
    history: VecDeque<Args>,
}

impl Twin {
    pub fn new(client: Client, key: impl AsRef<[u8]>) -> Self {
        let key = key.as_ref().to_vec();
        Self {
            client,
            native_key: [b"native:", key.as_slice()].concat(),
            key,
            route: Route::Direct,
            history: VecDeque::new(),
        }
    }

    /// Sends `S<native> key rest…` and `<native> native_key rest…`, and returns the module's reply
    /// once it has proved equal to the server's.
    #[track_caller]
    pub fn check(&mut self, native: &str, rest: impl Arg) -> Reply {
        self.check_in(Order::Exact, native, rest)
    }

    #[track_caller]
    pub fn check_in(&mut self, order: Order, native: &str, rest: impl Arg) -> Reply {
        let (ours, theirs) = self.both(native, rest);
        let arrange = |reply: Reply| match order {
            Order::Exact => reply,
            Order::Any => reply.sorted(),
            Order::AnyPairs => reply.sorted_pairs(),
        };
        let (ours, theirs) = (arrange(ours), arrange(theirs));
        if ours != theirs {
            let history: Vec<_> = self.history.iter().map(|args| show(args)).collect();
            let history = history.join("\n  ");
            panic!("replies differ\nmodule: {ours:?}\nnative: {theirs:?}\nafter:\n  {history}");
        }
        ours
    }

    /// The module's reply and the server's, uncompared. Where the server's error names its command,
    /// the module's command takes its place.
    #[track_caller]
    pub fn both(&mut self, native: &str, rest: impl Arg) -> (Reply, Reply) {
        let command = args![format!("S{native}"), self.key, rest];
        let ours = self.route.call(&mut self.client, &command);
        let mut theirs = self.route.call(&mut self.client, args![native, self.native_key, rest]);
        if let Reply::Error(message) = &mut theirs {
            let name = native.to_lowercase();
            *message = message.replace(&format!("'{name}'"), &format!("'s{name}'"));
        }
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(command);
        (ours, theirs)
    }
}
