//! Random kernels whose buffers fit exactly, or are too small for exactly one access.

use OpenCL::analysis::kernels::protocol::{Answer, Request, Source};
use OpenCL::analysis::kernels::{Argument, Extent, Instrumented, Launch, WorkSize, proof};

use crate::generator::{GLOBAL, Generator, HELPERS, Kernel, LOCAL};
use crate::instrument::Instrumenter;
use crate::support::{Driver, Run, Scratch};
use crate::{Checked, NO_PROOFS, check, runner};

/// The fault that a launch has at one access.
#[derive(Clone, Copy, Debug)]
enum Planted {
    None,
    PastTheEnd(usize),
    BeforeTheStart(usize),
}

/// The source of some kernels, and each kernel with the number of its first line.
fn program(generator: &mut Generator, count: usize) -> (String, Vec<(usize, Kernel)>) {
    let (mut source, mut kernels) = (HELPERS.to_owned(), Vec::new());
    for number in 0..count {
        kernels.push((source.lines().count() + 1, generator.kernel(&format!("k{number}"))));
        source += &kernels[number].1.source;
    }
    (source, kernels)
}

/// The value of `shift`, and the size of each buffer in bytes.
fn arguments(kernel: &Kernel, planted: Planted) -> (i64, Vec<i64>) {
    let size = |(number, (_, needed)): (usize, &(usize, Option<i64>))| {
        4 * needed.unwrap_or(1) - i64::from(matches!(planted, Planted::PastTheEnd(at) if at == number))
    };
    (
        if let Planted::BeforeTheStart(at) = planted { at as i64 } else { -1 },
        kernel.accesses.iter().enumerate().map(size).collect(),
    )
}

fn made(kernel: &Kernel) -> Vec<usize> {
    (0..kernel.accesses.len()).filter(|&number| kernel.accesses[number].1.is_some()).collect()
}

fn instrument(text: &str) -> Instrumented {
    let (cache, mut macros) = (Scratch::new(), Vec::new());
    let instrumenter = Instrumenter::new(None, cache.path().into());
    let ask = |request| borsh::from_slice(&instrumenter.answer(&borsh::to_vec(&request).unwrap())).unwrap();
    loop {
        let (options, headers, folder) = Default::default();
        let source = Source { text: text.into(), options, headers, folder, address_bits: 64, macros };
        macros = match ask(Request::Preprocess(source)) {
            Answer::NeedsMacros(queries) => queries.into_iter().map(|query| (query, None)).collect(),
            Answer::Preprocessed(unit) => match ask(Request::Instrument(vec![unit])) {
                Answer::Instrumented(program) => return program,
                _ => panic!("clang does not take {text}"),
            },
            _ => panic!("clang does not take {text}"),
        };
    }
}

/// No driver of the tests builds this source.
#[test]
fn nvidias_atomics_of_64_bits_are_checked() {
    let program = instrument("kernel void k(global ulong *x) { atomic_cmpxchg(x, 1ul, atomic_add(x + 1, 2ul)); }");
    assert_eq!(program.sites.len(), 2);
}

