//! Collects changes to the preprocessed text, and turns the result into the pieces of a twin.

use std::cmp::Reverse;
use std::ops::Range;

use OpenCL::analysis::kernels::Piece;

use super::ast::Node;
use super::tokens::{Token, tokens};

pub struct Edits<'a> {
    text: &'a [u8],
    tokens: Vec<Token<'a>>,
    edits: Vec<Edit>,
    /// Each function's number, and where its body lies.
    bodies: Vec<(u32, Range<usize>)>,
}

struct Edit {
    replaced: Range<usize>,
    order: Order,
    text: String,
    /// The text is only for twins that check this site.
    site: Option<u32>,
}

/// Sorts the edits at one place so that they nest. Of two that wrap the same span, the later one is outside.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Closing(Reverse<usize>, usize),
    Opening(Reverse<usize>, Reverse<usize>),
    Replacement(usize),
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, tokens: tokens(text), edits: Vec::new(), bodies: Vec::new() }
    }

    /// `None` for a node that is not in the text.
    pub fn span(&self, node: &Node) -> Option<Range<usize>> {
        let (start, mut end) = (node.range.begin.token()?.0, node.range.end.token()?.1);
        // Clang's range for a vector literal with one element, and for what ends in one, lacks the last parenthesis.
        let mut open = 0;
        for token in self.tokens_from(start) {
            if token.start >= end && (open <= 0 || token.text != b")") {
                break;
            }
            open += i32::from(token.text == b"(") - i32::from(token.text == b")");
            end = end.max(token.span().end);
        }
        (start < end).then_some(start..end)
    }

    pub fn text(&self, span: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[span]).into_owned()
    }

    /// What lies between the first parenthesis after a place and the one that closes it.
    pub fn parenthesized_after(&self, at: usize) -> Option<Range<usize>> {
        let mut tokens = self.tokens_from(at).iter().skip_while(|token| token.text != b"(");
        let (start, mut open) = (tokens.next()?.span().end, 1);
        let is_last = |token: &&Token<'_>| {
            open += i32::from(token.text == b"(") - i32::from(token.text == b")");
            open == 0
        };
        Some(start..tokens.find(is_last)?.start)
    }

    /// Where the last token before a place begins.
    pub fn token_before(&self, at: usize) -> Option<usize> {
        Some(self.tokens[..self.tokens.partition_point(|token| token.start < at)].last()?.start)
    }

    fn tokens_from(&self, at: usize) -> &[Token<'a>] {
        &self.tokens[self.tokens.partition_point(|token| token.start < at)..]
    }

    pub fn wrap(&mut self, span: Range<usize>, before: &str, after: &str, site: Option<u32>) {
        let (Range { start, end }, number) = (span, self.edits.len());
        // The space keeps the text apart from a word such as `return`.
        let (order, text) = (Order::Opening(Reverse(end), Reverse(number)), format!(" {before}"));
        self.edits.push(Edit { replaced: start..start, order, text, site });
        self.edits.push(Edit {
            replaced: end..end,
            order: Order::Closing(Reverse(start), number),
            text: after.into(),
            site,
        });
    }

    /// Where a statement ends, after its semicolon if it has one.
    pub fn end_of_statement(&self, statement: &Node) -> Option<usize> {
        let end = self.span(statement)?.end;
        Some(self.tokens_from(end).first().filter(|next| next.text == b";").map_or(end, |next| next.span().end))
    }

    /// The text comes before all others that begin at this place.
    pub fn insert_first(&mut self, at: usize, text: &str) {
        let order = Order::Closing(Reverse(0), self.edits.len());
        self.edits.push(Edit { replaced: at..at, order, text: text.into(), site: None });
    }

    /// The span must not hold or begin any node that is edited.
    pub fn replace(&mut self, replaced: Range<usize>, text: String, site: Option<u32>) {
        self.edits.push(Edit { replaced, order: Order::Replacement(self.edits.len()), text, site });
    }

    /// Bodies must come in the order of the text.
    pub fn mark_body(&mut self, function: u32, span: Range<usize>) {
        self.bodies.push((function, span));
    }

    pub fn into_pieces(mut self) -> Vec<Piece> {
        self.edits.sort_by(|a, b| (a.replaced.start, &a.order).cmp(&(b.replaced.start, &b.order)));
        let (mut edits, mut at, mut pieces) = (self.edits.into_iter().peekable(), 0, Vec::new());
        let mut take_until = |end: usize| {
            let mut pieces = Vec::new();
            let copy = |pieces: &mut Vec<Piece>, bytes: &[u8]| match pieces.last_mut() {
                Some(Piece::Text(text)) => text.extend(bytes),
                _ => pieces.push(Piece::Text(bytes.into())),
            };
            while let Some(Edit { replaced, text, site, .. }) = edits.next_if(|edit| edit.replaced.start < end) {
                copy(&mut pieces, &self.text[at.min(replaced.start)..replaced.start]);
                match site {
                    Some(site) => pieces.push(Piece::Check(site, text.into())),
                    None => copy(&mut pieces, text.as_bytes()),
                }
                at = at.max(replaced.end);
            }
            copy(&mut pieces, &self.text[at.min(end)..end]);
            at = end;
            pieces
        };
        for (function, span) in self.bodies {
            pieces.extend(take_until(span.start));
            pieces.push(Piece::Body(function, take_until(span.end)));
        }
        pieces.extend(take_until(self.text.len()));
        pieces
    }
}
