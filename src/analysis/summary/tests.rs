//! Summaries of made-up calls, whose every figure is known.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::api::{by_name, cl};
use crate::trace::{DeviceTimes, Exit, Kernel, Object, TimingCost, Values, Writer};

const MS: u64 = 1_000_000;
const QUEUE: Arg = Arg::Object(Kind::Queue, 1);

#[derive(Clone, Debug)]
enum Arg {
    Number(u64),
    Object(Kind, u64),
    Text(String),
    List(Vec<Arg>),
}

use Arg::Number;

fn numbers<const N: usize>(numbers: [u64; N]) -> Arg {
    Arg::List(numbers.map(Number).into())
}

fn encode(out: &mut Writer, arg: &Arg) {
    match *arg {
        Number(number) => out.number(number),
        Arg::Object(kind, serial) => out.object(Object { kind, serial }),
        Arg::Text(ref text) => out.text(text.as_bytes()),
        Arg::List(ref items) => {
            out.list(items.len());
            items.iter().for_each(|item| encode(out, item));
        }
    }
}

/// A program whose every call takes a millisecond.
#[derive(Default)]
struct Program {
    summary: Summary,
    now: u64,
    is_outside_window: bool,
    last: Last,
    /// That of the next calls.
    stack: u64,
    /// The kernels that end inside the next call: each one's call, and its start and end.
    ending: Vec<(Last, [u64; 2])>,
}

#[derive(Default)]
struct Last {
    function: Option<&'static Function>,
    start: u64,
    inputs: Writer,
    kernels: Vec<Arc<Kernel>>,
}

impl Last {
    fn call(&self) -> Call<'_> {
        let (function, inputs) = (self.function.unwrap(), Values::new(self.inputs.since(0)));
        Call {
            function,
            process: Default::default(),
            thread: 1,
            start: self.start,
            inputs,
            exit: None,
            kernels: &self.kernels,
        }
    }
}

impl Program {
    /// Arguments that are not named are zero.
    fn make(&mut self, name: &str, args: &[(&str, Arg)], result: Arg) {
        let function = by_name(name.as_bytes()).or(notices::ALL.into_iter().find(|each| each.name == name)).unwrap();
        assert!(
            args.iter().all(|(name, _)| function.params.iter().any(|param| param.name == *name)),
            "{name} {args:?}"
        );
        let arg = |name| args.iter().find(|arg| arg.0 == name).map_or(Number(0), |arg| arg.1.clone());
        self.returned(function, &function.params.iter().map(|param| arg(param.name)).collect::<Vec<_>>(), &result);
    }

    fn call(&mut self, name: &str, args: &[(&str, Arg)]) {
        self.make(name, args, Number(0));
    }

    fn returned(&mut self, function: &'static Function, args: &[Arg], result: &Arg) {
        let mut exit = Writer::default();
        [&Number(0), result].iter().for_each(|value| encode(&mut exit, value));
        self.last.inputs.truncate(0);
        args.iter().for_each(|arg| encode(&mut self.last.inputs, arg));
        self.last.inputs.number(self.stack);
        (self.last.function, self.last.start, self.now) = (Some(function), self.now, self.now.wrapping_add(MS));
        self.summary.entered(0, &self.last.call(), !self.is_outside_window);
        for (queued, [start, end]) in self.ending.drain(..) {
            let times = DeviceTimes { queued: queued.start, submitted: queued.start, start, end };
            let queue = Object { kind: Kind::Queue, serial: 1 };
            self.summary.command(0, &Command { call: queued.call(), queue, times, weight: 1 }, true);
            self.now = self.now.max(end + MS);
        }
        let exit = Some(Exit { end: self.now, values: Values::new(exit.since(0)) });
        self.summary.returned(0, &Call { exit, ..self.last.call() }, !self.is_outside_window);
    }

