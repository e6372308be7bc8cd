//! Writes a reproducer's files.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use OpenCL::api::{CodeForm, Kind, cl, groups, id, param};
use OpenCL::driver::storage::INDIRECT;
use OpenCL::model::{Argument, Code, Form, Program};
use OpenCL::trace::Value;

use super::c_syntax::{array, comment, constant, extent, literal};
use super::code_files::CodeFiles;
use crate::replay::includes;
use crate::replay::player::inspector::{Launch, Operand};
use crate::replay::player::memory::StorageRef;
use crate::replay::values::{Element, Rules};

pub const MAIN: &str = "main.c";
/// Its parts begin with `/*@ NAME */`. Those that a launch has no use for are left out.
const TEMPLATE: &str = include_str!("template.c");
const CMAKE: &str = include_str!("template.cmake");

#[derive(Default)]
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
    storage: StorageRef,
}

macro_rules! line {
    ($source:expr, $($format:tt)*) => {{
        let statement = format!($($format)*);
        _ = writeln!($source.body, "{}{statement}", if statement.is_empty() { "" } else { "    " });
    }};
}

impl Source {
    /// Writes the code and the inputs of a launch that is about to run.
    pub fn new(launch: &Launch<'_>, code: &CodeFiles, folder: &Path) -> Result<Self, String> {
        let (captured, parts) = (launch.captured, BTreeSet::from(["always"]));
        let mut source = Self { folder: folder.into(), title: comment(&captured.title()), parts, ..Self::default() };
        let device = launch.client.string(id::clGetDeviceInfo, &[launch.device, cl::CL_DEVICE_NAME.into()]);
        line!(source, "start(argc, argv, {});", literal(&device.unwrap_or_default()));
        let program = launch.kernel.program.as_ref().ok_or("its program is not known")?;
        let (program, name) = (source.program(launch, code, program)?, literal(captured.kernel_name()));
        line!(source, "const cl_kernel kernel = clCreateKernel({program}, {name}, &status);");
        line!(source, "CHECK(status);");
        line!(source, "");
        launch.kernel.set_arguments().try_for_each(|(index, argument)| source.argument(launch, index, argument))?;
        line!(source, "");

        let sizes = [param::global_work_offset, param::global_work_size, param::local_work_size].map(|name| {
            let sizes: Vec<_> =
                captured.input(name).items().filter_map(Value::number).map(|size| size.to_string()).collect();
            let is_task = captured.function.id == id::clEnqueueTask && name != param::global_work_offset;
            if is_task { "(size_t[]){1}".into() } else { array("size_t", &sizes) }
        });
        line!(source, "const size_t *offset = {}, *global = {}, *local = {};", sizes[0], sizes[1], sizes[2]);
        let dims = captured.input(param::work_dim).number().unwrap_or(1);
        line!(source, "CHECK(clEnqueueNDRangeKernel(queue, kernel, {dims}, offset, global, local, 0, NULL, NULL));");
        line!(source, "CHECK(clFinish(queue));");
        source.file("CMakeLists.txt", CMAKE.as_bytes()).map(|()| source)
    }

