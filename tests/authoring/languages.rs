//! A new author's path in each language, outside the checkout: new, build, test and a run.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::json;

use crate::support::{ModelServer, Outcome, Project, Running, TextChecks};

const GUIDE: &str = include_str!("../../docs/writing-plugins.md");

struct Author {
    project: Project,
    language: &'static str,
    code: &'static str,
    /// Where a build installs its tools. They are installed for the first project, and then linked.
    tools: Option<&'static str>,
}

impl Author {
    fn new(language: &'static str, code: &'static str, tools: Option<&'static str>) -> Self {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("authored");
        let project = Project::empty().env("CARGO_TARGET_DIR", target.to_str().unwrap());
        Self { project, language, code, tools }
    }

    fn run(&self, plugin: &str, args: &[&str]) -> Outcome {
        self.project.command(args).current_dir(self.project.path(plugin)).output().unwrap().into()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.path(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.project.path(path), text).unwrap();
    }

    fn start(&self, plugin: &str, kind: &str) {
        self.project
            .run(&["plugin", "new", plugin, "--kind", kind, "--lang", self.language])
            .exits(0);
        if let Some(tools) = self.tools.filter(|_| plugin != "ids") {
            let place = |plugin| self.project.path(plugin).join(tools);
            std::os::unix::fs::symlink(place("ids"), place(plugin)).unwrap();
        }
    }

    fn build_and_test(&self, plugin: &str) -> String {
        self.run(plugin, &["plugin", "build"]).exits(0).stdout.has(&format!("Built {plugin}.wasm"));
        self.run(plugin, &["plugin", "test"]).exits(0).stdout
    }

    fn guardrail(&self) {
        self.start("ids", "guardrail");
        self.is_in_guide("ids");
        self.build_and_test("ids").has("3 passed").has("the same when streamed");

        let text = "\u{feff}𠮷野家👩‍👩‍👧的EMP-000001é和EMP-000002🙂EMP-000001";
        let again = self.run("ids", &["-v", "run", text]).exits(0);
        let redacted = "\u{feff}𠮷野家👩‍👩‍👧的[EMPLOYEE_ID]é和[EMPLOYEE_ID_2]🙂[EMPLOYEE_ID]";
        assert_eq!(again.stdout, format!("You said: {redacted}\n"));
        again.stderr.has("redacted the input").lacks("compiling");

        // In quadratic time, this many findings would run past the limit.
        let long = "好🙂 EMP-000001 ".repeat(20_000);
        self.write("ids/slow.toml", "[plugins.ids]\nsource = 'ids.wasm'\nlimits.timeout = '60s'");
        let checked =
            self.project.pipe(&["-c", "ids/slow.toml", "check", "-g", "ids"], &long).exits(0);
        assert!(checked.stdout == long.replace("EMP-000001", "[EMPLOYEE_ID]") + "\n");

        self.write("ids/bad.toml", "[plugins.ids]\nsource = 'ids.wasm'\nconfig.label = 7");
        self.run("ids", &["-c", "bad.toml", "validate"]).exits(2).stderr.has("bad.toml:3");
    }