    /// The last call's command runs from when that call began.
    fn runs(&mut self, duration: u64, weight: u64) {
        let (call, start) = (self.last.call(), self.last.start);
        let times = DeviceTimes { queued: start, submitted: start, start, end: start.saturating_add(duration) };
        let queue = call.inputs.at(0).object().unwrap_or(Object { kind: Kind::Queue, serial: 1 });
        self.summary.command(0, &Command { call, queue, times, weight }, true);
    }

    /// The last call's command runs during these milliseconds, and the next call returns a millisecond after that.
    fn will_run(&mut self, milliseconds: [u64; 2]) {
        self.ending.push((std::mem::take(&mut self.last), milliseconds.map(|it| it * MS)));
    }

    fn launch(&mut self, queue: u64, kernel: u64, items: u64) {
        let (queue, kernel) = (Arg::Object(Kind::Queue, queue), Arg::Object(Kind::Kernel, kernel));
        let args = [("command_queue", queue), ("kernel", kernel), ("global_work_size", numbers([items]))];
        self.call("clEnqueueNDRangeKernel", &args);
    }

    fn buffer(&mut self, serial: u64, size: u64, flags: u64) {
        self.make(
            "clCreateBuffer",
            &[("size", Number(size)), ("flags", Number(flags))],
            Arg::Object(Kind::Buffer, serial),
        );
    }

    fn release(&mut self, kind: Kind, serial: u64) {
        self.call("clReleaseMemObject", &[("memobj", Arg::Object(kind, serial))]);
    }

    fn report(self) -> Report {
        self.summary.finish(false)
    }
}

/// The advice on fifty rounds of something.
fn advice_on(mut round: impl FnMut(&mut Program, u64)) -> Vec<Advice> {
    let mut program = Program::default();
    (1..=50).for_each(|number| round(&mut program, number));
    without_evidence(program.report().advice)
}

fn without_evidence(advice: Vec<Advice>) -> Vec<Advice> {
    advice.into_iter().map(|one| Advice { evidence: Evidence::default(), ..one }).collect()
}

fn advice(fault: Fault, at_stake: u64, basis: Basis) -> Advice {
    Advice { fault, at_stake, basis, evidence: Evidence::default() }
}

#[test]
fn storage_lasts_until_its_last_reference_and_view_are_gone() {
    let mut program = Program::default();
    let (buffer, format) = (Arg::Object(Kind::Buffer, 1), numbers([cl::CL_RGBA.into(), cl::CL_FLOAT.into()]));
    program.buffer(1, 1000, 0);
    program.call("clRetainMemObject", &[("memobj", buffer.clone())]);
    let region = ("buffer_create_info", numbers([0, 100]));
    program.make("clCreateSubBuffer", &[("buffer", buffer.clone()), region], Arg::Object(Kind::Buffer, 2));
    let mut description = [cl::CL_MEM_OBJECT_IMAGE1D_BUFFER.into(), 10, 0, 0, 0, 0, 0, 0, 0].map(Number).to_vec();
    description.push(buffer);
    let args = [("image_format", format), ("image_desc", Arg::List(description))];
    program.make("clCreateImage", &args, Arg::Object(Kind::Image, 1));
    for (kind, serial) in [(Kind::Buffer, 1), (Kind::Buffer, 1), (Kind::Buffer, 2), (Kind::Image, 1)] {
        assert_eq!(program.summary.allocated, 1000);
        program.release(kind, serial);
    }
    assert_eq!(program.summary.allocated, 0);
}

#[test]
fn an_image_of_unknown_size_makes_the_peak_a_lower_bound() {
    let peak = |order: u32, mip_levels| {
        let format = numbers([order.into(), cl::CL_UNORM_INT8.into()]);
        let description = numbers([cl::CL_MEM_OBJECT_IMAGE2D.into(), 8, 8, 0, 0, 0, 0, mip_levels, 0, 0]);
        let (mut program, args) = (Program::default(), [("image_format", format), ("image_desc", description)]);
        program.make("clCreateImage", &args, Arg::Object(Kind::Image, 1));
        let report = program.report();
        (report.peak_memory, report.peak_is_lower_bound)
    };
    let found = [peak(cl::CL_RGBA, 0), peak(cl::CL_RGBA, 3), peak(cl::CL_NV12_INTEL, 0)];
    assert_eq!(found, [(256, false), (256, true), (0, true)]);
}

