//! OpenCL C's types, read from the names that clang gives them, and their sizes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use OpenCL::analysis::kernels::Space;
use OpenCL::analysis::kernels::ir::Integer;

use super::ast::{Node, TypeName};
use super::tokens::{Token, tokens};

/// Typedefs in different scopes can name each other in a circle.
const MAX_TYPEDEFS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub shape: Shape,
    /// Where an object of this type lies. An array lies where its elements do.
    pub space: Space,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Integer(Integer),
    Bool,
    /// With its size.
    Float(u64),
    Vector(Rc<Type>, u64),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Option<u64>),
    /// With the name of the struct or union.
    Record(String, Option<Layout>),
    /// With the name of its type.
    Image(String),
    Sampler,
    Void,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    /// Attributes such as `packed` make the two numbers mere estimates.
    pub is_exact: bool,
}

/// The typedefs and records of one unit.
pub struct Types {
    pointer_bytes: u64,
    /// By name. `None` if different scopes give that name to different types.
    typedefs: HashMap<String, Option<String>>,
    /// By tag, or by the id of the declaration for one without.
    records: HashMap<String, Option<Layout>>,
    /// The exact offset of each member, by the id of its declaration.
    offsets: HashMap<String, u64>,
    /// The members that may lie at any address, by the same ids.
    packed: HashSet<String>,
    /// Whether some typedef sets an alignment, so that the name of a type no longer tells its layout.
    has_aligned_typedefs: bool,
    parsed: RefCell<HashMap<String, Rc<Type>>>,
}

impl Type {
    pub fn pointee(&self) -> Option<&Rc<Self>> {
        if let Shape::Pointer(pointee) = &self.shape { Some(pointee) } else { None }
    }

    /// A `bool` counts as an integer of one bit.
    pub fn integer(&self) -> Option<Integer> {
        match self.shape {
            Shape::Integer(integer) => Some(integer),
            Shape::Bool => Some(Integer { bits: 1, is_signed: false }),
            _ => None,
        }
    }

    /// The type of the elements of its innermost array, and the length of each array.
    pub fn innermost(&self) -> (&Self, Vec<u64>) {
        let Shape::Array(element, length) = &self.shape else { return (self, Vec::new()) };
        let (innermost, lengths) = element.innermost();
        (innermost, [vec![length.unwrap_or(0)], lengths].concat())
    }

    /// A name that all its spellings share.
    pub fn name(&self) -> String {
        match &self.shape {
            Shape::Integer(Integer { bits, is_signed }) => {
                let name = ["char", "short", "int", "long"][bits.ilog2() as usize - 3];
                format!("{}{name}", if *is_signed { "" } else { "u" })
            }
            Shape::Float(size) => ["half", "float", "double"][size.ilog2() as usize - 1].into(),
            Shape::Vector(element, width) => format!("{}{width}", element.name()),
            Shape::Record(name, _) => name.clone(),
            other => format!("{other:?}"),
        }
    }
}

impl Types {
    pub fn new(tree: &Node, address_bits: u32) -> Self {
        let (typedefs, records, offsets, packed, parsed) = Default::default();
        let pointer_bytes = u64::from(address_bits / 8);
        let mut types = Self { pointer_bytes, typedefs, records, offsets, packed, has_aligned_typedefs: false, parsed };
        tree.walk(&mut |node| {
            types.has_aligned_typedefs |= node.is("TypedefDecl") && node.children("AlignedAttr").next().is_some()
        });
        types.declare(tree);
        types
    }

