# A project that knows nothing of where clshim is. FIND holds the words for find_package, such as "OpenCL;CONFIG".
cmake_minimum_required(VERSION 3.16)
project(installed C)

set(FIND OpenCL CACHE STRING "What to find")
find_package(${FIND} REQUIRED)
list(GET FIND 0 package)

# It compiles only with clshim's headers, and links only with its library.
add_executable(markers ../programs/markers.c)
target_include_directories(markers PRIVATE ..)
target_link_libraries(markers PRIVATE ${package}::${package})
