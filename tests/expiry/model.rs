//! On every server, random commands with deadlines, some of which pass, do what a plain map does.

use std::collections::BTreeMap;

use testkit::fastrand::Rng;
use testkit::{Args, Client, Reply, Server, any_bytes, args, cmd, show, wait_until};

use crate::clock::{FAR, fields, just_after_expiry};

/// A deadline that has passed.
const PAST: i64 = 1;

#[derive(Default)]
pub struct Model {
    entries: BTreeMap<Vec<u8>, (Vec<u8>, Option<i64>)>,
}

impl Model {
    fn value(&self, field: &[u8]) -> Reply {
        self.entries.get(field).map_or(Reply::Nil, |(value, _)| Reply::bulk(value))
    }

    /// The deadline, -1 without one, or -2 without the entry.
    fn deadline(&self, field: &[u8]) -> i64 {
        self.entries.get(field).map_or(-2, |(_, deadline)| deadline.unwrap_or(-1))
    }

    fn put(&mut self, field: &[u8], value: Vec<u8>, deadline: Option<i64>) {
        match deadline {
            Some(PAST) => self.entries.remove(field),
            _ => self.entries.insert(field.to_vec(), (value, deadline)),
        };
    }

    fn set_deadline(&mut self, field: &[u8], deadline: Option<i64>) {
        if let Some((value, _)) = self.entries.remove(field) {
            self.put(field, value, deadline);
        }
    }

    fn expire(&mut self, field: &[u8], deadline: i64, condition: Option<&str>) -> Reply {
        let allowed = match (self.deadline(field), condition) {
            (-2, _) => return Reply::Int(-2),
            (-1, condition) => !matches!(condition, Some("XX" | "GT")),
            (old, Some("GT")) => deadline > old,
            (old, Some("LT")) => deadline < old,
            (_, condition) => condition != Some("NX"),
        };
        if !allowed {
            return Reply::Int(0);
        }
        self.set_deadline(field, Some(deadline));
        Reply::Int(if deadline == PAST { 2 } else { 1 })
    }

    fn set_with_options(&mut self, rng: &mut Rng, names: &Args, deadline: i64) -> (Args, Reply) {
        let pairs: Vec<_> = names.iter().map(|name| (name, any_bytes(rng))).collect();
        let presence = [None, None, Some("FNX"), Some("FXX")][rng.usize(..4)];
        let option =
            [args![], args!["KEEPTTL"], args!["PXAT", deadline]][rng.usize(..5).min(2)].clone();
        let command = args!["SHSETEX", "o", presence, option, "FIELDS", pairs.len(), pairs];
        let exists = |name| self.entries.contains_key(name);
        let allowed = match presence {
            Some("FNX") => !names.iter().any(exists),
            Some(_) => names.iter().all(exists),
            None => true,
        };
        for (name, value) in pairs.into_iter().filter(|_| allowed) {
            let kept = Some(self.deadline(name)).filter(|&old| old > 0);
            self.put(name, value, [None, kept, Some(deadline)][option.len()]);
        }
        (command, Reply::Int(allowed.into()))
    }

    /// Picks a command on `names`, applies it, and returns it with the reply that it must get.
    fn step(&mut self, rng: &mut Rng, names: &Args) -> (Args, Reply) {
        let deadline = match rng.u32(..8) {
            0 => PAST,
            1 => FAR + (rng.i64(0..1 << 45) >> rng.u32(..45)),
            _ => FAR + rng.i64(0..4),
        };
        let mut each = |apply: &mut dyn FnMut(&mut Self, &[u8]) -> Reply| {
            Reply::Array(names.iter().map(|name| apply(self, name)).collect())
        };
        let read_then_set = |deadline| {
            move |model: &mut Self, name: &[u8]| {
                let value = model.value(name);
                model.set_deadline(name, deadline);
                value
            }
        };
        match rng.u32(..18) {
            0..3 => {
                let condition =
                    [None, Some("NX"), Some("XX"), Some("GT"), Some("LT")][rng.usize(..5)];
                let reply = each(&mut |model, name| model.expire(name, deadline, condition));
                (args!["SHPEXPIREAT", "o", deadline, condition, fields(names)], reply)
            }
            3 => {
                let reply = each(&mut |model, name| {
                    let code = model.deadline(name).min(1);
                    model.set_deadline(name, None);
                    Reply::Int(code)
                });
                (args!["SHPERSIST", "o", fields(names)], reply)
            }
            4 => {
                let reply = each(&mut read_then_set(Some(deadline)));
                (args!["SHGETEX", "o", "PXAT", deadline, fields(names)], reply)
            }
            5 => (args!["SHGETEX", "o", "PERSIST", fields(names)], each(&mut read_then_set(None))),
            6 => (args!["SHGETDEL", "o", fields(names)], each(&mut read_then_set(Some(PAST)))),
            7 => (args!["SHMGET", "o", names], each(&mut |model, name| model.value(name))),
            8 => {
                let reply = each(&mut |model, name| Reply::Int(model.deadline(name)));
                (args!["SHPEXPIRETIME", "o", fields(names)], reply)
            }
            9 => {
                let removed = names.iter().filter_map(|name| self.entries.remove(name)).count();
                (args!["SHDEL", "o", names], Reply::Int(removed as i64))
            }
            10 | 11 => {
                let value = any_bytes(rng);
                let old = self.entries.insert(names[0].clone(), (value.clone(), None));
                (args!["SHSET", "o", names[0], value], Reply::Int(old.is_none().into()))
            }
            _ => self.set_with_options(rng, names, deadline),
        }
    }

