//! A client of `banister mcp`, which speaks to it line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Outcome, Project};

pub struct McpClient {
    pub child: Child,
    lines: Receiver<String>,
}

impl McpClient {
    pub fn open(project: &Project, args: &[&str]) -> Self {
        let mut command = project.command(&[&["mcp"], args].concat());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut client = Self { child, lines };
        let about = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": "test", "version": "1" },
        });
        let hello = client.ask("initialize", about);
        assert_eq!(hello["result"]["capabilities"], json!({ "tools": { "listChanged": true } }));
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Every line on stdout must be a message.
    pub fn receive(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(240)).unwrap()).unwrap()
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = rand::random::<u32>();
        self.send(json!({ "id": id, "method": method, "params": params }));
        let answer = self.receive();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    pub fn tools(&mut self) -> Vec<String> {
        let listed = self.ask("tools/list", json!({}));
        let tools = listed["result"]["tools"].as_array().unwrap();
        tools.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// A call of the misfit's tool.
    pub fn act(&mut self, deed: &str, argument: impl Into<Value>) -> Result<String, String> {
        let arguments = json!({ "do": deed, "arg": argument.into() });
        let answer = self.ask("tools/call", json!({ "name": "act", "arguments": arguments }));
        let text = answer["result"]["content"][0]["text"].as_str().expect("a result").into();
        if answer["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub fn close(self) -> Outcome {
        Outcome::from(self.child.wait_with_output().unwrap()).exits(0)
    }
}
