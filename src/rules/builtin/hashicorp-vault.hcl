provider "hashicorp/vault" {
  versions = ">= 3.0.0, <= 5.11.0"

  data "vault_policy_document" {
    reject "rule.allowed_parameter.value" "rule.denied_parameter.value" {
      when     = anytrue([for text in value : empty(text)])
      message  = "The provider crashes on an empty string here. Do not just remove it: to Vault, an empty list means every value. To name the empty string, write the policy as text in vault_policy."
      reason   = "Dropping the string from [\"\"] would allow, or deny, every value."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/data_source_policy_document.go#L292"
    }

    reject "rule.required_parameters" {
      when     = anytrue([for name in value : empty(name)])
      message  = "The provider crashes on an empty parameter name. Name the parameter, or filter the list with compact()."
      reason   = "Dropping it would make the policy require less than was meant."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/data_source_policy_document.go#L292"
    }
  }

  resource "vault_auth_backend" "vault_github_auth_backend" "vault_jwt_auth_backend" {
    drop_empty "tune" {
      versions = ">= 5.4.0"
      on       = ["create", "update"]
      only_new = true
      reason   = "A tune block with no setting tunes nothing. The crash comes after the mount is made, and orphans it."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/issues/2973"
    }
  }

  resource "vault_azure_auth_backend_role" {
    reject "bound_group_ids" "bound_locations" "bound_service_principal_ids" {
      on       = ["create"]
      when     = anytrue([for bound in value : empty(bound)])
      message  = "The provider crashes on an empty string here. Give it a value: without it, the role may admit more than you mean."
      reason   = "An empty list is no constraint on who may log in."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_azure_auth_backend_role.go#L136"
    }
  }

  resource "vault_database_secret_backend_connection" {
    reject "allowed_roles" {
      on       = ["create"]
      when     = anytrue([for role in value : empty(role)])
      message  = "The provider crashes on an empty role name. Name the role, or filter the list with compact()."
      reason   = "The role that was meant would be locked out without a word."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_database_secret_backend_connection.go#L2122"
    }
  }

  resource "vault_kubernetes_auth_backend_config" {
    reject "pem_keys" {
      on       = ["create"]
      when     = anytrue([for key in value : empty(key)])
      message  = "The provider crashes on an empty key. Supply the key, or leave pem_keys out."
      reason   = "An empty list changes how Vault verifies a token."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_kubernetes_auth_backend_config.go#L190"
    }
  }

  resource "vault_pki_secret_backend_cert" {
    reject "alt_names" "ip_sans" "other_sans" "uri_sans" {
      versions = ">= 3.17.0"
      on       = ["create"]
      when     = anytrue([for name in value : empty(name)])
      message  = "The provider crashes on an empty name. Supply it, or filter the list with compact()."
      reason   = "A certificate that lacks a name cannot be mended once it is issued."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/util/util.go#L48"
    }
  }

  resource "vault_pki_secret_backend_role" {
    drop_empty "allowed_domains" {
      versions    = "< 3.21.0"
      on          = ["create", "update"]
      only_new    = true
      allow_empty = true
      reason      = "The upstream fix leaves out empty strings too, and an empty list allows no domain."
      upstream    = "https://github.com/hashicorp/terraform-provider-vault/pull/2036"
      fixed_in    = "3.21.0"
    }
  }

  resource "vault_plugin" {
    reject "args" "env" {
      versions = ">= 4.3.0"
      on       = ["create"]
      when     = anytrue([for word in value : empty(word)])
      message  = "The provider crashes on an empty string here. Supply it, or filter the list with compact()."
      reason   = "Dropping an argument shifts those after it."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_plugin.go#L164"
    }
  }

  resource "vault_identity_group_policies" {
    advice {
      versions = "< 3.1.0"
      function = "identityGroupPoliciesRead"
      panic    = "is nil, not []interface {}"
      cause    = "The group has no policies in Vault, which this version cannot read."
      message  = "Upgrade, or give the group a policy by hand."
      upstream = "https://github.com/hashicorp/terraform-provider-vault/pull/1245"
      fixed_in = "3.1.0"
    }
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    function = "policyDecodeConfigListOfStrings"
    panic    = "is nil, not string"
    cause    = "An empty string in a list of vault_policy_document crashes the provider."
    message  = "Do not just remove it from a `value`: to Vault, an empty list means every value."
    upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/data_source_policy_document.go#L292"
  }

  advice {
    versions = ">= 5.4.0"
    function = "expandAuthMethodTune"
    panic    = "is nil, not map[string]interface {}"
    cause    = "A `tune` block with no setting crashes the provider, after the mount is made."
    message  = "Remove the block, or set something in it. If the mount is not in the state, import it then."
    upstream = "https://github.com/hashicorp/terraform-provider-vault/issues/2973"
  }

  advice {
    function   = "azureAuthBackendRole"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in a `bound_` list crashes the provider."
    message    = "Give it a value: an empty list is no constraint."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_azure_auth_backend_role.go#L136"
  }

  advice {
    versions   = "< 3.5.0"
    function   = "databaseSecretBackendConnection"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `allowed_roles` crashes the provider."
    message    = "Name the role, or remove the string."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_database_secret_backend_connection.go#L2122"
  }

  advice {
    versions   = ">= 3.5.0"
    function   = "writeDatabaseSecretConfig"
    except     = ["databaseSecretsMount"]
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `allowed_roles` crashes the provider."
    message    = "Name the role, or remove the string."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_database_secret_backend_connection.go#L2122"
  }

  # This resource makes its mount first.
  advice {
    versions = ">= 3.5.0"
    function = "databaseSecretsMount"
    except   = ["Read"]
    panic    = "is nil, not string"
    cause    = "An empty string in `allowed_roles` crashes the provider."
    message  = "Name the role, or remove the string."
    upstream = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_database_secret_backend_connection.go#L2122"
  }

  advice {
    function   = "kubernetesAuthBackendConfig"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in `pem_keys` crashes the provider."
    message    = "Supply the key, or leave the list out."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_kubernetes_auth_backend_config.go#L190"
  }

  advice {
    versions   = ">= 3.17.0"
    function   = "pkiSecretBackendCertCreate"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string among the names of the certificate crashes the provider."
    message    = "Supply the name, or remove the string."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/util/util.go#L48"
  }

  advice {
    versions   = "< 3.21.0"
    function   = "pkiSecretBackendRole"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in a list, such as `allowed_domains`, crashes the provider."
    message    = "Remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/pull/2036"
    fixed_in   = "3.21.0"
  }

  advice {
    versions   = ">= 4.3.0"
    function   = "vault.pluginWrite"
    except     = ["Read"]
    panic      = "is nil, not string"
    before_api = ["create", "update"]
    cause      = "An empty string in `args` or `env` crashes the provider."
    message    = "Supply the value, or remove the empty string."
    upstream   = "https://github.com/hashicorp/terraform-provider-vault/blob/v5.9.0/vault/resource_plugin.go#L164"
  }
}
