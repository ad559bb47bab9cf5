provider "grafana/grafana" {
  versions = ">= 3.22.3, < 4.27.1"

  # Not a `reject`: both settings may come from the environment.
  advice {
    function   = "(*ClientRegistry).getClient"
    panic      = "nil pointer dereference"
    before_api = ["create", "update", "delete"]
    cause      = "The provider has no client for the grafana_apps_* resources, because cloud credentials are not enough for them."
    message    = "Set `url` and `auth` in the provider block, or GRAFANA_URL and GRAFANA_AUTH."
    upstream   = "https://github.com/grafana/terraform-provider-grafana/pull/2575"
    fixed_in   = "4.27.1"
  }
}
