//! `auth_to_local`: the rules by which Hadoop turns a principal into a user's name.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::gssapi::Name;
use crate::{Error, Principal, Result};

/// Hadoop's grammar, in which a filter cannot hold `)`, nor a substitution `/`.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let selector = r"RULE:\[(?<parts>[0-9]*):(?<format>[^\]]*)\](\((?<filter>[^)]*)\))?";
    let substitution = r"(s/(?<from>[^/]*)/(?<to>[^/]*)/(?<all>g)?)?";
    Regex::new(&format!("^(DEFAULT|{selector}{substitution})/?(?<lower>L)?")).expect("it is valid")
});

#[derive(Clone, Debug)]
pub struct NameRules {
    rules: Vec<Rule>,
    default_realm: String,
    /// MIT's way: a name may keep `/` and `@`, and a principal that no rule fits stays as it is.
    is_lenient: bool,
}

#[derive(Clone, Debug)]
enum Rule {
    Default,
    Custom(Custom),
}

#[derive(Clone, Debug)]
struct Custom {
    /// How many a principal has before its realm.
    parts: usize,
    format: Template,
    filter: Option<Regex>,
    substitution: Option<Substitution>,
    lower_case: bool,
}

#[derive(Clone, Debug)]
struct Substitution {
    from: Regex,
    to: Template,
    /// Whether it goes on after the first match.
    all: bool,
}

#[derive(Clone, Debug)]
struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Letter(char),
    Numbered(usize),
}

impl NameRules {
    /// `DEFAULT` is for principals of `default_realm`.
    pub fn parse(text: &str, default_realm: &str, is_lenient: bool) -> Result<Self> {
        let (mut rules, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let wrong = |why: &str| {
                let line = rest.lines().next().unwrap_or_default();
                Error::new(format!("cannot read the rule {line:?}: {why}"))
            };
            let found = RULE.captures(rest).ok_or_else(|| {
                wrong("write DEFAULT, or one such as RULE:[1:$1@$0](.*@EXAMPLE.COM)s/@.*//")
            })?;
            rules.push(match found.name("parts") {
                Some(_) => Rule::Custom(Custom::read(&found).map_err(|why| wrong(&why))?),
                None => Rule::Default,
            });
            rest = rest[found[0].len()..].trim_start();
        }
        Ok(Self { rules, default_realm: default_realm.into(), is_lenient })
    }

    /// What `krb5.conf` names as `default_realm`.
    pub fn system_realm() -> Result<String> {
        let whole = Name::principal("anyone").and_then(|name| name.completed()?.to_principal());
        let whole = whole.map_err(|error| error.while_trying("find the default Kerberos realm"))?;
        Ok(Principal::parse(&whole)?.realm.unwrap_or_default().into())
    }

    /// The first rule that fits decides. A name with no host or realm is a user's already.
    pub fn user(&self, principal: &str) -> Result<String> {
        let Principal { service, host, realm } = Principal::parse(principal)?;
        if host.is_none() && realm.is_none() {
            return Ok(service.into());
        }
        let values: Vec<_> = [realm.unwrap_or_default(), service].into_iter().chain(host).collect();
        let name = self.rules.iter().find_map(|rule| match rule {
            Rule::Default => (realm == Some(&self.default_realm)).then(|| service.into()),
            Rule::Custom(rule) => rule.apply(&values),
        });
        match name {
            None if self.is_lenient => Ok(principal.into()),
            None => Err(Error::new(format!("no auth_to_local rule gives {principal} a user name"))),
            Some(name) if name.is_empty() || (!self.is_lenient && name.contains(['/', '@'])) => {
                Err(Error::new(format!(
                    "auth_to_local turns {principal} into {name:?}, which is no user name"
                )))
            }
            Some(name) => Ok(name),
        }
    }
}

impl Custom {
    fn read(found: &Captures) -> Result<Self, String> {
        let text = |name| found.name(name).map(|found| found.as_str());
        let parts =
            found["parts"].parse().map_err(|_| "it needs a number of parts before the `:`")?;
        let substitution = text("from").map(|from| {
            let from = compile(from)?;
            let to = Template::replacement(&found["to"], from.captures_len() - 1)?;
            Ok::<_, String>(Substitution { from, to, all: text("all").is_some() })
        });
        Ok(Self {
            parts,
            format: Template::format(&found["format"], parts)?,
            filter: text("filter").map(|it| compile(&format!("^(?:{it})$"))).transpose()?,
            substitution: substitution.transpose()?,
            lower_case: text("lower").is_some(),
        })
    }

