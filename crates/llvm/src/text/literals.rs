//! Integer and floating-point literals.

use super::Parser;
use super::lexer::{is_name_byte, unsupported_at};
use crate::limits::MAX_LITERAL_BITS;
use brisel_ir::{Result, Type, TypeKind};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert};
use smallvec::{SmallVec, smallvec};

pub(super) type Words = SmallVec<[u64; 2]>;

impl Parser<'_, '_> {
    /// The bits of a number of a scalar type of at most 64 bits. `None` if there is no such thing at the cursor.
    #[inline(always)]
    pub(super) fn small_literal(&mut self, ty: Type) -> Result<Option<u64>> {
        let negative = self.peek() == b'-';
        if ty.is_int()
            && ty.bits() <= 64
            && let Some((number, end)) = self.digits(self.at + usize::from(negative))
            && !is_name_byte(self.byte(end))
        {
            self.move_to(end);
            return Ok(Some(if negative { number.wrapping_neg() } else { number } & ty.mask()));
        }
        Ok(if ty.bits() <= 64 { self.literal(ty)?.map(|words| words[0]) } else { None })
    }

    /// The bits of a number of any scalar type. `None` if there is no number at the cursor.
    pub(super) fn literal(&mut self, ty: Type) -> Result<Option<Words>> {
        let start = self.at;
        let starts_number = matches!(
            &self.text[start.min(self.text.len())..],
            [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's' | b'f', b'0', b'x', ..]
        );
        if !starts_number {
            let truth = if ty == Type::I1 { self.eat_one_of(&[("true", 1), ("false", 0)]) } else { None };
            return Ok(truth.map(|bit| smallvec![bit]));
        }
        let mut end = start;
        while is_name_byte(self.byte(end)) || self.byte(end) == b'+' {
            end += 1;
        }
        if self.text[start..end].ends_with(b"nan") && self.byte(end) == b'(' {
            end += self.word_at(end + 1).len() + 2;
        }
        let token = self.text.get(start..end).and_then(|token| str::from_utf8(token).ok()).unwrap_or_default();
        let words = if ty.is_int() {
            if ty.bits() > MAX_LITERAL_BITS {
                return Err(unsupported_at(start, format_args!("a literal of more than {MAX_LITERAL_BITS} bits")));
            }
            integer(token, ty.bits())
        } else {
            float(token, ty).map(|bits| Words::from_slice(&[bits as u64, (bits >> 64) as u64][..words_in(ty.bits())]))
        };
        self.move_to(end);
        words.map(Some).ok_or_else(|| self.complain(start, format_args!("is not a value of type `{}`", self.spell(ty))))
    }
}

/// The value of an element of a [`Constant::Data`](brisel_ir::Constant::Data).
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn words_in(bits: u32) -> usize {
    bits.div_ceil(64) as usize
}

/// The low `bits` bits of a decimal, `u0x` or `s0x` integer.
fn integer(token: &str, bits: u32) -> Option<Words> {
    let (digits, radix) = match token.as_bytes() {
        [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
        [b'-', digits @ ..] | digits => (digits, 10),
    };
    let mut words: Words = smallvec![0; words_in(bits)];
    const DIGITS_IN_A_WORD: usize = 15;
    for group in digits.chunks(DIGITS_IN_A_WORD) {
        let append = |sum, &digit| Some(sum * u128::from(radix) + u128::from(char::from(digit).to_digit(radix)?));
        let (mut carry, scale) = (group.iter().try_fold(0, append)?, u64::from(radix).pow(group.len() as u32));
        for word in &mut words {
            carry += u128::from(*word) * u128::from(scale);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    if token.starts_with('-') {
        let mut carry = true;
        words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
    } else if token.starts_with('s')
        && let Some(top) = words.iter().rposition(|&word| word != 0)
    {
        // LLVM takes the highest set bit for the sign.
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
    *words.last_mut()? &= u64::MAX >> (bits.wrapping_neg() % 64);
    (!digits.is_empty()).then_some(words)
}

fn float(token: &str, ty: Type) -> Option<u128> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let fitting = |bits: u128| (ty.is_float() && 128 - bits.leading_zeros() <= ty.bits()).then_some(bits);
    if let Some(digits) = token.strip_prefix("f0x") {
        return fitting(hex(digits)?);
    }
    if let Some((letter, digits)) = token.strip_prefix("0x").and_then(|rest| rest.split_at_checked(1)) {
        match (letter, ty.kind()) {
            ("H", TypeKind::Half) | ("R", TypeKind::BFloat) | ("K", TypeKind::X86Fp80) => return fitting(hex(digits)?),
            // These two spell the low word first.
            ("L", TypeKind::Fp128) | ("M", TypeKind::PpcFp128) => {
                let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
                let word =
                    |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok() };
                return Some(u128::from(word(low)?) | u128::from(word(high)?) << 64);
            }
            _ => {}
        }
    }
    match ty.kind() {
        TypeKind::Double => token_as::<Double>(token),
        TypeKind::Float => token_as::<Single>(token),
        TypeKind::Half => token_as::<Half>(token),
        TypeKind::BFloat => token_as::<BFloat>(token),
        TypeKind::Fp128 => named_or_decimal::<Quad>(token),
        TypeKind::X86Fp80 => named_or_decimal::<X87DoubleExtended>(token),
        TypeKind::PpcFp128 => named_or_decimal::<DoubleDouble>(token),
        _ => None,
    }
}

/// A literal of a type no wider than `double`, which may be spelled as the bits of an equal double.
fn token_as<F: Float>(token: &str) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let as_bits = token.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let decimal = || token.parse::<f64>().ok().filter(|_| token.contains('.')).map(f64::to_bits);
    let Some(bits) = as_bits.or_else(decimal) else { return named_or_decimal::<F>(token) };
    let double = Double::from_bits(bits.into());
    if double.is_nan() {
        // Converting would quiet a signalling NaN.
        let dropped = Double::PRECISION - F::PRECISION;
        let payload = u128::from(bits & ((1 << (Double::PRECISION - 1)) - 1)) >> dropped;
        let infinity = if double.is_negative() { -F::INFINITY } else { F::INFINITY };
        return (bits.trailing_zeros() as usize >= dropped).then(|| infinity.to_bits() | payload);
    }
    let mut inexact = false;
    let converted: F = double.convert(&mut inexact).value;
    if inexact { as_bits.map_or_else(|| named_or_decimal::<F>(token), |_| None) } else { Some(converted.to_bits()) }
}

/// A decimal or C-style hexadecimal number, `+inf`, `-qnan`, `+nan(0x1)` or `+snan(0x1)`.
fn named_or_decimal<F: Float>(token: &str) -> Option<u128> {
    let magnitude = token.strip_prefix(['+', '-']).unwrap_or(token);
    let payload = |prefix| u128::from_str_radix(magnitude.strip_prefix(prefix)?.strip_suffix(')')?, 16).ok();
    let value = match (magnitude, payload("nan(0x"), payload("snan(0x")) {
        ("inf" | "Inf", ..) => F::INFINITY,
        ("qnan", ..) => F::NAN,
        (_, Some(payload), _) => F::qnan(Some(payload)),
        (_, _, Some(payload)) => F::snan(Some(payload)),
        _ if magnitude.contains('.') => magnitude.parse::<F>().ok().filter(|value| value.is_finite())?,
        _ => return None,
    };
    Some(if token.starts_with('-') { -value } else { value }.to_bits())
}