    pub fn of(&self, node: &Node) -> Rc<Type> {
        self.named(&node.r#type)
    }

    pub fn named(&self, name: &TypeName) -> Rc<Type> {
        let mut parsed = self.parsed.borrow_mut();
        parsed.entry(name.resolved().into()).or_insert_with(|| self.parse(name.resolved(), 0).into()).clone()
    }

    pub fn offset_of_member(&self, id: &str) -> Option<u64> {
        self.offsets.get(id).copied()
    }

    pub fn is_packed(&self, member: &str) -> bool {
        self.packed.contains(member)
    }

    pub fn has_aligned_typedefs(&self) -> bool {
        self.has_aligned_typedefs
    }

    pub fn layout(&self, of: &Type) -> Option<Layout> {
        let scalar = |size| Some(Layout { size, alignment: size, is_exact: true });
        match &of.shape {
            Shape::Integer(integer) => scalar(u64::from(integer.bits / 8)),
            Shape::Bool | Shape::Void => scalar(1),
            Shape::Float(size) => scalar(*size),
            Shape::Vector(element, width) => scalar(self.layout(element)?.size * width.next_power_of_two()),
            Shape::Pointer(_) => scalar(self.pointer_bytes),
            Shape::Array(element, length) => {
                self.layout(element).and_then(|it| Some(Layout { size: it.size.checked_mul((*length)?)?, ..it }))
            }
            Shape::Record(_, layout) => *layout,
            _ => None,
        }
    }

    pub fn exact_layout(&self, of: &Type) -> Option<Layout> {
        self.layout(of).filter(|layout| layout.is_exact)
    }

    /// A record's inner records come before it.
    fn declare(&mut self, node: &Node) {
        node.inner.iter().for_each(|child| self.declare(child));
        if node.is("RecordDecl") && node.complete_definition {
            let is_packed = |it: &Node| it.inner.iter().any(|it| it.is("PackedAttr") || it.is("MaxFieldAlignmentAttr"));
            let packed = node.children("FieldDecl").filter(|member| is_packed(node) || is_packed(member));
            self.packed.extend(packed.map(|member| member.id.clone()));
            let layout = self.lay_out(node);
            let key = if node.name.is_empty() { &node.id } else { &node.name };
            self.records
                .entry(key.clone())
                .and_modify(|known| *known = known.filter(|_| *known == layout))
                .or_insert(layout);
        } else if node.is("TypedefDecl") {
            let mut inner = node;
            while let Some(next) = inner.inner.first().filter(|next| next.is("ElaboratedType") || next.is("RecordType"))
            {
                inner = next;
            }
            let unnamed = inner.decl.as_ref().filter(|record| record.name.is_empty());
            let meaning = unnamed.map_or(node.r#type.qual_type.clone(), |record| format!("struct {}", record.id));
            let known = self.typedefs.entry(node.name.clone()).or_insert(Some(meaning.clone()));
            known.take_if(|known| *known != meaning);
        }
    }

    fn lay_out(&mut self, record: &Node) -> Option<Layout> {
        let has_attribute = |node: &Node| node.inner.iter().any(|child| child.kind.ends_with("Attr"));
        let is_exact = !has_attribute(record) && !self.has_aligned_typedefs;
        let (mut whole, mut offsets, mut unnamed) = (Layout { size: 0, alignment: 1, is_exact }, Vec::new(), "");
        for member in &record.inner {
            if member.is("RecordDecl") {
                unnamed = &member.id;
            } else if member.is("FieldDecl") {
                let name = member.r#type.qual_type.as_str();
                let in_place = name.split_once(" at <stdin>").and_then(|(_, rest)| rest.split_once(')'));
                let name = in_place.map_or(name.into(), |(_, declarator)| format!("struct {unnamed}{declarator}"));
                let layout = self.layout(&self.parse(&name, 0))?;
                let offset = if record.tag_used == "union" { 0 } else { whole.size.next_multiple_of(layout.alignment) };
                offsets.push((member.id.clone(), offset));
                whole.size = whole.size.max(offset.checked_add(layout.size)?);
                whole.alignment = whole.alignment.max(layout.alignment);
                whole.is_exact &= layout.is_exact && !has_attribute(member) && !member.is_bitfield;
            }
        }
        self.offsets.extend(offsets.into_iter().filter(|_| whole.is_exact));
        Some(Layout { size: whole.size.next_multiple_of(whole.alignment), ..whole })
    }

    fn parse(&self, name: &str, depth: usize) -> Type {
        let (mut words, mut width) = (Vec::new(), None);
        let all = tokens(name.as_bytes());
        let mut rest = &all[..];
        // Clang prints a vector's width after the whole declarator.
        while let Some((first, others)) = rest.split_first() {
            let is_remark =
                first.text == b"(" && others.first().is_some_and(|it| matches!(it.text, b"unnamed" | b"anonymous"));
            rest = match first.text {
                b"__attribute__" => {
                    let (attribute, after) = others.split_at(closing(others));
                    let number =
                        attribute.windows(3).find(|it| it[0].text == b"ext_vector_type").and_then(|it| number(&it[2]));
                    width = width.or(number);
                    words.extend(number.is_none().then_some("__attribute__"));
                    after
                }
                b"_Atomic" => {
                    let (inside, after) = others.split_at(closing(others));
                    words.extend(inside.iter().filter_map(Token::name));
                    after
                }
                _ if is_remark => &rest[closing(rest)..],
                b":" => others,
                text => {
                    words.push(str::from_utf8(text).unwrap_or_default());
                    others
                }
            };
        }
        let (specifiers, declarator) =
            words.split_at(words.iter().position(|it| "*([".contains(it)).unwrap_or(words.len()));
        let mut base = self.base(specifiers, depth);
        if let Some(width) = width {
            base.shape = Shape::Vector(base.clone().into(), width);
        }
        declare(base, declarator)
    }

    fn base(&self, specifiers: &[&str], depth: usize) -> Type {
        let names: Vec<_> = specifiers.iter().copied().filter(|word| !is_qualifier(word)).collect();
        let integer = |bits| Shape::Integer(Integer { bits, is_signed: !names.contains(&"unsigned") });
        let shape = match names[..] {
            [tag @ ("struct" | "union"), name] if self.records.contains_key(name) => {
                Shape::Record(format!("{tag} {name}"), self.records[name])
            }
            ["void"] => Shape::Void,
            ["bool" | "_Bool"] => Shape::Bool,
            ["half"] => Shape::Float(2),
            ["float"] => Shape::Float(4),
            ["double"] => Shape::Float(8),
            ["char"] | ["signed" | "unsigned", "char"] => integer(8),
            ["short"] | ["unsigned", "short"] => integer(16),
            ["int"] | ["unsigned", "int"] => integer(32),
            ["long"] | ["unsigned", "long"] => integer(64),
            ["sampler_t"] => Shape::Sampler,
            [name] if name.starts_with("image") && name.ends_with("_t") && !self.typedefs.contains_key(name) => {
                Shape::Image(name.into())
            }
            [name] | ["struct" | "union", name] if depth < MAX_TYPEDEFS => {
                let Some(Some(meaning)) = self.typedefs.get(name) else { return placed(Shape::Other, specifiers) };
                let mut meant = self.parse(meaning, depth + 1);
                if let Shape::Record(known, _) = &mut meant.shape
                    && known.contains(" 0x")
                {
                    *known = name.into();
                }
                return space_among(specifiers).map_or(meant.clone(), |space| moved(&meant, space));
            }
            _ => Shape::Other,
        };
        placed(shape, specifiers)
    }
}

fn number(token: &Token<'_>) -> Option<u64> {
    str::from_utf8(token.text).ok()?.parse().ok()
}

/// The length of the group in parentheses that the tokens begin with.
fn closing(tokens: &[Token<'_>]) -> usize {
    let mut depth = 0;
    let is_last = |token: &Token<'_>| {
        depth += i32::from(token.text == b"(") - i32::from(token.text == b")");
        depth == 0
    };
    tokens.iter().position(is_last).map_or(tokens.len(), |at| at + 1)
}

fn space_among(words: &[&str]) -> Option<Space> {
    let spaces = [Space::Private, Space::Local, Space::Constant, Space::Global, Space::Generic];
    spaces.into_iter().find(|space| words.iter().any(|word| word.strip_prefix("__") == Some(space.name())))
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "restrict" | "__read_only" | "__write_only" | "__read_write")
        || space_among(&[word]).is_some()
}

fn placed(shape: Shape, qualifiers: &[&str]) -> Type {
    Type { shape, space: space_among(qualifiers).unwrap_or(Space::Private) }
}

fn moved(of: &Type, space: Space) -> Type {
    match &of.shape {
        Shape::Array(element, length) => Type { shape: Shape::Array(moved(element, space).into(), *length), space },
        shape => Type { shape: shape.clone(), space },
    }
}

/// Applies a declarator without a name, such as `*const (*)[4]`.
fn declare(base: Type, declarator: &[&str]) -> Type {
    match declarator {
        [] => base,
        ["*", rest @ ..] => {
            let (qualifiers, rest) = rest.split_at(rest.iter().take_while(|word| is_qualifier(word)).count());
            declare(placed(Shape::Pointer(base.into()), qualifiers), rest)
        }
        ["(", "*", ..] if declarator.contains(&")") => {
            let end = declarator.iter().rposition(|word| *word == ")").unwrap_or(1);
            declare(declare(base, &declarator[end + 1..]), &declarator[1..end])
        }
        ["[", "]", rest @ ..] | ["[", _, "]", rest @ ..] => {
            let element = declare(base, rest);
            Type { space: element.space, shape: Shape::Array(element.into(), declarator[1].parse().ok()) }
        }
        _ => Type { shape: Shape::Other, ..base },
    }
}
