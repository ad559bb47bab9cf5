use serde_json::json;

use crate::mocks;
use crate::release::{Release, data, remember, resource};

const HELM: Release = Release {
    source: "hashicorp/helm",
    version: "2.3.0",
    settings: r#"kubernetes { host = "http://@API@" }"#,
    mock: mocks::kubernetes,
};

#[test]
#[ignore = "run by make test-field"]
fn an_empty_template_name_is_dropped() {
    let template = |names: &str| {
        data("helm_template", &format!(r#"name = "app"; chart = "./chart"; show_only = [{names}]"#))
    };
    HELM.is_repaired(&template(r#""""#), "dataTemplateRead", &template(""));
    HELM.is_left_alone(&[&template(r#""""#).replace("name =", "count = 0; name =")]);
}

#[test]
#[ignore = "run by make test-field"]
fn a_state_that_cannot_be_upgraded_gets_advice() {
    let helm =
        Release { settings: r#"kubernetes = { host = "http://@API@" }"#, ..HELM.at("3.0.0") };
    let body = r#"name = "app"; chart = "./chart"; values = ["replicas: 2"]"#;
    let project = helm.project(&resource("helm_release", body));
    let attributes =
        json!({"id": "app", "name": "app", "chart": "./chart", "values": ["replicas: 2"]});
    let instance = json!({"schema_version": 1, "attributes": attributes});
    remember(&project, helm.source, "helm_release", instance);
    let error = "Failed to unmarshal prior state";
    project.stock("plan").failed().says(error);
    project.guarded("plan").failed().says(error).says("3.0.1");
}