#[test]
fn a_window_sees_the_memory_that_was_there_before_it() {
    let mut program = Program { is_outside_window: true, ..Program::default() };
    program.buffer(1, 9000, 0);
    program.release(Kind::Buffer, 1);
    let sizes = [("pipe_packet_size", Number(4)), ("pipe_max_packets", Number(25))];
    program.make("clCreatePipe", &sizes, Arg::Object(Kind::Pipe, 1));
    program.is_outside_window = false;
    program.call("clFinish", &[]);
    let report = program.report();
    assert_eq!((report.peak_memory, report.functions.len(), report.duration), (100, 1, MS));
}

#[test]
fn a_copy_between_addresses_keeps_its_direction_after_they_are_freed() {
    let mut program = Program::default();
    program.make("clDeviceMemAllocINTEL", &[("size", Number(4000))], Number(0x10000));
    let args =
        [("command_queue", QUEUE), ("dst_ptr", Number(0x10100)), ("src_ptr", Number(0x10fa0)), ("size", Number(2000))];
    program.call("clEnqueueMemcpyINTEL", &args);
    let copy = std::mem::take(&mut program.last);
    program.call("clMemFreeINTEL", &[("ptr", Number(0x10000))]);
    program.last = copy;
    program.runs(1000, 1);
    assert_eq!(program.summary.allocated, 0);
    let [TransferRow { direction, traffic, .. }] = &program.report().transfers[..] else { panic!("not one row") };
    assert_eq!((*direction, traffic.bytes), (Direction::HostToDevice, 2000));
    assert_eq!(traffic.bandwidth(), Some(Bandwidth { bytes_per_second: 2e9, is_lower_bound: false }));
}

#[test]
fn the_run_lasts_until_its_last_command_has_ended() {
    let mut program = Program::default();
    program.launch(1, 1, 64);
    program.runs(9 * MS, 1);
    assert_eq!(program.report().duration, 9 * MS);
}

#[test]
fn a_sample_stands_for_all_launches() {
    let mut program = Program::default();
    for launch in 0..10 {
        program.launch(1, 1, 64);
        if launch % 8 == 0 {
            program.runs(500, 8);
        }
    }
    let report = program.report();
    let device = &report.kernels[0].all.device;
    assert_eq!((device.count(), device.measured(), device.total, device.median()), (10, 2, 5000, 500));
    assert!(report.is_sampled && device.is_estimate() && report.queues[0].is_estimate());
}

#[test]
fn a_sampled_kernels_total_is_that_of_its_sizes() {
    let mut program = Program::default();
    for (items, duration, weight) in [(64, 10, 4), (4096, 1000, 16)] {
        (0..10).for_each(|_| program.launch(1, 1, items));
        program.runs(duration, weight);
    }
    assert_eq!(program.report().kernel_time().value, 10 * 10 + 10 * 1000);
}

#[test]
fn a_sample_that_happens_to_weigh_nothing_is_still_one() {
    let mut program = Program::default();
    for _ in 0..8 {
        program.launch(1, 1, 64);
        program.runs(500, 1);
    }
    program.launch(1, 1, 64);
    program.summary.recorded.is_sampled = true;
    let report = program.report();
    assert_eq!(report.kernel_time(), Total { value: 4500, is_estimate: true, is_incomplete: false });
}

