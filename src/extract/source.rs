//! Writes a reproducer's files.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use OpenCL::api::{Group, Kind, cl, groups, id};
use OpenCL::driver::inventory::{Argument, Form, INDIRECT};
use OpenCL::os::memory;
use OpenCL::trace::{Value, Values};

use super::programs::{Programs, Recipe};
use crate::display::printable::plain;
use crate::replay::player::{self, Launch, Operand, Stored};
use crate::replay::script::Made;
use crate::replay::values::{Element, Rules};

pub const MAIN: &str = "main.c";
/// Its parts begin with `/*@ NAME */`. Those that a launch has no use for are left out.
const TEMPLATE: &str = include_str!("template.c");
const CMAKE: &str = include_str!("template.cmake");

pub struct Source {
    folder: PathBuf,
    title: String,
    parts: BTreeSet<&'static str>,
    /// The statements up to and with the launch.
    body: String,
    memories: Vec<Memory>,
    /// What the launch can write to, with what it takes the bytes for and the argument's title.
    outputs: Vec<(Memory, Element, String)>,
    files: usize,
}

/// Memory, and the variable that holds it in the reproducer.
struct Memory {
    name: String,
    storage: Stored,
}

macro_rules! line {
    ($source:expr, $($format:tt)*) => {{
        let statement = format!($($format)*);
        _ = writeln!($source.body, "{}{statement}", if statement.is_empty() { "" } else { "    " });
    }};
}

impl Source {
    /// Writes the code and the inputs of a launch that is about to run.
    pub fn new(launch: &Launch<'_>, programs: &Programs, folder: &Path) -> Result<Self, String> {
        let (made, parts) = (launch.made, BTreeSet::from(["always"]));
        let title = comment(&made.title());
        let mut source = Self {
            folder: folder.into(),
            title,
            parts,
            body: String::new(),
            memories: Vec::new(),
            outputs: Vec::new(),
            files: 0,
        };
        let recipe = made.input("kernel").object().and_then(|kernel| programs.get(kernel));
        line!(source, "start(argc, argv, {});", literal(&launch.device_name()));
        let program = source.program(launch, recipe.ok_or("its program is not known")?)?;
        line!(source, "const cl_kernel kernel = clCreateKernel({program}, {}, &status);", literal(made.kernel_name()));
        line!(source, "CHECK(status);");
        line!(source, "");
        launch.arguments().try_for_each(|(index, argument)| source.argument(launch, index, argument))?;
        line!(source, "");

        let sizes = ["global_work_offset", "global_work_size", "local_work_size"].map(|name| {
            let sizes: Vec<_> =
                made.input(name).items().filter_map(Value::number).map(|size| size.to_string()).collect();
            match (made.function.id, &sizes[..]) {
                (id::clEnqueueTask, _) if name != "global_work_offset" => "(size_t[]){1}".into(),
                (_, []) => "NULL".into(),
                _ => format!("(size_t[]){{{}}}", sizes.join(", ")),
            }
        });
        line!(source, "const size_t *offset = {}, *global = {}, *local = {};", sizes[0], sizes[1], sizes[2]);
        let dimensions = made.input("work_dim").number().unwrap_or(1);
        line!(
            source,
            "CHECK(clEnqueueNDRangeKernel(queue, kernel, {dimensions}, offset, global, local, 0, NULL, NULL));"
        );
        line!(source, "CHECK(clFinish(queue));");
        source.file("CMakeLists.txt", CMAKE.as_bytes()).map(|()| source)
    }

    /// Writes what the launch has left, and gives the statements that compare with it.
    pub fn expect(&self, launch: &Launch<'_>) -> Result<Vec<String>, String> {
        let statement = |(Memory { name, storage }, element, title): &(Memory, Element, String)| {
            let (bytes, file) = (launch.read(storage)?, format!("{name}.expected"));
            if launch.holds_pointers(&bytes) {
                return Err(format!("cannot extract {}: it leaves pointers in {title}", launch.made.title()));
            }
            self.file(&file, &bytes)?;
            let found = match storage.form {
                Form::Image(image) => format!("read_image({name}, {}, {})", extent(image.extent), storage.size),
                Form::Buffer => format!("read_buffer({name}, {})", storage.size),
                _ => format!("read_svm({name}, {})", storage.size),
            };
            let kind = if element.is_float { "REAL" } else { ["UNSIGNED", "SIGNED"][usize::from(element.is_signed)] };
            let (size, padded) = (element.size, u8::from(element.is_padded));
            Ok(format!(
                "wrong += compare({}, {found}, \"{file}\", (type){{{kind}, {size}, {padded}}});",
                literal(title)
            ))
        };
        self.outputs.iter().map(statement).collect()
    }

