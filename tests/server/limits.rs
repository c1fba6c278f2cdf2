//! The server under strain: caps, slow and vanishing clients, draining, many streams, and replicas.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use banister::block_on;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::support::{CHAT, Project, Reply, Response, Serving, TextChecks, say};

fn project(server: &str) -> Project {
    Project::new(&format!(
        "agents.front = {{}}\n[server]\nexpose = [\"front\", \"default\"]\n{server}"
    ))
}

fn body(model: &str, stream: bool) -> Value {
    json!({ "model": model, "stream": stream, "messages": [{ "role": "user", "content": "hi" }] })
}

fn connect(server: &Serving, bytes: &str) -> TcpStream {
    let mut client = TcpStream::connect(&server.address).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    client.write_all(bytes.as_bytes()).unwrap();
    client
}

fn head(length: usize) -> String {
    format!(
        "POST {CHAT} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
    )
}

fn send(server: &Serving, body: Value) -> TcpStream {
    connect(server, &format!("{}{body}", head(body.to_string().len())))
}

/// Waits for the other side to close the connection.
fn rest(mut connection: TcpStream) -> String {
    let mut text = String::new();
    connection.read_to_string(&mut text).unwrap();
    text
}

/// On a connection of its own, since a pooled one could reach `client_timeout` just as it is used.
fn in_flight(server: &Serving, requests: usize) -> bool {
    let scrape = "GET /metrics HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n";
    rest(connect(server, scrape)).contains(&format!("banister_requests_in_flight {requests}\n"))
}