#[test]
fn a_kernel_that_only_one_run_timed_is_neither_new_nor_gone() {
    let [before, after] = [1, 2].map(|timed| {
        let mut program = Program::default();
        for kernel in [1, 2] {
            program.launch(1, kernel, 64);
            (kernel <= timed).then(|| program.runs(MS / 2, 1));
        }
        program.report()
    });
    for changes in [compare(&before, &after, [false; 2]), compare(&after, &before, [false; 2])] {
        let of = |name| changes.iter().find(|change| change.subject == Subject::Kernel(Some(name))).unwrap();
        assert_eq!(["kernel#1", "kernel#2"].map(|name| of(name).growth()), [Some(0), None]);
        assert!(changes.iter().all(|change| !change.is_notable), "{changes:?}");
    }
}

/// Ten launches, of which the first `timed` have times.
fn partly_timed(timed: u64, duration: u64, is_sampled: bool) -> Report {
    let mut program = Program::default();
    for launch in 0..10 {
        program.launch(1, 1, 64);
        (launch < timed).then(|| program.runs(duration, 1));
    }
    program.call("clEnqueueBarrier", &[("command_queue", QUEUE)]);
    program.summary.recorded.is_sampled = is_sampled;
    program.report()
}

#[test]
fn missing_times_are_counted_and_no_sample_stands_in_for_them() {
    for is_sampled in [false, true] {
        let report = partly_timed(1, 500, is_sampled);
        assert_eq!(report.kernel_time(), Total { value: 500, is_estimate: false, is_incomplete: true });
        assert_eq!([report.untimed(), report.queues[0].untimed, report.kernels[0].sizes[0].1.device.missing], [9; 3]);
        assert_eq!(partly_timed(10, 500, is_sampled).untimed(), 0);
    }
}

#[test]
fn an_incomplete_total_can_only_be_found_slower_than_a_complete_one() {
    let [whole, short, long] =
        [(10, MS), (9, MS / 10), (9, 2 * MS)].map(|(timed, each)| partly_timed(timed, each, false));
    let growth = |before, after, lacks_calls| {
        let changes = compare(before, after, lacks_calls);
        let kernel = changes.iter().find(|change| matches!(change.subject, Subject::Kernel(_))).unwrap();
        assert_eq!(kernel.is_notable, kernel.growth().is_some());
        kernel.growth()
    };
    assert_eq!(growth(&whole, &long, [false; 2]), Some(8 * MS as i64));
    for (before, after) in [(&whole, &short), (&short, &whole), (&long, &whole), (&short, &long)] {
        assert_eq!(growth(before, after, [false; 2]), None);
    }
    assert_eq!(growth(&whole, &partly_timed(10, 1, false), [false, true]), None);
}

#[test]
fn a_wait_costs_what_is_left_of_its_round_after_the_kernel() {
    let waits = |kernel_time: Option<u64>, reads: bool| {
        advice_on(|program, _| {
            program.launch(1, 1, 64);
            kernel_time.into_iter().for_each(|time| program.runs(time, 1));
            program.call("clFinish", &[]);
            if reads {
                program.call("clEnqueueReadBuffer", &[("size", Number(4))]);
            }
        })
    };
    // Neither the first launch counts, nor the last.
    let fault = || Fault::WaitAfterLaunch { count: 48, kernel: Some("kernel#1".into()) };
    assert_eq!(waits(Some(MS + MS / 2), false), [advice(fault(), 24 * MS, Basis::Estimate)]);
    assert_eq!(waits(None, false), [advice(fault(), 96 * MS, Basis::UpperBound)]);
    assert_eq!(waits(Some(2 * MS - 1000), false), [], "the kernel fills the round");
    assert_eq!(waits(None, true), [], "the host needs each result");
}

#[test]
fn tiny_transfers_are_a_fault_only_if_no_launch_can_lie_between() {
    let writes = |launches: bool, is_filtered| {
        let mut program = Program::default();
        for _ in 0..200 {
            program.call("clEnqueueWriteBuffer", &[("size", Number(8))]);
            if launches {
                program.launch(1, 1, 64);
            }
        }
        without_evidence(program.summary.finish(is_filtered).advice)
    };
    let fault = Fault::TinyTransfers { count: 199, bytes: 199 * 8 };
    assert_eq!(writes(false, false), [advice(fault, 199 * MS, Basis::Measured)]);
    assert_eq!([writes(true, false), writes(false, true)], [[], []]);
}

