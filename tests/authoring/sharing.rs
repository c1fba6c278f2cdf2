//! `plugin push` and `plugin add`, and plugins whose source is a registry.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{fs, thread};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Project, Running, TextChecks, guests, listen};

const CONFIG: &str = "# Our agents.\nplugin_dirs = [ 'plugins' ]  # here\n\n# The end.\n";

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A project with a cache of its own, and no credentials.
fn operator() -> Project {
    let project = Project::empty().file("banister.toml", CONFIG).file("plugins/.keep", "");
    let [cache, docker] = ["cache", "docker"].map(|name| project.path(name).display().to_string());
    project.env("BANISTER_CACHE", cache).env("DOCKER_CONFIG", docker)
}

fn config(project: &Project) -> String {
    fs::read_to_string(project.path("banister.toml")).unwrap()
}

#[track_caller]
fn add_fails(project: &Project, args: &[&str], fault: &str) {
    let state = || (config(project), fs::read_dir(project.path("plugins")).unwrap().count());
    let before = state();
    let outcome = project.run(&[&["plugin", "add"], args].concat());
    outcome.stderr.has(fault);
    assert_ne!(outcome.code, Some(0));
    assert_eq!(state(), before);
}

/// Answers each request by `respond`, until the handle is dropped. Returns its host.
fn serve(
    respond: impl Fn(&Uri, &HeaderMap) -> Response + Send + Sync + 'static,
) -> (String, AbortOnDropHandle<()>) {
    let respond = Arc::new(respond);
    let app =
        Router::new().fallback(async move |uri: Uri, headers: HeaderMap| respond(&uri, &headers));
    listen(app)
}

#[test]
fn a_file_is_copied_and_pinned_and_granted_nothing() {
    let wasm = guests::wasm("tally");
    let project =
        operator().bytes("tally.wasm", &wasm).bytes("misfit.wasm", guests::wasm("misfit"));
    add_fails(&project, &["tally.wasm", "--sha256", &sha256(b"other")], "not the pinned one");
    add_fails(&project, &["banister.toml"], "not WebAssembly");
    add_fails(&project, &["tally.wasm", "--name", "../up"], "cannot name a plugin");
    add_fails(&project, &["tally.wasm", "--name", "pii"], "already a plugin `pii`");

    for _ in 0..2 {
        project
            .run(&["plugin", "add", "tally.wasm"])
            .exits(0)
            .stdout
            .has("NOT granted: context:steps");
        let table = format!(
            "[plugins.tally]\nsource = \"plugins/tally.wasm\"\nsha256 = \"{}\"\n",
            sha256(&wasm)
        );
        assert_eq!(config(&project), format!("{CONFIG}\n{table}"));
    }
    add_fails(&project, &["misfit.wasm", "--name", "tally"], "--replace");
    project.run(&["plugin", "add", "misfit.wasm", "--name", "tally", "--replace"]).exits(0);
    config(&project).has(&sha256(&guests::wasm("misfit")));
    project.run(&["validate"]).exits(0);
}

#[test]
fn no_other_code_is_displaced_unasked() {
    let wasm = guests::wasm("tally");
    let project = operator().bytes("new/tally.wasm", &wasm).file("plugins/tally.wasm", "ours");
    // A fault in another table hides neither a file nor a bundled plugin.
    let project = project.file("banister.toml", "[plugins.missing]\n");
    for name in ["tally", "pii"] {
        add_fails(&project, &["new/tally.wasm", "--name", name], "already a plugin");
    }
    // The name stands for this code, but its copy would land on another table's.
    let tables = "plugins.tally.source = 'new/tally.wasm'\nplugins.ours.source = 'tally'\n";
    let project = project.file("banister.toml", tables);
    add_fails(&project, &["new/tally.wasm"], "already a plugin");
    assert_eq!(fs::read_to_string(project.path("plugins/tally.wasm")).unwrap(), "ours");
}

