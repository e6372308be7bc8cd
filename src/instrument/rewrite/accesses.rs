//! Puts a check around each load and store that goes through a pointer.

use OpenCL::analysis::kernels::{Access, Part, Site, Space, Usage, twin};

use super::Rewriter;
use crate::instrument::ast::Node;
use crate::instrument::lvalues::{self, Root};
use crate::instrument::types::{Shape, Type};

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
    pub(super) fn add_site(
        &mut self,
        key: &'a Node,
        shown: &Node,
        access: Access,
        usage: Usage,
        element: Option<&Type>,
    ) -> u32 {
        let may_repeat = !self.loops.is_empty() || self.has_goto || !self.current().is_kernel;
        let (span, usage) = (self.span(shown), Usage { may_repeat, ..usage });
        let (excerpt, sites) = (self.lines.excerpt(span), &mut self.symbols.program.sites);
        let (space, element) = (element.map(|it| it.space), element.map(Type::name).unwrap_or_default());
        sites.push(Site { function: self.function, access, usage, space, spare_bytes: SPARE_BYTES, element, excerpt });
        *self.sites.entry(&key.id).or_insert(sites.len() as u32 - 1)
    }

    /// Gives the site, unless the lvalue needs none. `reads` is whether its old value is used.
    pub(super) fn access(&mut self, lvalue: &'a Node, access: Access, reads: bool) -> Option<u32> {
        let accessed = lvalues::accessed(lvalue, &self.scope.types);
        let usage = self.usage_of_lvalue(lvalue, accessed, access, reads);
        let (pointer, whole) = match lvalues::root(accessed, &self.scope.types) {
            Root::Dereference { pointer, whole } => (pointer, whole),
            Root::Variable(name) => return self.access_by_name(name, [lvalue, accessed], access, usage),
            Root::Temporary => return None,
        };
        self.check_index_of_member(whole, access);
        if accessed.is("ExtVectorElementExpr") {
            return self.access_through(pointer, lvalue, access, usage);
        }
        let (of, pointer_type) = (self.scope.types.of(accessed), self.scope.types.of(pointer));
        let site = self.add_site(accessed, lvalue, access, usage, pointer_type.pointee().map(|it| &**it));
        let (mut name, spare) = (self.type_name(accessed), self.reserve_spare(site, &of));
        if !lvalues::is_aligned(accessed, &self.scope.types) {
            self.declarations.push(format!("typedef {name} clshim_packed_{site} __attribute__((aligned(1)));"));
            name = format!("clshim_packed_{site}");
        }
        let has_name = !pointer.r#type.qual_type.contains(" at <stdin>");
        // NVIDIA's compiler gives an event an alignment of 8, and yet puts those of an array 4 bytes apart.
        let is_event = accessed.r#type.resolved().split(' ').any(|word| word == "event_t");
        let extent = Extent {
            bytes: format!("CLSHIM_SIZE({name}, {spare})"),
            alignment: if is_event { "1".into() } else { format!("__alignof__({name})") },
            element_bytes: match std::ptr::eq(whole, accessed) && !whole.is_arrow {
                true => format!("sizeof({name})"),
                false if has_name => format!("sizeof(*({})0)", self.pointer_type(pointer)),
                false => "0".into(),
            },
        };
        let bounds = self.bounds_of(pointer);
        let (opening, closing) = self.check(of.space, &bounds, site, &extent, access);
        self.wrap(accessed, &format!("(*({name} *){opening}&("), &format!("){closing})"), Some(site));
        Some(site)
    }

    /// An index past an array in a struct may stay inside the struct. It is reported, and the access is carried out.
    fn check_index_of_member(&mut self, subscript: &'a Node, access: Access) -> Option<()> {
        let (member, index) = lvalues::subscript_of_member(subscript, &self.scope.types)?;
        let of = self.scope.types.of(member);
        // An array of one element at the end of a struct often stands for any number.
        let Shape::Array(element, Some(length @ 2..)) = &of.shape else { return None };
        let size = self.scope.types.exact_layout(element).filter(|_| !self.sites.contains_key(index.id.as_str()))?.size;
        let site = self.add_site(index, subscript, access, Usage::default(), Some(element));
        self.symbols.program.sites[site as usize].space = None;
        let bounds = format!("clshim_object(0, {}, {})", length * size, self.scope.object(self.symbols, member));
        self.wrap(index, &format!("clshim_index(clshim, {bounds}, {site}, {size}, "), ")", Some(site));
        Some(())
    }

    /// A local variable's own name cannot miss it, but other work-items use it too.
    fn access_by_name(
        &mut self,
        name: &'a Node,
        [lvalue, accessed]: [&'a Node; 2],
        access: Access,
        usage: Usage,
    ) -> Option<u32> {
        let (variable, of) = (self.scope.types.of(name), self.scope.types.of(accessed));
        let bounds = (variable.space == Space::Local).then(|| self.bounds_of_variable(name))??;
        let (site, name) = (self.add_site(accessed, lvalue, access, usage, Some(&variable)), self.type_name(accessed));
        let bytes = format!("CLSHIM_SIZE({name}, {})", self.reserve_spare(site, &of));
        let extent = Extent { bytes, alignment: "1".into(), element_bytes: "0".into() };
        let (opening, closing) = self.check(Space::Local, &bounds, site, &extent, access);
        self.wrap(accessed, &format!("(*({name} *){opening}&("), &format!("){closing})"), Some(site));
        Some(site)
    }

    /// Checks the element that a pointer points to, where the pointer is all that the source spells.
    pub(super) fn access_through(
        &mut self,
        pointer: &'a Node,
        shown: &Node,
        access: Access,
        usage: Usage,
    ) -> Option<u32> {
        let element = self.scope.types.of(pointer).pointee().cloned()?;
        let (site, name) = (self.add_site(pointer, shown, access, usage, Some(&element)), self.pointer_type(pointer));
        let (size, spare) = (format!("sizeof(*({name})0)"), self.reserve_spare(site, &element));
        let bytes = format!("CLSHIM_SIZE(*({name})0, {spare})");
        let extent = Extent { bytes, alignment: format!("__alignof__(*({name})0)"), element_bytes: size };
        let bounds = self.bounds_of(pointer);
        let (opening, closing) = self.check(element.space, &bounds, site, &extent, access);
        self.wrap(pointer, &format!("(({name}){opening}("), &format!("){closing})"), Some(site));
        Some(site)
    }

    /// What inline assembly does with a pointer is not known, and the twin says so.
    pub(super) fn assembly_operand(&mut self, operand: &'a Node) {
        let usage = Usage { reads: true, part: Part::Unknown, ..Usage::default() };
        self.access(operand, Access::Write, true)
            .inspect(|&site| self.symbols.program.sites[site as usize].usage = usage);
        let Some(element) = self.scope.types.of(operand).pointee().cloned() else { return };
        if !self.sites.contains_key(operand.id.as_str()) && operand.declaration().is_none() {
            self.bounds.insert(&operand.id, "clshim_unknown".into());
            self.access_through(
                operand,
                operand,
                if element.space == Space::Constant { Access::Read } else { Access::Write },
                usage,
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

    /// The text before and after an address, which makes of it the address to use.
    pub(super) fn check(
        &self,
        space: Space,
        bounds: &str,
        site: u32,
        extent: &Extent,
        access: Access,
    ) -> (String, String) {
        let (space, Extent { bytes, alignment, element_bytes }, writes) =
            (space.name(), extent, u8::from(access != Access::Read));
        let (opening, site) =
            (format!("clshim_check_{space}(clshim, (__{space} char *)"), self.with_path(&site.to_string()));
        (opening, format!(", {bounds}, {site}, {bytes}, {alignment}, {element_bytes}, {writes})"))
    }
}
