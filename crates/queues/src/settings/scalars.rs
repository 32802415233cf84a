//! Values that are written alike in every format.

use creel_model::{Mebibytes, Resource};

use super::{Kind, Range};
use crate::{Amount, Amounts, did_you_mean};

/// Hadoop's limit.
const MAX_WEIGHT: f64 = 10_000.0;

/// A finite number. Java's `0.5f` counts.
pub(crate) fn number(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let digits = text.strip_suffix(['f', 'F']).unwrap_or(text);
    digits.parse().ok().filter(|it: &f64| it.is_finite()).ok_or_else(|| {
        format!("{text:?} is not a number; write plain digits with a dot for decimals, such as 1500 or 0.5")
    })
}

pub(crate) fn word(text: &str, choices: &[&str]) -> Result<String, String> {
    let word = text.trim().to_lowercase();
    if choices.contains(&word.as_str()) {
        return Ok(word);
    }
    let hint = did_you_mean(&word, choices.iter().copied());
    Err(format!("{:?} is not one of {}{hint}", text.trim(), choices.join(", ")))
}

impl Range {
    /// Reads a number of this sort, whether or not it is in range.
    pub(crate) fn parse(&self, text: &str) -> Result<f64, String> {
        let value = match text.trim().strip_suffix('%') {
            Some(percent) if self.fraction => number(percent)? / 100.0,
            Some(percent) if self.high == 100.0 => number(percent)?,
            _ => number(text)?,
        };
        if self.whole && value.fract() != 0.0 {
            return Err(format!("{value} is not a whole number"));
        }
        Ok(value)
    }

    pub(crate) fn check(&self, value: f64) -> Result<f64, String> {
        let Self { low, high, .. } = *self;
        match value {
            _ if value < low => Err(format!("{value} is below {low}, the least that it can be")),
            _ if value > high => Err(format!("{value} is above {high}, the most that it can be")),
            _ => Ok(value),
        }
    }
}

/// `40`, `40%` or `3w` of every resource.
pub(crate) fn uniform_amounts(text: &str, kind: Kind) -> Result<Amounts, String> {
    let amount = relative_amount(text).unwrap_or_else(|| number(text).map(Amount::Percent))?;
    Ok(Amounts::all(allowed(amount, kind)?))
}

/// Amounts from pairs of a resource's name and `50%`, `3w`, or what `absolute` reads.
pub(crate) fn named_amounts<'a>(
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    kind: Kind,
    absolute: impl Fn(&str, &str) -> Result<u64, String>,
) -> Result<Amounts, String> {
    let mut amounts = Amounts::default();
    for (name, text) in pairs {
        let name = match name.trim() {
            "" => return Err(format!("{text:?} lacks the name of a resource")),
            name if name.eq_ignore_ascii_case("memory") => Resource::MEMORY,
            name if name.eq_ignore_ascii_case("vcores") => Resource::VCORES,
            name => name,
        };
        let amount =
            relative_amount(text).unwrap_or_else(|| absolute(name, text).map(Amount::Absolute));
        amounts.named.insert(name.into(), allowed(amount?, kind)?);
    }
    Ok(amounts)
}

/// Memory with a unit, or a count of anything else.
pub(crate) fn quantity(resource: &str, text: &str) -> Result<u64, String> {
    if resource == Resource::MEMORY {
        return text.parse().map(|Mebibytes(size)| size);
    }
    count(text)
}

pub(crate) fn count(text: &str) -> Result<u64, String> {
    // Above this, a float no longer holds every whole number.
    let range = Range { high: 2f64.powi(53), ..Range::ANY };
    range.check(number(text)?).map(|count| count as u64)
}

fn relative_amount(text: &str) -> Option<Result<Amount, String>> {
    let percent = text.trim().strip_suffix('%').map(|it| number(it).map(Amount::Percent));
    percent.or_else(|| text.trim().strip_suffix('w').map(|it| number(it).map(Amount::Weight)))
}

fn allowed(amount: Amount, kind: Kind) -> Result<Amount, String> {
    match (amount, kind) {
        (Amount::Absolute(_), _) => Ok(amount),
        (_, Kind::Size) => Err("this takes amounts of memory and vcores, not a share".into()),
        (Amount::Weight(_), Kind::Bound) => {
            Err("a maximum cannot be a weight; write a percentage or absolute amounts".into())
        }
        (Amount::Weight(weight), _) if !(0.0..=MAX_WEIGHT).contains(&weight) => {
            Err(format!("the weight {weight} is out of range; write one from 0 to {MAX_WEIGHT}"))
        }
        // A maximum above 100% is harmless, and Hadoop accepts it.
        (Amount::Percent(percent), _)
            if percent < 0.0 || (percent > 100.0 && kind == Kind::Share) =>
        {
            Err(format!("{percent} is out of range; write a percentage from 0 to 100"))
        }
        _ => Ok(amount),
    }
}
