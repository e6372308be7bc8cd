//! Sets of integers as strided intervals. Each operation gives a set that holds every result which it can have.

use super::ir::{Comparison, Integer, Operator};

/// The numbers `low`, `low + step` and so on, up to and including `high`. A single number has a step of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
    pub step: i128,
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Range {
    /// `high` may lie between two steps.
    pub fn new(low: i128, high: i128, step: i128) -> Self {
        let high = if step > 1 { high - (high - low) % step } else { high };
        Self { low, high, step: if low == high { 0 } else { step.max(1) } }
    }

    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value, step: 0 }
    }

    pub fn of(integer: Integer) -> Self {
        let count = 1 << integer.bits;
        let low = if integer.is_signed { -count / 2 } else { 0 };
        Self::new(low, low + count - 1, 1)
    }

    fn single(self) -> Option<i128> {
        (self.step == 0).then_some(self.low)
    }

    pub fn lies_in(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn is_multiple_of(self, divisor: i128) -> bool {
        self.low % divisor == 0 && self.step % divisor == 0
    }

    pub fn join(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        Self::new(self.low.min(other.low), self.high.max(other.high), self.common_step(other))
    }

    fn common_step(self, other: Self) -> i128 {
        gcd(gcd(self.step, other.step), self.low - other.low)
    }

    /// As [`Self::join`], but an end that moves goes all the way to that of `limits`, so that loops are soon done.
    pub fn widen(self, next: Self, limits: Self) -> Self {
        let joined = self.join(next);
        let down = if joined.low < self.low { (joined.low - limits.low).max(0) / joined.step * joined.step } else { 0 };
        let high = if joined.high > self.high { limits.high.max(joined.high) } else { joined.high };
        Self::new(joined.low - down, high, joined.step)
    }

    /// The part that lies between two numbers, if there is any.
    pub fn between(self, low: i128, high: i128) -> Option<Self> {
        let step = self.step.max(1);
        let low = if low > self.low { low + (self.low - low).rem_euclid(step) } else { self.low };
        (low <= high.min(self.high)).then(|| Self::new(low, high.min(self.high), step))
    }

    /// The part for which the comparison with some number in `other` holds.
    pub fn restricted(self, comparison: Comparison, other: Self) -> Option<Self> {
        match comparison {
            Comparison::Less => self.between(self.low, other.high - 1),
            Comparison::LessOrEqual => self.between(self.low, other.high),
            Comparison::Greater => self.between(other.low + 1, self.high),
            Comparison::GreaterOrEqual => self.between(other.low, self.high),
            Comparison::Equal => self.between(other.low, other.high),
            Comparison::NotEqual => {
                let is_excluded = |end| i128::from(other.single() == Some(end));
                self.between(self.low + is_excluded(self.low), self.high - is_excluded(self.high))
            }
        }
    }

    /// C's conversion, which wraps around.
    pub fn converted(self, to: Integer) -> Self {
        let all = Self::of(to);
        let shift = (self.low - all.low) >> to.bits << to.bits;
        Some(Self { low: self.low - shift, high: self.high - shift, ..self })
            .filter(|it| it.lies_in(all))
            .unwrap_or(all)
    }

    /// The operation in a type. A signed overflow can give anything.
    pub fn apply(self, operator: Operator, other: Self, integer: Integer) -> Self {
        let all = Self::of(integer);
        let exact = self.exact(operator, other, integer);
        exact.filter(|exact| !integer.is_signed || exact.lies_in(all)).map_or(all, |exact| exact.converted(integer))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high, gcd(self.step, other.step))
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// `None` if the product is far beyond any type.
    pub fn times(self, other: Self) -> Option<Self> {
        let size = |range: Self| range.low.abs().max(range.high.abs());
        size(self).checked_mul(size(other)).filter(|&product| product < 1 << 100)?;
        let step = gcd(gcd(self.step * other.step, self.step * other.low), other.step * self.low);
        Some(self.corners(other, step, |a, b| a * b))
    }

    fn corners(self, other: Self, step: i128, operation: impl Fn(i128, i128) -> i128) -> Self {
        let [a, b] = [self.low, self.high].map(|end| operation(end, other.low));
        let [c, d] = [self.low, self.high].map(|end| operation(end, other.high));
        Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d), step)
    }

    /// The operation without any limit on the size of its result.
    fn exact(self, operator: Operator, other: Self, integer: Integer) -> Option<Self> {
        let is_natural = self.low >= 0 && other.low >= 0;
        let step_over = |divisor: Option<i128>| divisor.filter(|it| self.step % it == 0).map_or(1, |it| self.step / it);
        // OpenCL C uses only the low bits of a shift's count.
        let count = Some(other).filter(|count| count.lies_in(Self::new(0, i128::from(integer.bits) - 1, 1)));
        let all_ones = || (1 << (128 - self.high.max(other.high).leading_zeros())) - 1;
        match (operator, self.single().zip(other.single())) {
            (Operator::Add, _) => Some(self.plus(other)),
            (Operator::Subtract, _) => Some(self.plus(other.negated())),
            (Operator::Multiply, _) => self.times(other),
            (Operator::Multiply24, _) => {
                let narrow = Self::of(Integer { bits: 24, ..integer });
                self.times(other).filter(|_| self.lies_in(narrow) && other.lies_in(narrow))
            }
            (Operator::Divide | Operator::Remainder, _) if other.low <= 0 => None,
            (Operator::Divide, _) => {
                Some(self.corners(other, step_over(other.single().filter(|_| is_natural)), |a, b| a / b))
            }
            (Operator::Remainder, _) => Some(self.remainder(other)),
            (Operator::ShiftLeft, _) => self.times(Self::new(1 << count?.low, 1 << count?.high, 1 << count?.low)),
            (Operator::ShiftRight, _) => {
                Some(self.corners(count?, step_over(count?.single().map(|count| 1 << count)), |a, b| a >> b))
            }
            (Operator::And, Some((a, b))) => Some(Self::exactly(a & b)),
            (Operator::Or, Some((a, b))) => Some(Self::exactly(a | b)),
            (Operator::Xor, Some((a, b))) => Some(Self::exactly(a ^ b)),
            (Operator::And, _) => {
                let high = [self, other].into_iter().filter(|range| range.low >= 0).map(|range| range.high).min()?;
                let zeros = |range: Self| (range.low | range.step).trailing_zeros().min(64);
                Some(Self::new(0, high, 1 << zeros(self).max(zeros(other))))
            }
            (Operator::Or | Operator::Xor, _) => {
                is_natural.then(|| Self::new(0, all_ones().min(self.high + other.high), 1))
            }
            (Operator::Min, _) => Some(self.corners(other, self.common_step(other), i128::min)),
            (Operator::Max, _) => Some(self.corners(other, self.common_step(other), i128::max)),
        }
    }

    fn remainder(self, divisor: Self) -> Self {
        let largest = divisor.high - 1;
        match divisor.single() {
            _ if self.low < 0 => Self::new(-largest, largest, 1),
            Some(divisor) if self.low / divisor == self.high / divisor => {
                Self::new(self.low % divisor, self.high % divisor, self.step)
            }
            Some(divisor) => Self::new(self.low % gcd(self.step, divisor), largest, gcd(self.step, divisor)),
            None => Self::new(0, largest.min(self.high), 1),
        }
    }
}
