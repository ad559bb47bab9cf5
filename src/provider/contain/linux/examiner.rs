//! Answers the stub's questions, and reads what each crash would lose. All of this blocks.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGINT, SIGPIPE, SIGTERM};
use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Pid, Signal, kill_process};

use super::pause::Pause;
use super::runtime::Runtime;
use super::stub::{Answer, Hook, Question};
use super::view::View;
use super::{framework, grpc, sdk, settings, waiter, waits};
use crate::golang::Executable;
use crate::golang::process::{Goroutine, Program, Status, Type, Types};
use crate::platform::procfs;
use crate::provider::contain::findings::{Handler, HandlerWait, LastMoment};

/// A goroutine that is running cannot be read, so the child gets this long to come to rest.
const SETTLING: Duration = Duration::from_millis(3);
const MOST_LOOKS: usize = 20;
/// A waiter may panic before its caller has gone to sleep.
const WAIT_FOR_CALLER: Duration = Duration::from_secs(1);
/// Of goroutines between a handler and the one that ends the child.
const MOST_ANCESTORS: usize = 16;

pub struct Examiner {
    pub runtime: Runtime,
    /// Neither is opened in a healthy run.
    executable: OnceLock<Option<Executable>>,
    types: OnceLock<Option<(Types, Type)>>,
    /// For each goroutine that is being parked, the handler that is lost with it.
    lost: Mutex<HashMap<u64, Option<Handler>>>,
    last_handlers: Mutex<BTreeMap<u32, Handler>>,
    culprit: OnceLock<Option<u32>>,
    /// How the child was about to end, if tfbrace has killed it instead.
    pub intended_status: OnceLock<ExitStatus>,
    /// One pause's end would be another's too.
    pausing: Mutex<()>,
}

impl Examiner {
    pub fn new(runtime: Runtime) -> Self {
        let (executable, types, lost, last_handlers, culprit, intended_status, pausing) =
            Default::default();
        Self { runtime, executable, types, lost, last_handlers, culprit, intended_status, pausing }
    }

    pub fn answer(&self, question: Question) -> Answer {
        let asker = question.goroutine;
        match question.hook {
            Hook::Close => _ = self.stop_callers_of_waiter(question),
            Hook::Panic if self.runtime.is_handler(asker) => {
                let read = |view: &View| read_handler(view, view.goroutine(asker));
                let handler = self.paused(Some(question), read);
                self.lost.lock().insert(asker, handler);
            }
            Hook::Panic if self.lost.lock().contains_key(&asker) => {}
            Hook::Panic => _ = self.read_handlers(Some(question)),
            Hook::Exit | Hook::Signal => _ = self.read_and_kill(question),
        }
        if question.hook == Hook::Panic && self.lost.lock().contains_key(&asker) {
            self.runtime.parked.lock().insert(asker);
            return Answer::Park;
        }
        Answer::Proceed
    }

    pub fn handler_lost_with(&self, goroutine: u64) -> Option<Handler> {
        self.lost.lock().remove(&goroutine)?
    }

    pub fn waits(&self) -> Option<Vec<HandlerWait>> {
        waits::of_handlers(&self.view(None)?)
    }

    pub fn last_moment(&self) -> LastMoment {
        let mut handlers = std::mem::take(&mut *self.last_handlers.lock());
        // The child may have ended before a goroutine that was to be parked could say so.
        handlers.extend(self.lost.lock().values().flatten().map(|it| (it.stream_id, it.clone())));
        let handlers = handlers.into_values().collect();
        let had_stray_panic = self.runtime.had_stray_panic.load(Ordering::Relaxed);
        LastMoment { handlers, culprit: self.culprit.get().copied().flatten(), had_stray_panic }
    }

    /// Adds to the last moment. A create that has since returned to its SDK stays as it was read.
    /// The child is still as it was last read until the result is dropped.
    pub fn read_handlers(&self, question: Option<Question>) -> Option<(Pause, MutexGuard<'_, ()>)> {
        let _ = self.runtime.panics();
        let look = |view: &View| {
            let goroutines = view.goroutines()?;
            if question.is_some_and(|question| question.hook != Hook::Signal) {
                self.culprit.get_or_init(|| culprit(view, &goroutines));
            }
            let handlers = || goroutines.iter().copied().filter(|it| view.is_handler(*it));
            let creates = handlers().filter_map(|handler| read_handler(view, handler));
            let creates = creates.filter(|handler| handler.new_object.is_some());
            self.last_handlers.lock().extend(creates.map(|it| (it.stream_id, it)));
            let is_busy = |it: Goroutine| {
                matches!(it.status(), Some(Status::Running | Status::Runnable))
                    && !view.is_asking(it)
            };
            handlers().any(is_busy).then_some(())
        };
        let mut looks = 0;
        loop {
            let pause = self.pause()?;
            let is_busy = self.view(question).is_some_and(|view| look(&view).is_some());
            looks += 1;
            if !is_busy || looks == MOST_LOOKS {
                return Some(pause);
            }
            drop(pause);
            sleep(SETTLING);
        }
    }

