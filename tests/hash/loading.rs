//! The module loads on every supported server, from the config or at run time, and on no older one.

use std::env;

use testkit::{Reply, Server, cmd, module_path, wait_until};

use crate::data::{mixed, store};

#[test]
fn module_load_works_on_a_running_server() {
    let server = Server::builder().without_module().config("hash-max-listpack-entries 64").start();
    let mut client = server.client();
    client.run("SHGET o 1").assert_error("unknown command");
    let path = module_path().display().to_string();
    assert_eq!(cmd!(client, "MODULE", "LOAD", path), Reply::ok());

    let model = mixed(5000, 1);
    store(&mut client, "o", &model);
    client.assert_compact();
    cmd!(client, "MODULE", "LOAD", path).assert_error("ERR");
    client.run("MODULE UNLOAD shardhash").assert_error("ERR");
    client.assert_entries("o", &model);
    client.run("DEL o");
    wait_until("no shard is left", || client.run("DBSIZE").int() == 0);
}

#[test]
fn module_loadex_takes_settings() {
    let server = Server::builder().without_module().start();
    let mut client = server.client();
    let path = module_path().display().to_string();
    cmd!(client, "MODULE", "LOADEX", path, "CONFIG", "shardhash.shard-bytes", 4096).success();
    let settings = client.run("CONFIG GET shardhash.shard-bytes");
    assert_eq!(settings.get("shardhash.shard-bytes").text(), "4096");
}

#[test]
fn a_server_before_7_0_refuses_the_module_and_logs_why() {
    let Some(binary) = env::var_os("SHARDHASH_OLD_SERVER") else {
        return eprintln!("not checked: SHARDHASH_OLD_SERVER does not name a Redis 6 binary");
    };
    let old = Server::builder().binary(binary).bare();
    let log = old.clone().try_start().err().expect("a refusal");
    assert!(log.contains("Redis 7.0"), "{log}");
    assert!(!log.contains("BUG REPORT") && !log.contains("panicked"), "{log}");

    let server = old.without_module().start();
    let mut client = server.client();
    cmd!(client, "MODULE", "LOAD", module_path().display().to_string()).assert_error("ERR");
    assert_eq!(client.run("SET still serving"), Reply::ok());
    assert!(server.log().contains("Redis 7.0"));
}