#[test]
fn what_timing_adds_to_a_queues_commands_is_not_at_stake() {
    let at_stake = |serial, round: &dyn Fn(&mut Program)| {
        let (mut program, cost) = (Program::default(), TimingCost { without_event: MS / 4, with_event: 0 });
        let fact = Fact::TimingCost(Object { kind: Kind::Queue, serial }, cost);
        program.summary.observed(0, &Observation { thread: 1, call: 0, start: 0, duration: 0, fact });
        (0..202).for_each(|_| round(&mut program));
        let advice = program.summary.finish(false).advice;
        (advice[0].at_stake, advice[0].basis)
    };
    let writes = |(queue, blocking)| {
        let arguments =
            [("command_queue", Arg::Object(Kind::Queue, 1)), ("size", Number(8)), ("blocking_write", Number(blocking))];
        at_stake(queue, &|program| program.call("clEnqueueWriteBuffer", &arguments))
    };
    let whole = (201 * MS, Basis::Measured);
    assert_eq!([(1, 1), (1, 0), (2, 1)].map(writes), [(201 * MS * 3 / 4, Basis::Estimate), whole, whole]);
    let waits = at_stake(1, &|program| {
        program.launch(1, 1, 64);
        program.runs(MS + MS / 2, 1);
        program.call("clFinish", &[]);
    });
    assert_eq!(waits, (200 * MS / 4, Basis::Estimate));
}

#[test]
fn the_wait_for_a_kernel_is_not_charged_to_the_tiny_read_that_makes_it() {
    let at_stake = |first_blocks| {
        let advice = advice_on(|program, _| {
            program.launch(1, 1, 64);
            for blocking in [first_blocks, 1, 1] {
                program.call("clEnqueueReadBuffer", &[("size", Number(4)), ("blocking_read", Number(blocking))]);
            }
        });
        advice[0].at_stake
    };
    assert_eq!([1, 0].map(at_stake), [100 * MS, 50 * MS]);
}

#[test]
fn only_a_buffer_that_could_have_been_kept_is_one_too_many() {
    let churn = |flags, size: fn(u64) -> u64| {
        advice_on(|program, round| {
            program.buffer(round, size(round), flags);
            program.release(Kind::Buffer, round);
        })
    };
    let fault = Fault::BuffersInLoop { count: 49, bytes: 4900 };
    assert_eq!(churn(0, |_| 100), [advice(fault, 98 * MS, Basis::Measured)]);
    assert_eq!(churn(cl::CL_MEM_COPY_HOST_PTR, |_| 100)[0].basis, Basis::UpperBound, "the copy would remain");
    assert_eq!(churn(0, |round| round * 100), []);
    assert_eq!(churn(cl::CL_MEM_USE_HOST_PTR, |_| 100), []);
}

#[test]
fn a_device_is_idle_only_when_no_queue_and_no_build_fills_the_gap() {
    let between = |filler: fn(&mut Program)| {
        advice_on(|program, _| {
            program.launch(1, 1, 64);
            program.runs(MS / 4, 1);
            filler(program);
        })
    };
    let fault = Fault::IdleDevice { process: 0, device: None, span: 98 * MS + MS / 4, devices: 1 };
    assert_eq!(between(|program| program.now += MS), [advice(fault, 49 * 7 * MS / 4, Basis::UpperBound)]);
    assert_eq!(between(|program| program.call("clBuildProgram", &[])), []);
    assert_eq!(between(|program| program.launch(2, 2, 64)), [], "nobody knows how long that one ran");
    let other_queue = |program: &mut Program| {
        program.launch(2, 2, 64);
        program.runs(MS, 1);
    };
    assert_eq!(between(other_queue), []);
}

