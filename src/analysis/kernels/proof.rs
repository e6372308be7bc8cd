//! Proves a launch's accesses good before it runs, so that the twin need not check them, and finds the bytes of each
//! argument that it can reach.
//!
//! It is an abstract interpreter: it runs the kernel once for all work-items together, with the launch's own arguments
//! and work size, and with a [`Range`] in each variable. Whatever comes from memory may have any value.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ir::{self, Comparison, Expr, Integer, Operator, Size, Statement};
use super::range::Range;
use super::twin::Checks;
use super::{Access, Argument, Extent, Instrumented, Launch, ParameterKind, Part, Space};
use crate::analysis::check::Reach;

/// The proof is given up after this many expressions, which take some milliseconds.
const MAX_STEPS: u32 = 200_000;
/// Each level takes room on the stack of one of the program's threads.
const MAX_NESTING: usize = 2 * ir::MAX_DEPTH;

const OFFSET: Integer = Integer { bits: 64, is_signed: true };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Value {
    Unknown,
    Number(Range),
    /// An object, and the offsets in it.
    Pointer(u32, Range),
}

/// The value of each variable of a function. `None` where no work-item gets.
type State = Option<Vec<Value>>;

/// Where the work-items go that do not reach the end of a statement.
#[derive(Default)]
struct Exits {
    breaks: State,
    continues: State,
    returned: Option<Value>,
}

struct Prover<'a> {
    program: &'a Instrumented,
    launch: &'a Launch,
    unproved: BTreeSet<u32>,
    may_be_misaligned: bool,
    reach: Vec<Option<Reach>>,
    steps: u32,
    nesting: usize,
}

pub struct Proof {
    /// What a twin must check.
    pub checks: Checks,
    /// For each argument that is a buffer, SVM or USM.
    pub reach: Arc<[Option<Reach>]>,
}

/// `None` if the launch could do anything.
pub fn prove(program: &Instrumented, kernel: u32, launch: &Launch) -> Option<Proof> {
    let reach = launch.arguments.iter().map(|it| matches!(it, Argument::Memory(_)).then(Reach::default)).collect();
    let (unproved, may_be_misaligned, steps, nesting) = Default::default();
    let mut prover = Prover { program, launch, unproved, may_be_misaligned, reach, steps, nesting };
    let value = |(parameter, argument): (&super::Parameter, &Argument)| match (parameter.kind, *argument) {
        (ParameterKind::Pointer(_, object), Argument::Memory(extent)) => {
            Value::Pointer(object, Range::exactly(extent.offset.into()))
        }
        (_, Argument::Number(bits)) => Value::Number(Range::exactly(bits.into())),
        _ => Value::Unknown,
    };
    let arguments: Vec<_> = program.function(kernel).parameters.iter().zip(&launch.arguments).map(value).collect();
    let below = |size: Range| Value::Number(Range::new(0, size.high - 1, 1));
    let global_id = |dimension: u8| {
        let count = prover.size(Size::Global, dimension).high;
        Value::Number(Range::new(0, count - 1, 1).plus(prover.size(Size::Offset, dimension)))
    };
    let ids = |size| [0, 1, 2].map(|dimension| below(prover.size(size, dimension)));
    let ids = [[0, 1, 2].map(global_id), ids(Size::Local), ids(Size::Groups)].concat();
    prover.call(kernel, &ids, &arguments);
    (!prover.has_given_up()).then(|| Proof {
        checks: Checks {
            sites: prover.unproved.into_iter().collect(),
            alignment: prover.may_be_misaligned,
            logs: false,
        },
        reach: prover.reach.into(),
    })
}

impl Value {
    fn number(self) -> Option<Range> {
        if let Self::Number(range) = self { Some(range) } else { None }
    }

    fn converted(self, to: Integer) -> Range {
        self.number().map_or(Range::of(to), |range| range.converted(to))
    }

    fn merge(self, other: Self, ranges: impl Fn(Range, Range) -> Range) -> Self {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Self::Number(ranges(a, b)),
            (Self::Pointer(object, a), Self::Pointer(same, b)) if object == same => Self::Pointer(object, ranges(a, b)),
            _ => Self::Unknown,
        }
    }
}

fn join_values(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    a.zip(b).map(|(a, b)| a.merge(b, Range::join)).or(a).or(b)
}

fn join(state: &mut State, other: State) {
    match (state.as_mut(), other) {
        (Some(values), Some(others)) => values.iter_mut().zip(others).for_each(|(a, b)| *a = a.merge(b, Range::join)),
        (None, other) => *state = other,
        _ => {}
    }
}

