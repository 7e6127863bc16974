find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EditLine REQUIRED IMPORTED_TARGET libedit)

backstep_library(app_common common PUBLIC backstep_formats backstep_arrays backstep_runtime
                 PRIVATE backstep_cpu backstep_gpu CLI11::CLI11)
target_compile_definitions(backstep_app_common PRIVATE BACKSTEP_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS commands/*.cpp commands/*.h output/*.cpp output/*.h)
add_executable(backstep main.cpp ${sources})
target_link_libraries(backstep PRIVATE backstep_app_common backstep_cpu backstep_debug nlohmann_json::nlohmann_json
                      PkgConfig::EditLine)

# Nothing here is hot, and the JSON and command-line headers take several times as long to optimise as to read.
target_compile_options(backstep PRIVATE -O1)
target_compile_options(backstep_app_common PRIVATE -O1)

if(BACKSTEP_WINDOW AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/gui)
    add_subdirectory(gui)
endif()