#[test]
fn no_bad_access_is_proved_good() {
    let seed = std::env::var("KERNEL_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (source, kernels) = program(&mut Generator::new(seed), 300);
    let (program, mut good, mut proved) = (instrument(&source), 0, 0);
    for (number, (first_line, kernel)) in kernels.iter().enumerate() {
        let unproved_lines = |planted| {
            let memory = |size: i64| {
                Argument::Memory(Extent { size: size as u64, offset: 0, alignment: 128, is_read_only: false })
            };
            let (shift, sizes) = arguments(kernel, planted);
            let fixed =
                [memory(4 * GLOBAL), memory(64), Argument::Number(kernel.n as u64), Argument::Number(shift as u64)];
            let size = WorkSize {
                dimensions: 1,
                offset: [0; 3],
                global: [GLOBAL as u64, 1, 1],
                local: Some([LOCAL as u64, 1, 1]),
            };
            let launch = Launch { size, arguments: fixed.into_iter().chain(sizes.into_iter().map(memory)).collect() };
            let sites = proof::prove(&program, program.kernel(&format!("k{number}")).unwrap(), &launch).unwrap().checks;
            let excerpts = sites.sites.iter().map(|&site| &program.sites[site as usize].excerpt);
            let of_buffers = excerpts.filter(|it| !it.marked.starts_with("data[") && it.marked != "v.data");
            of_buffers.map(|excerpt| excerpt.line as usize - first_line).collect::<Vec<_>>()
        };
        for access in made(kernel) {
            let line = kernel.accesses[access].0;
            for planted in [Planted::PastTheEnd(access), Planted::BeforeTheStart(access)] {
                assert!(
                    unproved_lines(planted).contains(&line),
                    "{planted:?} with n = {} in\n{}",
                    kernel.n,
                    kernel.source
                );
            }
            (good, proved) = (good + 1, proved + usize::from(!unproved_lines(Planted::None).contains(&line)));
        }
    }
    // A prover that proves nothing would pass the test above.
    assert!(proved > good / 3, "{proved} of {good} good accesses were proved");
}

/// A file for the runner in which each kernel has a good launch and a bad one, and the line of each bad access.
fn launches(seed: u8, count: usize) -> (String, Vec<usize>) {
    let mut generator = Generator::new(seed);
    let ((mut source, kernels), mut lines) = (program(&mut generator, count), Vec::new());
    for (number, (first_line, kernel)) in kernels.iter().enumerate() {
        let access = made(kernel)[generator.below(made(kernel).len())];
        lines.push(first_line + kernel.accesses[access].0);
        let planted = [Planted::PastTheEnd(access), Planted::BeforeTheStart(access)][number % 2];
        for (planted, remark) in [(Planted::None, ""), (planted, " // wrong")] {
            let (shift, sizes) = arguments(kernel, planted);
            let buffers: String = sizes.iter().map(|size| format!(" buffer:{size}")).collect();
            let fixed = format!("buffer:{} buffer:64 int:{} int:{shift}", 4 * GLOBAL, kernel.n);
            source += &format!("//> launch k{number} {GLOBAL} {LOCAL} {fixed}{buffers}{remark}\n");
        }
    }
    (source, lines)
}

fn on_a_device(driver: Driver, seed: u8, count: usize, form: &[(&str, &str)]) {
    let check = |flags| check(flags).envs(form);
    let (folder, (source, lines)) = (Scratch::new(), launches(seed, count));
    let path = folder.write("random.cl", &source);
    let wrong = Checked::of(check(&["--bounds-only"]).arg(runner()).arg(&path).arg("wrong").driver(driver));
    wrong.assert_finds(&lines.iter().map(|&line| (line, ", but b")).collect::<Vec<_>>());
    wrong.assert_checked(2 * count, 2 * count);

    let twins = Checked::of(check(&["--bounds-only"]).arg(runner()).arg(&path).driver(driver).envs(&[NO_PROOFS]));
    twins.assert_finds(&[]);
    assert_eq!(twins.outcome.stdout, Run::new(runner()).arg(&path).driver(driver).succeeds().stdout);
}

#[test]
fn pocl_gives_the_planted_faults_and_no_others() {
    on_a_device(Driver::Pocl, 2, 4, &[]);
}

#[test]
fn rusticl_gives_the_planted_faults_and_no_others() {
    on_a_device(Driver::Rusticl, 3, 4, &[]);
}

#[test]
fn so_do_the_twins_for_a_gpu() {
    on_a_device(Driver::Pocl, 4, 4, &[("_CLSHIM_GPU_TWINS", "1")]);
}

#[test]
fn oclgrind_agrees_with_the_generator() {
    for seed in [2, 3, 4] {
        let (folder, (source, expected)) = (Scratch::new(), launches(seed, 20));
        let run = Run::new("oclgrind").args(["--max-errors", "100000", "--build-options", "-cl-opt-disable"]);
        let outcome = run.arg(runner()).arg(folder.write("random.cl", &source)).arg("wrong").succeeds();
        let lines = outcome
            .stderr
            .lines()
            .filter_map(|line| line.trim().strip_prefix("At line ")?.split(' ').next()?.parse().ok());
        let mut lines: Vec<usize> = lines.collect();
        lines.dedup();
        assert_eq!(lines, expected, "{source}");
    }
}
