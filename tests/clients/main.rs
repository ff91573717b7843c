//! The examples of docs/clients.md work as they are printed, on a server and in a cluster.
//!
//! `make test-clients` installs the client packages and runs this.

use std::path::Path;
use std::process::Command;

use testkit::{Cluster, Reply, Server, code_blocks};

/// The ports that the examples use.
const SERVER_PORT: &str = "6379";
const CLUSTER_PORT: &str = "7000";

/// Runs each of the `count` examples in `language` as the last argument of `interpreter`.
fn run_examples(language: &str, count: usize, interpreter: &[&str]) {
    let packages = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/clients");
    assert!(packages.exists(), "run `make test-clients`");
    let server = Server::start();
    let cluster = Cluster::start(3);
    // The examples enter the cluster at a node that does not hold their key.
    let entrance = &cluster.nodes[(cluster.owner(cluster.slot("object")) + 1) % 3];

    let examples = code_blocks("docs/clients.md", language);
    assert_eq!(examples.len(), count);
    for example in examples {
        let (printed, node, mut holder) = match example.contains(CLUSTER_PORT) {
            true => (CLUSTER_PORT, entrance, cluster.client_for("object")),
            false => (SERVER_PORT, &server, server.client()),
        };
        assert!(example.contains(printed), "no port in:\n{example}");
        let code = example
            .replace(printed, &node.port().to_string())
            .replace("redis-cli", &format!("'{}'", server.cli_path().display()));
        let output = Command::new(interpreter[0])
            .args(&interpreter[1..])
            .arg(code)
            .current_dir(&packages)
            .env("PYTHONPATH", packages.join("python"))
            .output()
            .expect("the interpreter runs");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{example}\n{errors}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), "val\n", "{example}");
        assert_eq!(holder.run("SHGETALL object"), Reply::bulks(["123", "val"]));
        holder.run("DEL object");
    }
}

#[test]
fn the_redis_cli_examples_work() {
    run_examples("sh", 2, &["sh", "-ec"]);
}

#[test]
fn the_redis_py_examples_work() {
    run_examples("python", 2, &["python3", "-c"]);
}

#[test]
fn the_node_redis_and_ioredis_examples_work() {
    run_examples("js", 4, &["node", "--input-type=module", "--eval"]);
}
