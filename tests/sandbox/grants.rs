//! Each grant, allowed and denied.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::support::{ModelServer, Outcome, Project, TextChecks, act, guests, say};

fn granted(settings: &str) -> Project {
    let config = format!(
        "agents.a.tools = ['misfit']\nagents.b.model = 'small'\n[plugins.misfit]\n{settings}"
    );
    let project = Project::new(&config)
        .file("docs/faq.txt", "open at nine")
        .file("private.txt", "walled garden");
    project.env("TEAM", "lighthouse").small_replies([say("inner answer")])
}

/// Has the model ask for a deed, and returns what the model then reads.
fn attempt(project: &Project, deed: &str, argument: &str) -> (String, Outcome) {
    project.server.script("main", [act(deed, argument), say("Done.")]);
    let outcome = project
        .run(&["run", "--json", "--context", r#"{"plan": "gold", "uid": 7}"#, "hello"])
        .exits(0);
    (project.server.results().remove(0), outcome)
}

fn result(project: &Project, deed: &str, argument: &str) -> String {
    attempt(project, deed, argument).0
}

#[test]
fn a_grant_allows_what_is_denied_without_it() {
    let cases = [
        (r#"allow.http = ["$SERVER"]"#, "get", "$SERVER/service", "200 at your service"),
        (r#"allow.context = ["plan"]"#, "get-context", "plan", r#""gold""#),
        (r#"allow.set_context = ["plan"]"#, "set-context", "plan", "done"),
        ("allow.conversation = true", "conversation", "", r#"[{"role":"user","content":"hello"}]"#),
        (r#"allow.agents = ["b"]"#, "run-agent", "b", "inner answer"),
    ];
    for (line, deed, argument, expected) in cases {
        assert_eq!(result(&granted(line), deed, argument), expected);

        let project = granted("");
        let (result, outcome) = attempt(&project, deed, argument);
        assert!(result.starts_with("Error: "), "{result}");
        let line = line.replace("$SERVER", project.server.origin());
        outcome.stderr.has(&format!("add `{line}` under [plugins.misfit]"));
        assert!(project.server.visits().is_empty() && project.server.requests("small").is_empty());
        assert_eq!(outcome.json()["context"]["plan"], "gold");
    }
}

#[test]
fn a_grant_covers_only_what_it_names() {
    let project = granted(
        "allow = { context = ['plan'], set_context = ['plan'], agents = ['b'], env = ['HOME'] }",
    );
    for (deed, argument) in
        [("get-context", "uid"), ("set-context", "uid"), ("run-agent", "a"), ("env", "TEAM")]
    {
        assert!(result(&project, deed, argument).starts_with("Error: "), "{deed}");
    }
    assert_eq!(
        attempt(&project, "set-context", "plan").1.json()["context"],
        json!({ "plan": "changed", "uid": 7 })
    );
    assert_eq!(result(&granted("allow.env = ['TEAM']"), "env", "TEAM"), "lighthouse");
}

#[test]
fn files_are_read_only_inside_a_granted_directory() {
    let project = granted("");
    let (read, outcome) = attempt(&project, "read", project.path("docs/faq.txt").to_str().unwrap());
    read.lacks("nine");
    outcome.stderr.has("allow.read");

    let project = granted("allow.read = ['docs']");
    assert_eq!(result(&project, "read", "/docs/faq.txt"), "open at nine");
    result(&project, "read", "/docs/../private.txt").lacks("walled");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../private.txt", project.path("docs/link")).unwrap();
        result(&project, "read", "/docs/link").lacks("walled");
    }
}

#[test]
fn files_are_written_only_under_a_write_grant() {
    let project = granted("allow.read = ['docs']");
    attempt(&project, "write", "/docs/new.txt").1.stderr.has(r#"allow.write = ["docs"]"#);
    assert!(!project.path("docs/new.txt").exists());

    let project = granted("allow.write = ['docs']");
    result(&project, "write", "/docs/new.txt");
    assert_eq!(std::fs::read_to_string(project.path("docs/new.txt")).unwrap(), "written");
    result(&project, "symlink", "link").has("Error");
    assert!(project.path("docs/link").symlink_metadata().is_err());
}

#[test]
fn no_write_grant_may_reach_the_hosts_own_files() {
    let cache = guests::cache_dir().display().to_string();
    for directory in
        [".", "..", "plugins", "plugins/inner", "docs/../plugins", "new/../data", &cache]
    {
        let project = granted(&format!("allow.write = ['{directory}']"));
        project.run(&["validate"]).exits(2).stderr.has("allow.write").has("overlaps");
    }
    #[cfg(unix)]
    {
        let project = granted("allow.write = ['link']");
        std::os::unix::fs::symlink("plugins", project.path("link")).unwrap();
        project.run(&["validate"]).exits(2).stderr.has("overlaps");

        let project = granted("allow.write = ['docs']\nsource = 'docs/current/misfit.wasm'");
        std::os::unix::fs::symlink("../plugins", project.path("docs/current")).unwrap();
        project.run(&["validate"]).exits(2).stderr.has("overlaps");
    }
}

#[test]
fn http_stays_at_the_granted_origin() {
    let (project, other) = (granted("allow.http = ['$SERVER']"), ModelServer::start());
    result(&project, "get", &format!("{}/service", other.origin())).has("Error");
    assert_eq!(
        result(&project, "get", &format!("$SERVER/redirect?{}/service", other.origin())),
        "307 "
    );
    result(&project, "connect", &other.origin()["http://".len()..]).has("Error");
    assert!(other.visits().is_empty());

    assert_eq!(result(&project, "post", "$SERVER/service"), "200 at your service");
    assert_eq!(project.server.visits().pop().unwrap().body, "x".repeat(100_000));
}

#[test]
fn a_wildcard_does_not_reach_this_machine_by_address_or_by_name() {
    let project = granted("allow.http = ['http://*:*']");
    let by_name = project.server.origin().replace("127.0.0.1", "localhost");
    for origin in [project.server.origin(), &by_name] {
        attempt(&project, "get", origin).1.stderr.has(&format!(r#"allow.http = ["{origin}"]"#));
    }
    assert!(project.server.visits().is_empty());
    assert_eq!(
        result(&granted(&format!("allow.http = ['{by_name}']")), "get", &by_name),
        "200 at your service"
    );
}

#[test]
fn a_credential_goes_to_its_origin_alone() {
    let other = ModelServer::start();
    let project = granted(&format!(
        "allow.http = ['$SERVER', '{}']
        credentials = [{{ origin = '$SERVER', header = 'Authorization', prefix = 'Bearer ', env = 'TEAM' }}]",
        other.origin()
    ));
    result(&project, "get", "$SERVER/service");
    result(&project, "get", other.origin());
    result(&project, "env", "TEAM").has("Error");

    let sent = |server: &ModelServer| {
        Vec::from_iter(server.visits()[0].headers.get_all("authorization").iter().cloned())
    };
    assert_eq!(sent(&project.server), ["Bearer lighthouse"]);
    assert_eq!(sent(&other), ["the plugin's own"]);
}

/// Serves HTTPS for `localhost`. Returns its origin, its certificate, and a count of its connections.
fn tls_server() -> (String, String, Arc<AtomicUsize>) {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into());
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    let port = banister::block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let Ok(stream) = acceptor.accept(socket).await else { continue };
                counted.fetch_add(1, Ordering::Relaxed);
                let mut lines = BufReader::new(stream).lines();
                while let Ok(Some(line)) = lines.next_line().await {
                    if line.is_empty() {
                        let response = b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nsealed";
                        lines.get_mut().write_all(response).await.unwrap();
                    }
                }
            }
        });
        port
    });
    (format!("https://localhost:{port}"), identity.cert.pem(), connections)
}

#[cfg(target_os = "linux")]
#[test]
fn https_is_verified_and_its_connection_is_reused() {
    let (origin, certificate, connections) = tls_server();
    let project = granted(&format!("allow.http = ['{origin}']")).file("ca.pem", &certificate);
    result(&project, "get", &origin).has("certificate");

    let trusted = project.path("ca.pem").display().to_string();
    let project = project.env("SSL_CERT_FILE", trusted).replies([
        act("get", &origin),
        act("get", &origin),
        say("Done."),
    ]);
    project.ask("hello").exits(0);
    assert_eq!(project.server.results(), ["200 sealed", "200 sealed"]);
    assert_eq!(connections.load(Ordering::Relaxed), 1);
}

#[test]
fn a_pin_is_enforced() {
    let digest = hex::encode(Sha256::digest(guests::wasm("misfit")));
    granted(&format!("sha256 = '{}'", digest.to_uppercase())).run(&["validate"]).exits(0);
    granted(&format!("sha256 = '{}'", "0".repeat(64)))
        .run(&["validate"])
        .exits(2)
        .stderr
        .has(&digest);
}
