//! The ways in which a command can reach the server.

use crate::{Arg, Client, Reply, args, cmd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    /// Alone between `MULTI` and `EXEC`.
    Transaction,
    /// From a Lua script that reads the reply in this version of RESP.
    Script(u32),
}

impl Route {
    pub const ALL: [Self; 4] = [Self::Direct, Self::Transaction, Self::Script(2), Self::Script(3)];

    /// The command's reply, or the error with which a transaction refused to queue it.
    #[track_caller]
    pub fn call(self, client: &mut Client, command: impl Arg) -> Reply {
        match self {
            Self::Direct => client.call(command),
            Self::Transaction => {
                let mut replies = client.pipeline([args!["MULTI"], args![command], args!["EXEC"]]);
                match &replies[2] {
                    Reply::Array(results) => results[0].clone(),
                    _ => replies.swap_remove(1),
                }
            }
            Self::Script(resp) => {
                let script = format!("redis.setresp({resp}) return redis.pcall(unpack(ARGV))");
                cmd!(client, "EVAL", script, 0, command)
            }
        }
    }
}

impl Client {
    /// The replies to commands that run between `MULTI` and `EXEC`.
    #[track_caller]
    pub fn transaction(&mut self, commands: impl IntoIterator<Item = impl Arg>) -> Vec<Reply> {
        let mut all = vec![args!["MULTI"]];
        all.extend(commands.into_iter().map(|command| command.to_args()));
        all.push(args!["EXEC"]);
        let replies = self.pipeline(all);
        replies[replies.len() - 1].items().to_vec()
    }
}
