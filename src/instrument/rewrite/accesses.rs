//! Puts a check around each load and store that goes through a pointer.

use OpenCL::analysis::kernels::{Access, Site, Space, twin};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::lvalues::{self, Root};
use crate::instrument::types::Type;

/// Room for the largest vector.
const SPARE_BYTES: u64 = 128;

/// The arguments of a check that follow its bounds and its site.
pub(super) struct Extent {
    pub bytes: String,
    pub alignment: String,
    pub element_bytes: String,
}

impl<'a> Rewriter<'a, '_> {
    /// Adds a site, which `lower` finds by `key`. `shown` is what a finding underlines.
    pub(super) fn add_site(&mut self, key: &'a Node, shown: &Node, access: Access, element: Option<&Type>) -> u32 {
        let span = self.span(shown);
        let (excerpt, sites) = (self.lines.excerpt(span), &mut self.symbols.program.sites);
        let (space, element) = (element.map(|it| it.space), element.map(Type::name).unwrap_or_default());
        sites.push(Site { function: self.function, access, space, spare_bytes: SPARE_BYTES, element, excerpt });
        *self.sites.entry(&key.id).or_insert(sites.len() as u32 - 1)
    }

    pub(super) fn access(&mut self, lvalue: &'a Node, access: Access) {
        let accessed = lvalues::accessed(lvalue, &self.scope.types);
        let Root::Dereference { pointer, whole } = lvalues::root(accessed, &self.scope.types) else { return };
        if accessed.is("ExtVectorElementExpr") {
            return self.access_through(pointer, lvalue, access);
        }
        let (of, pointer_type) = (self.scope.types.of(accessed), self.scope.types.of(pointer));
        let site = self.add_site(accessed, lvalue, access, pointer_type.pointee().map(|it| &**it));
        let (mut name, spare) = (self.type_name(accessed), self.reserve_spare(site, &of));
        if !lvalues::is_aligned(accessed, &self.scope.types) {
            self.declarations.push(format!("typedef {name} clshim_packed_{site} __attribute__((aligned(1)));"));
            name = format!("clshim_packed_{site}");
        }
        let has_name = !pointer.r#type.qual_type.contains(" at <stdin>");
        let extent = Extent {
            bytes: format!("CLSHIM_SIZE({name}, {spare})"),
            alignment: format!("__alignof__({name})"),
            element_bytes: match std::ptr::eq(whole, accessed) && !whole.is_arrow {
                true => format!("sizeof({name})"),
                false if has_name => format!("sizeof(*({})0)", self.pointer_type(pointer)),
                false => "0".into(),
            },
        };
        let bounds = self.bounds_of(pointer);
        let (opening, closing) = check(of.space, &bounds, site, &extent, access);
        self.wrap(accessed, &format!("(*({name} *){opening}&("), &format!("){closing})"), Some(site));
    }

    /// Checks the element that a pointer points to, where the pointer is all that the source spells.
    pub(super) fn access_through(&mut self, pointer: &'a Node, shown: &Node, access: Access) {
        let Some(element) = self.scope.types.of(pointer).pointee().cloned() else { return };
        let (site, name) = (self.add_site(pointer, shown, access, Some(&element)), self.pointer_type(pointer));
        let (size, spare) = (format!("sizeof(*({name})0)"), self.reserve_spare(site, &element));
        let bytes = format!("CLSHIM_SIZE(*({name})0, {spare})");
        let extent = Extent { bytes, alignment: format!("__alignof__(*({name})0)"), element_bytes: size };
        let bounds = self.bounds_of(pointer);
        let (opening, closing) = check(element.space, &bounds, site, &extent, access);
        self.wrap(pointer, &format!("(({name}){opening}("), &format!("){closing})"), Some(site));
    }

    /// What inline assembly does with a pointer is not known, and the twin says so.
    pub(super) fn assembly_operand(&mut self, operand: &'a Node) {
        self.access(operand, Access::Write);
        let Some(element) = self.scope.types.of(operand).pointee().cloned() else { return };
        if !self.sites.contains_key(operand.id.as_str()) && operand.declaration().is_none() {
            self.bounds.insert(&operand.id, "clshim_unknown".into());
            self.access_through(
                operand,
                operand,
                if element.space == Space::Constant { Access::Read } else { Access::Write },
            );
        }
    }

    /// Gives the size of the spare memory that the site will have.
    fn reserve_spare(&mut self, site: u32, accessed: &Type) -> u64 {
        let size = self
            .scope
            .types
            .layout(accessed)
            .map_or(0, |it| if it.is_exact { it.size } else { it.size.saturating_mul(2) });
        let site = &mut self.symbols.program.sites[site as usize];
        site.spare_bytes = match accessed.space {
            Space::Global | Space::Generic => twin::GLOBAL_SPARE_BYTES as u64,
            _ => size.max(SPARE_BYTES),
        };
        site.spare_bytes
    }
}

/// The text before and after an address, which makes of it the address to use.
pub(super) fn check(space: Space, bounds: &str, site: u32, extent: &Extent, access: Access) -> (String, String) {
    let (space, Extent { bytes, alignment, element_bytes }, writes) =
        (space.name(), extent, u8::from(access != Access::Read));
    let opening = format!("clshim_check_{space}(clshim, (__{space} char *)");
    (opening, format!(", {bounds}, {site}, {bytes}, {alignment}, {element_bytes}, {writes})"))
}
