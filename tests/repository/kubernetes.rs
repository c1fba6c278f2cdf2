//! examples/kubernetes, as far as it can be checked without a cluster.

use std::fs;

use crate::support::{Outcome, Project, TextChecks};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kubernetes");

fn read(name: &str) -> String {
    fs::read_to_string(format!("{EXAMPLE}/{name}")).unwrap()
}

#[test]
fn the_configuration_serves_with_the_pods_variables_and_answers_its_probes() {
    let mut project = Project::empty()
        .file("config/banister.toml", &read("banister.toml"))
        .file("plugins/lost+found/nothing", "");
    let (manifest, collector) = (read("deployment.yaml"), project.server.origin().to_owned());
    for (name, value) in [
        ("SHOP_KEY", "the shop's"),
        ("MODEL_KEY", "unused"),
        ("DATABASE_URL", "sqlite:sessions.db"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector),
    ] {
        manifest.has(&format!("- name: {name}\n"));
        project = project.env(name, value);
    }
    project.run(&["validate", "-c", "config/banister.toml"]).exits(0);

    read("Dockerfile").has(r#""--log-format", "json""#);
    let server = project.serve_with(&["-c", "config/banister.toml", "--log-format", "json"]);
    for probe in ["/healthz", "/readyz"] {
        manifest.has(&format!("path: {probe},"));
        server.get(probe).is(200);
    }
    server.get("/v1/models").is(401);
    assert!(!project.path("data").exists(), "a replica holds no state");
}

#[test]
#[ignore = "needs the Python package kubernetes-validate"]
fn the_manifests_fit_the_schemas_of_kubernetes() {
    let files = ["deployment", "service", "plugins"].map(|name| format!("{EXAMPLE}/{name}.yaml"));
    let project = Project::empty();
    let output = project.program("kubernetes-validate").arg("--strict").args(files).output();
    let report = Outcome::from(output.unwrap()).exits(0).shown();
    assert_eq!(report.matches("passed").count(), 4, "{report}");
}