    /// Returns what `plugin test` printed.
    fn tool(&self) -> String {
        let tested = self.build_and_test("words");
        tested.has("2 passed").lacks("denied");
        let answer = self.run("words", &["run", "one 二 three"]).exits(0).stdout;
        answer.replace(' ', "").has(r#"{"words":3}"#);
        tested
    }

    fn hook(&self) {
        self.start("notes", "hook");
        self.build_and_test("notes").has("2 passed");
        self.run("notes", &["run", "Hi"]).exits(0).stdout.has("You said: Hi");
    }

    /// Builds `code` in the guardrail's place.
    fn verdicts(&self, code: &str) {
        self.write(&format!("ids/{}", self.code), code);
        self.write("ids/banister.toml", "plugins.ids.source = 'ids.wasm'");
        self.write("ids/cases.toml", include_str!("fixtures/verdicts.toml"));
        self.build_and_test("ids").has("4 passed").lacks("denied");
    }

    fn is_in_guide(&self, plugin: &str) {
        let code = self.read(&format!("{plugin}/{}", self.code));
        GUIDE.has(&format!("```{}\n{code}```", self.language));
    }

    /// HTTP, context, agents and randomness, through the helper.
    fn probe(&self) {
        let (server, other) = (&self.project.server, ModelServer::start());
        let cases = include_str!("fixtures/probes.toml");
        self.write(
            "words/probes.toml",
            &cases.replace("$SERVER", server.origin()).replace("$OTHER", other.origin()),
        );
        let config = format!(
            "models.default.api = 'scripted'\n[agents.assistant]\n[plugins.words]\nsource = 'words.wasm'\n\
             allow = {{ http = ['{}'], context = ['user'], set_context = ['seen'], agents = ['assistant'] }}",
            server.origin()
        );
        self.write("words/granted.toml", &config);
        let shown = self
            .run("words", &["-c", "granted.toml", "plugin", "test", "probes.toml"])
            .exits(1)
            .stdout;
        shown.has("4 passed, 2 failed").has("drawing");
        shown.has(&format!("denied: allow.http = [\"{}\"]", other.origin())).lacks("allow.read");
        let draws = Vec::from_iter(shown.lines().filter(|line| line.contains("drew 0.")));
        assert!(matches!(draws[..], [first, second] if first != second), "{shown}");

        let visit = server.visits().pop().unwrap();
        assert_eq!(
            (&*visit.path, visit.body),
            ("/notes?q=1", json!({ "text": "好".repeat(5000) }))
        );
        assert!(other.visits().is_empty());
    }
}

#[test]
#[ignore = "needs python3 and its package index"]
fn in_python() {
    let author = Author::new("python", "plugin.py", Some(".banister/venv"));
    author.guardrail();
    author.verdicts(include_str!("fixtures/verdicts.py"));
    author.write("ids/mistakes.toml", include_str!("fixtures/mistakes.toml"));
    author.run("ids", &["plugin", "test", "mistakes.toml"]).exits(0).stdout.has("7 passed");
    author.start("words", "tool");
    author.is_in_guide("words");
    author.write(
        "words/plugin.py",
        &(author.read("words/plugin.py") + include_str!("fixtures/probes.py")),
    );
    author.tool().has(r#"File "plugin.py", line 11, in count_words"#);
    author.write("words/pack.toml", "plugin = 'words'\ncase = [{ name = 'bytes', tool = 'pack' }]");
    let packed = author.run("words", &["plugin", "test", "pack.toml"]).exits(1);
    packed.stdout.has("the result of pack holds a value of type bytes, which has no JSON form");
    author.probe();
    author.hook();
}

#[test]
#[ignore = "needs node and its package registry"]
fn in_javascript() {
    let author = Author::new("js", "plugin.js", Some("node_modules"));
    author.guardrail();
    author.verdicts(include_str!("fixtures/verdicts.js"));
    author.start("words", "tool");
    author.write("words/template.js", &author.read("words/plugin.js"));
    author.write("words/plugin.js", include_str!("fixtures/probes.js"));
    author.tool().has("at run (template.js:9)");
    author.probe();
    author.hook();
    author.is_in_guide("notes");
}

#[test]
#[ignore = "needs the crate registry"]
fn in_rust() {
    let author = Author::new("rust", "src/lib.rs", None);
    author.guardrail();
    author.hook();
    author.start("words", "tool");
    author.tool();

    let mut command =
        author.project.command(&["plugin", "build", "words", "--watch", "--out", "live"]);
    let mut watcher = Running::start(&mut command);
    let mut log = BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut after_build = || {
        assert!(log.any(|line| line.contains("waiting for changes")));
        fs::read(author.project.path("live/words.wasm")).unwrap()
    };
    let (first, code) = (after_build(), author.read("words/src/lib.rs"));
    author.write("words/src/lib.rs", "broken");
    assert!(after_build() == first, "a failed build leaves the last good plugin");
    author.write("words/src/lib.rs", &code.replace("ensure!", "assert!"));
    assert!(after_build() != first);

    let shown = author.run("words", &["plugin", "test"]).exits(1).stdout;
    shown.has("panicked at src/lib.rs:14").has("the text is empty").has("words::Words::count");
}
