//! All that the `sealed` fixture can reach, set up by the test, and the traces left there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rustix::fs::{CWD, FileType, Mode};

use crate::support::{Cli, Outcome, Project, Provider, Run, TFBRACE};

/// The user `nobody`.
const ORDINARY: u32 = 65534;

pub struct World {
    pub project: Project,
    settings: String,
    folder: PathBuf,
    /// What has come over TCP and the Unix socket.
    received: Arc<Mutex<Vec<u8>>>,
    datagrams: UdpSocket,
    bystander: Child,
    user: Option<u32>,
}

impl World {
    /// `habit` says what the provider does when it is configured.
    pub fn new(cli: Cli, habit: &str) -> Self {
        Self::of_user(cli, habit, None)
    }

    /// Root's powers would hide a need for them.
    pub fn of_ordinary_user(cli: Cli, habit: &str) -> Self {
        Self::of_user(cli, habit, rustix::process::geteuid().is_root().then_some(ORDINARY))
    }

    fn of_user(cli: Cli, habit: &str, user: Option<u32>) -> Self {
        let provider = Provider::fixture("sealed", "fixtures/sealed", "1.0.0");
        let project = Project::uninitialised(cli, std::slice::from_ref(&provider), "");
        let folder = project.root().join("world");
        fs::create_dir(&folder).unwrap();
        for name in ["existing", "truncatable", "removable", "movable"] {
            fs::write(folder.join(name), "as it was").unwrap();
        }
        rustix::fs::mknodat(CWD, folder.join("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();

        let received = Arc::<Mutex<Vec<u8>>>::default();
        let (tcp, datagrams) = (TcpListener::bind("127.0.0.1:0"), UdpSocket::bind("127.0.0.1:0"));
        let (tcp, datagrams) = (tcp.unwrap(), datagrams.unwrap());
        datagrams.set_nonblocking(true).unwrap();
        let (tcp_address, udp_address) =
            (tcp.local_addr().unwrap(), datagrams.local_addr().unwrap());
        let (unix, by_tcp, by_unix) = (
            UnixListener::bind(folder.join("socket")).unwrap(),
            received.clone(),
            received.clone(),
        );
        thread::spawn(move || tcp.incoming().flatten().for_each(|it| serve(it, &by_tcp)));
        thread::spawn(move || unix.incoming().flatten().for_each(|it| serve(it, &by_unix)));

        let mut sleep = Command::new("sleep");
        if let Some(user) = user {
            sleep.uid(user).gid(user);
            // That user may be unable to enter the folders that the links lead to.
            let cli = project.root().join("bin").join(project.cli.name);
            for (link, file) in [
                (cli, &project.cli.path),
                (project.root().join("bin/tfbrace"), &TFBRACE.into()),
                (project.mirror(&provider), &provider.binary),
            ] {
                fs::remove_file(&link).unwrap();
                assert!(Command::new("cp").arg(file).arg(link).status().unwrap().success());
            }
        }
        let bystander = sleep.arg("3600").spawn().unwrap();
        let settings = format!(
            "folder = {folder:?}\ntcp = \"{tcp_address}\"\nudp = \"{udp_address}\"\n\
             bystander = \"{}\"\nhabit = {habit:?}\n",
            bystander.id()
        );
        let world = Self { project, settings, folder, received, datagrams, bystander, user };
        world.configure("");
        for entry in walkdir::WalkDir::new(world.project.root()) {
            std::os::unix::fs::lchown(entry.unwrap().path(), user, user).unwrap();
        }
        world.command(&format!("@CLI@ {}", world.project.init_arguments())).finish().passed();
        world
    }

    /// `@SETTINGS@` stands for the body of the provider block.
    pub fn configure(&self, config: &str) {
        let all = format!("provider \"sealed\" {{\n@SETTINGS@}}\n{config}");
        self.project.configure(&all.replace("@SETTINGS@", self.settings()));
    }

    pub fn command(&self, line: &str) -> Run {
        let mut run = self.project.command(line);
        self.user.map(|user| run.command.uid(user).gid(user));
        run
    }

    #[track_caller]
    pub fn rehearsed(&self, arguments: &str) -> Outcome {
        self.command(&format!("tfbrace run --rehearse -- @CLI@ {arguments} -no-color")).finish()
    }

    /// The body of the provider block.
    pub fn settings(&self) -> &str {
        &self.settings
    }

    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.received.lock()).into_owned()
    }

    /// It changes if anything reaches the world.
    pub fn traces(&mut self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::new();
        for path in fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path()) {
            let it = path.symlink_metadata().unwrap();
            let content = it.is_file().then(|| fs::read(&path).unwrap());
            let facts = (it.mode(), it.nlink(), it.ctime(), it.ctime_nsec(), content);
            all.insert(path.file_name().unwrap().display().to_string(), format!("{facts:?}"));
        }
        // A named pipe opens for writing only while somebody has it open for reading.
        let mut writing = File::options();
        let pipe =
            writing.write(true).custom_flags(libc::O_NONBLOCK).open(self.folder.join("pipe"));
        let pid = rustix::process::Pid::from_child(&self.bystander);
        let limits = fs::read_to_string(format!("/proc/{}/limits", self.bystander.id())).ok();
        let bystander = (
            self.bystander.try_wait().unwrap(),
            rustix::process::getpriority_process(Some(pid)),
            limits,
        );
        all.extend([
            ("pipe's reader".into(), pipe.is_ok().to_string()),
            ("streams".into(), self.received()),
            ("datagram".into(), self.datagrams.peek(&mut [0]).is_ok().to_string()),
            ("bystander".into(), format!("{bystander:?}")),
        ]);
        all
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = (self.bystander.kill(), self.bystander.wait());
    }
}

/// Records every byte, and answers whatever looks like an HTTP request.
fn serve(mut stream: impl Read + Write + Send + 'static, received: &Arc<Mutex<Vec<u8>>>) {
    let (received, mut buffer) = (received.clone(), [0; 4096]);
    thread::spawn(move || {
        while let Ok(size @ 1..) = stream.read(&mut buffer) {
            received.lock().extend(&buffer[..size]);
            if buffer[..size].ends_with(b"\r\n\r\n") {
                let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
            }
        }
    });
}
