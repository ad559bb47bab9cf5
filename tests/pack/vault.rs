use serde_json::json;

use crate::mocks;
use crate::release::{Release, data, gets_advice, remember, resource};
use crate::support::Reply;

const VAULT: Release = Release {
    source: "hashicorp/vault",
    version: "5.9.0",
    settings: r#"address = "http://@API@"; token = "dummy""#,
    mock: mocks::vault,
};

/// The ends of the entries' range, as far as conda-forge has them.
fn ends() -> [Release; 2] {
    [VAULT.at("3.0.1"), VAULT]
}

fn policy(body: &str) -> String {
    let rule = format!(r#"rule {{ path = "secret/*"; capabilities = ["create"]; {body} }}"#);
    data("vault_policy_document", &rule)
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_value_in_a_policy_is_refused() {
    for (vault, block) in ends().into_iter().zip(["denied_parameter", "allowed_parameter"]) {
        let values = |list| policy(&format!(r#"{block} {{ key = "owner"; value = {list} }}"#));
        for list in [r#"[""]"#, r#"["a", ""]"#] {
            vault.is_refused(&values(list), "policyDecodeConfigListOfStrings", "every value");
        }
        vault.is_left_alone(&[&values("[]"), &values(r#"["a"]"#)]);
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_required_parameter_is_refused() {
    for vault in ends() {
        let policy = policy(r#"required_parameters = [""]"#);
        vault.is_refused(&policy, "policyDecodeConfigListOfStrings", "an empty parameter name");
    }
}

/// Vault answers with its defaults for what was never tuned.
const TUNABLE: Release = Release {
    mock: |api| {
        mocks::vault(api);
        api.route(|api, request| {
            (request.method == "GET" && request.path.ends_with("/tune")).then(|| {
                let tuned = api.object(&request.path).unwrap_or_default();
                Reply::ok(json!({"data": {
                    "default_lease_ttl": 2_764_800, "max_lease_ttl": 2_764_800,
                    "token_type": "default-service",
                    "allowed_response_headers": tuned["allowed_response_headers"],
                }}))
            })
        });
    },
    ..VAULT
};

const MOUNTS: [(&str, &str); 3] = [
    ("vault_auth_backend", r#"type = "userpass""#),
    ("vault_github_auth_backend", r#"organization = "acme""#),
    ("vault_jwt_auth_backend", r#"jwks_url = "https://id.example.test/keys""#),
];

#[test]
#[ignore = "run by make test-field"]
fn an_empty_tune_block_is_dropped() {
    for (kind, body) in MOUNTS {
        let with = resource(kind, &format!("{body}; tune {{ default_lease_ttl = null }}"));
        let project = TUNABLE.is_repaired(&with, "expandAuthMethodTune", &resource(kind, body));
        project.stock("plan -detailed-exitcode").passed();
    }
}

#[test]
#[ignore = "run by make test-field"]
fn a_tune_block_that_clears_settings_is_left_alone() {
    let mount =
        |tune: String| resource("vault_auth_backend", &format!(r#"type = "userpass"; {tune}"#));
    let headers = |name| mount(format!("tune {{ allowed_response_headers = [{name:?}] }}"));
    TUNABLE.is_left_alone(&[&headers("")]);
    TUNABLE.is_left_alone(&[&headers("X-Id"), &mount("tune {}".into())]);
}

#[test]
#[ignore = "run by make test-field"]
fn tune_settings_that_are_set_and_then_nulled_are_left_alone() {
    for (kind, body) in MOUNTS {
        let mount = |more: &str| resource(kind, &format!("{body}; {more}"));
        let set = mount(r#"tune { default_lease_ttl = "1h"; token_type = "batch" }"#);
        let nulled = "tune { default_lease_ttl = null; token_type = null }";
        let described = mount(&format!(r#"description = "new"; {nulled}"#));
        let (nulled, removed) = (mount(nulled), mount(""));
        TUNABLE.is_left_alone(&[&set, &nulled, &nulled, &described, &removed]);
    }
    // A refresh gives every mount a block, so an empty one that comes later is not new.
    let mount = |tune| resource(MOUNTS[0].0, &format!("{}; {tune}", MOUNTS[0].1));
    TUNABLE.is_left_alone(&[&mount(""), &mount("tune {}"), &mount("tune = []")]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_bound_of_an_azure_role_is_refused() {
    for list in ["bound_group_ids", "bound_locations", "bound_service_principal_ids"] {
        let role =
            resource("vault_azure_auth_backend_role", &format!(r#"role = "r"; {list} = [""]"#));
        for vault in ends() {
            vault.is_refused(&role, "azureAuthBackendRoleCreate", "admit more than you mean");
        }
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_database_role_is_refused() {
    let engine = r#"postgresql { connection_url = "postgres://@API@/db" }"#;
    let body = format!(r#"backend = "db"; name = "pg"; allowed_roles = ["app", ""]; {engine}"#);
    for vault in ends() {
        let connection = resource("vault_database_secret_backend_connection", &body);
        vault.is_refused(&connection, "is nil, not string", "an empty role name");
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_pem_key_is_refused() {
    let body = r#"kubernetes_host = "http://@API@"; pem_keys = [""]"#;
    for vault in ends() {
        let config = resource("vault_kubernetes_auth_backend_config", body);
        vault.is_refused(&config, "kubernetesAuthBackendConfigCreate", "an empty key");
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_name_in_a_certificate_is_refused() {
    for list in ["alt_names", "ip_sans", "other_sans", "uri_sans"] {
        let body = format!(r#"backend = "pki"; name = "r"; common_name = "a"; {list} = [""]"#);
        let certificate = resource("vault_pki_secret_backend_cert", &body);
        VAULT.is_refused(&certificate, "ToStringArray", "an empty name");
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_domain_of_a_pki_role_is_dropped() {
    let vault = Release {
        mock: |api| {
            mocks::vault(api);
            // Vault answers with every list, set or not.
            api.route(|api, request| {
                let mut role = api.object(&request.path).filter(|_| request.method == "GET")?;
                for list in ["allowed_domains", "key_usage", "ext_key_usage", "policy_identifiers"]
                {
                    if role[list].is_null() {
                        role[list] = json!([]);
                    }
                }
                role["not_before_duration"] = 30.into();
                Some(Reply::ok(json!({"data": role})))
            });
        },
        ..VAULT.at("3.0.1")
    };
    let role = |domains: &str| {
        let body = format!(r#"backend = "pki"; name = "r"; allowed_domains = [{domains}]"#);
        resource("vault_pki_secret_backend_role", &body)
    };
    for (with, without) in [(r#""", "a.test""#, r#""a.test""#), (r#""""#, "")] {
        vault.is_repaired(&role(with), "pkiSecretBackendRoleCreate", &role(without));
    }
    let [one, two, emptied, moved, blank] =
        [r#""a""#, r#""a", "b""#, r#""a", """#, r#""", "c""#, r#""""#].map(role);
    vault.is_left_alone(&[&two, &emptied, &emptied, &moved, &blank, &role("")]);
    vault.is_repaired_in_updates(&[[&one, &one], [&role(r#""b", """#), &role(r#""b""#)]]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_argument_of_a_plugin_is_refused() {
    for list in ["args", "env"] {
        let body =
            format!(r#"type = "secret"; name = "p"; command = "p"; sha256 = "0"; {list} = [""]"#);
        VAULT.is_refused(&resource("vault_plugin", &body), "ToStringArray", "compact()");
    }
}

#[test]
#[ignore = "run by make test-field"]
fn a_group_without_policies_gets_advice() {
    let kind = "vault_identity_group_policies";
    let body = r#"group_id = "g1"; policies = ["reader"]; exclusive = false"#;
    let project = VAULT.at("3.0.1").project(&resource(kind, body));
    project.api.put("/v1/identity/group/id/g1", json!({"name": "g", "policies": null}));
    let attributes =
        json!({"id": "g1", "group_id": "g1", "policies": ["reader"], "exclusive": false});
    remember(&project, VAULT.source, kind, json!({"schema_version": 0, "attributes": attributes}));
    gets_advice(&project, "plan", "identityGroupPoliciesRead", "no policies").says("3.1.0");
}
