//! Clocks, and the table.

use std::time::{Duration, Instant};

/// Work is repeated for this long, and the median counts.
const REPEAT_FOR: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub struct Cost {
    cpu: Duration,
    wall: Duration,
}

/// Whose CPU time counts, in the kernel and out of it.
#[derive(Clone, Copy)]
pub enum Meter {
    /// Commands that have ended.
    Commands,
    /// A process that goes on running.
    Process(u32),
    /// This process, apart from one thread.
    AllBut(libc::pthread_t),
}

impl Meter {
    /// The cost of `work` when it is warm. `check` sees each result, off the clocks.
    pub fn time<T>(self, mut work: impl FnMut() -> T, check: impl Fn(T)) -> Cost {
        check(work());
        let (start, mut costs) = (Instant::now(), Vec::new());
        while costs.is_empty() || start.elapsed() < REPEAT_FOR {
            costs.push(self.once(&mut work, &check));
        }
        let median = |part: fn(&Cost) -> Duration| {
            *Vec::from_iter(costs.iter().map(part)).select_nth_unstable(costs.len() / 2).1
        };
        Cost { cpu: median(|cost| cost.cpu), wall: median(|cost| cost.wall) }
    }

    pub fn once<T>(self, work: impl FnOnce() -> T, check: impl FnOnce(T)) -> Cost {
        let (before, start) = (self.read(), Instant::now());
        let result = work();
        let cost = Cost { wall: start.elapsed(), cpu: self.read().saturating_sub(before) };
        check(result);
        cost
    }

    fn read(self) -> Duration {
        let mut clock = 0;
        match self {
            Self::Commands => {
                // SAFETY: zeros are a valid `rusage`, and it outlives the call.
                let usage = unsafe {
                    let mut usage = std::mem::zeroed();
                    assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
                    usage
                };
                let micros = |time: libc::timeval| time.tv_sec * 1_000_000 + time.tv_usec;
                Duration::from_micros((micros(usage.ru_utime) + micros(usage.ru_stime)) as u64)
            }
            Self::Process(id) => {
                // SAFETY: `clock` is valid for the call.
                assert_eq!(unsafe { libc::clock_getcpuclockid(id as _, &mut clock) }, 0);
                read_clock(clock)
            }
            Self::AllBut(thread) => {
                // SAFETY: `clock` is valid for the call, and the mock's thread never ends.
                assert_eq!(unsafe { libc::pthread_getcpuclockid(thread, &mut clock) }, 0);
                let left_out = read_clock(clock);
                read_clock(libc::CLOCK_PROCESS_CPUTIME_ID) - left_out
            }
        }
    }
}

fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Prints each row as soon as it is measured.
pub struct Table {
    filter: String,
}

impl Table {
    pub fn new(filter: Option<String>) -> Self {
        println!("| Feature | Interface | Sizes | CPU, ms | Large | Growth | Wall, ms | Large |");
        println!("|---|---|---|--:|--:|--:|--:|--:|");
        Self { filter: filter.unwrap_or_default().to_lowercase() }
    }

    pub fn wants(&self, feature: &str, interface: &str) -> bool {
        format!("{feature}, {interface}").to_lowercase().contains(&self.filter)
    }

    /// Measures a tenth of `size`, and then all of it.
    pub fn row(
        &self,
        feature: &str,
        interface: &str,
        (size, unit): (usize, &str),
        measure: impl Fn(usize) -> Cost,
    ) {
        if !self.wants(feature, interface) {
            return;
        }
        let [small, large] = [size / 10, size].map(measure);
        println!(
            "| {feature} | {interface} | {}, {size} {unit} | {} | {} | {:.1}x | {} | {} |",
            size / 10,
            millis(small.cpu),
            millis(large.cpu),
            large.cpu.div_duration_f64(small.cpu),
            millis(small.wall),
            millis(large.wall),
        );
    }
}

fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1e3;
    format!("{millis:.*}", if millis < 10.0 { 2 } else { 0 })
}