#[test]
fn tables_stay_small_and_lose_no_count() {
    const ROUNDS: u64 = 10_000;
    let mut program = Program::default();
    for round in 1..=ROUNDS {
        program.launch(round, 1, round);
        program.launch(round, round + 1, 64);
        program.call("clshim_range_begin", &[("name", Arg::Text(round.to_string()))]);
        program.call("clshim_range_end", &[]);
    }
    let Report { kernels, queues, ranges, .. } = program.report();
    let sizes = || kernels.iter().flat_map(|kernel| &kernel.sizes);
    assert!(sizes().count() < 4200 && queues.len() == 257 && ranges.len() == 1025);
    assert_eq!(sum(sizes().map(|(_, launches)| launches.host.count())), 2 * ROUNDS);
    assert_eq!(sum(queues.iter().map(|queue| queue.commands)), 2 * ROUNDS);
    assert_eq!((&ranges[0].name, ranges[0].times.count()), (&None, ROUNDS - 1024));
    assert_eq!((kernels[0].sizes[0].0, kernels[0].sizes[0].1.host.count()), (None, ROUNDS - 256));
    assert_eq!((&kernels[1].name, kernels[1].all.host.count()), (&None, ROUNDS - 2047));
}

#[test]
fn the_costliest_get_rows_with_exact_figures_however_late_and_thinly_spread() {
    const MANY: u64 = 5000;
    let fill = |summary| {
        let mut program = Program { summary, ..Program::default() };
        for round in 1..=MANY {
            let late =
                (round > 3000 && round % 100 == 0).then_some([(MANY + 1, MANY + 1, 64, 10), (1, 1, MANY + 1, 10)]);
            for (queue, kernel, items, duration) in
                [(round, round, 64, 50), (1, 1, round, 1)].into_iter().chain(late.into_iter().flatten())
            {
                program.launch(queue, kernel, items);
                program.runs(duration, 1);
            }
            program.call("clshim_range_begin", &[("name", Arg::Text(round.to_string()))]);
            program.now += u64::from(round == MANY) * MS;
            program.call("clshim_range_end", &[]);
        }
        program.summary
    };
    let report = fill(fill(Summary::default()).for_costliest().unwrap()).finish(false);
    let named: Vec<_> = report.kernels.iter().filter(|kernel| kernel.name.is_some()).collect();
    assert_eq!((named[1].name.as_deref(), named[1].all.device.total, named.len()), (Some("kernel#5001"), 200, 2048));
    let size = |kernel: &KernelRow| {
        kernel.sizes.iter().find_map(|(size, its)| Some((size.as_ref()?.global()[0], its.host.count())))
    };
    assert_eq!([size(named[0]), size(named[1])], [Some((MANY + 1, 20)), Some((64, 20))]);
    assert!(
        report
            .queues
            .iter()
            .any(|queue| queue.name.is_some_and(|(_, name)| name.serial == MANY + 1) && queue.commands == 20)
    );
    assert_eq!(report.ranges.iter().find_map(|range| range.name.as_deref()), Some("5000"));
    assert_eq!((report.kernel_time().value, report.untimed()), (MANY * 51 + 400, 0));
}

#[test]
fn long_names_that_differ_at_their_ends_stay_apart() {
    let mut program = Program::default();
    for end in ["a", "b", "b"] {
        program.call("clshim_range_begin", &[("name", Arg::Text("k".repeat(3000) + end))]);
    }
    assert!(program.report().ranges.iter().map(|range| range.unfinished).eq([1, 2]));
}

fn number() -> impl Strategy<Value = u64> {
    prop_oneof![0..4_u64, 0x10B0..0x10F7_u64, u64::MAX - 2..=u64::MAX, any::<u64>()]
}

