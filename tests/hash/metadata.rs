//! The server knows each command well enough to route it, check it and give hints for it.

use testkit::{Client, Reply, Server, cmd};

/// The native commands that have a counterpart with an `S` in front.
const COUNTERPARTS: &str = "hset hsetnx hget hmget hdel hexists hlen hstrlen hincrby hincrbyfloat \
    hscan hgetall hkeys hvals hrandfield hexpire hpexpire hexpireat hpexpireat httl hpttl \
    hexpiretime hpexpiretime hpersist hsetex hgetex hgetdel";

/// The commands that work on a node, not on a key.
const KEYLESS: [&str; 2] = ["shgc", "shestimate"];

fn module_commands(client: &mut Client) -> Vec<String> {
    let names = client.run("COMMAND LIST FILTERBY MODULE shardhash");
    let names: Vec<_> = names.items().iter().map(Reply::text).collect();
    assert!(names.len() >= 17, "only {names:?}");
    names.iter().map(|name| name.to_lowercase()).collect()
}

fn info(client: &mut Client, name: &str) -> Reply {
    cmd!(client, "COMMAND", "INFO", name).items()[0].clone()
}

#[test]
fn command_docs_describe_every_command() {
    let server = Server::start();
    let mut client = server.client();
    for name in module_commands(&mut client) {
        println!("{name}");
        let docs = cmd!(client, "COMMAND", "DOCS", name).items()[1].clone();
        for part in ["summary", "since", "complexity"] {
            assert!(!docs.get(part).text().is_empty());
        }
        if !KEYLESS.contains(&name.as_str()) {
            let first = docs.get("arguments").items()[0].clone();
            assert_eq!(first.get("type").text(), "key");
            assert_eq!(first.get("key_spec_index").int(), 0);
        }
    }
}

#[test]
fn the_first_argument_is_the_one_key_of_every_command() {
    let server = Server::start();
    let mut client = server.client();
    let mut names = module_commands(&mut client);
    names.retain(|name| !KEYLESS.contains(&name.as_str()));
    for name in names {
        let info = info(&mut client, &name);
        assert_eq!(info.items()[3..6], *Reply::ints([1, 1, 1]).items(), "{name}");
        assert_eq!(info.items()[8].items().len(), 1, "{name} has one key spec");
        let rest = vec!["1"; info.items()[1].int().unsigned_abs() as usize - 2];
        let keys = cmd!(client, "COMMAND", "GETKEYS", name, "the-key", rest);
        assert_eq!(keys, Reply::bulks(["the-key"]), "{name}");
    }
}

#[test]
fn arity_and_flags_are_those_of_the_native_command() {
    let server = Server::start();
    let mut client = server.client();
    for native in COUNTERPARTS.split_whitespace() {
        let (ours, theirs) = (info(&mut client, &format!("s{native}")), info(&mut client, native));
        assert!(!ours.is_nil(), "s{native} is missing");
        // Servers before Redis 8 lack some of these commands, or declare them differently.
        let version = client.version();
        let has_deadlines = version.at_least(8, 8) && !version.is_valkey();
        if !has_deadlines && (theirs.is_nil() || native.contains("ex") && native != "hexists") {
            println!("{version} has no {native} like that of Redis 8.8 to compare with");
            continue;
        }
        assert_eq!(ours.items()[1], theirs.items()[1], "arity of s{native}");
        let has = |info: &Reply, flag| info.items()[2].items().contains(&Reply::simple(flag));
        for flag in ["write", "readonly"] {
            assert_eq!(has(&ours, flag), has(&theirs, flag), "{flag} of s{native}");
        }
        if has(&theirs, "denyoom") {
            assert!(has(&ours, "denyoom"), "s{native} runs when memory is full");
        }
    }
}

#[test]
fn module_list_shows_the_version_of_the_crate() {
    let server = Server::start();
    let modules = server.client().run("MODULE LIST");
    let mut modules = modules.items().iter();
    let ours = modules.find(|module| module.get("name").text() == "shardhash");
    let parts = env!("CARGO_PKG_VERSION").split('.');
    let version = parts.fold(0, |number, part| number * 100 + part.parse::<i64>().unwrap());
    assert_eq!(ours.expect("the module is listed").get("ver").int(), version);
}
