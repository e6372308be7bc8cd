# frozen_string_literal: true

# square.rb fiddle|ffi LIBRARY: squares a number with clEnqueueTask, through either of Ruby's ways to call C.
# Like the published bindings, it opens the library itself and asks for no error codes.

# Each function's result, then its parameters: i is a cl_int or cl_uint, q a 64-bit integer, p a pointer.
SIGNATURES = {
  clGetPlatformIDs: 'i ipp', clGetDeviceIDs: 'i pqipp', clCreateContext: 'p pipppp', clCreateCommandQueue: 'p ppqp',
  clCreateBuffer: 'p pqqpp', clCreateProgramWithSource: 'p pippp', clBuildProgram: 'i pipppp', clCreateKernel: 'p ppp',
  clSetKernelArg: 'i piqp', clEnqueueTask: 'i ppipp', clEnqueueReadBuffer: 'i ppiqqpipp'
}.freeze
CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_MEM_WRITE_ONLY = 2

binding_name, path = ARGV
if binding_name == 'fiddle'
  require 'fiddle'
  library = Fiddle.dlopen(path)
  types = { 'i' => Fiddle::TYPE_INT, 'q' => Fiddle::TYPE_LONG_LONG, 'p' => Fiddle::TYPE_VOIDP }
  bind = ->(name, result, parameters) { Fiddle::Function.new(library[name], parameters, result) }
  pointer = ->(address) { Fiddle::Pointer.new(address) }
else
  require 'ffi'
  library = FFI::DynamicLibrary.open(path, FFI::DynamicLibrary::RTLD_LAZY | FFI::DynamicLibrary::RTLD_LOCAL)
  types = { 'i' => :int, 'q' => :uint64, 'p' => :pointer }
  bind = ->(name, result, parameters) { FFI::Function.new(result, parameters, library.find_function(name)) }
  pointer = ->(address) { FFI::Pointer.new(address) }
end

SIGNATURES.each do |name, signature|
  result, *parameters = signature.delete(' ').chars.map(&types)
  function = bind.call(name.to_s, result, parameters)
  define_method(name) do |*arguments|
    answer = function.call(*arguments)
    failed = signature.start_with?('i') ? answer != 0 : answer.null?
    failed ? abort("#{name} failed: #{answer.inspect}") : answer
  end
end

platform, device, square = Array.new(3) { "\0".b * 8 }
clGetPlatformIDs(1, platform, nil)
clGetDeviceIDs(pointer.call(platform.unpack1('J')), CL_DEVICE_TYPE_ALL, 1, device, nil)
context = clCreateContext(nil, 1, device, nil, nil, nil)
queue = clCreateCommandQueue(context, pointer.call(device.unpack1('J')), 0, nil)
buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 4, nil, nil)
source = 'kernel void square(global int *out, int n) { *out = n * n; }'
program = clCreateProgramWithSource(context, 1, [source].pack('p'), nil, nil)
clBuildProgram(program, 0, nil, nil, nil, nil)
kernel = clCreateKernel(program, 'square', nil)
clSetKernelArg(kernel, 0, 8, [buffer.to_i].pack('J'))
clSetKernelArg(kernel, 1, 4, [12].pack('l'))
clEnqueueTask(queue, kernel, 0, nil, nil)
clEnqueueReadBuffer(queue, buffer, 1, 0, 4, square, 0, nil, nil)
puts square.unpack1('l')