fn arg() -> impl Strategy<Value = Arg> {
    let object = (3..10_usize, 0..3_u64).prop_map(|(kind, serial)| Arg::Object(Kind::ALL[kind], serial));
    let leaf = prop_oneof![3 => number().prop_map(Number), 2 => object, 1 => Just(Arg::Text("x".into()))];
    leaf.prop_recursive(1, 5, 5, |item| prop::collection::vec(item, 0..5).prop_map(Arg::List))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_calls_can_make_it_panic(
        calls in prop::collection::vec((any::<usize>(), prop::collection::vec(arg(), 7), arg(), number(), number()), 200)
    ) {
        let functions: Vec<_> = FUNCTIONS.iter().filter(|each| CallKind::of(each) != CallKind::None).chain(notices::ALL).collect();
        let mut program = Program::default();
        for (choice, args, result, start, duration) in &calls {
            program.now = *start;
            program.returned(functions[choice % functions.len()], args, result);
            program.runs(*duration, duration % u64::from(u32::MAX) + 1);
        }
        let report = program.report();
        prop_assert!(report.queues.iter().filter_map(QueueRow::busy).all(|(busy, span)| busy <= span));
        prop_assert!(report.functions.iter().all(|row| row.times.median() <= row.times.max));
        prop_assert!(compare(&report, &report, [false; 2]).iter().all(|change| change.growth().unwrap_or(0) == 0 && !change.is_notable));
    }
}

fn profiled() -> Program {
    Program {
        summary: Summary::new(Recorded { stacks: true, digests: true, ..Recorded::default() }),
        ..Program::default()
    }
}

#[test]
fn a_wait_is_charged_to_the_line_that_queued_the_work() {
    let costs = |is_timed: bool| {
        let mut program = Program { stack: 1, ..profiled() };
        program.launch(1, 1, 64);
        is_timed.then(|| program.will_run([31, 131]));
        program.stack = 2;
        program.call("clFinish", &[]);
        let report = program.report();
        let figures =
            |row: &StackRow| (row.stack, [row.cost.host, row.cost.device, row.cost.waiting].map(|it| it / MS));
        (report.stacks.iter().map(figures).collect::<Vec<_>>(), report.advice)
    };
    let (lines, advice) = costs(true);
    assert_eq!(lines, [(1, [31, 100, 0]), (2, [1, 0, 130])]);
    assert_eq!((&advice[0].fault, advice[0].at_stake), (&Fault::CompilationAtLaunch { count: 1 }, 31 * MS));
    assert_eq!(advice[0].evidence.stacks().collect::<Vec<_>>(), [1]);
    assert_eq!(costs(false), (vec![(1, [1, 0, 0]), (2, [0, 0, 1])], vec![]));
}

#[test]
fn a_range_has_the_device_time_of_what_was_queued_in_it() {
    let mut program = Program::default();
    let mut queued = Vec::new();
    for step in ["outer", "inner", "inner", "launch", "end", "end", "launch", "untimed", "end", "launch"] {
        match step {
            "end" => program.call("clshim_range_end", &[]),
            "launch" | "untimed" => program.launch(1, 1, 64),
            name => program.call("clshim_range_begin", &[("name", Arg::Text(name.into()))]),
        }
        queued.extend((step == "launch").then(|| std::mem::take(&mut program.last)));
    }
    program.ending =
        queued.into_iter().zip([[10, 110], [110, 130], [130, 133]].map(|it| it.map(|ms| ms * MS))).collect();
    program.call("clFinish", &[]);
    let figures = |row: &RangeRow| (row.name.clone().unwrap(), row.commands, row.device.total / MS, row.device.missing);
    let ranges: Vec<_> = program.report().ranges.iter().map(figures).collect();
    assert_eq!(ranges, [("outer".into(), 3, 120, 1), ("inner".into(), 1, 100, 0)]);
}