    /// Writes what the launch has left, and gives the statements that compare with it.
    pub fn expect(&self, launch: &Launch<'_>) -> Result<Vec<String>, String> {
        let statement = |(Memory { name, storage }, element, title): &(Memory, Element, String)| {
            let (bytes, file) = (launch.read(storage)?, format!("{name}.expected"));
            if launch.addresses.holds_pointers(&bytes) {
                return Err(format!("cannot extract {}: it leaves pointers in {title}", launch.captured.title()));
            }
            self.file(&file, &bytes)?;
            let found = match storage.form {
                Form::Image(image) => format!("read_image({name}, {}, {})", extent(image.extent), storage.size),
                Form::Buffer => format!("read_buffer({name}, {})", storage.size),
                _ => format!("read_svm({name}, {})", storage.size),
            };
            let kind = if element.is_float { "REAL" } else { ["UNSIGNED", "SIGNED"][usize::from(element.is_signed)] };
            let (title, size, padded) = (literal(title), element.size, u8::from(element.is_padded));
            Ok(format!("wrong += compare({title}, {found}, \"{file}\", (type){{{kind}, {size}, {padded}}});"))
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
    fn program(&mut self, launch: &Launch<'_>, code: &CodeFiles, program: &Program) -> Result<String, String> {
        if program.has_specialization_constants {
            return Err("its program has specialization constants".into());
        }
        let (build, missing) = (program.build.as_ref(), "the capture does not hold all of its program");
        let headers = build.map_or(&[][..], |build| &build.headers);
        let inputs: Vec<_> = match &program.code {
            Code::Linked(inputs) => inputs.iter().collect(),
            _ => headers.iter().map(|(_, header)| header).collect(),
        };
        let inputs =
            inputs.into_iter().map(|input| self.program(launch, code, input)).collect::<Result<Vec<_>, _>>()?;
        let list = format!("{}, {}", inputs.len(), array("cl_program", &inputs));
        self.files += 1;
        let suffix = if self.files == 1 { String::new() } else { format!("_{}", self.files) };
        let name = format!("program{suffix}");
        let options = String::from_utf8_lossy(build.map_or(Some(&[][..]), |it| it.options.as_deref()).ok_or(missing)?);

        let (form, extension, bytes) = match &program.code {
            Code::Source(source) => ("source", "cl", source.as_deref().map(<[u8]>::to_vec)),
            Code::Other(CodeForm::Il) => ("il", "spv", code.code(program, launch.data)?),
            Code::Other(CodeForm::Binary) => ("binary", "bin", code.code(program, launch.data)?),
            Code::Other(_) => return Err("its kernel is built into the device".into()),
            Code::Linked(_) => {
                let arguments = format!("context, 1, &device, {}, {list}, NULL, NULL, &status", literal(&options));
                line!(self, "const cl_program {name} = clLinkProgram({arguments});");
                line!(self, "built({name}, status);");
                return Ok(name);
            }
        };
        let file = format!("kernel{suffix}.{extension}");
        self.file(&file, &bytes.ok_or(missing)?)?;
        self.parts.insert(form);
        line!(self, "const cl_program {name} = from_{form}(\"{file}\");");

        let Some(build) = build else { return Ok(name) };
        let notes = code.includes(program, build);
        let options = literal(&includes::write(notes, launch.data, &options, &self.folder, "included")?);
        if build.is_compilation {
            let names: Vec<_> = headers.iter().map(|(name, _)| literal(&String::from_utf8_lossy(name))).collect();
            let names = array("const char *", &names);
            line!(self, "built({name}, clCompileProgram({name}, 1, &device, {options}, {list}, {names}, NULL, NULL));");
        } else {
            line!(self, "built({name}, clBuildProgram({name}, 1, &device, {options}, NULL, NULL));");
        }
        Ok(name)
    }

    fn argument(&mut self, launch: &Launch<'_>, index: usize, argument: &Argument) -> Result<(), String> {
        let declared = launch.captured.argument(index as u64);
        let mut remark = declared.map_or(format!("argument {index}"), |declared| declared.declaration());
        let (size, value) = match argument {
            Argument::Empty(size) => (size.to_string(), "NULL".into()),
            Argument::Pointer(0) => ("sizeof(void *)".into(), "NULL".into()),
            Argument::Unknown => return Err(format!("the capture does not hold the value of its argument {index}")),
            Argument::Object(queue) if queue.kind == Kind::Queue => {
                return Err(format!("its argument {index} is a queue"));
            }
            Argument::Object(sampler) if sampler.kind == Kind::Sampler => {
                let sampler = launch.model.state(*sampler).ok_or("its sampler was released")?;
                ("sizeof(cl_sampler)".into(), self.sampler(launch, index, sampler.raw))
            }
            Argument::Object(_) | Argument::Pointer(_) => {
                let operand = launch.operands.iter().find(|operand| operand.place == index as u64);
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
                    let (offset, remark) = (operand.offset, comment(&remark));
                    line!(self, "CHECK(clSetKernelArgSVMPointer(kernel, {index}, {name} + {offset})); /* {remark} */");
                    return Ok(());
                }
                ("sizeof(cl_mem)".into(), format!("&{name}"))
            }
            Argument::Bytes(bytes) if launch.addresses.holds_pointers(bytes) => {
                return Err(format!("its argument {index} holds pointers"));
            }
            Argument::Bytes(bytes) => {
                if let Some(element) = launch.element(index) {
                    let values: Vec<_> = element.all(0, bytes).map(|(_, bits)| element.show(bits)).collect();
                    remark += &format!(" = {}", values.join(", "));
                }
                let escaped: String = bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect();
                (bytes.len().to_string(), format!("\"{escaped}\""))
            }
        };
        line!(self, "CHECK(clSetKernelArg(kernel, {index}, {size}, {value})); /* {} */", comment(&remark));
        Ok(())
    }

    fn sampler(&mut self, launch: &Launch<'_>, index: usize, sampler: u64) -> String {
        let ask = |query: u32| launch.client.number::<u32>(id::clGetSamplerInfo, &[sampler, query.into()]).unwrap_or(0);
        let addressing = constant(&groups::cl_addressing_mode, ask(cl::CL_SAMPLER_ADDRESSING_MODE));
        let filter = constant(&groups::cl_filter_mode, ask(cl::CL_SAMPLER_FILTER_MODE));
        let modes = format!("{}, {addressing}, {filter}", ask(cl::CL_SAMPLER_NORMALIZED_COORDS));
        line!(self, "const cl_sampler sampler_{index} = clCreateSampler(context, {modes}, &status);");
        line!(self, "CHECK(status);");
        format!("&sampler_{index}")
    }

    /// Gives the name of the variable that holds it.
    fn operand(&mut self, launch: &Launch<'_>, operand: &Operand) -> Result<String, String> {
        // Buffers that overlap must do so here too.
        let owner = |storage: &StorageRef| match &storage.parent {
            Some(whole) if storage.form == Form::Buffer && whole.form == Form::Buffer => whole.clone(),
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
        if Arc::ptr_eq(storage, &whole) {
            return Ok(name);
        }
        let region = format!("&(cl_buffer_region){{{}, {}}}", storage.offset - whole.offset, storage.size);
        let (part, kind) = (format!("part_{}", operand.place), "CL_BUFFER_CREATE_TYPE_REGION");
        line!(self, "const cl_mem {part} = clCreateSubBuffer({name}, 0, {kind}, {region}, &status);");
        line!(self, "CHECK(status);");
        Ok(part)
    }

    fn memory(&mut self, launch: &Launch<'_>, operand: &Operand, storage: &StorageRef) -> Result<usize, String> {
        let (name, bytes) = (format!("argument_{}", operand.place), launch.read(storage)?);
        if launch.addresses.holds_pointers(&bytes) {
            return Err(format!("{} holds pointers into SVM or USM", operand.title));
        }
        let file = format!("{name}.input");
        self.file(&file, &bytes)?;
        let access = [cl::CL_MEM_READ_ONLY, cl::CL_MEM_WRITE_ONLY].into_iter().find(|flag| storage.flags & flag != 0);
        let access = constant(&groups::cl_mem_flags, access.unwrap_or(cl::CL_MEM_READ_WRITE));
        let part = match storage.form {
            Form::Buffer => {
                line!(self, "const cl_mem {name} = make_buffer({access}, \"{file}\");");
                "buffer"
            }
            Form::Image(image) => {
                let [order, channel] = [(&groups::cl_channel_order, 0), (&groups::cl_channel_type, 1)]
                    .map(|(of, at)| constant(of, image.format[at].into()));
                let (kind, extent) = (constant(&groups::cl_mem_object_type, image.kind.into()), extent(image.extent));
                let format = format!("format_{}", operand.place);
                line!(self, "const cl_image_format {format} = {{{order}, {channel}}};");
                line!(self, "const cl_mem {name} = make_image({access}, {kind}, {format}, {extent}, \"{file}\");");
                "image"
            }
            _ => {
                line!(self, "char *const {name} = make_svm(\"{file}\");");
                "svm"
            }
        };
        self.parts.insert(part);
        self.memories.push(Memory { name, storage: storage.clone() });
        Ok(self.memories.len() - 1)
    }
}
