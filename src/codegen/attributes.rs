//! Parses the attributes in the API description.

use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Meta, Token};

use super::Result;

/// An OpenCL version: 120 is 1.2.
pub type Version = u16;

#[derive(Clone, Default)]
pub struct Attributes(Vec<Attribute>);

/// `name`, `name = word` or `name(arguments)`. A number or a string is a name too.
#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub arguments: Attributes,
}

impl Attributes {
    /// Refuses any attribute that is not `known`, so that a typo cannot go unnoticed.
    pub fn parse(attributes: &[syn::Attribute], known: &[&str]) -> Result<Self> {
        let mut all = Vec::new();
        for attribute in attributes.iter().filter(|attribute| !attribute.path().is_ident("doc")) {
            let name = last_word(attribute.path());
            let arguments = match &attribute.meta {
                Meta::Path(_) => Vec::new(),
                Meta::NameValue(pair) => vec![argument(&pair.value)?],
                Meta::List(list) => arguments(
                    &list.parse_args_with(Punctuated::parse_terminated).map_err(|e| format!("#[{name}]: {e}"))?,
                )?,
            };
            all.push(Attribute { name, arguments: Attributes(arguments) });
        }
        let all = Attributes(all);
        all.allow_only(known)?;
        all.version("since")?;
        all.version("before")?;
        all.version("retired_after")?;
        Ok(all)
    }

    pub fn allow_only(&self, known: &[&str]) -> Result<()> {
        match self.names().find(|name| !known.contains(name)) {
            Some(name) => Err(format!("`{name}` is not allowed here; expected one of {}", known.join(", "))),
            None => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Attributes> {
        self.0.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.arguments)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|attribute| attribute.name.as_str())
    }

    /// The argument at `place`, among those that are a bare word.
    pub fn word(&self, place: usize) -> Option<&str> {
        self.0.iter().filter(|a| a.arguments.0.is_empty()).nth(place).map(|attribute| attribute.name.as_str())
    }

    /// The word in `name = word` or `name(word)`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.get(name)?.names().next()
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        self.value(name).map(|word| word.parse().map_err(|_| format!("{name}: `{word}` is not a number"))).transpose()
    }

    pub fn version(&self, name: &str) -> Result<Option<Version>> {
        let parse = |word: &str| match word.as_bytes() {
            [major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9'] => {
                Ok(Version::from(major - b'0') * 100 + Version::from(minor - b'0') * 10)
            }
            _ => Err(format!("{name}: `{word}` is not a version such as 1.2")),
        };
        self.value(name).map(parse).transpose()
    }

    /// One of the versions that `parse` has checked.
    pub fn known_version(&self, name: &str) -> Option<Version> {
        self.version(name).ok().flatten()
    }

    /// The core version that an item needs.
    pub fn since(&self) -> Version {
        self.known_version("since").unwrap_or(100)
    }
}

pub fn last_word(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn arguments(list: &Punctuated<Expr, Token![,]>) -> Result<Vec<Attribute>> {
    list.iter().map(argument).collect()
}

fn argument(expression: &Expr) -> Result<Attribute> {
    let (name, inner) = match expression {
        Expr::Path(path) => (last_word(&path.path), Vec::new()),
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => (text.value(), Vec::new()),
            Lit::Int(number) => (number.to_string(), Vec::new()),
            Lit::Float(number) => (number.to_string(), Vec::new()),
            _ => return Err("an attribute holds an unexpected literal".into()),
        },
        Expr::Assign(pair) => (argument(&pair.left)?.name, vec![argument(&pair.right)?]),
        Expr::Call(call) => (argument(&call.func)?.name, arguments(&call.args)?),
        _ => return Err("an attribute holds something other than words and numbers".into()),
    };
    Ok(Attribute { name, arguments: Attributes(inner) })
}