#[test]
fn an_upload_is_waste_only_if_its_device_has_had_those_bytes() {
    // Each step is a function, a queue and a digest. Each queue has its own device.
    let faults = |steps: &[(&str, u64, u64)]| {
        let mut program = profiled();
        for serial in [1, 2] {
            let device = [("device", Arg::Object(Kind::Device, serial))];
            program.make("clCreateCommandQueue", &device, Arg::Object(Kind::Queue, serial));
        }
        program.buffer(1, 8192, 0);
        for &(function, queue, digest) in steps {
            let (queue, buffer) = (Arg::Object(Kind::Queue, queue), Arg::Object(Kind::Buffer, 1));
            program.call(function, &[("command_queue", queue), ("buffer", buffer), ("size", Number(8192))]);
            let (call, fact) = (program.last.start, Fact::Digest(digest));
            program.summary.observed(0, &Observation { thread: 1, call, start: program.now, duration: 0, fact });
        }
        program.report().advice.into_iter().map(|one| (one.fault, one.at_stake / MS)).collect::<Vec<_>>()
    };
    let (read, write) = ("clEnqueueReadBuffer", "clEnqueueWriteBuffer");
    assert_eq!(faults(&[(write, 1, 7); 3]), [(Fault::RepeatedUploads { count: 2, bytes: 16384 }, 2)]);
    assert_eq!(faults(&[(read, 1, 7), (write, 1, 7)]), [(Fault::RoundTrips { count: 1, bytes: 8192 }, 2)]);
    assert_eq!(faults(&[(write, 1, 7), (read, 1, 7), (write, 1, 8)]), [], "the host has changed the bytes");
    assert_eq!(faults(&[(read, 1, 7), (write, 2, 7)]), [], "the bytes go to another device");
}

#[test]
fn a_buffer_is_unread_only_if_nothing_else_has_named_it() {
    let unread = |between: fn(&mut Program, Arg), has_gaps: bool| {
        let (mut program, buffer) = (Program::default(), Arg::Object(Kind::Buffer, 1));
        program.buffer(1, 100, 0);
        program.call("clEnqueueFillBuffer", &[("buffer", buffer.clone()), ("size", Number(100))]);
        program.will_run([2, 52]);
        between(&mut program, buffer);
        program.release(Kind::Buffer, 1);
        has_gaps.then(|| program.summary.allow_for_gaps());
        program.report().advice.into_iter().map(|one| (one.fault, one.at_stake / MS)).collect::<Vec<_>>()
    };
    let wait = |program: &mut Program, _| program.call("clFinish", &[]);
    assert_eq!(unread(wait, false), [(Fault::UnreadBuffers { count: 1, bytes: 100 }, 53)]);
    assert_eq!(unread(wait, true), []);
    assert_eq!(unread(|program, it| program.call("clSetKernelArg", &[("arg_value", it)]), false), []);
    assert_eq!(unread(|program, it| program.call("clEnqueueCopyBuffer", &[("src_buffer", it)]), false), []);
    assert_eq!(unread(|program, it| program.call("clEnqueueMapBuffer", &[("buffer", it)]), false), []);
}

#[test]
fn a_wait_for_something_else_is_charged_to_no_line() {
    let host_times = |recorded: Recorded, between: fn(&mut Program)| {
        let mut program = Program { stack: 1, summary: Summary::new(recorded), ..Program::default() };
        program.launch(1, 1, 64);
        let launch = std::mem::take(&mut program.last);
        program.stack = 2;
        between(&mut program);
        program.ending.push((launch, [300 * MS, 301 * MS]));
        program.call("clFinish", &[]);
        program.report().stacks.iter().map(|row| row.cost.host / MS).max().unwrap()
    };
    let all = Recorded { stacks: true, ..Recorded::default() };
    assert_eq!(host_times(all, |_| ()), 300);
    assert_eq!(host_times(all, |program| program.call("clSetUserEventStatus", &[])), 1);
    assert_eq!(host_times(all, |program| program.launch(2, 2, 64)), 1, "another queue may have kept the device busy");
    assert_eq!(host_times(Recorded { is_partial: true, ..all }, |_| ()), 1, "so may a launch that was left out");
}
