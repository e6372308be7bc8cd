cmake_minimum_required(VERSION 3.10)
project(reproducer C)
set(CMAKE_C_STANDARD 99)

find_package(OpenCL REQUIRED)
add_executable(reproducer main.c)
target_link_libraries(reproducer PRIVATE OpenCL::OpenCL)
target_compile_definitions(reproducer PRIVATE "FOLDER=\"${PROJECT_SOURCE_DIR}\"")

enable_testing()
add_test(NAME reproducer COMMAND reproducer)