#[test]
fn additions_at_once_all_keep_their_tables() {
    let project = operator().bytes("tally.wasm", guests::wasm("tally"));
    project.run(&["plugin", "add", "tally.wasm"]).exits(0);
    let names = Vec::from_iter((0..8).map(|number| format!("copy{number}")));
    let start = |name: &String| {
        project.command(&["plugin", "add", "tally.wasm", "--name", name]).spawn().unwrap()
    };
    for child in Vec::from_iter(names.iter().map(start)) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    for name in names {
        config(&project).has(&format!("[plugins.{name}]"));
    }
}

#[test]
fn a_download_that_is_not_whole_changes_nothing() {
    let (host, _server) = serve(|uri, _| match uri.path() {
        "/tally.wasm" => Redirect::temporary("/stored").into_response(),
        "/stored" => guests::wasm("tally").into_response(),
        "/cut.wasm" => guests::wasm("tally")[..5000].to_vec().into_response(),
        "/round.wasm" => Redirect::temporary("/round.wasm").into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let project = operator();
    for (name, fault) in [("cut", "cut short"), ("round", "redirects more than"), ("gone", "404")] {
        add_fails(&project, &[&format!("http://{host}/{name}.wasm")], fault);
    }
    project.run(&["plugin", "add", &format!("http://{host}/tally.wasm")]).exits(0);
    assert!(fs::read(project.path("plugins/tally.wasm")).unwrap() == guests::wasm("tally"));
}

#[test]
fn a_token_reaches_only_the_registry_and_every_blob_is_checked() {
    let (storage, _storage) = serve(|uri, headers| {
        let mut wasm = guests::wasm("tally");
        match uri.path().split('/').nth(2) {
            _ if headers.contains_key("authorization") => {
                return StatusCode::BAD_REQUEST.into_response();
            }
            Some("altered") => wasm[100] ^= 1,
            Some("longer") => wasm.push(0),
            _ => {}
        }
        wasm.into_response()
    });
    let (host, _registry) = serve(move |uri, headers| {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let wasm = guests::wasm("tally");
        if uri.path() == "/token" {
            let is_asked = uri.query().unwrap().starts_with("service=a%2Cb&scope=repository%3A");
            return match header("authorization") {
                "Basic dTpw" if is_asked => {
                    json!({ "access_token": "t" }).to_string().into_response()
                }
                _ => StatusCode::UNAUTHORIZED.into_response(),
            };
        }
        if header("authorization") != "Bearer t" {
            let challenge =
                format!(r#"Bearer service="a,b",realm="http://{}/token""#, header("host"));
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        if uri.path().contains("/blobs/") {
            return Redirect::temporary(&format!("http://{storage}{}", uri.path())).into_response();
        }
        let media_type =
            if uri.path().contains("image") { "application/x-tar" } else { "application/wasm" };
        let layer = json!({ "mediaType": media_type, "digest": format!("sha256:{}", sha256(&wasm)), "size": wasm.len() });
        json!({ "layers": [layer] }).to_string().into_response()
    });
    let reference = |name: &str| format!("oci://{host}/{name}");

    let project = operator()
        .env("BANISTER_REGISTRY", "another.test")
        .env("BANISTER_REGISTRY_USERNAME", "u")
        .env("BANISTER_REGISTRY_PASSWORD", "p");
    add_fails(&project, &[&reference("tally")], "docker login");
    let project = project
        .file("docker/config.json", &json!({ "auths": { &host: { "auth": "dTpw" } } }).to_string());
    add_fails(&project, &[&reference("altered")], "does not have the digest");
    add_fails(&project, &[&reference("longer")], "sent more than");
    add_fails(&project, &[&reference("image")], "not a Wasm artifact");
    add_fails(
        &project,
        &[&reference(&format!("tally@sha256:{}", sha256(b"")))],
        "does not have that digest",
    );
    project.run(&["plugin", "add", &reference("tally")]).exits(0);
}

/// Debian's registry on loopback, for the user `u` with the password `p`.
struct Registry {
    _process: Running,
    host: String,
}

impl Registry {
    fn start(project: &Project) -> Self {
        let users = Command::new("htpasswd").args(["-Bbn", "u", "p"]).output().unwrap().stdout;
        fs::write(project.path("users"), users).unwrap();
        let settings = "version: 0.1\nstorage: {filesystem: {rootdirectory: stored}}\n\
            http: {addr: '127.0.0.1:0'}\nauth: {htpasswd: {realm: test, path: users}}";
        fs::write(project.path("registry.yml"), settings).unwrap();
        let mut command = project.program("docker-registry");
        let mut process =
            Running::start(command.args(["serve", "registry.yml"]).stdout(Stdio::null()));
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let host = log.find_map(|line| {
            Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned())
        });
        thread::spawn(|| log.count());
        Self { _process: process, host: host.expect("the registry starts") }
    }

    fn get(&self, path: &str) -> Value {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request =
            client.get(format!("http://{}/v2/{path}", self.host)).basic_auth("u", Some("p"));
        let request = request.header("accept", "application/vnd.oci.image.manifest.v1+json");
        banister::block_on(async { request.send().await.unwrap().json().await.unwrap() })
    }
}

#[test]
#[ignore = "needs docker-registry and htpasswd"]
fn a_pushed_plugin_is_added_and_starts_with_the_registry_down() {
    let wasm = guests::wasm("misfit");
    let author = operator().bytes("misfit.wasm", &wasm).bytes("tally.wasm", guests::wasm("tally"));
    let registry = Registry::start(&author);
    let repository = format!("oci://{}/team/misfit", registry.host);
    let tagged = format!("{repository}:0.1.0");
    author.run(&["plugin", "push", "misfit.wasm", &repository]).exits(1).stderr.has("401");

    let [author, project] = [author, operator()].map(|project| {
        let project = project.env("BANISTER_REGISTRY", &registry.host);
        project.env("BANISTER_REGISTRY_USERNAME", "u").env("BANISTER_REGISTRY_PASSWORD", "p")
    });
    let pushed = author.run(&["plugin", "push", "misfit.wasm", &repository]).exits(0).stdout;
    pushed.has(&format!("plugin add {tagged} --sha256 {}", sha256(&wasm)));
    let manifest = registry.get("team/misfit/manifests/0.1.0");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    let described = registry
        .get(&format!("team/misfit/blobs/{}", manifest["config"]["digest"].as_str().unwrap()));
    assert_eq!(described["layerDigests"], json!([manifest["layers"][0]["digest"]]));
    described["component"]["exports"]
        .to_string()
        .has("banister:plugin/guardrail@0.1.0")
        .lacks("wizer");

    add_fails(&project, &[&tagged, "--sha256", &sha256(b"other")], "not the pinned one");
    add_fails(&project, &[&format!("{repository}:9")], "404");
    project.run(&["plugin", "add", &tagged]).exits(0);
    let by_digest = pushed.split_whitespace().nth(1).unwrap();
    let project = project.file("digest.toml", &format!("plugins.misfit.source = '{by_digest}'"));
    project.run(&["-c", "digest.toml", "validate"]).exits(0);

    // Someone moves the tag. A machine with no cache refuses what is there now.
    author.run(&["plugin", "push", "tally.wasm", &tagged]).exits(0);
    let author = author.file("banister.toml", &config(&project));
    author.run(&["validate"]).exits(2).stderr.has("not the pinned one");

    drop(registry);
    assert_eq!(project.run(&["check", "-g", "misfit", "Hello"]).exits(0).stdout, "Hello\n");
    project.run(&["-c", "digest.toml", "validate"]).exits(0);
    // The cache does not answer for a tag that was never pulled.
    let edited = config(&project).replace(":0.1.0", ":0.2.0");
    project.file("banister.toml", &edited).run(&["validate"]).exits(2).stderr.has("cannot reach");
}