    pub fn write(&self, rules: &Rules, comparisons: &[String]) -> Result<(), String> {
        let part = |text: &'static str| {
            let (name, code) = text.split_once(" */")?;
            let is_called = comparisons.iter().any(|statement| statement.contains(&format!(" {name}(")));
            (is_called || self.parts.contains(name)).then_some(code.trim_start())
        };
        let bounds = rules
            .tolerance
            .map_or((0, 0.0, 0.0, 0), |it| (1, it.absolute.min(f64::MAX), it.relative.min(f64::MAX), it.ulps));
        let comparisons: String = comparisons.iter().map(|statement| format!("    {statement}\n")).collect();
        let version = if self.parts.contains("svm") || self.parts.contains("il") { "210" } else { "120" };
        let fields = [
            ("TITLE", self.title.clone()),
            ("VERSION", version.into()),
            ("TOLERANCE", format!("{{{}, {:?}, {:?}, {}u}}", bounds.0, bounds.1, bounds.2, bounds.3)),
            ("BODY", self.body.clone()),
            ("COMPARISONS", comparisons),
        ];
        // In one pass, so that nothing from the capture is taken for a field.
        let template: String = TEMPLATE.split("/*@ ").filter_map(part).collect();
        let filled =
            template.split('`').map(|piece| fields.iter().find(|(name, _)| *name == piece).map_or(piece, |it| &it.1));
        self.file(MAIN, filled.collect::<String>().as_bytes())
    }

    fn file(&self, name: &str, bytes: &[u8]) -> Result<(), String> {
        fs::write(self.folder.join(name), bytes).map_err(|error| format!("cannot write {name}: {error}"))
    }

    /// Gives the name of the variable that holds it, built.
    fn program(&mut self, launch: &Launch<'_>, recipe: &Recipe) -> Result<String, String> {
        if recipe.is_specialised {
            return Err("its program has specialization constants".into());
        }
        let parts = recipe.parts.iter().map(|part| self.program(launch, part)).collect::<Result<Vec<_>, _>>()?;
        let list = format!(
            "{}, {}",
            parts.len(),
            if parts.is_empty() { "NULL".into() } else { format!("(cl_program[]){{{}}}", parts.join(", ")) }
        );
        self.files += 1;
        let (creation, suffix) =
            (&recipe.creation, if self.files == 1 { String::new() } else { format!("_{}", self.files) });
        let name = format!("program{suffix}");
        if creation.function.id == id::clLinkProgram {
            let options = literal(&String::from_utf8_lossy(&input(launch, creation, "options")?.concat()));
            line!(
                self,
                "const cl_program {name} = clLinkProgram(context, 1, &device, {options}, {list}, NULL, NULL, &status);"
            );
            line!(self, "built({name}, status);");
            return Ok(name);
        }

        let forms = [("strings", "source", "cl"), ("il", "il", "spv"), ("binaries", "binary", "bin")];
        let form = forms.into_iter().find(|(param, ..)| creation.function.param(*param).is_some());
        let (param, form, extension) = form.ok_or("its kernel is built into the device")?;
        let (mut code, file) = (input(launch, creation, param)?, format!("kernel{suffix}.{extension}"));
        code.truncate(if form == "binary" { 1 } else { usize::MAX });
        self.file(&file, &code.concat())?;
        self.parts.insert(form);
        line!(self, "const cl_program {name} = from_{form}(\"{file}\");");

        let Some(build) = &recipe.build else { return Ok(name) };
        let options = String::from_utf8_lossy(&input(launch, build, "options")?.concat()).into_owned();
        let options =
            literal(&player::mirror(build, launch.data, &options, &self.folder.join("included"), "included")?);
        if build.function.id == id::clBuildProgram {
            line!(self, "built({name}, clBuildProgram({name}, 1, &device, {options}, NULL, NULL));");
        } else {
            let names: Vec<_> = input(launch, build, "header_include_names")?
                .iter()
                .map(|it| literal(&String::from_utf8_lossy(it)))
                .collect();
            let names =
                if names.is_empty() { "NULL".into() } else { format!("(const char *[]){{{}}}", names.join(", ")) };
            line!(self, "built({name}, clCompileProgram({name}, 1, &device, {options}, {list}, {names}, NULL, NULL));");
        }
        Ok(name)
    }

    fn argument(&mut self, launch: &Launch<'_>, index: u64, argument: &Argument<player::Mark>) -> Result<(), String> {
        let declared = launch.made.kernel().and_then(|kernel| kernel.arguments.get(index as usize));
        let mut remark = declared.map_or(format!("argument {index}"), |declared| declared.declaration());
        let (size, value) = match argument {
            Argument::Empty(size) => (size.to_string(), "NULL".into()),
            Argument::Memory(..) => {
                let operand = launch.operands.iter().find(|operand| operand.place == index);
                let operand = operand.ok_or_else(|| format!("its argument {index} is a pipe"))?;
                let name = self.operand(launch, operand)?;
                // Each by its own type: a tolerance for one argument's floats must not hide another's integers.
                let element = operand.element.unwrap_or(Element::BYTE);
                let is_known = self.outputs.iter().any(|(it, taken, _)| it.name == name && *taken == element);
                if operand.is_output && !is_known {
                    let memory = Memory { name: name.clone(), storage: operand.storage.clone() };
                    self.outputs.push((memory, element, operand.title.clone()));
                }
                if operand.storage.is_allocation() {
                    line!(
                        self,
                        "CHECK(clSetKernelArgSVMPointer(kernel, {index}, {name} + {})); /* {} */",
                        operand.offset,
                        comment(&remark)
                    );
                    return Ok(());
                }
                ("sizeof(cl_mem)".into(), format!("&{name}"))
            }
            Argument::Bytes(bytes) if launch.holds_pointers(bytes) => {
                return Err(format!("its argument {index} holds pointers"));
            }
            Argument::Bytes(bytes) => match launch
                .object(memory::unsigned(bytes))
                .filter(|_| bytes.len() == size_of::<usize>())
            {
                Some(object) if object.kind == Kind::Queue => return Err(format!("its argument {index} is a queue")),
                Some(object) if object.kind == Kind::Sampler => {
                    ("sizeof(cl_sampler)".into(), self.sampler(launch, index, memory::unsigned(bytes)))
                }
                _ => {
                    if let Some(element) = launch.element(index) {
                        remark += &format!(
                            " = {}",
                            element.all(0, bytes).map(|(_, bits)| element.show(bits)).collect::<Vec<_>>().join(", ")
                        );
                    }
                    (
                        bytes.len().to_string(),
                        format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()),
                    )
                }
            },
        };
        line!(self, "CHECK(clSetKernelArg(kernel, {index}, {size}, {value})); /* {} */", comment(&remark));
        Ok(())
    }

    fn sampler(&mut self, launch: &Launch<'_>, index: u64, sampler: u64) -> String {
        let ask = |query: u32| launch.asker.number::<u32>(id::clGetSamplerInfo, &[sampler, query.into()]).unwrap_or(0);
        let addressing = constant(&groups::cl_addressing_mode, ask(cl::CL_SAMPLER_ADDRESSING_MODE));
        let (normalized, filter) =
            (ask(cl::CL_SAMPLER_NORMALIZED_COORDS), constant(&groups::cl_filter_mode, ask(cl::CL_SAMPLER_FILTER_MODE)));
        line!(
            self,
            "const cl_sampler sampler_{index} = clCreateSampler(context, {normalized}, {addressing}, {filter}, &status);"
        );
        line!(self, "CHECK(status);");
        format!("&sampler_{index}")
    }

    /// Gives the name of the variable that holds it.
    fn operand(&mut self, launch: &Launch<'_>, operand: &Operand) -> Result<String, String> {
        // Buffers that overlap must do so here too.
        let owner = |storage: &Stored| match &storage.parent {
            Some((whole, _)) if storage.form == Form::Buffer && whole.form == Form::Buffer => whole.clone(),
            _ => storage.clone(),
        };
        let (storage, whole) = (&operand.storage, owner(&operand.storage));
        let mut others = launch.operands.iter().filter(|other| other.place < INDIRECT).map(|other| &other.storage);
        if others.any(|other| Arc::ptr_eq(other.root(), storage.root()) && !Arc::ptr_eq(&owner(other), &whole)) {
            return Err(format!("{} shares its memory with an argument of another kind", operand.title));
        }
        let at = match self.memories.iter().position(|memory| Arc::ptr_eq(&memory.storage, &whole)) {
            Some(at) => at,
            None => self.memory(launch, operand, &whole)?,
        };
        let name = self.memories[at].name.clone();
        let Some((_, origin)) = storage.parent.as_ref().filter(|_| !Arc::ptr_eq(storage, &whole)) else {
            return Ok(name);
        };
        let (part, region) =
            (format!("part_{}", operand.place), format!("&(cl_buffer_region){{{origin}, {}}}", storage.size));
        line!(
            self,
            "const cl_mem {part} = clCreateSubBuffer({name}, 0, CL_BUFFER_CREATE_TYPE_REGION, {region}, &status);"
        );
        line!(self, "CHECK(status);");
        Ok(part)
    }

    fn memory(&mut self, launch: &Launch<'_>, operand: &Operand, storage: &Stored) -> Result<usize, String> {
        let (name, bytes) = (format!("argument_{}", operand.place), launch.read(storage)?);
        if launch.holds_pointers(&bytes) {
            return Err(format!("{} holds pointers into SVM or USM", operand.title));
        }
        self.file(&format!("{name}.input"), &bytes)?;
        let access = [cl::CL_MEM_READ_ONLY, cl::CL_MEM_WRITE_ONLY].into_iter().find(|flag| storage.flags & flag != 0);
        let access = constant(&groups::cl_mem_flags, access.unwrap_or(cl::CL_MEM_READ_WRITE));
        let part = match storage.form {
            Form::Buffer => {
                line!(self, "const cl_mem {name} = make_buffer({access}, \"{name}.input\");");
                "buffer"
            }
            Form::Image(image) => {
                let [order, channel] = [(&groups::cl_channel_order, 0), (&groups::cl_channel_type, 1)]
                    .map(|(of, at)| constant(of, image.format[at].into()));
                let (kind, extent) = (constant(&groups::cl_mem_object_type, image.kind.into()), extent(image.extent));
                line!(self, "const cl_image_format format_{} = {{{order}, {channel}}};", operand.place);
                line!(
                    self,
                    "const cl_mem {name} = make_image({access}, {kind}, format_{}, {extent}, \"{name}.input\");",
                    operand.place
                );
                "image"
            }
            _ => {
                line!(self, "char *const {name} = make_svm(\"{name}.input\");");
                "svm"
            }
        };
        self.parts.insert(part);
        self.memories.push(Memory { name, storage: storage.clone() });
        Ok(self.memories.len() - 1)
    }
}

/// The texts or bytes of one of a call's inputs.
fn input(launch: &Launch<'_>, made: &Made, name: &str) -> Result<Vec<Vec<u8>>, String> {
    let whole = player::whole_inputs(made, launch.data)?;
    let value =
        made.function.param(name).and_then(|at| whole.get(&at)).map_or(made.input(name), |it| Values::new(it).at(0));
    Ok(value.items().chain([value]).filter_map(|item| item.text().or(item.bytes())).map(<[u8]>::to_vec).collect())
}

/// By its name if the core has one, since the reproducer includes no other header.
fn constant(group: &Group, value: u64) -> String {
    let is_core = |name: &str| {
        !["_KHR", "_EXT", "_INTEL", "_IMG", "CL_s", "CL_ABGR", "CL_DEPTH", "_2", "INT24"]
            .iter()
            .any(|it| name.contains(it))
    };
    group
        .find(value)
        .map(|it| it.name)
        .filter(|name| is_core(name))
        .map_or_else(|| format!("{value:#x}"), str::to_owned)
}

fn extent([width, height, depth]: [u64; 3]) -> String {
    format!("(size_t[]){{{width}, {height}, {depth}}}")
}

fn literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn comment(text: &str) -> String {
    plain(text).replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}
