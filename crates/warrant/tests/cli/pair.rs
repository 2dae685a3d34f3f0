//! Two machines that a run can move between.

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Server, Stage, answer, calls, http, says};

/// Two machines that are peers. Their agent notes something, reserves, and pays once a human allows it.
pub struct Pair {
    pub here: Stage,
    pub there: Stage,
}

impl Pair {
    pub fn new() -> Self {
        let server = Server::new(|request| match (request.is_chat(), request.turn()) {
            (false, _) => http(200, &request.path),
            (_, 0) => calls(&[
                ("reserve", json!({})),
                ("memory_write", json!({"key": "log", "text": "lasting"})),
                ("memory_write", json!({"key": "pad", "text": "passing"})),
            ]),
            (_, 1) => calls(&[("pay", json!({"sum": 9_007_199_254_740_993_u64}))]),
            (_, 2) => calls(&[
                ("memory_read", json!({"key": "log"})),
                ("memory_read", json!({"key": "pad"})),
            ]),
            _ => says(request.said("tool").join("|")),
        });
        let [here, there] = [(); 2].map(|()| Stage::at(server.clone()));
        let memory = json!([{"scope": "user", "key": "log", "content": ""}, {"scope": "session", "key": "pad", "content": ""}]);
        for stage in [&here, &there] {
            let compliance = json!({"audit_log": true, "human_in_the_loop": {"enabled": true}});
            stage.agent("a", json!({"tools": [server.tool("/reserve"), server.tool("/pay")], "memory": memory, "compliance": compliance}));
        }
        let pair = Self { here, there };
        pair.introduce("");
        pair
    }

    /// `more` is what else `here` knows of `there`.
    pub fn introduce(&self, more: &str) {
        let peer = |name: &str, stage: &Stage| {
            format!("[peers.{name}]\nkey = \"{}\"\n", stage.text(&["agent", "key"]).trim())
        };
        self.here.settings(&(peer("there", &self.there) + more));
        self.there.settings(&peer("here", &self.here));
    }

    /// Checks that a run has finished with all that it had, and has done each thing once.
    #[track_caller]
    pub fn assert_done_once(&self, done: &Value) {
        ["/reserve", "/pay", "lasting", "passing"]
            .iter()
            .for_each(|part| assert_has(answer(done), part));
        let server = &self.here.server;
        assert_eq!(
            [server.got("/reserve").len(), server.got("/pay").len(), server.chats().len()],
            [1, 1, 4]
        );
        assert_has(&server.got("/pay")[0].body, "9007199254740993");
        let pending = [&self.here, &self.there]
            .map(|one| one.json(&["list", "request", "--standing", "pending"]));
        assert_eq!(pending, [json!([]), json!([])]);
    }
}
