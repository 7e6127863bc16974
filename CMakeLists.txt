cmake_minimum_required(VERSION 3.25)
project(Backstep VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A graph editor and time-travel debugger for tensor programs with loops")

option(BACKSTEP_WINDOW "Build backstep-gui" ON)
option(BACKSTEP_TESTS "Build the tests" ON)

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(gpu)
if(BACKSTEP_WINDOW)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(packaging)
if(BACKSTEP_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
