# C and C++ programs that use clshim as their OpenCL library. Each checks its own result and its own log.
#
#     cargo build
#     cmake -S c-tests -B target/c-tests
#     cmake --build target/c-tests
#     ctest --test-dir target/c-tests --output-on-failure
#
# Tests labelled `driver` run on the machine's first OpenCL device; those labelled `mock` need none.
cmake_minimum_required(VERSION 3.16)
project(clshim-c-tests C CXX)
enable_testing()

get_filename_component(top "${PROJECT_SOURCE_DIR}" DIRECTORY)
find_library(CLSHIM_LINK_LIBRARY OpenCL
  PATHS "${top}/target/debug" "${top}/target/release" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  DOC "The clshim library to test; on Windows, its import library")
if(NOT CLSHIM_LINK_LIBRARY)
  message(FATAL_ERROR "clshim is not built: run `cargo build`, or pass -DCLSHIM_LINK_LIBRARY=PATH")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror)
include_directories("${top}/include" "${PROJECT_SOURCE_DIR}")
find_package(Threads REQUIRED)

file(GLOB mock_sources CONFIGURE_DEPENDS mock/*.c)
add_library(mock MODULE ${mock_sources})
target_link_libraries(mock PRIVATE Threads::Threads)

get_filename_component(library "${CLSHIM_LINK_LIBRARY}" ABSOLUTE)
get_filename_component(library_folder "${library}" DIRECTORY)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(mock PRIVATE -Wl,-Bsymbolic)
  # A program asks for the library by its soname, and cargo makes no file of that name.
  file(CREATE_LINK "${library}" "${PROJECT_BINARY_DIR}/libOpenCL.so.1" SYMBOLIC)
  set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}")
  # The older kind of search path comes before LD_LIBRARY_PATH, where a toolkit may have put its own loader.
  add_link_options(-Wl,--disable-new-dtags)
elseif(WIN32)
  # Only a DLL beside the program comes before the system's. MinGW's own DLLs are not there.
  configure_file("${library_folder}/OpenCL.dll" OpenCL.dll COPYONLY)
  link_libraries(-static)
  target_link_options(mock PRIVATE -static -Wl,--kill-at)
else()
  set(CMAKE_BUILD_RPATH "${library_folder}")
endif()

# client(SOURCE [driver] [mock]): a program, and a test of it on each of the drivers named.
function(client source)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE "${CLSHIM_LINK_LIBRARY}" Threads::Threads)
  foreach(label IN LISTS ARGN)
    set(environment "CLSHIM_LOG=${label}.${name}.log")
    if(label STREQUAL "mock")
      list(APPEND environment "CLSHIM_LIBRARY=$<TARGET_FILE:mock>")
    endif()
    add_test(NAME ${label}.${name} COMMAND ${name})
    set_tests_properties(${label}.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS ${label} TIMEOUT 180)
  endforeach()
endfunction()

client(programs/vector_add.c driver)
client(programs/task.c driver)
client(programs/images.c driver)
client(programs/map_copy.cpp driver mock)
client(programs/platform_report.c driver mock)
client(programs/profiling.cpp driver mock)
client(programs/callbacks.cpp driver mock)
client(programs/markers.c driver mock)