    /// `values` has the realm, then the other parts.
    fn apply(&self, values: &[&str]) -> Option<String> {
        if values.len() - 1 != self.parts {
            return None;
        }
        let mut name = self.format.fill(|number| values[number]);
        if self.filter.as_ref().is_some_and(|filter| !filter.is_match(&name)) {
            return None;
        }
        if let Some(substitution) = &self.substitution {
            name = substitution.apply(&name);
        }
        Some(if self.lower_case { name.to_lowercase() } else { name })
    }
}

impl Substitution {
    /// Java, unlike `Regex::replace_all`, finds an empty match right after another match.
    fn apply(&self, text: &str) -> String {
        let (mut result, mut copied, mut next) = (String::new(), 0, Some(0));
        while let Some(found) = next.and_then(|start| self.from.captures_at(text, start)) {
            let whole = found.get_match();
            result += &text[copied..whole.start()];
            result += &self.to.fill(|number| found.get(number).map_or("", |it| it.as_str()));
            copied = whole.end();
            next = match (self.all, whole.is_empty()) {
                (false, _) => None,
                (true, false) => Some(copied),
                (true, true) => text[copied..].chars().next().map(|it| copied + it.len_utf8()),
            };
        }
        result + &text[copied..]
    }
}

/// Java's syntax, less what this engine refuses, such as look-around and back-references. Java
/// quotes with `\Q`, and its classes are of ASCII alone.
fn compile(pattern: &str) -> Result<Regex, String> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:Q(.*?)(?:\\E|$)|.)").expect("it is valid"));
    let pattern = ESCAPE.replace_all(pattern, |found: &Captures| match (&found[0], found.get(1)) {
        (_, Some(quoted)) => regex::escape(quoted.as_str()),
        (r"\d", _) => "[0-9]".into(),
        (r"\D", _) => "[^0-9]".into(),
        (r"\w", _) => "[[:word:]]".into(),
        (r"\W", _) => "[[:^word:]]".into(),
        (other, _) => other.into(),
    });
    Regex::new(&pattern).map_err(|error| error.to_string())
}

impl Template {
    /// In `[2:$1@$0]`, a `$` takes all the digits that follow it.
    fn format(text: &str, highest: usize) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            pieces.extend(before.chars().map(Piece::Letter));
            rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            pieces.push(Piece::numbered(after[..after.len() - rest.len()].parse().ok(), highest)?);
        }
        pieces.extend(rest.chars().map(Piece::Letter));
        Ok(Self(pieces))
    }

    /// In `s/(a)/$1/`, a `$` takes digits while they name a group, and `\` quotes a letter.
    fn replacement(text: &str, highest: usize) -> Result<Self, String> {
        let digit = |letter: &char| letter.to_digit(10).map(|digit| digit as usize);
        let (mut pieces, mut letters) = (Vec::new(), text.chars().peekable());
        while let Some(letter) = letters.next() {
            pieces.push(match letter {
                '\\' => Piece::Letter(letters.next().ok_or("its replacement ends in `\\`")?),
                '$' => {
                    let mut number = letters.next().as_ref().and_then(digit);
                    while let Some((tens, ones)) = number.zip(letters.peek().and_then(digit))
                        && tens * 10 + ones <= highest
                    {
                        number = letters.next().map(|_| tens * 10 + ones);
                    }
                    Piece::numbered(number, highest)?
                }
                _ => Piece::Letter(letter),
            });
        }
        Ok(Self(pieces))
    }

    fn fill<'a>(&self, value: impl Fn(usize) -> &'a str) -> String {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Letter(letter) => text.push(*letter),
                Piece::Numbered(number) => text += value(*number),
            }
        }
        text
    }
}

impl Piece {
    fn numbered(number: Option<usize>, highest: usize) -> Result<Self, String> {
        let number = number.filter(|number| *number <= highest);
        number
            .map(Self::Numbered)
            .ok_or_else(|| format!("a `$` needs a number from 0 to {highest}"))
    }
}

#[cfg(test)]
mod tests;