    /// Runs random commands on `o`. Every tenth meets entries that have just expired.
    pub fn drive(&mut self, client: &mut Client, seed: u64, pool: usize, steps: usize) {
        let mut rng = Rng::with_seed(0);
        let pool: Args = (0..pool).map(|_| any_bytes(&mut rng)).collect();
        rng.seed(seed);
        for step in 0..steps {
            let names: Args =
                (0..rng.usize(1..8)).map(|_| pool[rng.usize(..pool.len())].clone()).collect();
            let lapsed = &names[..if step % 10 == 9 { rng.usize(1..=names.len()) } else { 0 }];
            lapsed.iter().for_each(|name| self.set_deadline(name, Some(PAST)));
            let (command, expected) = self.step(&mut rng, &names);
            let reply = match lapsed {
                [] => client.call(&command),
                _ => just_after_expiry(client, "o", lapsed, [command.clone()]).remove(0),
            };
            let (command, lapsed) = (show(&command), show(lapsed));
            assert_eq!(reply, expected, "seed {seed}, step {step}: {command}, expired: {lapsed}");
        }
    }

    /// Checks every value and deadline, once all that has expired is reclaimed.
    #[track_caller]
    pub fn assert_held_by(&self, client: &mut Client) {
        wait_until("expired entries are reclaimed", || {
            client.run("SHLEN o").int() == self.entries.len() as i64
        });
        let values = self.entries.iter().map(|(field, (value, _))| (field.clone(), value.clone()));
        client.assert_entries("o", &values.collect());
        for field in self.entries.keys() {
            let reply = cmd!(client, "SHPEXPIRETIME", "o", fields(field));
            assert_eq!(reply, Reply::ints([self.deadline(field)]));
        }
    }
}

#[test]
fn random_sequences_match_the_model() {
    let server = Server::start();
    let mut client = server.client();
    for (seed, pool) in [(1, 3), (2, 40), (3, 2000)] {
        let mut model = Model::default();
        model.drive(&mut client, seed, pool, 3000);
        model.assert_held_by(&mut client);
        client.assert_compact();
        client.run("FLUSHALL");
    }
}

#[test]
fn random_sequences_match_the_model_under_tight_limits() {
    let limits = "hash-max-listpack-entries 8\nhash-max-listpack-value 16";
    let server = Server::builder().config(limits).start();
    let mut client = server.client();
    let mut model = Model::default();
    model.drive(&mut client, 4, 500, 3000);
    model.assert_held_by(&mut client);
    client.assert_compact();
}

#[test]
fn shset_clears_a_deadline_and_increments_keep_it() {
    let server = Server::start();
    let mut client = server.client();
    for field in ["7", "text", &"x".repeat(100)] {
        let writes = [("SHINCRBY", FAR), ("SHINCRBYFLOAT", FAR), ("SHSETNX", FAR), ("SHSET", -1)];
        for (write, deadline) in writes {
            cmd!(client, "SHSETEX", "o", "PXAT", FAR, "FIELDS", 1, field, 1).success();
            cmd!(client, write, "o", field, 1).success();
            let reply = cmd!(client, "SHPEXPIRETIME", "o", fields(field));
            assert_eq!(reply, Reply::ints([deadline]), "{write}");
        }
    }
}