    /// If the child went on to end by itself, its creates would get beyond what was read. And it
    /// would wait for ever if the signal has come to a thread that had not taken its last answer.
    fn read_and_kill(&self, question: Question) -> Option<()> {
        let _pause = self.read_handlers(Some(question));
        // This read fails if the child has gone, and so its ID may be another's.
        let argument = self.runtime.first_argument(question)? as i32;
        let status = match (question.hook, argument) {
            (Hook::Exit, code) => libc::W_EXITCODE(code & 0xff, 0),
            (_, signal @ (SIGHUP | SIGINT | SIGPIPE | SIGTERM)) => signal,
            // Only the signal itself can leave a core file.
            _ => return None,
        };
        self.intended_status.get_or_init(|| ExitStatus::from_raw(status));
        kill_process(Pid::from_raw(self.runtime.pid as i32)?, Signal::KILL).ok()
    }

    /// If this fails, the panic ends the child, as any other outside a handler does.
    fn stop_callers_of_waiter(&self, question: Question) -> Option<()> {
        (!self.runtime.is_handler(question.goroutine)).then_some(())?;
        let start = self.runtime.start_of(question.goroutine)?;
        waiter::is_polling_function(self.program()?.function_starting_at(start)?).then_some(())?;
        // The asker's own stack stands still, with no pause.
        let view = self.view(Some(question))?;
        let frames = view.frames(view.goroutine(question.goroutine))?;
        waiter::is_last_deferred_call(&frames).then_some(())?;
        let lock = self.runtime.first_argument(question)?;

        let stop = |view: &View| {
            let callers = waiter::callers(view, lock)?;
            let handler = read_handler(view, *callers.last()?)?;
            callers.iter().rev().try_for_each(|caller| caller.resume_in(self.runtime.stub))?;
            self.runtime.parked.lock().extend(callers.iter().map(|caller| caller.0.address));
            self.lost.lock().insert(question.goroutine, Some(handler));
            Some(())
        };
        let started = Instant::now();
        while self.paused(Some(question), stop).is_none() && started.elapsed() < WAIT_FOR_CALLER {
            sleep(SETTLING);
        }
        Some(())
    }

    fn paused<T>(
        &self,
        question: Option<Question>,
        read: impl Fn(&View) -> Option<T>,
    ) -> Option<T> {
        // The pause comes first: other calls are not to get ahead while the type data is found.
        let _pause = self.pause()?;
        read(&self.view(question)?)
    }

    fn pause(&self) -> Option<(Pause, MutexGuard<'_, ()>)> {
        let turn = self.pausing.lock();
        Some((Pause::begin(self.runtime.pid).ok()?, turn))
    }

    fn program(&self) -> Option<Program<'_>> {
        let open = || Executable::open(&procfs::executable(self.runtime.pid)).ok();
        Program::new(self.executable.get_or_init(open).as_ref()?, self.runtime.bias)
    }

    pub fn view(&self, question: Option<Question>) -> Option<View<'_>> {
        let program = self.program()?;
        let discover = || Types::discover(self.runtime.memory.clone(), &program);
        let (types, goroutine_type) = self.types.get_or_init(discover).as_ref()?;
        let (runtime, goroutine_type) = (&self.runtime, *goroutine_type);
        Some(View {
            runtime,
            program,
            types,
            goroutine_type,
            question,
            variables: Default::default(),
        })
    }
}

fn read_handler(view: &View, handler: Goroutine) -> Option<Handler> {
    let frames = view.frames(handler)?;
    let stream_id = grpc::stream_id(view, &frames)?;
    let mut new_object =
        sdk::new_object(view, &frames).or_else(|| framework::new_object(view, &frames));
    if let Some(object) = &mut new_object {
        let read = || settings::in_variables(&view.program, view.types.memory());
        object.client_text.extend_from_slice(view.variables.get_or_init(read));
    }
    Some(Handler { stream_id, new_object })
}

fn culprit(view: &View, goroutines: &[Goroutine]) -> Option<u32> {
    let asker = goroutines.iter().find(|goroutine| view.is_asking(**goroutine));
    let parent = |child: &&Goroutine| {
        let id = child.parent_id()?;
        goroutines.iter().find(|goroutine| goroutine.id() == Some(id))
    };
    let mut ancestors = std::iter::successors(asker, parent).take(MOST_ANCESTORS);
    grpc::stream_id(view, &view.frames(*ancestors.find(|it| view.is_handler(**it))?)?)
}
