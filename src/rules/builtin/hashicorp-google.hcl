provider "hashicorp/google" {
  versions = ">= 6.0.0, <= 7.45.0"

  resource "google_bigquery_table" {
    drop_empty "external_data_configuration.hive_partitioning_options" {
      versions = "< 7.28.0"
      on       = ["create", "update"]
      only_new = true
      reason   = "The upstream fix sends no partitioning options for an empty block too."
      upstream = "https://github.com/hashicorp/terraform-provider-google/pull/26846"
      fixed_in = "7.28.0"
    }

    reject "external_data_configuration.parquet_options" {
      on       = ["create"]
      when     = anytrue([for options in value : empty(options)])
      message  = "The provider crashes on an empty parquet_options block. Set one of its arguments, or remove it."
      reason   = "The options decide the columns' types."
      upstream = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/bigquery/resource_bigquery_table.go#L2972"
    }

    reject "external_data_configuration.source_uris" {
      on       = ["create"]
      when     = anytrue([for uri in value : empty(uri)])
      message  = "The provider crashes on an empty URI. Supply it, or filter the list with compact()."
      reason   = "The table would silently lack the data that was meant."
      upstream = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/bigquery/resource_bigquery_table.go#L2625"
    }
  }

  resource "google_sql_database_instance" {
    reject "settings.advanced_machine_features" {
      on       = ["create"]
      when     = anytrue([for features in value : empty(features)])
      message  = "The provider crashes on an empty advanced_machine_features block. Set threads_per_core, or remove the block."
      reason   = "The number of threads bears on the licence's price."
      upstream = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/sql/resource_sql_database_instance.go#L2190"
    }
  }

  resource "google_storage_bucket" {
    reject "cors" {
      versions = "< 7.5.0"
      on       = ["create"]
      when     = anytrue([for cors in value : empty(cors)])
      message  = "The provider crashes on an empty cors block. Fill it in, or remove it."
      reason   = "The upstream fix sends an empty rule, which dropping the block would not."
      upstream = "https://github.com/hashicorp/terraform-provider-google/pull/24476"
      fixed_in = "7.5.0"
    }
  }

  advice {
    versions = "< 7.39.0"
    function = "compute.FlattenMetadata"
    panic    = "nil pointer dereference"
    cause    = "The project's metadata holds a key with no value, which this version cannot read."
    message  = "Upgrade, or give that key a value."
    upstream = "https://github.com/hashicorp/terraform-provider-google/pull/28008"
    fixed_in = "7.39.0"
  }

  # For the crashes that still happen: in an update, or without tfbrace, for `triage` to explain.
  advice {
    versions   = "< 7.28.0"
    function   = "expandHivePartitioningOptions"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `hive_partitioning_options` block crashes the provider."
    message    = "Remove the empty block."
    upstream   = "https://github.com/hashicorp/terraform-provider-google/pull/26846"
    fixed_in   = "7.28.0"
  }

  advice {
    function   = "expandParquetOptions"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `parquet_options` block crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/bigquery/resource_bigquery_table.go#L2972"
  }

  advice {
    function   = "expandExternalDataConfiguration"
    panic      = "is nil, not string"
    before_api = ["create"]
    cause      = "An empty string in `source_uris` crashes the provider."
    message    = "Supply the URI, or remove the string."
    upstream   = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/bigquery/resource_bigquery_table.go#L2625"
  }

  advice {
    function   = "expandSqlServerAdvancedMachineFeatures"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `advanced_machine_features` block crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-google/blob/v7.33.0/google/services/sql/resource_sql_database_instance.go#L2190"
  }

  advice {
    versions   = "< 7.5.0"
    function   = "storage.expandCors"
    panic      = "is nil, not map[string]interface {}"
    before_api = ["create"]
    cause      = "An empty `cors` block crashes the provider."
    message    = "Fill in the block, or remove it."
    upstream   = "https://github.com/hashicorp/terraform-provider-google/pull/24476"
    fixed_in   = "7.5.0"
  }
}
