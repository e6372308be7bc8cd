//! Makes random kernels, and runs them in Rust to learn which indices each of their accesses takes.

use proptest::prelude::{Rng as _, RngExt as _};
use proptest::test_runner::{RngAlgorithm, TestRng};

pub const GLOBAL: i64 = 24;
pub const LOCAL: i64 = 8;
const VARIABLES: usize = 3;
/// A kernel is thrown away if it takes more steps or wider indices than this, or has undefined behaviour.
const LIMIT: i64 = 2000;

enum Expr {
    Number(i64),
    Variable(usize),
    /// `get_global_id(0)` and the like, or a parameter.
    Input(&'static str),
    /// The text has a `$` for each operand.
    Apply(&'static str, fn(&[i64]) -> Option<i64>, Vec<Expr>),
}

enum Statement {
    Assign(usize, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// A variable, its start, the condition, its next value, and the body.
    For(usize, Expr, Expr, Expr, Vec<Statement>),
    Jump(&'static str),
    Access(usize, Expr),
}

type Operation = (&'static str, fn(&[i64]) -> Option<i64>);

const ARITHMETIC: [Operation; 19] = [
    ("($ + $)", |it| Some(it[0] + it[1])),
    ("($ + $)", |it| Some(it[0] + it[1])),
    ("($ - $)", |it| Some(it[0] - it[1])),
    ("($ * $)", |it| Some(it[0] * it[1])),
    ("($ / $)", |it| it[0].checked_div(it[1])),
    ("($ % $)", |it| it[0].checked_rem(it[1])),
    ("($ & $)", |it| Some(it[0] & it[1])),
    ("($ | $)", |it| Some(it[0] | it[1])),
    ("($ ^ $)", |it| Some(it[0] ^ it[1])),
    ("($ >> $)", |it| Some(it[0] >> (it[1] & 31))),
    ("($ << $)", |it| (it[0] >= 0).then(|| it[0] << (it[1] & 31))),
    ("(- $)", |it| Some(-it[0])),
    ("(~$)", |it| Some(!it[0])),
    ("min($, $)", |it| Some(it[0].min(it[1]))),
    ("max($, $)", |it| Some(it[0].max(it[1]))),
    ("mad24($, $, $)", |it| (it[0].abs().max(it[1].abs()) < 1 << 23).then(|| it[0] * it[1] + it[2])),
    ("(int)(uchar)$", |it| Some(it[0] & 255)),
    ("(int)((uint)$ % (uint)$)", |it| (it[0] as u32).checked_rem(it[1] as u32).map(|it| i64::from(it as i32))),
    ("data[$ & 15]", |it| Some(it[0] & 15)),
];
const CONDITIONS: [Operation; 7] = [
    ("($ < $)", |it| Some((it[0] < it[1]).into())),
    ("($ <= $)", |it| Some((it[0] <= it[1]).into())),
    ("($ > $)", |it| Some((it[0] > it[1]).into())),
    ("($ >= $)", |it| Some((it[0] >= it[1]).into())),
    ("($ == $)", |it| Some((it[0] == it[1]).into())),
    ("($ != $)", |it| Some((it[0] != it[1]).into())),
    ("((size_t)$ < (size_t)$)", |it| Some(((it[0] as u64) < it[1] as u64).into())),
];
const LOGIC: [Operation; 3] =
    [("($ && $)", |it| Some(it[0] & it[1])), ("($ || $)", |it| Some(it[0] | it[1])), ("(!$)", |it| Some(1 - it[0]))];
const CHOICE: Operation = ("($ ? $ : $)", |it| Some(if it[0] != 0 { it[1] } else { it[2] }));
const INPUTS: [&str; 6] =
    ["(int)get_global_id(0)", "(int)get_local_id(0)", "(int)get_group_id(0)", "(int)get_local_size(0)", "n", "n"];

/// The ways to reach element `$` of buffer `@`, each with how many elements it takes. None races with another.
const FORMS: [(&str, i64); 7] = [
    ("sum += @[$];", 1),
    ("sum += *(@ + $);", 1),
    ("sum += *element(@, $);", 1),
    ("{ __global int *p = @ + 3; p += $; p--; sum += p[-2]; }", 1),
    ("{ view v = {@}; sum += v.data[$]; }", 1),
    ("sum += vload2(0, @ + $).y;", 2),
    ("atomic_add(&@[$], 2);", 1),
];
pub const HELPERS: &str = "typedef struct { __global int *data; } view;
__global int *element(__global int *all, int index) { return all + index; }
";

pub struct Kernel {
    /// Each access is on a line of its own, and has a buffer of its own.
    pub source: String,
    pub n: i64,
    /// For each access: its line in `source`, from 0, and the elements that its buffer needs, if it is ever made.
    pub accesses: Vec<(usize, Option<i64>)>,
}

pub struct Generator {
    random: TestRng,
    accesses: usize,
}

/// What one work-item does.
struct Machine<'a> {
    id: i64,
    n: i64,
    variables: [i64; VARIABLES],
    steps: i64,
    /// The lowest and the highest index of each access.
    indices: &'a mut [Option<(i64, i64)>],
}

impl Generator {
    pub fn new(seed: u8) -> Self {
        Self { random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), accesses: 0 }
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.random.random_range(0..count)
    }

    /// The kernel's parameters are `out`, `data`, `n`, `shift`, and then the buffers. `shift` moves the index of the
    /// access with that number down by one.
    pub fn kernel(&mut self, name: &str) -> Kernel {
        loop {
            self.accesses = 0;
            let (body, n) = (self.block(3, false), self.below(40) as i64 - 4);
            let mut indices = vec![None; self.accesses];
            let mut run = |id| Machine { id, n, variables: [id, 0, 1], steps: 0, indices: &mut indices }.run(&body);
            if (0..GLOBAL).all(|id| run(id).is_some()) && indices.iter().any(Option::is_some) && indices.len() < 8 {
                return self.write(name, &body, n, &indices);
            }
        }
    }

    fn write(&mut self, name: &str, body: &[Statement], n: i64, indices: &[Option<(i64, i64)>]) -> Kernel {
        let buffers: String = (0..indices.len()).map(|number| format!(", __global int *b{number}")).collect();
        let mut text =
            format!("__kernel void {name}(__global int *out, __global int *data, int n, int shift{buffers}) {{\n");
        text += "int sum = 0, v0 = get_global_id(0), v1 = 0, v2 = 1;\n";
        let mut accesses = Vec::new();
        write_block(body, &mut text, &mut |number, index, text| {
            let (form, width) = FORMS[self.below(FORMS.len())];
            let lowest = indices[number].map_or(0, |(lowest, _)| lowest);
            accesses.push((text.lines().count(), indices[number].map(|(_, highest)| highest - lowest + width)));
            *text += &form
                .replace('@', &format!("b{number}"))
                .replace('$', &format!("({index} - ({lowest}) - (shift == {number}))"));
        });
        Kernel { source: text + "out[get_global_id(0)] = sum + v0 + v1 + v2;\n}\n", n, accesses }
    }

    fn apply(&mut self, (text, work): Operation, mut operand: impl FnMut(&mut Self) -> Expr) -> Expr {
        Expr::Apply(text, work, text.matches('$').map(|_| operand(self)).collect())
    }

    fn number(&mut self, depth: u32) -> Expr {
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => Expr::Number([0, 1, 2, 3, 4, 5, 8, 16][self.below(8)]),
            1 | 2 => Expr::Variable(self.below(VARIABLES)),
            3 => Expr::Input(INPUTS[self.below(INPUTS.len())]),
            4 => {
                Expr::Apply(CHOICE.0, CHOICE.1, vec![self.condition(0), self.number(depth - 1), self.number(depth - 1)])
            }
            _ => {
                let operation = ARITHMETIC[self.below(ARITHMETIC.len())];
                self.apply(operation, |it| it.number(depth - 1))
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Expr {
        let (comparison, logic) = (CONDITIONS[self.below(CONDITIONS.len())], LOGIC[self.below(LOGIC.len())]);
        match depth > 0 && self.random.next_u32().is_multiple_of(3) {
            true => self.apply(logic, |it| it.condition(depth - 1)),
            false => self.apply(comparison, |it| it.number(depth.min(1))),
        }
    }

    fn block(&mut self, depth: u32, is_in_loop: bool) -> Vec<Statement> {
        (0..1 + self.below(3)).map(|_| self.statement(depth, is_in_loop)).collect()
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) -> Statement {
        let variable = self.below(VARIABLES);
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => Statement::Assign(variable, self.number(2)),
            4 | 5 => {
                let (condition, then) = (self.condition(2), self.block(depth - 1, is_in_loop));
                Statement::If(
                    condition,
                    then,
                    if variable == 0 { self.block(depth - 1, is_in_loop) } else { Vec::new() },
                )
            }
            6 | 7 => {
                // It counts up by adding or multiplying, or down by subtracting or shifting.
                let (test, step) = [(0, 0), (1, 0), (0, 3), (2, 2), (3, 2), (2, 9), (5, 0)][self.below(7)];
                let on =
                    |(text, work): Operation, other| Expr::Apply(text, work, vec![Expr::Variable(variable), other]);
                let (start, limit, by) = (self.number(1), self.number(1), Expr::Number(1 + self.below(4) as i64));
                Statement::For(
                    variable,
                    start,
                    on(CONDITIONS[test], limit),
                    on(ARITHMETIC[step], by),
                    self.block(depth - 1, true),
                )
            }
            8 => {
                let jump = if is_in_loop { ["return", "break", "continue"][variable] } else { "return" };
                Statement::If(self.condition(1), vec![Statement::Jump(jump)], Vec::new())
            }
            _ => {
                self.accesses += 1;
                Statement::Access(self.accesses - 1, self.number(variable as u32))
            }
        }
    }
}

impl std::fmt::Display for Expr {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Variable(number) => write!(out, "v{number}"),
            Self::Input(name) => write!(out, "{name}"),
            Self::Apply(text, _, operands) => {
                write!(
                    out,
                    "{}",
                    operands.iter().fold(text.to_string(), |text, it| text.replacen('$', &it.to_string(), 1))
                )
            }
        }
    }
}

fn write_block(block: &[Statement], text: &mut String, access: &mut impl FnMut(usize, &Expr, &mut String)) {
    for statement in block {
        match statement {
            Statement::Assign(variable, value) => *text += &format!("v{variable} = {value};"),
            Statement::Jump(word) => *text += &format!("{word};"),
            Statement::Access(number, index) => access(*number, index, text),
            Statement::If(condition, then, otherwise) => {
                for (opening, block) in [(format!("if ({condition})"), then), ("else".into(), otherwise)] {
                    *text += &format!("{opening} {{\n");
                    write_block(block, text, access);
                    *text += "} ";
                }
            }
            Statement::For(variable, start, condition, next, body) => {
                *text += &format!("for (v{variable} = {start}; {condition}; v{variable} = {next}) {{\n");
                write_block(body, text, access);
                *text += "}";
            }
        }
        *text += "\n";
    }
}

impl Machine<'_> {
    /// All operands are evaluated, so a kernel is also thrown away for what C would have skipped.
    fn value(&self, expr: &Expr) -> Option<i64> {
        match expr {
            Expr::Number(number) => Some(*number),
            Expr::Variable(number) => Some(self.variables[*number]),
            Expr::Input(name) => Some(
                [self.id, self.id % LOCAL, self.id / LOCAL, LOCAL, self.n][INPUTS.iter().position(|it| it == name)?],
            ),
            Expr::Apply(_, work, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect::<Option<_>>()?;
                work(&operands).filter(|result| result.abs() < 1 << 28)
            }
        }
    }

    /// Gives the jump that has ended the block, or an empty text.
    fn run(&mut self, block: &[Statement]) -> Option<&'static str> {
        for statement in block {
            self.steps = Some(self.steps + 1).filter(|&steps| steps < LIMIT)?;
            let jump = match statement {
                Statement::Jump(word) => word,
                Statement::If(condition, then, otherwise) => {
                    self.run(if self.value(condition)? != 0 { then } else { otherwise })?
                }
                Statement::For(variable, start, condition, next, body) => {
                    self.repeat(*variable, [start, condition, next], body)?
                }
                Statement::Assign(variable, value) => {
                    self.variables[*variable] = self.value(value)?;
                    ""
                }
                Statement::Access(number, index) => {
                    let index = self.value(index).filter(|index| index.abs() < LIMIT)?;
                    let (lowest, highest) = self.indices[*number].unwrap_or((index, index));
                    self.indices[*number] = Some((lowest.min(index), highest.max(index)));
                    ""
                }
            };
            if !jump.is_empty() {
                return Some(jump);
            }
        }
        Some("")
    }

    fn repeat(
        &mut self,
        variable: usize,
        [start, condition, next]: [&Expr; 3],
        body: &[Statement],
    ) -> Option<&'static str> {
        self.variables[variable] = self.value(start)?;
        while self.value(condition)? != 0 {
            match self.run(body)? {
                "return" => return Some("return"),
                "break" => break,
                _ => self.variables[variable] = self.value(next)?,
            }
        }
        Some("")
    }
}
