use serde_json::json;

use crate::mocks;
use crate::release::{Release, gets_advice, resource};

const KUBERNETES: Release = Release {
    source: "hashicorp/kubernetes",
    // 3.x speaks protobuf to the API server, which the mock does not.
    version: "2.38.0",
    settings: r#"host = "http://@API@""#,
    mock: mocks::kubernetes,
};

/// The ends of the entries' range, as far as conda-forge has them.
fn ends() -> [Release; 2] {
    ["2.7.0", "3.1.0"].map(|version| KUBERNETES.at(version))
}

fn object(kind: &str, spec: &str) -> String {
    let body = format!(r#"metadata {{ name = "app" }}; spec {{ {spec} }}"#);
    resource(&format!("kubernetes_{kind}"), &body)
}

const RULE: &str = r#"rule { host = "app.example.test" }"#;

#[test]
#[ignore = "run by make test-field"]
fn an_empty_ingress_rule_is_dropped() {
    let with = object("ingress_v1", &format!("{RULE}; rule {{}}"));
    KUBERNETES.is_repaired(&with, "expandIngressV1Rule", &object("ingress_v1", RULE));
}

#[test]
#[ignore = "run by make test-field"]
fn an_update_of_an_ingress_is_edited_only_where_it_would_crash() {
    let ingress = |class: &str, rules: &[&str]| {
        object("ingress_v1", &format!("ingress_class_name = {class:?}; {}", rules.join("; ")))
    };
    let (other, empty) = (r#"rule { host = "b.example.test" }"#, "rule {}");
    KUBERNETES.is_left_alone(&[
        &ingress("a", &[RULE, other]),
        &ingress("a", &[RULE, empty]),
        &ingress("b", &[RULE, empty]),
        &ingress("b", &[empty, other]),
        &ingress("b", &[]),
        &ingress("b", &[empty, empty]),
    ]);
    KUBERNETES.is_repaired_in_updates(&[
        [&ingress("a", &[RULE]), &ingress("a", &[RULE])],
        [&ingress("b", &[RULE, empty]), &ingress("b", &[RULE])],
        [&ingress("c", &[RULE, empty]), &ingress("c", &[RULE])],
        [&ingress("c", &[empty, other, empty]), &ingress("c", &[other])],
    ]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_first_ingress_rule_is_refused() {
    let ingress = object("ingress_v1", &format!("rule {{}}; {RULE}"));
    let project = KUBERNETES.project(&ingress);
    project.guarded("plan").failed().says("leaves out all the others");
    project.stock("apply -auto-approve").passed();
    let sent = project.api.object("/apis/networking.k8s.io/v1/namespaces/default/ingresses/app");
    assert_eq!(sent.unwrap()["spec"], json!({}));
    KUBERNETES.is_left_alone(&[&object("ingress_v1", "rule {}")]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_block_of_a_quota_is_refused() {
    for (kubernetes, kind) in ends().into_iter().zip(["resource_quota", "resource_quota_v1"]) {
        for spec in ["", "hard = {}; scopes = []", r#"hard = { pods = "1" }; scope_selector {}"#] {
            kubernetes.is_refused(&object(kind, spec), "expandResourceQuota", "this empty block");
        }
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_limit_is_refused() {
    for (kubernetes, kind) in ends().into_iter().zip(["limit_range", "limit_range_v1"]) {
        for limit in ["limit {}", r#"limit { type = ""; default_request = {}; max = {} }"#] {
            kubernetes.is_refused(&object(kind, limit), "expandLimitRangeSpec", "an empty limit");
        }
    }
}

/// An object of any kind that holds a pod's spec.
fn workload(kind: &str, pod: &str) -> String {
    let pod = format!(r#"container {{ name = "app"; image = "app:1" }}; {pod}"#);
    let labels = r#"{ app = "app" }"#;
    let template = format!("template {{ metadata {{ labels = {labels} }}; spec {{ {pod} }} }}");
    let selected = format!("selector {{ match_labels = {labels} }}; {template}");
    let spec = match kind.trim_end_matches("_v1") {
        "pod" => pod,
        "job" => template,
        "cron_job" => {
            format!(
                r#"schedule = "0 0 * * *"; job_template {{ metadata {{}}; spec {{ {template} }} }}"#
            )
        }
        "replication_controller" => format!("selector = {labels}; {template}"),
        "stateful_set" => format!(r#"service_name = "app"; {selected}"#),
        _ => selected,
    };
    object(kind, &spec)
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_pull_secret_is_refused() {
    let kinds = [
        ["pod", "pod_v1"],
        ["cron_job", "cron_job_v1"],
        ["daemonset", "daemon_set_v1"],
        ["deployment", "deployment_v1"],
        ["job", "job_v1"],
        ["replication_controller", "replication_controller_v1"],
        ["stateful_set", "stateful_set_v1"],
    ];
    for (kubernetes, kind) in kinds.into_iter().flat_map(|pair| ends().into_iter().zip(pair)) {
        let workload = workload(kind, r#"image_pull_secrets { name = "" }"#);
        kubernetes.is_refused(&workload, "expandLocalObjectReferenceArray", "an empty name");
    }
}

/// Tries one body in a container and one in an init container, at each depth.
fn is_refused_in_any_container(bodies: [&str; 2], function: &str, message: &str) {
    let [oldest, newest] = ends();
    for (kubernetes, kind) in [(oldest, "pod"), (newest, "deployment_v1"), (newest, "cron_job_v1")]
    {
        for (block, body) in ["container", "init_container"].into_iter().zip(bodies) {
            let container = format!(r#"{block} {{ name = "b"; image = "b:1"; {body} }}"#);
            kubernetes.is_refused(&workload(kind, &container), function, message);
        }
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_env_from_is_refused() {
    is_refused_in_any_container(
        ["env_from {}", r#"env_from { prefix = "" }"#],
        "expandContainerEnvFrom",
        "an empty env_from",
    );
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_capability_is_refused() {
    let bodies = [
        r#"security_context { capabilities { add = ["CHOWN", ""] } }"#,
        r#"security_context { capabilities { drop = [""] } }"#,
    ];
    is_refused_in_any_container(bodies, "expandCapabilitySlice", "an empty capability");
}

#[test]
#[ignore = "run by make test-field"]
fn importing_a_manifest_gets_advice() {
    let settings = r#"host = "http://@API@"; experiments { manifest_resource = true }"#;
    let manifest = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "default"},
    });
    let config = resource("kubernetes_manifest", &format!("manifest = {manifest}"));
    let project = Release { settings, ..KUBERNETES.at("2.5.0") }.project(&config);
    project.api.put("/api/v1/namespaces/default/configmaps/a", manifest);
    let import =
        "import kubernetes_manifest.x apiVersion=v1,kind=ConfigMap,namespace=default,name=a";
    gets_advice(&project, import, "ImportResourceState", "cannot import any").says("2.5.1");
}
