use serde_json::json;

use crate::mocks;
use crate::release::{Release, resource};
use crate::support::Reply;

const CONSUL: Release = Release {
    source: "hashicorp/consul",
    version: "2.23.0",
    settings: r#"address = "@API@"; datacenter = "dc1""#,
    mock: |api| {
        mocks::consul(api);
        api.route(|api, request| {
            let is_update = request.method == "PUT" && request.path.starts_with("/v1/query/");
            is_update.then(|| {
                api.put(&request.path, json!([request.body]));
                Reply::ok(json!({}))
            })
        });
        api.put("/v1/catalog/node/n1", json!({"Node": {"Node": "n1", "Address": "127.0.0.1"}}));
        api.put("/v1/catalog/service/web", json!([]));
    },
};

fn query(body: &str) -> String {
    resource("consul_prepared_query", &format!(r#"name = "q"; service = "web"; {body}"#))
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_target_of_a_query_is_dropped() {
    let peer = r#"targets { peer = "east" }"#;
    for (with, without) in [
        ("nearest_n = 2; targets {}", "nearest_n = 2"),
        (&format!("targets {{}}; {peer}"), peer),
        (&format!(r#"{peer}; targets {{ peer = "" }}"#), peer),
    ] {
        let [with, without] = [with, without].map(|body| query(&format!("failover {{ {body} }}")));
        CONSUL.is_repaired(&with, "preparedQueryDefinitionFromResourceData", &without);
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_update_of_a_query_is_edited_only_where_it_would_crash() {
    let (east, west) = (r#"targets { peer = "east" }"#, r#"targets { peer = "west" }"#);
    let near = |near: &str, targets: &[&str]| {
        query(&format!("near = {near:?}; failover {{ {} }}", targets.join("; ")))
    };
    let empty = "targets {}";
    CONSUL.is_left_alone(&[
        &near("a", &[east, west]),
        &near("a", &[east, empty]),
        &near("b", &[east, empty]),
        &near("b", &[empty, west]),
        &near("b", &[empty]),
        &near("b", &[west]),
    ]);
    CONSUL.is_repaired_in_updates(&[
        [&near("a", &[east]), &near("a", &[east])],
        [&near("b", &[east, empty]), &near("b", &[east])],
        [&near("c", &[east, empty]), &near("c", &[east])],
        [&near("c", &[east, empty, empty]), &near("c", &[east])],
        [&near("c", &[east, west, empty]), &near("c", &[east, west])],
    ]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_name_in_a_query_is_refused() {
    for body in [r#"failover { datacenters = ["dc2", ""] }"#, r#"ignore_check_ids = [""]"#] {
        CONSUL.is_refused(&query(body), "preparedQueryDefinitionFromResourceData", "compact()");
    }
    let [named, emptied] = ["a", ""].map(|id| query(&format!("ignore_check_ids = [{id:?}]")));
    CONSUL.is_left_alone(&[&named, &emptied]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_target_of_a_resolver_is_dropped() {
    let resolver = |targets: &str| {
        let timeouts = r#"connect_timeout = "5s"; request_timeout = "5s""#;
        let failover = format!(r#"failover {{ subset_name = "*"; service = "b"; {targets} }}"#);
        let body = format!(r#"name = "web"; {timeouts}; {failover}"#);
        resource("consul_config_entry_service_resolver", &body)
    };
    CONSUL.is_repaired(&resolver("targets {}"), "ResolverFailoverSetHash", &resolver(""));
    let [none, named, blank, empty] =
        ["", r#"targets { peer = "east" }"#, r#"targets { peer = "" }"#, "targets {}"]
            .map(resolver);
    CONSUL.is_left_alone(&[&blank, &blank, &named, &blank, &none]);
    CONSUL.is_repaired_in_updates(&[[&named, &named], [&empty, &none], [&named, &named]]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_match_of_a_route_is_refused() {
    let body = r#"name = "web"; routes { match {}; destination { service = "api" } }"#;
    let router = resource("consul_config_entry_service_router", body);
    CONSUL.is_refused(&router, "(*serviceRouter).Decode", "take every request");
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_datacenter_of_a_token_is_refused() {
    let body = r#"service_identities { service_name = "web"; datacenters = [""] }"#;
    CONSUL.is_refused(&resource("consul_acl_token", body), "getToken", "every datacenter");
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_tag_is_refused() {
    let service = resource("consul_service", r#"name = "web"; node = "n1"; tags = ["a", ""]"#);
    CONSUL.is_refused(&service, "getCatalogRegistration", "an empty tag");
}