#[test]
fn bodies_are_capped_in_size_and_depth() {
    let project = project(r#"max_body = "64KiB""#);
    let server = project.serve();
    let post =
        |body: reqwest::Body| Response::to(server.client().post(server.url(CHAT)).body(body));

    let mut status = [0; 12];
    connect(&server, &head(1 << 30)).read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    post(" ".repeat(4 << 20).into()).is(413).has("max_body");
    let pieces = stream::repeat_with(|| Ok::<_, std::io::Error>(" ".repeat(1024))).take(65);
    post(reqwest::Body::wrap_stream(pieces)).is(413);
    post("[".repeat(60_000).into()).is(400).has("recursion limit");
    post(r#""private""#.into()).is(400).lacks("private");
    post(b"{\"model\": \"\xff\"}".to_vec().into()).is(400).has("not valid JSON");
}

#[test]
fn a_body_of_very_many_values_is_not_parsed() {
    let project = project("").replies([say("Fine.")]);
    let server = project.serve();
    server.post(CHAT, json!({ "numbers": vec![0; 300_000] })).is(413).has("JSON values");
    server.chat("default", &format!("\"{}", "0,".repeat(300_000))).is(200);
}

#[test]
fn requests_beyond_the_cap_are_turned_away() {
    let project =
        project("max_concurrent = 2").replies([say("").hanging(), say("").hanging(), say("Hi.")]);
    let server = project.serve();
    let held = [true, false].map(|stream| send(&server, body("default", stream)));
    project.server.wait_until(|model| model.requests("main").len() == 2);

    assert_eq!(server.chat("front", "hi").is(429).headers["retry-after"], "1");
    server.get("/healthz").is(200);
    drop(held);
    server.wait_until(|server| in_flight(server, 0));
    server.chat("front", "hi").is(200);
}

#[test]
fn slow_clients_time_out() {
    let delta = json!({ "choices": [{ "delta": { "content": "x".repeat(1 << 20) } }] });
    let flood = Reply::raw(
        200,
        &[("content-type", "text/event-stream")],
        format!("data: {delta}\n\n").repeat(32),
    );
    let project = project(r#"client_timeout = "2s""#).replies([flood]);
    let server = project.serve();
    let clients =
        ["", "POST /v1/check HTTP/1.1\r\nhos", &head(10)].map(|start| connect(&server, start));
    let deaf = send(&server, body("default", true));

    let [silent, _, without_body] = clients.map(rest);
    assert_eq!(silent, "");
    without_body.has("408");
    project.server.wait_until(|model| model.requests("main").len() == 1);
    server.wait_until(|server| in_flight(server, 0));
    drop(deaf);
}

#[test]
fn a_client_that_hangs_up_cancels_the_models_call() {
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "agents.front = {{}}\nserver.expose = [\"front\", \"default\"]\n\
         models.default = {{ api = \"openai-chat\", name = \"m\", base_url = \"http://{}\" }}",
        model.local_addr().unwrap()
    );
    let project = Project::empty().file("banister.toml", &config);
    let server = project.serve();
    for name in ["front", "default"] {
        for (stream, has_begun) in [(false, false), (true, false), (true, true)] {
            let mut client = send(&server, body(name, stream));
            let (mut call, _) = model.accept().unwrap();
            call.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
            call.read_exact(&mut [0]).unwrap();
            if has_begun {
                let event = json!({ "choices": [{ "delta": { "content": "Well" } }] });
                write!(
                    call,
                    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {event}\n\n"
                )
                .unwrap();
                client.read_exact(&mut [0]).unwrap();
            }
            drop(client);
            rest(call).has("messages");
        }
    }
}

#[test]
#[cfg(unix)]
fn sigterm_lets_requests_finish() {
    let project = project(r#"drain_timeout = "2m""#).replies([say("Finished.")]);
    let mut server = project.serve();
    let request = body("front", false).to_string();
    let mut client = connect(&server, &head(request.len()));
    server.wait_until(|server| in_flight(server, 1));

    server.signal("TERM");
    server.wait_until(|server| server.log().contains("stopping"));
    client.write_all(request.as_bytes()).unwrap();
    rest(client).has("Finished.");
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
#[cfg(unix)]
fn draining_has_an_end() {
    let project = project(r#"drain_timeout = "50ms""#).replies([say("").hanging()]);
    let mut server = project.serve();
    let _client = send(&server, body("front", true));
    project.server.wait_until(|model| model.requests("main").len() == 1);
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
}

/// With `--nocapture` this prints the server's memory.
#[test]
#[cfg(target_os = "linux")]
fn two_thousand_streams_are_held() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const STREAMS: usize = 2000;
    let config = r#"
        guardrails = { input = ["secrets"], output = ["secrets", "pii"] }
        agents.front = {}
        server.expose = ["front", "default"]"#;
    let text = "Hello there. This is the start of an answer, and the model is slow to go on. ";
    let project = Project::new(config).replies([say(&text.repeat(2)).hanging()]);
    let server = project.serve();
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let idle = server.memory("VmRSS");

    let open = async |number: usize| {
        let model = ["front", "default"][number % 2];
        let mut response = server.request(CHAT, &body(model, true)).send().await.unwrap();
        let mut received = Vec::new();
        while !String::from_utf8_lossy(&received).contains("Hello") {
            received.extend(response.chunk().await.unwrap().expect("the stream stays open"));
        }
        response
    };
    let streams: Vec<_> =
        block_on(stream::iter(0..STREAMS).map(open).buffer_unordered(64).collect());
    assert!(in_flight(&server, STREAMS));
    println!("{idle} KiB idle, {} KiB with {STREAMS} streams", server.memory("VmRSS"));
    project.server.script("main", [say("Still here.")]);
    assert_eq!(server.chat("front", "hi").text(), "Still here.");

    drop(streams);
    server.wait_until(|server| in_flight(server, 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_carry_on_each_others_sessions() {
    let database = std::env::var("BANISTER_TEST_POSTGRES").expect("BANISTER_TEST_POSTGRES is set");
    let config =
        "agents.front = {}\nsessions.url_env = \"DATABASE\"\nserver.keys = [{ env = \"KEY\" }]";
    let replica = || Project::new(config).env("DATABASE", &database).env("KEY", "k");
    let one = replica().replies([say("First answer."), say("").hanging()]);
    let two = replica().replies([say("Second answer.")]);
    let (first, second) = (one.serve(), two.serve());
    let session = format!("{:x}", rand::random::<u64>());
    let headers = [("authorization", "Bearer k"), ("x-banister-session", &session)];

    first.chat_with("front", "First question", &headers).is(200);
    second.chat_with("front", "Second question", &headers).is(200);
    let request = first.request(CHAT, &body("front", false)).bearer_auth("k");
    let cut_off = request.header("x-banister-session", &session).send();
    let cut_off = std::thread::spawn(|| block_on(cut_off).is_err());
    one.server.wait_until(|model| model.requests("main").len() == 2);
    one.server.last().to_string().has("Second answer.");
    drop(first);
    assert!(cut_off.join().unwrap());

    second.chat_with("front", "Third question", &headers).is(200);
    let sent = two.server.last();
    let history =
        Vec::from_iter(sent["messages"].as_array().unwrap().iter().map(|m| &m["content"]));
    assert_eq!(
        history,
        ["First question", "First answer.", "Second question", "Second answer.", "Third question"]
    );
}
