//! Real crashes of released providers. Each is first shown on the stock CLI.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::mocks;
use crate::support::{Api, Cli, Project, Provider, wait_until};

const NIL_BLOCK: &str = "interface conversion: interface {} is nil, not map[string]interface {}";
const NIL_STRING: &str = "interface conversion: interface {} is nil, not string";

struct Case {
    /// Its configuration is `modules/NAME.tf`.
    name: &'static str,
    release: (&'static str, &'static str),
    prepare: fn(&Project),
    command: &'static str,
    message: &'static str,
    function: &'static str,
    suspect: Option<&'static str>,
}

fn without_builtin_rules(cli: Cli, (source, version): (&str, &str), config: &str) -> Project {
    let mut project = Project::new(cli, Provider::released(source, version), config);
    project.set_env("TFBRACE_BUILTIN_RULES", "off");
    project
}

impl Case {
    fn project(&self, cli: Cli) -> Project {
        let file = format!("{}/tests/field/modules/{}.tf", env!("CARGO_MANIFEST_DIR"), self.name);
        let project =
            without_builtin_rules(cli, self.release, &std::fs::read_to_string(file).unwrap());
        (self.prepare)(&project);
        project
    }

    fn gets_explained(self) {
        let control = self.project(Cli::terraform());
        control.stock(self.command).failed().says("plugin crashed!").says(self.message);
        for cli in Cli::both() {
            let project = self.project(cli);
            let before = project.instances();
            let crash = project.guarded(self.command).explained_a_crash();
            let crash = crash.says(self.message).says(self.function);
            if let Some(suspect) = self.suspect {
                crash.says(suspect);
            }
            assert!(!project.reports().is_empty());
            assert!(before.keys().all(|address| project.instances().contains_key(address)));
        }
    }
}

macro_rules! cases {
    ($($test:ident: $case:expr;)*) => {$(
        #[test]
        #[ignore = "run by make test-field"]
        fn $test() {
            $case.gets_explained();
        }
    )*};
}

cases! {
    in_validate: Case {
        name: "grafana-validate-absent-url",
        release: ("grafana/grafana", "4.26.0"),
        prepare: |_| {},
        command: "plan",
        message: "invalid memory address or nil pointer dereference",
        function: "k8s.(*ClientRegistry).getClient",
        suspect: None,
    };
    in_configure: Case {
        name: "docker-configure-empty-ssh-opt",
        release: ("kreuzwerker/docker", "3.0.2"),
        prepare: |project| mocks::docker(&project.api),
        command: "plan",
        message: NIL_STRING,
        function: "provider.configure.func1",
        suspect: Some("ssh_opts[0]"),
    };
    in_plan_inside_a_set: Case {
        name: "consul-plan-empty-targets",
        release: ("hashicorp/consul", "2.23.0"),
        prepare: |project| mocks::consul(&project.api),
        command: "plan",
        message: NIL_BLOCK,
        function: "consul.resourceConsulConfigEntryServiceResolverFailoverSetHash",
        suspect: Some("targets[0]"),
    };
    in_a_data_source: Case {
        name: "external-data-empty-arg",
        release: ("hashicorp/external", "2.2.0"),
        prepare: |_| {},
        command: "plan",
        message: NIL_STRING,
        function: "provider.dataSourceRead",
        suspect: Some("program[2]"),
    };
    in_a_nested_list_of_a_data_source: Case {
        name: "vault-data-empty-allowed-value",
        release: ("hashicorp/vault", "5.9.0"),
        prepare: |project| mocks::vault(&project.api),
        command: "plan",
        message: NIL_STRING,
        function: "vault.policyDecodeConfigListOfStrings",
        suspect: Some("value[0]"),
    };
    in_read_after_drift: Case {
        name: "vault-read-drift-null-policies",
        release: ("hashicorp/vault", "3.0.1"),
        prepare: |project| {
            mocks::vault(&project.api);
            let group = "/v1/identity/group/id/g1";
            project.api.put(group, json!({"name": "devs", "policies": []}));
            project.stock("apply -auto-approve").passed();
            project.api.put(group, json!({"name": "devs", "policies": null}));
        },
        command: "destroy -auto-approve",
        message: "interface conversion: interface {} is nil, not []interface {}",
        function: "vault.identityGroupPoliciesRead",
        suspect: None,
    };
    in_import: Case {
        name: "kubernetes-import-manifest",
        release: ("hashicorp/kubernetes", "2.5.0"),
        prepare: |project| {
            mocks::kubernetes(&project.api);
            let metadata = json!({"name": "existing", "namespace": "default"});
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
            project.api.put("/api/v1/namespaces/default/configmaps/existing", object);
        },
        command: "import kubernetes_manifest.x apiVersion=v1,kind=ConfigMap,namespace=default,name=existing",
        message: "can't create a tftypes.Value of type tftypes.Object",
        function: "provider.(*RawProviderServer).ImportResourceState",
        suspect: None,
    };
    in_create_on_a_second_block: Case {
        name: "kubernetes-create-empty-ingress-rule",
        release: ("hashicorp/kubernetes", "2.38.0"),
        prepare: |project| mocks::kubernetes(&project.api),
        command: "apply -auto-approve",
        message: NIL_BLOCK,
        function: "kubernetes.expandIngressV1Rule",
        suspect: Some("rule[1]"),
    };
    in_create_on_an_empty_string: Case {
        name: "tls-create-empty-dns-name",
        release: ("hashicorp/tls", "3.1.0"),
        prepare: |_| {},
        command: "apply -auto-approve",
        message: NIL_STRING,
        function: "provider.CreateCertRequest",
        suspect: Some("dns_names[1]"),
    };
    in_create_in_the_standard_library: Case {
        name: "random-create-no-charset",
        release: ("hashicorp/random", "3.6.0"),
        prepare: |_| {},
        command: "apply -auto-approve",
        message: "crypto/rand: argument to Int is <= 0",
        function: "random.generateRandomBytes",
        suspect: None,
    };
    in_create_after_the_write: Case {
        name: "vault-create-panics-after-write",
        release: ("hashicorp/vault", "5.9.0"),
        prepare: |project| mocks::vault(&project.api),
        command: "apply -auto-approve",
        message: NIL_BLOCK,
        function: "vault.expandAuthMethodTune",
        suspect: Some("tune[0]"),
    };
}

