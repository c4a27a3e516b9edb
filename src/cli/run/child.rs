//! The agent's process: its terminal, its signals and its exit.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};
use tokio::sync::mpsc::UnboundedSender;

use super::plan::Plan;
use crate::console::Feed;
use crate::lock;

/// Something that the agent left running may hold its pipes open for ever.
const DRAIN: Duration = Duration::from_millis(500);

/// The agent could not be started. As for a shell, that is status 127, or 126 if it exists.
#[derive(Debug, thiserror::Error)]
#[error("cannot start {program}: {cause}; check its name, and that it is on your PATH")]
pub struct StartError {
    program: String,
    cause: String,
    pub status: u8,
}

pub fn cannot_start(plan: &Plan, cause: &io::Error) -> StartError {
    let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    StartError { program: plan.program.to_string_lossy().into_owned(), cause: cause.to_string(), status }
}

pub struct Agent {
    pid: Pid,
    signals: Handle,
    readers: Vec<JoinHandle<()>>,
    output: Option<Output>,
}

impl Agent {
    /// It shares this process's terminal and group, so the keyboard's signals reach it directly.
    pub fn in_the_terminal(plan: &Plan) -> Result<Self> {
        Ok(Self::start(plan, &mut plan.command(), false)?.0)
    }

    /// It has no terminal, and what it prints goes to `output` and to the console.
    pub fn captured(plan: &Plan, output: &Output, feed: &UnboundedSender<Feed>) -> Result<Self> {
        let mut command = plan.command();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let (mut agent, mut child) = Self::start(plan, &mut command, true)?;
        agent.readers.extend(child.stdout.take().map(|pipe| output.copy(pipe, false, feed.clone())));
        agent.readers.extend(child.stderr.take().map(|pipe| output.copy(pipe, true, feed.clone())));
        output.lock().is_running = true;
        agent.output = Some(output.clone());
        Ok(agent)
    }

    fn start(plan: &Plan, command: &mut Command, has_own_group: bool) -> Result<(Self, Child)> {
        // Before the agent exists, so that no signal can stop the proxy from under it.
        let mut signals =
            SignalsInfo::<WithOrigin>::new([SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGUSR1, SIGUSR2])?;
        let child = command.spawn().map_err(|cause| cannot_start(plan, &cause))?;
        let (pid, handle) = (Pid::from_child(&child), signals.handle());
        thread::spawn(move || {
            for origin in &mut signals {
                let Some(signal) = Signal::from_named_raw(origin.signal) else { continue };
                if has_own_group {
                    let _ = kill_process_group(pid, signal);
                } else if origin.process.is_some() || signal == Signal::HUP {
                    // Not one from the keyboard, which it has already had: twice would mean "quit".
                    let _ = kill_process(pid, signal);
                }
            }
        });
        Ok((Self { pid, signals: handle, readers: Vec::new(), output: None }, child))
    }

    /// Its exit status, as a shell would give it.
    pub async fn exit(self) -> u8 {
        tokio::task::spawn_blocking(move || self.wait()).await.unwrap_or(1)
    }

    fn wait(self) -> u8 {
        let status = loop {
            match waitpid(Some(self.pid), WaitOptions::UNTRACED) {
                // The shell takes the terminal back only when its own child stops.
                Ok(Some((_, status))) if status.stopped() && self.output.is_none() => {
                    let _ = kill_process(getpid(), Signal::STOP);
                    let _ = kill_process(self.pid, Signal::CONT);
                }
                Ok(Some((_, status))) if !status.stopped() => {
                    break status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => break None,
            }
        };
        self.signals.close();
        let give_up = Instant::now() + DRAIN;
        while !self.readers.iter().all(JoinHandle::is_finished) && Instant::now() < give_up {
            thread::sleep(Duration::from_millis(5));
        }
        self.output.iter().for_each(|output| output.lock().is_running = false);
        status.map_or(1, |status| status as u8)
    }
}

/// What a captured agent prints. It is kept while the console has the terminal, so none is lost.
#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    /// Each with whether it is from standard error.
    chunks: Vec<(bool, Vec<u8>)>,
    is_released: bool,
    is_running: bool,
}

impl Kept {
    fn flush_if_released(&mut self) {
        for (is_error, bytes) in self.chunks.extract_if(.., |_| self.is_released) {
            let _ = if is_error {
                io::stderr().write_all(&bytes)
            } else {
                io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())
            };
        }
    }
}

impl Output {
    fn lock(&self) -> MutexGuard<'_, Kept> {
        lock(&self.0)
    }

    fn copy(
        &self,
        mut pipe: impl Read + Send + 'static,
        is_error: bool,
        feed: UnboundedSender<Feed>,
    ) -> JoinHandle<()> {
        let output = self.clone();
        thread::spawn(move || {
            let (mut buffer, mut decoder) = ([0; 8192], encoding_rs::UTF_8.new_decoder());
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let mut text = String::with_capacity(length * 3 + 16);
                let _ = decoder.decode_to_string(&buffer[..length], &mut text, false);
                let _ = feed.send(Feed::Output(text));
                let mut kept = output.lock();
                kept.chunks.push((is_error, buffer[..length].to_vec()));
                kept.flush_if_released();
            }
        })
    }

    /// Prints all that was kept, and from now on all that comes. Says whether the agent still runs.
    pub fn release(&self) -> bool {
        let mut kept = self.lock();
        kept.is_released = true;
        kept.flush_if_released();
        kept.is_running
    }
}
