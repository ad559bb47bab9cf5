//! A real go-plugin server as the test's own child, and a gRPC client for it.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use tempfile::TempDir;
use tfbrace::internals::contain::{Channel, Containment, Parked, Verdict};
use tokio::net::UnixStream;

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("waited for {what}"))
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let poll = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    soon(what, poll).await;
}

/// A process that is past its handshake.
pub struct Process {
    child: Child,
    pub folder: TempDir,
    pub protocol: String,
    socket: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut child = command
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("TMPDIR", folder.path())
            .current_dir(&folder)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(folder.path().join("stderr")).unwrap())
            .spawn()
            .unwrap();
        let mut handshake = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut handshake).unwrap();
        let field = |n| handshake.split('|').nth(n).unwrap_or_default().to_owned();
        Self { child, folder, protocol: field(1), socket: field(3) }
    }

    pub fn attached(command: &mut Command) -> (Self, Channel) {
        let channel = Channel::new().unwrap();
        channel.attach(command);
        (Self::start(command), channel)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub async fn connect(&self) -> Client {
        let socket = UnixStream::connect(&self.socket).await.unwrap();
        let (sender, connection) = h2::client::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        Client(sender)
    }

    pub async fn status(&mut self) -> ExitStatus {
        until("the plugin to exit", || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Client(SendRequest<Bytes>);

impl Client {
    /// Calls one of the scenarios in `fixtures/containment`.
    pub async fn call(&self, scenario: &str) -> Call {
        self.send(&format!("scenario/{scenario}")).await
    }

    /// Calls a method with an empty message.
    pub async fn send(&self, method: &str) -> Call {
        let (call, finish) = self.begin(method).await;
        finish();
        call
    }

    /// Sends only the headers. The function sends the rest.
    pub async fn begin(&self, method: &str) -> (Call, impl FnOnce()) {
        let request = http::Request::post(format!("http://plugin/{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers");
        let mut sender = self.0.clone().ready().await.unwrap();
        let (response, mut body) = sender.send_request(request.body(()).unwrap(), false).unwrap();
        let finish = move || body.send_data(Bytes::from_static(&[0; 5]), true).unwrap();
        (Call { stream: response.stream_id().as_u32(), response }, finish)
    }
}

pub struct Call {
    pub stream: u32,
    response: ResponseFuture,
}

impl Call {
    pub async fn succeeds(self) -> bool {
        let status = async {
            let mut body = self.response.await.ok()?.into_body();
            while let Some(data) = body.data().await {
                body.flow_control().release_capacity(data.ok()?.len()).ok()?;
            }
            body.trailers().await.ok()??.remove("grpc-status")
        };
        soon("a reply", status).await.is_some_and(|status| status == "0")
    }
}

/// An armed plugin with a connection.
pub struct Plugin {
    pub process: Process,
    pub containment: Containment,
    pub client: Client,
}

impl Plugin {
    pub async fn start(binary: &Path) -> Self {
        Self::of(&mut Command::new(binary)).await
    }

    pub async fn of(command: &mut Command) -> Self {
        let (process, channel) = Process::attached(command);
        let containment = channel.arm(process.pid()).await.unwrap();
        Self { client: process.connect().await, process, containment }
    }

    /// The gate's verdict on a call's success, or `None` if the call failed.
    pub async fn outcome(&self, call: Call) -> Option<Verdict> {
        if call.succeeds().await { Some(self.containment.gate().await) } else { None }
    }

    pub async fn ask(&self, scenario: &str) -> Option<Verdict> {
        self.outcome(self.client.call(scenario).await).await
    }

    pub async fn ending(&mut self) -> ExitStatus {
        let status = self.process.status().await;
        self.containment.intended_status().unwrap_or(status)
    }

    pub async fn parked(&self) -> Parked {
        soon("a parked goroutine", self.containment.next_panic()).await
    }
}