/// The bad create waits, through a data source, until eight healthy ones are in flight.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
const EIGHT_AND_ONE: &str = r#"
provider "consul" {
  address    = "@API@"
  datacenter = "dc1"
}
variable "fixed" { default = false }
resource "consul_prepared_query" "healthy" {
  count   = 8
  name    = "svc-${count.index}"
  service = "svc"
}
resource "terraform_data" "in_apply" {}
data "consul_datacenters" "gate" { depends_on = [terraform_data.in_apply] }
resource "consul_prepared_query" "bad" {
  name    = "bad"
  service = "bad"
  failover {
    nearest_n = 2
    dynamic "targets" {
      for_each = var.fixed ? [] : [1]
      content {}
    }
  }
  depends_on = [data.consul_datacenters.gate]
}
"#;

/// Keeps each create's closing read waiting until `release` is raised.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
fn eight_creates_in_flight(api: &Api) -> Arc<AtomicUsize> {
    mocks::consul(api);
    api.put("/v1/catalog/datacenters", json!(["dc1"]));
    let release = Arc::new(AtomicUsize::new(0));
    let released = release.clone();
    api.route(move |api, request| {
        if request.path == "/v1/catalog/datacenters" {
            wait_until("eight creates", || api.objects().len() > 8);
        } else if request.path.starts_with("/v1/query/") {
            wait_until("the crash", || released.load(Ordering::SeqCst) > 0);
        }
        None
    });
    release
}

#[test]
#[ignore = "run by make test-field"]
#[cfg(target_os = "linux")]
fn one_empty_block_orphans_eight_creates_on_stock_and_none_when_guarded() {
    let consul = ("hashicorp/consul", "2.23.0");
    let queries = |project: &Project| {
        project.instances().keys().filter(|address| address.starts_with("consul_")).count()
    };
    for cli in Cli::both() {
        let stock = without_builtin_rules(cli.clone(), consul, EIGHT_AND_ONE);
        let release = eight_creates_in_flight(&stock.api);
        stock.stock("apply -auto-approve").failed();
        release.store(1, Ordering::SeqCst);
        assert_eq!((stock.api.writes().len(), queries(&stock)), (8, 0));

        let project = without_builtin_rules(cli, consul, EIGHT_AND_ONE);
        let release = eight_creates_in_flight(&project.api);
        let apply = project.guarded_command("apply -auto-approve").spawn();
        // Nothing outside shows a contained panic. Ten seconds on, the CLI says that it waits.
        apply.wait_for("Still creating...");
        release.store(1, Ordering::SeqCst);
        apply.finish().explained_a_crash().says_times(1, "Error: ").says("targets[0]");
        assert_eq!((project.api.writes().len(), queries(&project)), (8, 8));
        project.guarded("apply -auto-approve -var=fixed=true").passed();
    }
}