fn assigns(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Assign(..)))
}

impl Prover<'_> {
    fn has_given_up(&self) -> bool {
        self.steps > MAX_STEPS
    }

    fn give_up(&mut self) {
        self.steps = MAX_STEPS + 1;
    }

    /// Runs one step of the proof, unless the proof has become too long or too deep.
    fn nested<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if self.nesting >= MAX_NESTING || self.has_given_up() {
            self.give_up();
            return None;
        }
        (self.steps, self.nesting) = (self.steps + 1, self.nesting + 1);
        let result = work(self);
        self.nesting -= 1;
        Some(result)
    }

    fn size(&self, size: Size, dimension: u8) -> Range {
        let (work, dimension) = (&self.launch.size, usize::from(dimension));
        let global = i128::from(work.global[dimension].max(1));
        match (size, work.local.map(|local| i128::from(local[dimension].max(1)))) {
            (Size::Offset, _) => Range::exactly(work.offset[dimension].into()),
            (Size::Global, _) => Range::exactly(global),
            (Size::Local | Size::Groups, None) => Range::new(1, global, 1),
            (Size::Local, Some(local)) => Range::new((global - 1) % local + 1, local, 1),
            (Size::Groups, Some(local)) => Range::exactly((global + local - 1) / local),
        }
    }

    fn call(&mut self, function: u32, ids: &[Value], arguments: &[Value]) -> Value {
        let function = self.program.function(function);
        if function.has_hidden_accesses {
            self.reach.iter_mut().flatten().for_each(|reach| reach.add(0..u64::MAX, true, true));
        }
        let types: Vec<_> = ids.iter().map(|_| None).chain(function.variables.iter().copied()).collect();
        let typed =
            |value: Value, integer: Option<Integer>| integer.map_or(value, |it| Value::Number(value.converted(it)));
        let mut values = ids.to_vec();
        values.extend(function.variables.iter().map(|&integer| typed(Value::Unknown, integer)));
        for (parameter, &argument) in function.parameters.iter().zip(arguments) {
            parameter.variable.inspect(|&at| values[at as usize] = typed(argument, types[at as usize]));
        }
        let (mut state, mut exits) = (Some(values), Exits::default());
        self.run(&function.body, &types, &mut state, &mut exits);
        exits.returned.filter(|_| state.is_none()).unwrap_or(Value::Unknown)
    }

    fn run(&mut self, statements: &[Statement], types: &[Option<Integer>], state: &mut State, exits: &mut Exits) {
        for statement in statements {
            let Some(values) = state.take() else { return };
            *state = self.nested(|prover| prover.statement(statement, types, values, exits)).flatten();
        }
    }

    fn statement(
        &mut self,
        it: &Statement,
        types: &[Option<Integer>],
        mut values: Vec<Value>,
        exits: &mut Exits,
    ) -> State {
        match it {
            Statement::Evaluate(expr) => {
                self.evaluate(expr, &mut values);
                return Some(values);
            }
            Statement::If(condition, then, otherwise) => {
                let (mut yes, mut no) = self.branch(condition, Some(values));
                self.run(then, types, &mut yes, exits);
                self.run(otherwise, types, &mut no, exits);
                join(&mut yes, no);
                return yes;
            }
            Statement::Loop { body, step } => return self.repeat(body, step, types, values, exits),
            Statement::Switch(cases) => {
                let (outer_breaks, mut state) = (exits.breaks.replace(values.clone()), None);
                for case in cases {
                    join(&mut state, Some(values.clone()));
                    self.run(case, types, &mut state, exits);
                }
                join(&mut state, std::mem::replace(&mut exits.breaks, outer_breaks));
                return state;
            }
            Statement::Break => join(&mut exits.breaks, Some(values)),
            Statement::Continue => join(&mut exits.continues, Some(values)),
            Statement::Return(expr) => {
                exits.returned = join_values(exits.returned, Some(self.evaluate(expr, &mut values)))
            }
        }
        None
    }

    /// Runs a loop until the state at its start holds that of every round.
    fn repeat(
        &mut self,
        body: &[Statement],
        step: &[Statement],
        types: &[Option<Integer>],
        mut start: Vec<Value>,
        outer: &mut Exits,
    ) -> State {
        loop {
            let (mut state, mut exits) = (Some(start.clone()), Exits::default());
            self.run(body, types, &mut state, &mut exits);
            join(&mut state, exits.continues.take());
            self.run(step, types, &mut state, &mut exits);
            let mut has_grown = false;
            for ((value, next), integer) in start.iter_mut().zip(state.into_iter().flatten()).zip(types) {
                let limits = Range::of(integer.unwrap_or(OFFSET));
                let widened = value.merge(next, |a, b| a.widen(b, limits));
                has_grown |= std::mem::replace(value, widened) != widened;
            }
            if !has_grown || self.has_given_up() {
                outer.returned = join_values(outer.returned, exits.returned);
                return exits.breaks;
            }
        }
    }

    fn evaluate(&mut self, expr: &Expr, values: &mut Vec<Value>) -> Value {
        self.nested(|prover| prover.value_of(expr, values)).unwrap_or(Value::Unknown)
    }

    fn both(&mut self, [left, right]: &[Expr; 2], values: &mut Vec<Value>) -> (Value, Value) {
        (self.evaluate(left, values), self.evaluate(right, values))
    }

    fn value_of(&mut self, expr: &Expr, values: &mut Vec<Value>) -> Value {
        match *expr {
            Expr::Unknown => Value::Unknown,
            Expr::Opaque => {
                self.give_up();
                Value::Unknown
            }
            Expr::Constant(number) => Value::Number(Range::exactly(number.into())),
            Expr::Variable(variable) => values[variable as usize],
            Expr::Size(size, dimension) => Value::Number(self.size(size, dimension)),
            Expr::Address(object) => Value::Pointer(object, Range::exactly(0)),
            Expr::Assign(variable, ref operand) => {
                values[variable as usize] = self.evaluate(operand, values);
                values[variable as usize]
            }
            Expr::Convert(to, ref operand) => Value::Number(self.evaluate(operand, values).converted(to)),
            Expr::Arithmetic(operator, integer, ref operands) => {
                let (left, right) = self.both(operands, values);
                Value::Number(left.converted(integer).apply(operator, right.converted(integer), integer))
            }
            Expr::Compare(..) => self.choose(expr, &Expr::Constant(1), &Expr::Constant(0), values),
            Expr::Choose(ref operands) => self.choose(&operands[0], &operands[1], &operands[2], values),
            Expr::Offset(ref operands, size) => {
                let (Value::Pointer(object, start), Value::Number(index)) = self.both(operands, values) else {
                    return Value::Unknown;
                };
                let (all, offset) =
                    (Range::of(OFFSET), index.times(Range::exactly(size.into())).map(|it| start.plus(it)));
                // An offset that wraps around keeps its alignment.
                let alignment = 1 << (start.low | start.step | i128::from(size)).trailing_zeros().min(8);
                Value::Pointer(
                    object,
                    offset.filter(|it| it.lies_in(all)).unwrap_or(Range::new(all.low, all.high, alignment)),
                )
            }
            Expr::Sequence(ref all) => all.iter().fold(Value::Unknown, |_, next| self.evaluate(next, values)),
            Expr::Call(function, ref arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| self.evaluate(argument, values)).collect();
                self.call(function, &values[..ir::ID_VARIABLES as usize], &arguments)
            }
            Expr::Access { site, alignment, ref operands } => {
                let (pointer, bytes) = self.both(operands, values);
                let (is_allowed, is_aligned) =
                    self.judge(site, pointer, bytes, alignment).unwrap_or((false, alignment == 1));
                self.unproved.extend((!is_allowed || !is_aligned).then_some(site));
                self.may_be_misaligned |= !is_aligned;
                self.extend_reach(site, pointer, bytes);
                Value::Unknown
            }
        }
    }

    fn extend_reach(&mut self, site: u32, pointer: Value, bytes: Value) {
        let site = &self.program.sites[site as usize];
        let add = |reach: &mut Reach, bytes| reach.add(bytes, site.usage.reads, site.access == Access::Write);
        if !matches!(site.space, Some(Space::Global | Space::Constant | Space::Generic)) {
            return;
        }
        let Value::Pointer(object, offset) = pointer else {
            return self.reach.iter_mut().flatten().for_each(|reach| add(reach, 0..u64::MAX));
        };
        let clamped = |number: i128| number.clamp(0, u64::MAX.into()) as u64;
        let bytes = bytes.number().filter(|bytes| bytes.low >= 0 && site.usage.part != Part::Unknown);
        let range = bytes.map_or(0..u64::MAX, |bytes| clamped(offset.low)..clamped(offset.high + bytes.high));
        let argument = self.program.objects[object as usize].argument;
        argument
            .and_then(|index| self.reach.get_mut(index as usize)?.as_mut())
            .into_iter()
            .for_each(|it| add(it, range.clone()));
    }

    /// Whether an access is certain to stay in memory that it may use, and whether it is certain to be aligned.
    fn judge(&self, site: u32, pointer: Value, bytes: Value, alignment: u64) -> Option<(bool, bool)> {
        let (Value::Pointer(object, offset), bytes) = (pointer, bytes.number()?) else { return None };
        let object = &self.program.objects[object as usize];
        let extent = match object.argument {
            Some(index) => match *self.launch.arguments.get(index as usize)? {
                Argument::Memory(extent) => extent,
                _ => return None,
            },
            None => Extent { size: object.bytes?, offset: 0, alignment: object.alignment, is_read_only: false },
        };
        let is_inside = offset.low >= 0 && bytes.low >= 0 && offset.high + bytes.high <= extent.size.into();
        let is_aligned = extent.alignment >= alignment && offset.is_multiple_of(alignment.into());
        let is_forbidden = extent.is_read_only && self.program.sites[site as usize].access != Access::Read;
        Some((is_inside && !is_forbidden, is_aligned))
    }

    fn choose(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr, values: &mut Vec<Value>) -> Value {
        let (mut yes, mut no) = self.branch(condition, Some(values.clone()));
        let first = yes.as_mut().map(|values| self.evaluate(then, values));
        let second = no.as_mut().map(|values| self.evaluate(otherwise, values));
        join(&mut yes, no);
        if let Some(after) = yes {
            *values = after;
        }
        join_values(first, second).unwrap_or(Value::Unknown)
    }

    /// The states in which the condition holds, and in which it does not.
    fn branch(&mut self, condition: &Expr, state: State) -> (State, State) {
        state.and_then(|values| self.nested(|prover| prover.split(condition, values))).unwrap_or_default()
    }

    fn split(&mut self, condition: &Expr, mut values: Vec<Value>) -> (State, State) {
        let (comparison, left, right) = match condition {
            Expr::Choose(operands) => {
                let (first, second) = self.branch(&operands[0], Some(values));
                let ((mut yes, mut no), others) = (self.branch(&operands[1], first), self.branch(&operands[2], second));
                join(&mut yes, others.0);
                join(&mut no, others.1);
                return (yes, no);
            }
            Expr::Compare(comparison, operands) => (*comparison, &operands[0], &operands[1]),
            _ => (Comparison::NotEqual, condition, &Expr::Constant(0)),
        };
        let (Value::Number(a), Value::Number(b)) =
            (self.evaluate(left, &mut values), self.evaluate(right, &mut values))
        else {
            return (Some(values.clone()), Some(values));
        };
        // After an assignment, the variables no longer hold what was compared.
        let can_narrow = !assigns(left) && !assigns(right);
        let mut assume = |comparison: Comparison, mut values: Vec<Value>| {
            let (a, b) = (a.restricted(comparison, b)?, b.restricted(comparison.mirrored(), a)?);
            if can_narrow {
                self.narrow(left, a, &mut values)?;
                self.narrow(right, b, &mut values)?;
            }
            Some(values)
        };
        (assume(comparison, values.clone()), assume(comparison.negated(), values))
    }

    /// Narrows the variables in `expr`, whose value is known to be in `range`. `None` if that cannot be.
    fn narrow(&mut self, expr: &Expr, range: Range, values: &mut Vec<Value>) -> Option<()> {
        match *expr {
            Expr::Variable(variable) => {
                if let Value::Number(value) = &mut values[variable as usize] {
                    *value = value.between(range.low, range.high)?;
                }
            }
            Expr::Convert(to, ref operand) => {
                let is_unchanged = self.evaluate(operand, values).number().is_some_and(|it| it.lies_in(Range::of(to)));
                return if is_unchanged { self.narrow(operand, range, values) } else { Some(()) };
            }
            Expr::Arithmetic(operator @ (Operator::Add | Operator::Subtract), integer, ref operands) => {
                let (Value::Number(left), Value::Number(right)) = self.both(operands, values) else { return Some(()) };
                let signed = |range: Range| if operator == Operator::Add { range } else { range.negated() };
                if [left, right, left.plus(signed(right))].iter().all(|it| it.lies_in(Range::of(integer))) {
                    self.narrow(&operands[0], range.plus(signed(right).negated()), values)?;
                    self.narrow(&operands[1], signed(range.plus(left.negated())), values)?;
                }
            }
            _ => {}
        }
        Some(())
    }
}
