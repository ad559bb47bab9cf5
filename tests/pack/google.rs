use serde_json::json;

use crate::release::{Release, gets_advice, resource};
use crate::support::{Api, Reply};

const GOOGLE: Release = Release {
    source: "hashicorp/google",
    version: "7.33.0",
    // In another universe, the provider does not ask Google whose token it holds.
    settings: r#"project = "p"; region = "us-central1"; access_token = "dummy"
        universe_domain           = "localhost"
        big_query_custom_endpoint = "http://@API@/bigquery/v2/"
        compute_custom_endpoint   = "http://@API@/compute/v1/"
        sql_custom_endpoint       = "http://@API@/sql/v1/"
        storage_custom_endpoint   = "http://@API@/storage/v1/""#,
    mock,
};

fn mock(api: &Api) {
    let metadata = json!({"items": [{"key": "no-value"}]});
    api.put("/compute/v1/projects/p", json!({"name": "p", "commonInstanceMetadata": metadata}));
    api.route(|api, request| {
        request.body.get("tableReference")?;
        let mut table = request.body.clone();
        table["type"] = "EXTERNAL".into();
        api.put("/bigquery/v2/projects/p/datasets/d/tables/t", table.clone());
        Some(Reply::ok(table))
    });
}

fn table(uris: &str, options: &str) -> String {
    let source = format!(r#"autodetect = true; source_format = "PARQUET"; source_uris = [{uris}]"#);
    let external = format!("external_data_configuration {{ {source}; {options} }}");
    resource("google_bigquery_table", &format!(r#"dataset_id = "d"; table_id = "t"; {external}"#))
}

const URI: &str = r#""gs://bucket/*""#;

#[test]
#[ignore = "run by make test-field"]
fn empty_partitioning_options_are_dropped() {
    let google = GOOGLE.at("7.4.0");
    let empty = table(URI, "hive_partitioning_options {}");
    google.is_repaired(&empty, "expandHivePartitioningOptions", &table(URI, ""));
    let set = table(URI, r#"hive_partitioning_options { mode = "AUTO" }"#);
    let moved = table(r#""gs://other/*""#, "hive_partitioning_options {}");
    google.is_left_alone(&[&set, &empty, &moved]);
    let (plain, other) = (table(URI, ""), table(r#""gs://other/*""#, ""));
    google.is_repaired_in_updates(&[[&plain, &plain], [&moved, &other], [&empty, &plain]]);
}

#[test]
#[ignore = "run by make test-field"]
fn empty_parquet_options_are_refused() {
    GOOGLE.is_refused(
        &table(URI, "parquet_options {}"),
        "expandParquetOptions",
        "parquet_options block",
    );
    GOOGLE.is_left_alone(&[&table(URI, "parquet_options { enum_as_string = false }")]);
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_source_uri_is_refused() {
    let table = table(&format!(r#"{URI}, """#), "");
    GOOGLE.is_refused(&table, "expandExternalDataConfiguration", "an empty URI");
}

#[test]
#[ignore = "run by make test-field"]
fn empty_machine_features_are_refused() {
    let settings = r#"settings { tier = "db-f1-micro"; advanced_machine_features {} }"#;
    let body = format!(r#"name = "db"; database_version = "POSTGRES_15"; {settings}"#);
    let instance = resource("google_sql_database_instance", &body);
    GOOGLE.is_refused(&instance, "AdvancedMachineFeatures", "threads_per_core");
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_cors_block_is_refused() {
    let bucket = resource("google_storage_bucket", r#"name = "b-1"; location = "US"; cors {}"#);
    GOOGLE.at("7.4.0").is_refused(&bucket, "expandCors", "an empty cors block");
}

#[test]
#[ignore = "run by make test-field"]
fn metadata_without_a_value_gets_advice() {
    let item = resource("google_compute_project_metadata_item", r#"key = "a"; value = "b""#);
    let project = GOOGLE.project(&item);
    gets_advice(&project, "apply -auto-approve", "FlattenMetadata", "no value").says("7.39.0");
}
