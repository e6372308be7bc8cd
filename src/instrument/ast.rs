//! Clang's syntax tree, as far as the rewriter reads it.

use std::io::{BufReader, Read};
use std::process::Command;

use OpenCL::analysis::kernels::protocol::Refusal;
use serde::Deserialize;

use super::clang::Clang;
use super::preprocess::{Preprocessed, rejected};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub id: String,
    /// Empty for a part that is missing, such as the condition in `for (;;)`.
    pub kind: String,
    pub name: String,
    pub mangled_name: String,
    pub storage_class: String,
    pub opcode: String,
    pub cast_kind: String,
    pub tag_used: String,
    pub is_arrow: bool,
    pub is_postfix: bool,
    pub is_bitfield: bool,
    pub complete_definition: bool,
    pub init: Option<String>,
    pub value: serde_json::Value,
    pub referenced_member_decl: String,
    pub referenced_decl: Option<Box<Node>>,
    /// For a record's type: its declaration.
    pub decl: Option<Box<Node>>,
    pub r#type: TypeName,
    pub arg_type: Option<TypeName>,
    pub compute_result_type: Option<TypeName>,
    pub loc: Location,
    pub range: Extent,
    /// Clang puts the elements of a partly filled array under another name.
    #[serde(alias = "array_filler")]
    pub inner: Vec<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeName {
    /// As the source spells it.
    pub qual_type: String,
    desugared_qual_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Extent {
    pub begin: Location,
    pub end: Location,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Location {
    offset: Option<usize>,
    tok_len: usize,
    expansion_loc: Option<Box<Location>>,
    included_from: Option<serde::de::IgnoredAny>,
}

/// NVIDIA has these `atomic_` functions for 64 bits too, where the language has only their `atom_` forms.
const ATOMICS: [&str; 11] = ["add", "sub", "xchg", "inc", "dec", "cmpxchg", "min", "max", "and", "or", "xor"];

/// Gives the tree, and the offset of each use of a variable that is certain to be uninitialized.
pub fn parse(clang: &Clang, unit: &Preprocessed) -> Result<(Node, Vec<usize>), Refusal> {
    parse_with(clang, unit, &[])
}

fn parse_with(clang: &Clang, unit: &Preprocessed, wide_atomics: &[&str]) -> Result<(Node, Vec<usize>), Refusal> {
    let adjust = |command: &mut Command| {
        command.args(wide_atomics.iter().map(|name| format!("-Datomic_{name}=atom_{name}")));
        command.args(&unit.language).args(["-Dclshim_as=__builtin_astype", "-fbracket-depth=1024", "-fsyntax-only"]);
        // Clang 14 would take an unknown function for one that gives an `int`.
        command.arg("-Werror=implicit-function-declaration");
        command.args(["-Wuninitialized", "-Wno-sometimes-uninitialized", "-fno-caret-diagnostics"]);
        command.args(["-Xclang", "-ast-dump=json"]);
    };
    let read = |output: &mut dyn Read| {
        let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, output));
        json.disable_recursion_limit();
        Node::deserialize(&mut json)
    };
    let run = clang.run(adjust, &unit.text, read)?;
    if run.has_succeeded {
        let tree = run.output.map_err(|error| super::bug(&format!("clang's tree cannot be read: {error}")))?;
        return Ok((tree, run.messages.lines().filter_map(|line| uninitialized_use(line, &unit.text)).collect()));
    }
    let is_refused =
        |name: &&str| wide_atomics.contains(name) || run.messages.contains(&format!("call to 'atomic_{name}'"));
    let refused: Vec<_> = ATOMICS.into_iter().filter(is_refused).collect();
    if refused.len() > wide_atomics.len() {
        return parse_with(clang, unit, &refused);
    }
    // Clang counts the lines of the preprocessed text.
    let placed = |message: &str| {
        let (line, rest) = message.strip_prefix("<stdin>:")?.split_once(':')?;
        let (name, line) = unit.lines.get(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        let name = Some(&*unit.names[*name as usize]).filter(|name| !name.is_empty()).unwrap_or("source");
        Some(format!("{name}:{line}:{}", rest.split_once(':')?.1))
    };
    let messages: Vec<_> = run.messages.lines().map(|line| placed(line).unwrap_or_else(|| line.into())).collect();
    Err(rejected(messages.iter().map(String::as_str)))
}

/// `int x = x;` is left out, since that is how programmers say that they want no value.
fn uninitialized_use(message: &str, text: &[u8]) -> Option<usize> {
    let place = message.strip_prefix("<stdin>:").filter(|it| it.contains("' is uninitialized when used here"))?;
    let mut numbers = place.split(':').map_while(|number| number.parse::<usize>().ok()?.checked_sub(1));
    let (line, column) = (numbers.next()?, numbers.next()?);
    Some(text.split_inclusive(|&byte| byte == b'\n').take(line).map(<[u8]>::len).sum::<usize>() + column)
}

impl TypeName {
    /// Without the outermost typedef.
    pub fn resolved(&self) -> &str {
        self.desugared_qual_type.as_ref().unwrap_or(&self.qual_type)
    }
}

impl Location {
    /// Where its token begins and ends in the preprocessed text. For a macro of clang's header, that is its name.
    pub fn token(&self) -> Option<(usize, usize)> {
        let place = self.expansion_loc.as_deref().unwrap_or(self);
        place.offset.filter(|_| place.included_from.is_none()).map(|start| (start, start + place.tok_len))
    }
}

impl Node {
    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind
    }

    pub fn is_cast(&self, kind: &str) -> bool {
        self.cast_kind == kind
    }

    pub fn is_unary(&self, opcode: &str) -> bool {
        self.is("UnaryOperator") && self.opcode == opcode
    }

    pub fn children<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Self> {
        self.inner.iter().filter(move |child| child.is(kind))
    }

    pub fn without_parentheses(&self) -> &Self {
        if self.is("ParenExpr") { self.inner[0].without_parentheses() } else { self }
    }

    /// Also without the conversions that the source does not spell.
    pub fn as_written(&self) -> &Self {
        if self.is("ParenExpr") || self.is("ImplicitCastExpr") { self.inner[0].as_written() } else { self }
    }

    /// The declaration that it names, if it is a name.
    pub fn declaration(&self) -> Option<&Self> {
        self.without_parentheses().referenced_decl.as_deref()
    }

    pub fn initializer(&self) -> Option<&Self> {
        self.init.as_ref().and_then(|_| self.inner.iter().find(|child| !child.kind.ends_with("Attr")))
    }

    pub fn body(&self) -> Option<&Self> {
        self.inner.iter().find(|child| child.is("CompoundStmt"))
    }

    pub fn number(&self) -> Option<i128> {
        self.value
            .as_i64()
            .map(i128::from)
            .or_else(|| self.value.as_str()?.parse().ok())
            .or(self.value.as_bool().map(i128::from))
    }

    /// Calls `visit` for it and for every node below it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.inner.iter().for_each(|child| child.walk(visit));
    }
}
