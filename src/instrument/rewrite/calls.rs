//! Passes bounds to the program's own functions, and checks the accesses of the language's.

use OpenCL::analysis::kernels::{Access, Piece, Space, Usage, descriptor};

use super::Rewriter;
use super::accesses::Extent;
use super::points::is_plain;
use crate::instrument::ast::Node;
use crate::instrument::builtins::{self, Builtin};
use crate::instrument::types::Shape;

impl<'a> Rewriter<'a, '_> {
    pub(super) fn call(&mut self, call: &'a Node) {
        if let Some(callee) = self.scope.callee(call) {
            return self.pass_bounds(call, callee);
        }
        let (builtin, name) = (builtins::classify(call, &self.scope.types), builtins::name_of(call));
        self.current().has_unlogged_accesses |= matches!(builtin, Builtin::Copy { .. } | Builtin::Image { .. });
        self.current().needs_own_barriers |= matches!(builtin, Builtin::Copy { .. });
        self.current().has_other_effects |= name.ends_with("_pipe");
        match builtin {
            Builtin::Elements(all) => {
                let has_pointer = call.inner[1..].iter().any(|argument| self.target_space(argument).is_some());
                let is_hidden = has_pointer && name.starts_with("__builtin_");
                self.current().has_hidden_accesses |= is_hidden;
                self.current().has_unlogged_accesses |= is_hidden;
                for (index, (pointer, access)) in all.into_iter().enumerate() {
                    self.access_through(pointer, call, access, self.usage_of_builtin(call, index, access));
                }
                self.current().uses_groups |= ["get_local_", "_group"].iter().any(|part| name.contains(part));
                self.pause_at(call, call.inner[1..].iter().all(is_plain), |it| _ = it.log_point(call));
                if name == "printf" {
                    self.wrap(call, "(CLSHIM_IS_ON_COPIES ? 0 : ", ")", Some(Piece::LOGGING));
                }
            }
            Builtin::Vector { pointer, offset, access, count, stride, alignment } => {
                self.vector_access(call, pointer, offset, access, [count, stride, alignment]);
            }
            Builtin::Copy { to, from, count, stride, event } => self.copy(call, [to, from], count, stride, event),
            Builtin::Image { image, sampler, coordinates, color } => {
                _ = self.pixel(call, image, sampler, coordinates, color)
            }
        }
    }

    fn pass_bounds(&mut self, call: &'a Node, callee: u32) {
        self.current().callees.push(callee);
        let is_kernel = self.symbols.program.function(callee).is_kernel;
        let mut added = Vec::from_iter((call.inner.len() > 1).then(String::new));
        let state = self.with_path_of_call(call, "clshim");
        added.push(match self.target_space(call) {
            _ if is_kernel => "CLSHIM_KERNEL_ARGUMENTS".into(),
            None => format!("{state}, 0"),
            Some(_) => {
                let result = self.temporary("clshim_bounds", "clshim_unknown");
                self.bounds.insert(&call.id, result.clone());
                format!("{state}, &{result}")
            }
        });
        for argument in &call.inner[1..] {
            if self.has_bounds(argument) {
                let bounds = self.bounds_of_argument(argument);
                added.push(if is_kernel { format!("clshim_descriptor({bounds})") } else { bounds });
            }
        }
        let end = self.span(call).end.saturating_sub(1);
        self.edits.replace(end..end, added.join(", "), None);
    }

    /// The offset moves from its own argument into the pointer, which can then be sent to spare memory.
    fn vector_access(&mut self, call: &'a Node, pointer: &'a Node, offset: &Node, access: Access, numbers: [u64; 3]) {
        let Some(element) = self.scope.types.of(pointer).pointee().cloned() else { return };
        // `half` may have no size where only `vload_half` takes it.
        let size = self.scope.types.exact_layout(&element).map_or(1, |layout| layout.size);
        let [bytes, stride, alignment] = numbers.map(|number| (number * size).to_string());
        let usage = Usage { reads: access == Access::Read, is_scalar: numbers[0] == 1, ..Usage::default() };
        let (site, name) = (self.add_site(pointer, call, access, usage, Some(&element)), self.pointer_type(pointer));
        let (index, bounds) = (self.temporary("size_t", "0"), self.bounds_of(pointer));
        let extent = Extent { bytes, alignment, element_bytes: size.to_string() };
        let (mut opening, mut closing) = self.check(element.space, &bounds, site, &extent, access);
        // Programs load four elements to use three, even at the end of a buffer, so those inside keep their values.
        if let Some(Ok(count)) = builtins::name_of(call).strip_prefix("vload").map(str::parse::<u64>) {
            let bytes = format!("__{} char *", element.space.name());
            let (vector, address) = (self.scope.types.of(call).name(), self.temporary(&bytes, "0"));
            let value = self.temporary(&vector, "0");
            let load = |index| {
                let is_inside = format!("clshim_has_element((size_t){address}, {bounds}, {index}, {size})");
                format!("{is_inside} && ({value}.s{index:x} = (({name}){address})[{index}], 1), ")
            };
            let loads: String = (0..count).map(load).collect();
            let is_cut = format!("clshim_is_cut((size_t){address}, {bounds}, {count}, {size})");
            let rest = format!(", __builtin_expect({is_cut}, 0) && ({loads}1), {value})");
            self.wrap(call, &format!("({value} = "), &rest, Some(site));
            (opening, closing) = (format!("{opening}({address} = ({bytes})"), format!("){closing}"));
        }
        self.wrap(offset, &format!("(({index} = ("), ")), (size_t)0)", Some(site));
        self.wrap(pointer, &format!("(({name}){opening}("), &format!(") + {index} * {stride}{closing})"), Some(site));
        if access == Access::Write {
            self.log_stored(site, call);
        }
    }

    /// Evaluates these arguments into variables first. The call's text then goes on after `next`, at `rest`.
    fn hoist(&mut self, call: &Node, arguments: &[(&Node, String)], rest: &Node) -> std::ops::Range<usize> {
        let mut at = self.span(call).start;
        for (index, (argument, assignment)) in arguments.iter().enumerate() {
            let span = self.span(argument);
            self.edits.replace(at..span.start, format!("{}{assignment}(", if index == 0 { " (" } else { "), " }), None);
            at = span.end;
        }
        at..self.span(rest).start
    }

    /// A bad copy becomes one of no elements, so that its event still works.
    fn copy(&mut self, call: &'a Node, pointers: [&'a Node; 2], count: &Node, stride: Option<&Node>, event: &Node) {
        let [length, step] = [(); 2].map(|()| self.temporary("size_t", "1"));
        let (mut hoisted, mut passed, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        let (mut logged, mut element_bytes) = (String::new(), String::new());
        for (pointer, access) in pointers.into_iter().zip([Access::Write, Access::Read]) {
            let Some(element) = self.scope.types.of(pointer).pointee().cloned() else { return };
            let usage = Usage { reads: access == Access::Read, is_copy: true, ..Usage::default() };
            let (site, name) =
                (self.add_site(pointer, call, access, usage, Some(&element)), self.pointer_type(pointer));
            let bytes = format!("__{} char *", element.space.name());
            let (address, bounds) = (self.temporary(&bytes, "0"), self.bounds_of(pointer));
            let (step, writes) =
                (if element.space == Space::Global { &step } else { "1" }, u8::from(access == Access::Write));
            element_bytes = format!("sizeof(*({name})0)");
            let arguments = format!("(size_t){address}, {bounds}, {site}, {length}, {step}, {element_bytes}, {writes}");
            logged += &format!(", {site}, (size_t){address}, {bounds}, {step}");
            checks.push((site, format!(" & clshim_allows_copy(clshim, {arguments})")));
            hoisted.push((pointer, format!("{address} = ({bytes})")));
            passed.push(format!("({name}){address}"));
        }
        hoisted
            .extend([(count, format!("{length} = "))].into_iter().chain(stride.map(|it| (it, format!("{step} = ")))));
        let gap = self.hoist(call, &hoisted, event);
        let start = gap.start..gap.start;
        let log = format!("clshim_log_copy(clshim, {}, {element_bytes}, ", self.add_point(call));
        let mut insert = |text: String, site| self.edits.replace(start.clone(), text, site);
        insert(format!("), {}({}, ", builtins::name_of(call), passed.join(", ")), None);
        insert(log, Some(Piece::LOGGING));
        insert("(1".into(), None);
        checks.into_iter().for_each(|(site, check)| insert(check, Some(site)));
        insert(format!(") ? {length} : 0"), None);
        insert(format!("{logged})"), Some(Piece::LOGGING));
        self.edits.replace(gap, format!(", {}", stride.map_or(String::new(), |_| format!("{step}, "))), None);
        self.wrap(call, "", ")", None);
    }

    /// `None` if there is nothing to check.
    fn pixel(
        &mut self,
        call: &'a Node,
        image: &'a Node,
        sampler: Option<&'a Node>,
        at: &Node,
        color: Option<&Node>,
    ) -> Option<()> {
        if sampler
            .and_then(|it| self.sampler_bits(it))
            .is_some_and(|bits| bits & descriptor::SAMPLER_DOES_NOT_CLAMP == 0)
        {
            return None;
        }
        let Shape::Image(kind) = self.scope.types.of(image).shape.clone() else { return None };
        let span = self.span(image);
        let (name, coordinates) = (self.edits.text(span), self.scope.types.of(at).name());
        // A read clamps the index into an array of images.
        let layers = if color.is_some() { format!("(int)get_image_array_size({name})") } else { "0".into() };
        let [height, depth] = ["height", "depth"].map(|dimension| format!("get_image_{dimension}({name})"));
        let others = match kind.replace("_depth", "").as_str() {
            "image1d_t" | "image1d_buffer_t" => "0, 0".into(),
            "image1d_array_t" => format!("{layers}, 0"),
            "image2d_t" => format!("{height}, 0"),
            "image2d_array_t" => format!("{height}, {layers}"),
            "image3d_t" => format!("{height}, {depth}"),
            _ => return None,
        };
        let site = self.add_site(
            call,
            call,
            if color.is_some() { Access::Write } else { Access::Read },
            Usage::default(),
            None,
        );
        let (bounds, extent) =
            (self.bounds_of_argument(image), format!("(int4)(get_image_width({name}), {others}, 0)"));
        let Some(color) = color else {
            let sampler =
                sampler.map_or("clshim_object(0, CLSHIM_DOES_NOT_CLAMP, 0)".into(), |it| self.bounds_of_argument(it));
            self.wrap(
                at,
                &format!("clshim_pixel_{coordinates}(clshim, {site}, {bounds}, {sampler}, {extent}, "),
                ")",
                Some(site),
            );
            return Some(());
        };
        let (pixel, value) =
            (self.temporary(&coordinates, "0"), self.temporary(&self.scope.types.of(color).name(), "0"));
        let gap = self.hoist(call, &[(at, format!("{pixel} = "))], color);
        self.edits.replace(gap, format!("), {value} = ("), None);
        let check = format!(
            " && clshim_has_pixel(clshim, {site}, {bounds}, {extent}, CLSHIM_WIDEN_{coordinates}(int4, {pixel}))"
        );
        let end = self.span(call).end.saturating_sub(1);
        let write = format!(" ? {}({name}, {pixel}, {value}) : (void)0", builtins::name_of(call));
        let parts = [
            ("), 1".into(), None),
            (" && !CLSHIM_IS_ON_COPIES".into(), Some(Piece::LOGGING)),
            (check, Some(site)),
            (write, None),
        ];
        parts.into_iter().for_each(|(text, site)| self.edits.replace(end..end, text, site));
        Some(())
    }
}
