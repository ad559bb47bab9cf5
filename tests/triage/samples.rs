//! Logs of a made-up provider, for the tests and the benchmark.

pub const ASSERTION: &str =
    "interface conversion: interface {} is nil, not map[string]interface {}";
pub const NIL: &str = "runtime error: invalid memory address or nil pointer dereference";
pub const PACKAGE: &str = "github.com/acme/terraform-provider-shop/internal/services/cart";
pub const REPORT: &str = include_str!("../../src/crash/report-v1.json");

/// What the provider prints when `function` panics on this goroutine.
pub fn trace(message: &str, function: &str, goroutine: usize) -> String {
    let sdk = "github.com/hashicorp/terraform-plugin-sdk/v2";
    let go = "github.com/hashicorp/terraform-plugin-go";
    let signal = "[signal SIGSEGV: segmentation violation code=0x1 addr=0x18 pc=0x9a41c2]\n";
    let signal = if message == NIL { signal } else { "" };
    format!(
        "panic: {message}
{signal}
goroutine {goroutine} [running]:
sync.(*Mutex).Lock(...)
\tsync/mutex.go:46
{sdk}/helper/schema.(*Set).add(0xc0004a2c60, {{0x0, 0x0}}, 0x0)
\t{sdk}@v2.34.0/helper/schema/set.go:196 +0x5d
{PACKAGE}.{function}({{0xc000713a40?, 0x1, 0xc0004e8f00?}}, {{0xe41b20, 0xc0001d6a80}})
\t{PACKAGE}/basket_items.go:128 +0x4f1
{PACKAGE}.createBasket(...)
\t{PACKAGE}/basket.go:61
{sdk}/helper/schema.(*Resource).Apply(0xc0002b61c0, {{0x10a7d58, 0xc0006c1e30}}, 0xc00070c4e0)
\t{sdk}@v2.34.0/helper/schema/resource.go:937 +0xa89
{go}/tfprotov5/internal/tfplugin5._Provider_ApplyResourceChange_Handler({{0xf3c9a0, 0xc00035e000}}, 0x0)
\t{go}@v0.23.0/tfprotov5/internal/tfplugin5/tfplugin5_grpc.pb.go:518 +0x1a6
created by google.golang.org/grpc.(*Server).serveStreams.func2 in goroutine 21
\tgoogle.golang.org/grpc@v1.63.2/server.go:1030 +0x125
"
    )
}

/// The error that the CLI prints for each call in flight.
pub fn no_response(address: &str) -> String {
    format!(
        "╷
│ Error: Plugin did not respond
│ 
│   with {address},
│   on main.tf line 3, in resource \"shop_basket\" \"a\":
│    3: resource \"shop_basket\" \"a\" {{
│ 
│ The plugin encountered an error, and failed to respond to the
│ plugin.(*GRPCProvider).ApplyResourceChange call. The plugin logs may
│ contain more details.
╵
"
    )
}

/// The end of a `terraform apply` in which the provider printed `trace`.
pub fn crashed_apply(trace: &str) -> String {
    format!(
        "shop_basket.a: Creating...
{}
Stack trace from the terraform-provider-shop_v1.2.3_x5 plugin:

{trace}
Error: The terraform-provider-shop_v1.2.3_x5 plugin crashed!

",
        no_response("shop_basket.a")
    )
}

/// About `size` bytes of a healthy run's output and debug log, as a CI system saves them.
pub fn healthy(size: usize) -> String {
    let mut log = String::with_capacity(size + 2000);
    for n in 0_u64.. {
        if log.len() >= size {
            break;
        }
        let id = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let time = format!("2027-01-01T10:{:02}:{:02}.{:03}Z", n / 60 % 60, n % 60, id % 1000);
        let address = format!("module.store[\"eu-{}\"].shop_basket.b{n}", n % 7);
        let provider = format!("{time} [DEBUG] provider.terraform-provider-shop_v1.2.3_x5:");
        log += &format!(
            "{time} {address}: Refreshing state... [id={id:x}]
{time} [TRACE] vertex \"{address}\": starting visit (*terraform.NodePlannableResourceInstance)
{provider} Sending HTTP Request: tf_req_id={id:x} tf_rpc=ReadResource @caller={PACKAGE}/client.go:162 tf_http_req_method=GET tf_http_req_uri=/v2/baskets/{n}
{provider} Received HTTP Response: tf_http_res_status_code=200 tf_http_res_body=\"{{\\\"id\\\":{n},\\\"state\\\":\\\"running\\\",\\\"error\\\":null}}\"
{time} [DEBUG] provider.stdio: received EOF, stopping recv loop: err=\"rpc error: code = Unavailable desc = error reading from server: EOF\"
{time}   # {address} will be updated in-place
{time}       ~ description = \"Basket {n} of the spring campaign\" -> (known after apply)
{time} {address}: Still modifying... [id={id:x}, 10s elapsed]
"
        );
    }
    log
}

/// An error of tfbrace's in which only the parts that programs may rely on are in its real words.
pub fn guarded_error(address: &str, code: &str, more: &str) -> String {
    let summary = match code.split_once('/') {
        Some(("bystander", "never-sent")) => "Refused after a provider crash",
        Some(("bystander", _)) => "Outcome unknown",
        _ => "Provider crashed",
    };
    let headline = format!(
        "acme/shop 1.2.3 panicked in cart.expandItems (basket_items.go:128):\n{ASSERTION}\n\
         Called from cart.createBasket (basket.go:61).\n\nLikely cause: item[1] is an\nempty block.\n"
    );
    let headline = if summary == "Provider crashed" { &*headline } else { "" };
    let reference =
        "Crash 3f9a1c07b2de, saved in\n.tfbrace/crashes/3f9a1c07b2de-20270101T101112.json\n";
    let reference = if summary.starts_with("Refused") { "" } else { reference };
    let text = format!(
        "Error: {summary} in other words\n\n  with {address},\n  on main.tf line 7, in resource \"shop_basket\" \"a\":\n   \
         7:   item {{}}\n\n{headline}State: other words.\nNext: still others.\n{more}\n{reference}Code: {code}"
    );
    format!("╷\n{}╵\n", text.lines().map(|line| format!("│ {line}\n")).collect::<String>())
}
